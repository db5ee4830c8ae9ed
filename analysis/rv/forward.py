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
    first_term = FIRST_PATTERN + len(grid.patterns)
    continuum, veils = _combined(polynomials, values[first_term:]), _veils(polynomials[1])
    observed = _nearest(position)
    ramp, absorbed = _at(grid.blue_ramp, observed), _at(grid.interstellar, observed)
    shift = F(C_KMS * np.log1p(values[SHIFT] / C_KMS) / grid.step_kms)
    wanted = position - shift - F(values[BLUE_SHIFT]) * ramp
    place = np.minimum(np.maximum(wanted, F(1)), F(len(star) - 3))
    lines, slope = _cubic(star, place)
    nearest = _nearest(place)

    light = lines + _combined(veils, values[VEIL:FIRST_PATTERN])
    doubt, through, weight = _at(model_variance, nearest), np.empty_like(flux), np.empty_like(flux)
    model, misses, calcium = np.empty_like(flux), np.empty_like(flux), F(values[INTERSTELLAR])
    for p in range(len(flux)):
        is_inside = F(place[p] == wanted[p])
        through[p] = is_inside * (F(1) - calcium * absorbed[p])
        model[p] = continuum[p] * through[p] * light[p]
    for p in range(len(flux)):
        unsure = (doubt[p] + F(slack * slack)) * (continuum[p] * lines[p]) ** 2
        weight[p] = F(place[p] == wanted[p]) / np.sqrt(variance[p] + unsure)
    for p in range(len(flux)):
        misses[p] = (flux[p] - model[p]) * weight[p]
        weight[p] *= F(OUTLIER_SIGMA**2) / max(misses[p] ** 2, F(OUTLIER_SIGMA**2))

    rows = np.empty((len(values) + 1, len(flux)), F)
    of_star = weight * continuum * through
    _sample(shapes[1:], nearest, of_star, rows, 0)
    _sample(blur.reshape(1, -1), nearest, of_star, rows, WIDTH)
    _sample(grid.patterns, nearest, of_star * lines, rows, FIRST_PATTERN)
    _scale(veils, of_star, rows, VEIL)
    _scale(polynomials, weight * through * light, rows, first_term)
    _put(slope, of_star * F(-1 / grid.step_kms), rows, SHIFT)
    _put(slope, -of_star * ramp, rows, BLUE_SHIFT)
    _put(absorbed, -weight * continuum * light, rows, INTERSTELLAR)
    _put(flux - model, weight, rows, len(values))
    return rows, model, misses


@compiled
def _nearest(place: Floats) -> Ints:
    return (place + F(0.5)).astype(np.uint32)


@compiled
def _at(curve: Floats, pixels: Ints) -> Floats:
    values = np.empty(len(pixels), F)
    for p in range(len(pixels)):
        values[p] = curve[pixels[p]]
    return values


@compiled
def _cubic(curve: Floats, place: Floats) -> tuple[Floats, Floats]:
    """The value and slope at each place, of the cubic through the four pixels around it."""
    value, slope = np.empty_like(place), np.empty_like(place)
    for p in range(len(place)):
        j = np.uint32(place[p])
        t, a, b, c, d = (
            place[p] - F(j),
            curve[j - ONE],
            curve[j],
            curve[j + ONE],
            curve[j + ONE + ONE],
        )
        square, cube = (a + c) * F(0.5) - b, (d - a) * F(1 / 6) + (b - c) * F(0.5)
        linear = c - b - square - cube
        value[p] = b + t * (linear + t * (square + t * cube))
        slope[p] = linear + t * (F(2) * square + F(3) * t * cube)
    return value, slope


@compiled
def _sample(curves: Floats, pixels: Ints, factor: Floats, rows: Floats, first: int) -> None:
    for k in range(len(curves)):
        for p in range(len(factor)):
            rows[first + k, p] = curves[k, pixels[p]] * factor[p]


@compiled
def _scale(curves: Floats, factor: Floats, rows: Floats, first: int) -> None:
    for k in range(len(curves)):
        _put(curves[k], factor, rows, first + k)


@compiled
def _put(curve: Floats, factor: Floats, rows: Floats, row: int) -> None:
    for p in range(len(factor)):
        rows[row, p] = curve[p] * factor[p]
