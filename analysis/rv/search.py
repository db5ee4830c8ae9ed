"""Where to start the fit: the best of a coarse grid of stars and velocities."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numba import njit
from scipy.ndimage import uniform_filter1d

from fibrecat.analysis.rv.labels import completed
from fibrecat.analysis.rv.parameters import SEARCH_KMS
from fibrecat.analysis.rv.pixels import Pixels
from fibrecat.analysis.rv.solver import Tangent
from fibrecat.analysis.rv.templates import Templates
from fibrecat.core.arrays import Floats

STEP_SIGMA = 1.2  # between velocities, in line widths
SMOOTHING_KMS = 9000.0
MISMATCH = 0.06  # of a grid star against a real one, per pixel
KIEL = [(4000, 1.2), (4000, 4.7), (4450, 1.8), (4500, 4.6), (4900, 2.5), (5100, 4.5), (5400, 3.2)]
KIEL += [(5700, 4.3), (6300, 4.2), (7200, 4.1)]
USUAL = [(teff, logg, feh, np.nan) for teff, logg in KIEL for feh in (-2.2, -0.9, 0.0)]
CARBON_RICH = [(4200, 1.5, -0.7, 1.0), (4400, 1.2, -2.3, 1.9), (4900, 2.0, -2.3, 2.2)]
CARBON_RICH += [(4800, 1.8, -3.0, 1.3), (5400, 3.0, -3.0, 2.4), (6100, 4.0, -2.4, 2.4)]
COLUMNS = np.transpose(USUAL + CARBON_RICH)
STARS = completed(dict(zip(("teff", "logg", "feh", "c_fe"), COLUMNS, strict=True)))


@dataclass(frozen=True)
class Start:
    """`values` are the labels and the shift. The best distant velocity is `rival` worse in χ²."""

    values: Floats
    tangent: Tangent
    rival: float


@dataclass(frozen=True)
class _Grid:
    every: float
    velocities: Floats
    lines: Floats  # (pixel, velocity and star): flux over its running mean, less 1
    squares: Floats
    tangents: list[Tangent]


@lru_cache(16)
def _grid(templates: Templates) -> _Grid:
    step = STEP_SIGMA * templates.typical_sigma_kms
    every, pixels = step / templates.step_kms, np.arange(len(templates.wavelength))
    coarse = np.arange(0, len(pixels), every)
    flux = np.array(
        [np.interp(coarse, pixels, star) for star in templates.lines(STARS)], np.float32
    )
    lines = flux / uniform_filter1d(flux, int(SMOOTHING_KMS / step), mode="nearest") - 1
    lags = np.arange(-int(SEARCH_KMS / step), int(SEARCH_KMS / step) + 1)
    padded = np.pad(lines, ((0, 0), (lags[-1], lags[-1])))
    shifted = np.concatenate([padded[:, lags[-1] - lag :][:, : lines.shape[1]] for lag in lags]).T
    shifted = np.ascontiguousarray(shifted)
    return _Grid(
        every, lags * step, shifted, shifted**2, [Tangent.at(star, templates) for star in STARS]
    )


@njit(cache=True)
def _bin(position: Floats, flux: Floats, variance: Floats, sums: Floats, weights: Floats) -> None:
    for p in range(len(flux)):
        # A cosmic ray counts for no more than its neighbours allow.
        beside = min(flux[max(p - 2, 0)], flux[min(p + 2, len(flux) - 1)])
        value = min(flux[p], 2 * abs(beside) + 5 * np.sqrt(variance[p]))
        pixel = min(int(position[p] + 0.5), len(sums) - 1)
        sums[pixel] += value / variance[p]
        weights[pixel] += 1 / variance[p]


def search(batch: Sequence[Pixels]) -> list[Start]:
    """For spectra that share their templates."""
    if not batch:
        return []
    templates = batch[0].templates
    grid = _grid(templates)
    sums, weights = np.zeros((2, len(batch), len(grid.lines)), np.float32)
    for i, pixels in enumerate(batch):
        _bin(pixels.position / grid.every, pixels.flux, pixels.variance, sums[i], weights[i])
    width = int(SMOOTHING_KMS / (grid.every * templates.step_kms))
    flux, seen = sums / (weights + 1e-20), (weights > 0).astype(np.float32)
    level = uniform_filter1d(flux, width) / np.maximum(uniform_filter1d(seen, width), 1e-3)
    level = np.maximum(level, 1e-4)
    weights *= level**2
    weights /= 1 + weights * np.float32(MISMATCH**2)
    chi2 = weights @ grid.squares - 2 * (weights * (flux / level - 1)) @ grid.lines
    chi2 = chi2.reshape(len(batch), len(grid.velocities), len(STARS))
    by_velocity = chi2.min(axis=2)
    best, rows = by_velocity.argmin(axis=1), np.arange(len(batch))
    dips = np.pad(by_velocity, ((0, 0), (1, 1)), constant_values=np.inf)
    is_dip = (by_velocity < dips[:, :-2]) & (by_velocity < dips[:, 2:])
    distant = np.abs(grid.velocities - grid.velocities[best, None]) > 2 * templates.sigma_kms.max()
    rival = np.where(is_dip & distant, by_velocity, np.inf).min(axis=1) - by_velocity[rows, best]
    stars = chi2[rows, best].argmin(axis=1)
    values = np.column_stack([STARS[stars], grid.velocities[best]])
    tangents = [grid.tangents[star] for star in stars]
    return list(map(Start, values, tangents, rival.tolist(), strict=True))
