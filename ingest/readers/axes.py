"""Wavelengths from the axis of an image, and from values in any unit."""

import re

import numpy as np
from numpy.polynomial.polynomial import polyval

from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError, parsing
from fibrecat.ingest.readers import headers
from fibrecat.ingest.readers.headers import Header

OPTICAL = (2500.0, 25000.0)  # Å
LENGTHS = (1.0, 10.0, 1e4, 1e10)  # Å in an ångström, a nanometre, a micrometre and a metre
LARGEST_LOGARITHM = 11.0  # of an optical wavelength in Å; to base 10 they are under 5
SAMPLING = (20.0, 5e6)  # wavelength over step, from a prism's to beyond any echelle's
NOT_LENGTHS = re.compile(r"(?i)[kmgt]?hz|k?ev|1 ?/ ?c?m|/c?m|c?m(\^|\*\*)?\(?-1\)?")
CURVED_AXES = re.compile(r"(WAVE|AWAV)-(?!LOG)\w{3}|(FREQ|WAVN|ENER)(-\w{3})?")


def to_angstrom(wavelength: float) -> float | None:
    """The factor to Å. Headers misstate the unit, but an optical wavelength gives it away."""
    for factor in LENGTHS:
        if OPTICAL[0] < wavelength * factor <= OPTICAL[1]:
            return factor
    return None


def is_vacuum_unit(unit: str) -> bool:
    """Frequencies, wavenumbers and energies know of no air."""
    return NOT_LENGTHS.fullmatch(unit.strip()) is not None


def as_lengths(values: Floats, unit: str = "") -> Floats:
    """Wavelengths from what may be frequencies, or logarithms to either base of Å or nm."""
    if unit and is_vacuum_unit(unit):
        from astropy import units

        with parsing(f"wavelengths in {unit}"), np.errstate(divide="ignore"):
            return np.asarray(units.Unit(unit).to(units.AA, values, units.spectral()))
    if len(values) and values[len(values) // 2] > LARGEST_LOGARITHM:
        return values
    known = values[np.isfinite(values) & (values > 0)]
    if not len(known) or to_angstrom(middle := known[len(known) // 2]):
        return values
    if re.fullmatch(r"(?i)[uµμ]m|micro(n|met).*", unit.strip()) or known.max() > LARGEST_LOGARITHM:
        return values
    return np.asarray(np.where(values > 0, 10**values if middle < 5 else np.exp(values), np.nan))


def looks_like_wavelengths(values: Floats) -> bool:
    """Whether values that have no name advance, or recede, through the optical."""
    known = values[np.isfinite(values) & (values > 0)]
    if len(known) < max(2, len(values) / 2):
        return False
    steps = np.diff(known)
    is_steady = max((steps >= 0).mean(), (steps <= 0).mean()) > 0.9 and (steps != 0).mean() > 0.3
    return bool(is_steady) and to_angstrom(float(np.median(as_lengths(known)))) is not None


def wavelength_axis(header: Header, pixels: int, axis: int = 1) -> Floats | None:
    """The wavelength of each pixel along an axis of an image, if the header gives one.

    Straight and logarithmic axes are worked out here: `astropy.wcs` ignores IRAF's DC-FLAG,
    believes stale matrices and misstated units, and takes longer to import than a file to read.
    """
    kind = (headers.text(header, f"CTYPE{axis}") or "").upper()
    if CURVED_AXES.fullmatch(kind):
        return _curved(header, pixels, axis)
    start = headers.number(header, f"CRVAL{axis}", "COEFF0", "W0")
    if start is None or kind.startswith(("MULTISPE", "RA--", "DEC-")):
        return None
    reference = headers.number(header, f"CRPIX{axis}")
    places = np.arange(1.0, pixels + 1)
    places -= 1 if reference is None else reference
    unit = headers.text(header, f"CUNIT{axis}") or ""
    scales: list[Floats] = []
    for step in _steps(header, axis):
        if kind.endswith("-LOG") and (not 2.5 < start < LARGEST_LOGARITHM):
            scales.append(np.asarray(start * np.exp(np.clip(step * places / start, -50, 50))))
        else:
            scales.append(as_lengths(start + step * places, unit))
    return next((s for s in scales if _is_plausible(s)), scales[0] if scales else None)


def order_polynomials(header: Header) -> str | None:
    """The start of the keywords in which HARPS's first pipeline, and its kin, give each order."""
    starts = (f"{observatory} DRS CAL TH" for observatory in ("ESO", "TNG", "OHP"))
    return next((start for start in starts if f"{start} DEG LL" in header), None)


def polynomial_orders(header: Header, shape: tuple[int, ...]) -> Floats | None:
    """The wavelengths of an e2ds file."""
    if len(shape) != 2 or not (start := order_polynomials(header)):
        return None
    terms = int(header[f"{start} DEG LL"]) + 1
    numbers = np.array([header[f"{start} COEFF LL{i}"] for i in range(shape[0] * terms)], float)
    return np.asarray(polyval(np.arange(shape[1]), numbers.reshape(-1, terms).T))


def _steps(header: Header, axis: int) -> list[float]:
    """Each step that the header offers, best first. A step of exactly 1 may be a placeholder."""
    delta = headers.number(header, f"CDELT{axis}", "COEFF1", "WPC")
    factor = headers.number(header, f"PC{axis}_{axis}", f"PC00{axis}00{axis}")
    steps = [headers.number(header, f"CD{axis}_{axis}"), factor and factor * (delta or 1), delta]
    return sorted((step for step in steps if step), key=lambda step: step == 1)


def _is_plausible(scale: Floats) -> bool:
    middle, span = scale[len(scale) // 2], abs(scale[-1] - scale[0])
    is_sampled = SAMPLING[0] * span < middle * len(scale) < SAMPLING[1] * span
    return bool(is_sampled) and to_angstrom(middle) is not None


def _curved(header: Header, pixels: int, axis: int) -> Floats:
    """The axes of Greisen et al. (2006) that are not straight in wavelength or its logarithm."""
    from astropy import units
    from astropy.wcs import WCS

    if str(header[f"CTYPE{axis}"]).endswith("-TAB"):
        raise BadInputError("has its wavelengths in a -TAB table. Save them as a column instead.")
    with parsing("an image with a spectral axis"):
        scale = WCS(header).sub([axis])
        (values,) = scale.wcs_pix2world(np.arange(pixels), 0)
        return np.asarray(scale.wcs.cunit[0].to(units.AA, values, units.spectral()))
