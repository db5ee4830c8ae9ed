"""The model of an observed spectrum, and its derivatives.

flux = continuum × interstellar transmission × (star + veil), where
star = template × (1 + patterns), slightly blurred or sharpened, and shifted.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit

from fibrecat.analysis.rv.parameters import (
    BLUE_SHIFT,
    FIRST_PATTERN,
    INTERSTELLAR,
    SHIFT,
    VEIL,
    WIDTH,
)
from fibrecat.analysis.rv.templates import DARKEST, Templates
from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.wavelengths import C_KMS

OUTLIER_SIGMA = 3.5
BLUE_RAMP = (
    4100.0,
    4700.0,
)  # in Å: the blue shift is whole below the first, and nil above the last
INTERSTELLAR_LINES = {3933.66: 1.0, 3968.47: 0.6}  # Ca II K and H: Å, and strength against K
F, ONE = np.float32, np.uint32(1)  # other types would keep the loops from being vectorised
compiled = njit(cache=True, fastmath=True, error_model="numpy")


class Grid(NamedTuple):
    """What the model needs at each pixel of the templates."""

    patterns: Floats
    half_variance: Floats  # of the line-spread function, in pixels²
    blue_ramp: Floats  # pixels for each unit of the blue shift
    interstellar: Floats  # depth for each Å of equivalent width
    step_kms: float


@cache
def grid_of(templates: Templates) -> Grid:
    wavelength = templates.wavelength
    sigma = templates.sigma_kms / C_KMS * wavelength
    interstellar = sum(
        strength * np.exp(-0.5 * ((wavelength - centre) / sigma) ** 2) / sigma / np.sqrt(2 * np.pi)
        for centre, strength in INTERSTELLAR_LINES.items()
    )
    width = templates.typical_sigma_kms / templates.step_kms
    return Grid(
        templates.patterns,
        half_variance=((templates.sigma_kms / templates.step_kms) ** 2 / 2).astype(F),
        blue_ramp=np.interp(wavelength, BLUE_RAMP, [width, 0]).astype(F),
        interstellar=np.round(interstellar, 9).astype(F),
        step_kms=templates.step_kms,
    )


@compiled
def legendre(x: Floats, terms: int) -> Floats:
    """The first polynomials at x, by Bonnet's recursion."""
    rows = np.ones((terms, len(x)), F)
    for n in range(terms - 1):
        rising, falling = F((2 * n + 1) / (n + 1)), F(n / (n + 1))
        for p in range(len(x)):
            rows[n + 1, p] = rising * x[p] * rows[n, p] - falling * rows[max(n - 1, 0), p]
    return rows


@compiled
def _veils(x: Floats) -> Floats:
    """Even, falling and rising light, each with a mean of 1 from x = −1 to 1."""
    veils = np.ones((3, len(x)), F)
    for p in range(len(x)):
        blue, red = F(1) - x[p], F(1) + x[p]
        veils[1, p], veils[2, p] = F(0.5) * blue * blue * blue, F(0.75) * red * red
    return veils


@compiled
def _combined(rows: Floats, amounts: Floats) -> Floats:
    total = np.zeros(rows.shape[1], F)
    for k in range(len(amounts)):
        amount = F(amounts[k])
        for j in range(len(total)):
            total[j] += amount * rows[k, j]
    return total


@compiled
def _star(anchor: Floats, shapes: Floats, values: Floats, grid: Grid) -> tuple[Floats, Floats]:
    """On the templates' grid: the star, and its derivative by the width."""
    star = _combined(shapes[1:], values[: len(anchor)] - anchor)
    patterns = _combined(grid.patterns, values[FIRST_PATTERN:][: len(grid.patterns)])
    for j in range(len(star)):
        star[j] = max(shapes[0, j] + star[j], F(DARKEST)) * (F(1) + patterns[j])
    blur, width = np.zeros_like(star), F(values[WIDTH])
    for j in range(len(star) - 2):
        blur[j + 1] = grid.half_variance[j + 1] * (star[j] - F(2) * star[j + 1] + star[j + 2])
    for j in range(len(star)):
        star[j] += width * blur[j]
    return star, blur


