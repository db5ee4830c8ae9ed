"""Where to start the fit: the best of a coarse grid of stars and velocities."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import njit
from scipy.ndimage import uniform_filter1d

from fibrecat.analysis.rv.batch import Batch
from fibrecat.analysis.rv.model import Templates
from fibrecat.core.arrays import Floats, Ints

SEARCH_KMS = 1000.0
SMOOTHING_KMS = 9000.0
MISMATCH = 0.06  # of a grid star against a real one, per pixel
KIEL = [(4000, 1.2), (4000, 4.7), (4450, 1.8), (4500, 4.6), (4900, 2.5), (5100, 4.5), (5400, 3.2)]
KIEL += [(5700, 4.3), (6300, 4.2), (7200, 4.1)]
STARS = np.array([(teff, logg, feh) for teff, logg in KIEL for feh in (-2.2, -0.9, 0.0)])


@dataclass(frozen=True)
class Start:
    """`rival` is how much worse, in χ², the best distant velocity is."""

    labels: Floats
    velocity: Floats
    rival: Floats


@dataclass(frozen=True)
class _Grid:
    every: int
    velocities: Floats
    lines: Floats  # (pixel, velocity and star): flux over its running mean, less 1
    squares: Floats


@cache
def _grid(templates: Templates) -> _Grid:
    every = max(1, round(0.8 * templates.sigma_kms.min() / templates.step_kms))
    step = every * templates.step_kms
    flux = np.exp(templates.emulator(STARS))[:, ::every]
    lines = flux / uniform_filter1d(flux, int(SMOOTHING_KMS / step), mode="nearest") - 1
    lags = np.arange(-int(SEARCH_KMS / step), int(SEARCH_KMS / step) + 1)
    padded = np.pad(lines, ((0, 0), (lags[-1], lags[-1])))
    shifted = np.concatenate([padded[:, lags[-1] - lag :][:, : lines.shape[1]] for lag in lags]).T
    shifted = np.ascontiguousarray(shifted)
    return _Grid(every, lags * step, shifted, shifted**2)


@njit(cache=True)
def _bin(
    starts: Ints, position: Floats, flux: Floats, variance: Floats, sums: Floats, weights: Floats
) -> None:
    for i in range(len(starts) - 1):
        for p in range(starts[i], starts[i + 1]):
            # A cosmic ray counts for no more than its neighbours allow.
            beside = min(flux[max(p - 2, starts[i])], flux[min(p + 2, starts[i + 1] - 1)])
            value = min(flux[p], 2 * abs(beside) + 5 * np.sqrt(variance[p]))
            pixel = min(int(position[p] + 0.5), sums.shape[1] - 1)
            sums[i, pixel] += value / variance[p]
            weights[i, pixel] += 1 / variance[p]


def search(batch: Batch, templates: Templates) -> Start:
    grid = _grid(templates)
    sums, weights = np.zeros((2, len(batch), len(grid.lines)), np.float32)
    _bin(batch.starts, batch.position / grid.every, batch.flux, batch.variance, sums, weights)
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
    return Start(STARS[chi2[rows, best].argmin(axis=1)], grid.velocities[best], rival)
