"""High-resolution spectra: ESO Phase 3 tables, Gaia-ESO and iSpec files, 1-D images, text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from core.arrays import Floats
from core.errors import BadInputError, parsing
from core.spectrum import Frame, Medium, Spectrum
from ingest.barycentric import correction
from ingest.readers import headers
from ingest.readers.files import MAX_SPECTRUM_BYTES, is_fits, open_fits, uncompressed
from ingest.readers.pixels import tidy_pixels

# Column names, as patterns, in order of preference. ESO's FLUX_REDUCED has no response curve's
# ripples in it.
WAVELENGTH = ("(air|vac|vacuum|obs)?(wave|lambda).*", "wl|wvl|lam|angstroms?|nm")
FLUX = ("fluxreduced", "flux", "(norm[a-z]*)?(flux|intensity|counts)(?!.*(err|sig|unc|var)).*")
ERROR = ("errreduced", "err", "(flux)?(err|sig|unc|noise).*|eflux", "(flux|final)?ivar")
CHIP_NAME = re.compile(r"(?i)(?<![a-z])(uv|red)[lu](?![a-z])")

Arrays = tuple[Floats, Floats, Floats | None]


@dataclass(frozen=True)
class Stated:
    """What the user says of files that do not say it themselves."""

    resolving_power: float | None = None
    frame: Frame | None = None
    medium: Medium | None = None


def read_high_resolution(path: Path, stated: Stated = Stated()) -> Spectrum:
    with uncompressed(path, MAX_SPECTRUM_BYTES) as plain:
        if is_fits(plain):
            with open_fits(plain) as hdus, parsing("a FITS spectrum"):
                arrays, header = _from_fits(hdus)
        else:
            arrays, header = _from_text(plain)
    medium = headers.medium(header) or stated.medium or Medium.AIR
    frame = headers.frame(header) or stated.frame or Frame.UNKNOWN
    ra, dec = headers.position(header)
    mjd = headers.mid_exposure(header)
    barycorr = correction(frame, ra, dec, mjd, headers.site(header))
    if barycorr is None and frame is Frame.TOPOCENTRIC:
        barycorr = headers.number(header, "ESO QC VRAD BARYCOR", "ESO DRS BERV")
    return Spectrum(
        path.name,
        *tidy_pixels(*arrays, medium),
        instrument=headers.text(header, "INSTRUME") or "unknown",
        resolving_power=headers.number(header, "SPEC_RES") or stated.resolving_power,
        frame=frame,
        barycorr=barycorr,
        object=_object(header),
        exposure=_exposure(path, header),
        ra=ra,
        dec=dec,
        mjd=mjd,
    )


def _object(header: Any) -> str | None:
    name = headers.text(header, "OBJECT")
    # ESO's pipeline overwrites OBJECT with the kind of product.
    mistaken = name is None or name == headers.text(header, "ESO PRO CATG")
    return headers.text(header, "ESO OBS TARG NAME") if mistaken else name


def _exposure(path: Path, header: Any) -> str | None:
    start, star = (
        headers.number(header, "MJD-OBS"),
        headers.text(header, "CNAME") or _object(header),
    )
    if start and star:
        return f"{star} at MJD {start:.5f}"
    if CHIP_NAME.search(path.name):
        return str(path.resolve().with_name(CHIP_NAME.sub("*", path.name)))
    return None


def _find(keys: Sequence[str], patterns: Sequence[str]) -> int | None:
    hits = (i for pattern in patterns for i, key in enumerate(keys) if re.fullmatch(pattern, key))
    return next(hits, None)


def _as_error(values: Floats, key: str) -> Floats:
    values = np.array(values, float).ravel()
    return np.where(values > 0, values, np.nan) ** -0.5 if key.endswith("ivar") else values


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _from_fits(hdus: Any) -> tuple[Arrays, Any]:
    header = hdus[0].header.copy()
    if "Fibinfo" in hdus:  # Gaia-ESO's header points at the field's centre, not at the star
        header.update({key: hdus["Fibinfo"].data[key][0] for key in ("RA", "DEC", "CNAME")})
    for hdu in hdus:
        if hdu.data is None:
            continue
        header.extend(hdu.header, unique=True)
        if hdu.is_image:
            flux = np.array(hdu.data, float).squeeze()
            if flux.ndim != 1:
                raise BadInputError(f"holds an image of shape {flux.shape}, not one spectrum")
            keys = [_key(other.name) for other in hdus]
            i = _find(keys, ERROR)
            error = None if i is None else _as_error(hdus[i].data, keys[i])
            return (headers.wavelength_scale(hdu.header, len(flux)), flux, error), header
        keys = [_key(name) for name in hdu.columns.names]
        w, f, e = (_find(keys, names) for names in (WAVELENGTH, FLUX, ERROR))
        if w is not None and f is not None:
            if min(hdu.data.field(f).shape) > 1 and hdu.data.field(f).ndim > 1:
                raise BadInputError("holds many spectra. Is it for `ingest spectra`?")
            wavelength, flux = (np.array(hdu.data.field(i), float).ravel() for i in (w, f))
            error = None if e is None else _as_error(hdu.data.field(e), keys[e])
            return (wavelength, flux, error), header
    raise BadInputError("holds no 1-D image, and no table with wavelength and flux columns")


def _from_text(path: Path) -> tuple[Arrays, Any]:
    from ingest.readers.delimited import find_layout, read_cells, read_text, to_numbers

    text = read_text(path)
    layout = find_layout(text, lambda key: _find([key], WAVELENGTH) is not None)
    if layout.width < 2:
        raise BadInputError("has one column, where wavelength and flux are needed")
    keys = [_key(name) for name in layout.names]
    w, f, e = (_find(keys, names) for names in (WAVELENGTH, FLUX, ERROR))
    if w is None or f is None or len(keys) > layout.width + 1:
        keys, (w, f, e) = [""] * 3, (0, 1, 2 if layout.width > 2 else None)
    cells = read_cells(text, layout, {w, f, f if e is None else e})
    wavelength = to_numbers(cells[w], "wavelength").to_numpy()
    flux = to_numbers(cells[f], "flux").to_numpy()
    error = None if e is None else _as_error(to_numbers(cells[e], "error").to_numpy(), keys[e])
    if error is not None and not any(keys) and np.nanmedian(error) >= 0.9 * np.nanmedian(flux):
        error = None  # an unnamed third column as large as the flux is a continuum or a model
    medium = re.search("air|vac", keys[w])
    return (wavelength, flux, error), {"MEDIUM": medium and medium[0]}


def are_two_chips(first: Spectrum, second: Spectrum) -> bool:
    blue, red = sorted((s.wavelength[s.good] for s in (first, second)), key=lambda w: w[0])
    return first.exposure is not None and first.exposure == second.exposure and blue[-1] < red[0]


def join_chips(first: Spectrum, second: Spectrum) -> Spectrum:
    """One spectrum, with the name of the blue chip."""
    blue, red = sorted((first, second), key=lambda spectrum: spectrum.wavelength[0])
    keep = blue.wavelength < red.wavelength[red.good][0], np.maximum.accumulate(red.good)
    arrays: dict[str, Any] = {
        name: np.r_[getattr(blue, name)[keep[0]], getattr(red, name)[keep[1]]]
        for name in ("wavelength", "flux", "flux_err")
    }
    return replace(blue, **arrays)
