"""IRAF's multispec wavelength scales (Valdes 1993).

specutils reads only the polynomials among these, without their weights, offsets or the pixel
shift of a trimmed image, and refuses a file whose flux unit it does not know.
"""

import re
from itertools import count, takewhile

import numpy as np
from numpy.polynomial import Chebyshev, Legendre

from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers import headers
from fibrecat.ingest.readers.headers import Header

CARD_WIDTH = 68
LINEAR, LOGARITHMIC, CURVED = 0, 1, 2
CHEBYSHEV, LEGENDRE, CUBIC_SPLINE, LINEAR_SPLINE, EVERY_PIXEL, SAMPLED = range(1, 7)


def multispec_wavelengths(header: Header, pixels: int) -> Floats | None:
    """A row of wavelengths for each row of the image, NaN past the row's last valid pixel."""
    keys = takewhile(header.__contains__, (f"WAT2_{n:03d}" for n in count(1)))
    attributes = "".join(str(header[key]).ljust(CARD_WIDTH) for key in keys)
    found = re.findall(r'spec(\d+)\s*=\s*"([^"]*)"', attributes)
    if not found:
        return None
    shift, scale = headers.number(header, "LTV1") or 0, headers.number(header, "LTM1_1") or 1
    physical = (np.arange(1, pixels + 1) - shift) / scale
    rows = sorted((int(n), text.upper().replace("D", "E").split()) for n, text in found)
    return np.array([_row(np.array(words, float), physical) for _, words in rows])


def _row(numbers: Floats, pixel: Floats) -> Floats:
    _aperture, _beam, kind, start, step, valid, redshift = numbers[:7]
    if kind == CURVED:
        wavelength, rest = np.zeros(len(pixel)), numbers[9:]
        while len(rest):
            weight, offset, function = rest[:3]
            values, rest = _function(int(function), rest[3:], pixel)
            wavelength += weight * (offset + values)
    elif kind in (LINEAR, LOGARITHMIC):
        wavelength = start + step * (pixel - 1)
        wavelength = 10**wavelength if kind == LOGARITHMIC and start < 20 else wavelength
    else:
        raise BadInputError("has orders without a wavelength solution. Run IRAF's dispcor first.")
    return np.asarray(np.where(pixel <= valid + 0.5, wavelength / (1 + redshift), np.nan))


def _function(kind: int, numbers: Floats, pixel: Floats) -> tuple[Floats, Floats]:
    """One function's values, and the numbers that follow its own."""
    size = int(numbers[0])
    if kind == EVERY_PIXEL:
        return np.interp(pixel, np.arange(1, size + 1), numbers[1 : 1 + size]), numbers[1 + size :]
    if kind == SAMPLED:
        pairs = numbers[2 : 2 + 2 * size]
        return np.interp(pixel, pairs[::2], pairs[1::2]), numbers[2 + 2 * size :]
    domain, end = numbers[1:3], 3 + size + {CUBIC_SPLINE: 3, LINEAR_SPLINE: 1}.get(kind, 0)
    c, rest = numbers[3:end], numbers[end:]
    if kind in (CHEBYSHEV, LEGENDRE):
        return (Chebyshev if kind == CHEBYSHEV else Legendre)(c, domain)(pixel), rest
    place = (pixel - domain[0]) / (domain[1] - domain[0]) * size
    j = np.clip(place.astype(int), 0, size - 1)
    a, b = j + 1 - place, place - j
    if kind == LINEAR_SPLINE:
        return c[j] * a + c[j + 1] * b, rest
    if kind == CUBIC_SPLINE:
        basis = a**3, 1 + 3 * a * (1 + a * b), 1 + 3 * b * (1 + a * b), b**3
        return np.sum([c[j + i] * x for i, x in enumerate(basis)], axis=0), rest
    raise BadInputError(f"has a wavelength function of type {kind}, which IRAF does not define")
