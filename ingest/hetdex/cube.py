"""HETDEX's public data cubes, one for each IFU and shot. Their spaxels stand in for fibres."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from fibrecat.core import virus
from fibrecat.core.arrays import Floats, Ints, Mask
from fibrecat.core.errors import BadInputError, parsing
from fibrecat.core.sky import unit_vectors
from fibrecat.ingest.hetdex.cube_noise import PLANES, error_scale
from fibrecat.ingest.hetdex.profile import Profile
from fibrecat.ingest.hetdex.shot import Light, Shot, mean_of_exposures
from fibrecat.ingest.hetdex.shotfile import BIN_ANGSTROM, IGNORED_MASK_BITS
from fibrecat.ingest.readers import headers
from fibrecat.ingest.readers.files import MAX_SPECTRUM_BYTES, open_fits, uncompressed

MAX_SIDE = 300
# HETDEX spreads 104 spaxels over 52 arcsec with both ends included, but scales their flux, and
# writes the header, as if they were 0.5 arcsec apart.
STATED_STEP, TRUE_STEP = 0.5, 52 / 103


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
    stretch = TRUE_STEP / STATED_STEP if np.isclose(area, STATED_STEP**2, rtol=1e-3) else 1.0
    centre = wcs.wcs.crpix[:, None] - 1
    places = wcs.pixel_to_world_values(*(centre + stretch * (np.array([x, y]) - centre)))
    seeing = mean_of_exposures(headers.number(header, "FWHM") or 0)
    profile, step = Profile.in_seeing(seeing, area), stretch * area**0.5
    if absent := [
        key for key in ("SHOTID", "RA", "DEC", "PA") if headers.number(header, key) is None
    ]:
        raise BadInputError(f"has no {' or '.join(absent)} in the header of DATA")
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
        seeing=seeing,
        throughput=headers.number(header, "RESPONSE"),
        data_release=release,
        vectors=unit_vectors(*places),
        ifu=np.zeros(len(x), int),
        ifu_names=[slot[1] if slot else f"{wcs.wcs.crval[0]:.3f}{wcs.wcs.crval[1]:+.3f}"],
        read=lambda rows: _read(hdus, y[rows], x[rows], profile, step),
        spaxel_area=area,
        missing_corrections=() if "MASK" in hdus else ("mask (the cube has no MASK extension)",),
    )


def _pixels(hdus: Any, cut: Callable[[Any], Any]) -> tuple[Floats, Floats, Mask]:
    """Flux, error and whether they are good, in the part that `cut` takes of each array."""
    flux, error = cut(hdus["DATA"].section), cut(hdus["ERROR"].section)
    # Compression rounds 1% of the sky to 0, so only a run of zeros marks missing data.
    is_lit = flux != 0
    is_lit[1:-1] |= is_lit[2:] & is_lit[:-2]
    good = is_lit & np.isfinite(flux) & np.isfinite(error) & (error > 0)
    if "MASK" in hdus:
        good &= cut(hdus["MASK"].section).astype(int) & ~IGNORED_MASK_BITS == 0
    return flux, error, good


def _read(hdus: Any, y: Ints, x: Ints, profile: Profile, step: float) -> Light:
    def spaxels(cube: Any) -> Any:
        box = cube[:, y.min() : y.max() + 1, x.min() : x.max() + 1]
        return box[:, y - y.min(), x - x.min()]

    with parsing("a HETDEX cube"):
        flux, error, good = _pixels(hdus, spaxels)
        slabs = [_pixels(hdus, itemgetter(planes)) for planes in PLANES]
    scale = error_scale(slabs, profile, step, headers.text(hdus["DATA"].header, "FILETIME") or "")
    variance = np.where(good, error * scale / BIN_ANGSTROM, np.inf) ** 2
    planes = np.where(good, flux / BIN_ANGSTROM, 0), 1 / variance
    return Light(*(np.ascontiguousarray(plane.T, "f4") for plane in planes))
