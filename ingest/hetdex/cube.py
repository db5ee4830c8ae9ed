"""HETDEX's public data cubes, one for each IFU and shot. Their spaxels stand in for fibres."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fibrecat.core import virus
from fibrecat.core.arrays import Ints
from fibrecat.core.errors import BadInputError, parsing
from fibrecat.core.sky import unit_vectors
from fibrecat.ingest.hetdex.shot import Light, Shot, mean_of_exposures
from fibrecat.ingest.hetdex.shotfile import BIN_ANGSTROM, IGNORED_MASK_BITS
from fibrecat.ingest.readers import headers
from fibrecat.ingest.readers.files import MAX_SPECTRUM_BYTES, open_fits, uncompressed

MAX_SIDE = 300
SKY_PER_FIBRE = 1.87  # arcsec², over the three dithers


@contextmanager
def open_cube(path: Path, release: str | None) -> Iterator[Shot]:
    with uncompressed(path, MAX_SPECTRUM_BYTES) as plain, open_fits(plain) as hdus:
        with parsing("a HETDEX cube"):
            shot = _describe(path, hdus, (release or "pdr1").lower())
        yield shot


def _describe(path: Path, hdus: Any, release: str) -> Shot:
    from astropy.wcs import WCS
    from astropy.wcs.utils import proj_plane_pixel_area

    if "DATA" not in hdus or "ERROR" not in hdus:
        raise BadInputError("has no DATA and ERROR extensions, so it is not a HETDEX cube")
    header, shape = hdus["DATA"].header, hdus["DATA"].shape
    if len(shape) != 3 or shape[0] != len(virus.WAVELENGTH) or max(shape[1:]) > MAX_SIDE:
        raise BadInputError(f"has shape {shape}, not 1036 planes of up to {MAX_SIDE} pixels a side")
    # Only the sky axes: the spectral ones are mislabelled in medium and, in some cubes, in unit.
    wcs = WCS(header, naxis=2)
    y, x = np.indices(shape[1:]).reshape(2, -1)
    area = float(proj_plane_pixel_area(wcs)) * 3600**2
    dates = [headers.number(header, f"MJD{n}") or 0 for n in ("", 1, 2, 3)]
    if (mjd := mean_of_exposures(np.array(dates))) is None:
        raise BadInputError("records no date for any exposure")
    slot = re.search(r"_(\d{3})\.", path.name)
    return Shot(
        shot_id=int(header["SHOTID"]),
        ra=float(header["RA"]),
        dec=float(header["DEC"]),
        position_angle=float(header["PA"]),
        mjd=mjd,
        seeing=mean_of_exposures(headers.number(header, "FWHM") or 0),
        throughput=headers.number(header, "RESPONSE"),
        data_release=release,
        vectors=unit_vectors(*wcs.pixel_to_world_values(x, y)),
        ifu=np.zeros(len(x), int),
        ifu_names=[slot[1] if slot else f"{wcs.wcs.crval[0]:.3f}{wcs.wcs.crval[1]:+.3f}"],
        read=lambda rows: _read(hdus, y[rows], x[rows], area),
        spaxel_area=area,
    )


def _read(hdus: Any, y: Ints, x: Ints, area: float) -> Light:
    def spaxels(name: str) -> Any:
        box = hdus[name].section[:, y.min() : y.max() + 1, x.min() : x.max() + 1]
        return np.ascontiguousarray(box[:, y - y.min(), x - x.min()].T)

    with parsing("a HETDEX cube"):
        flux, error = spaxels("DATA"), spaxels("ERROR")
        good = np.isfinite(flux) & (flux != 0) & (error > 0)
        if "MASK" in hdus:
            good &= spaxels("MASK").astype(int) & ~IGNORED_MASK_BITS == 0
    # Spaxels are interpolated from fibres, so several of them share each fibre's noise.
    variance = np.where(good, error / BIN_ANGSTROM, np.inf) ** 2 * (SKY_PER_FIBRE / area)
    return Light(np.where(good, flux / BIN_ANGSTROM, 0).astype("f4"), (1 / variance).astype("f4"))