@compiled
def linearised(
    values: Floats,
    tangent: tuple[Floats, ...],
    grid: Grid,
    pixels: tuple[Floats, Floats, Floats, Floats],
    slack: float,
) -> tuple[Floats, Floats, Floats]:
    """Weighted derivatives by each parameter with weighted residuals last; the model; its misses.

    `tangent` is the solver's, and `slack` a further error of the model, as a share of the flux.
    `pixels` are position, flux, variance and Legendre polynomials. Misses are in σ.
    """
    (anchor, shapes, model_variance), (position, flux, variance, polynomials) = tangent, pixels
    star, blur = _star(anchor, shapes, values, grid)
    first_term, count, last = FIRST_PATTERN + len(grid.patterns), len(flux), F(len(star) - 3)
    continuum = _combined(polynomials, values[first_term:])
    veils = _veils(polynomials[1])
    veil = _combined(veils, values[VEIL:FIRST_PATTERN])
    shift = F(C_KMS * np.log1p(values[SHIFT] / C_KMS) / grid.step_kms)
    blue, calcium, per_kms = F(values[BLUE_SHIFT]), F(values[INTERSTELLAR]), F(1 / grid.step_kms)

    nearest = np.empty(count, np.uint32)
    lines, slope, ramp, absorbed, inside = np.empty((5, count), F)
    for p in range(count):
        observed = np.uint32(position[p] + F(0.5))
        ramp[p], absorbed[p] = grid.blue_ramp[observed], grid.interstellar[observed]
        place = position[p] - shift - blue * ramp[p]
        inside[p] = (place > F(1)) & (place < last)
        place = min(max(place, F(1)), last)
        j, nearest[p] = np.uint32(place), np.uint32(place + F(0.5))
        # The cubic through four pixels.
        t, a, b, c, d = place - F(j), star[j - ONE], star[j], star[j + ONE], star[j + ONE + ONE]
        square, cube = (a + c) * F(0.5) - b, (d - a) * F(1 / 6) + (b - c) * F(0.5)
        linear = c - b - square - cube
        lines[p] = b + t * (linear + t * (square + t * cube))
        slope[p] = linear + t * (F(2) * square + F(3) * t * cube)

    rows = np.empty((len(values) + 1, count), F)
    model, misses, of_star, of_continuum = np.empty((4, count), F)
    doubt = np.empty(count, F)
    for p in range(count):
        doubt[p] = model_variance[nearest[p]] + F(slack * slack)
    for p in range(count):
        through, light = inside[p] * (F(1) - calcium * absorbed[p]), lines[p] + veil[p]
        model[p] = continuum[p] * through * light
        weight = inside[p] / np.sqrt(variance[p] + doubt[p] * (continuum[p] * lines[p]) ** 2)
        misses[p] = (flux[p] - model[p]) * weight
        weight *= F(OUTLIER_SIGMA**2) / max(misses[p] * misses[p], F(OUTLIER_SIGMA**2))
        of_star[p], of_continuum[p] = weight * continuum[p] * through, weight * through * light
        absorbed[p] *= weight * continuum[p] * light
        doubt[p] = weight
    for p in range(count):
        rows[-1, p] = (flux[p] - model[p]) * doubt[p]
    for p in range(count):
        rows[SHIFT, p] = -of_star[p] * slope[p] * per_kms
        rows[BLUE_SHIFT, p] = -of_star[p] * slope[p] * ramp[p]
        rows[INTERSTELLAR, p] = -absorbed[p]
        lines[p] *= of_star[p]
    _sample(shapes[1:], nearest, of_star, rows)
    _sample(blur.reshape(1, -1), nearest, of_star, rows[WIDTH:])
    _sample(grid.patterns, nearest, lines, rows[FIRST_PATTERN:])
    _scale(veils, of_star, rows[VEIL:])
    _scale(polynomials, of_continuum, rows[first_term:])
    return rows, model, misses


@compiled
def _sample(curves: Floats, nearest: Ints, factor: Floats, out: Floats) -> None:
    for k in range(len(curves)):
        for p in range(len(factor)):
            out[k, p] = curves[k, nearest[p]] * factor[p]


@compiled
def _scale(curves: Floats, factor: Floats, out: Floats) -> None:
    for k in range(len(curves)):
        for p in range(len(factor)):
            out[k, p] = curves[k, p] * factor[p]
