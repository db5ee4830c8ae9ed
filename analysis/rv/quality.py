"""How well a fit describes its spectrum."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from fibrecat.analysis.rv.pixels import Pixels
from fibrecat.analysis.rv.solver import Solution
from fibrecat.core.arrays import Floats

BLOCK = 8  # pixels over which misses are averaged, which brings out what noise hides
WIDE_BLOCK = 48  # pixels over which the model's mean stands for its continuum
CLIP_SIGMA = 5.0
MEDIAN_DIFFERENCE = 0.954  # of two draws from a Gaussian, in σ
FLUX_ERROR = 0.02  # the share of its flux to which a pixel is trusted at best
SHALLOWEST = 0.6  # lines that are weaker than this share of the model's are not the model's lines
compiled = njit(cache=True, fastmath=True, error_model="numpy")


@dataclass(frozen=True)
class Quality:
    """`noise` is the misses' scatter from pixel to pixel, in units of the stated errors.

    `chi2` is per pixel, `broad_chi2` per block and `wide_chi2` per wide block. `misfit` is the
    blocks' rms miss as a share of the flux, noise removed. `detection` is the significance of the
    model's lines in the data.
    """

    snr: float
    noise: float
    chi2: float
    broad_chi2: float
    wide_chi2: float
    misfit: float
    detection: float


def assess(pixels: Pixels, solution: Solution) -> Quality:
    return Quality(*_statistics(pixels.flux, pixels.variance, solution.model, solution.misses))


@compiled
def _statistics(
    flux: Floats, variance: Floats, model: Floats, misses: Floats
) -> tuple[float, float, float, float, float, float, float]:
    snr = _median(flux[::4] / np.sqrt(variance[::4]))
    noise = _median(np.abs(misses[2::3] - misses[:-2:3])) / MEDIAN_DIFFERENCE
    limit = np.float32(CLIP_SIGMA * max(noise, 1.0))
    clipped = np.minimum(np.maximum(misses, -limit), limit)
    broad_chi2 = _chi2_of_blocks(clipped, BLOCK)
    level = _level(model)
    doubt = variance + (np.float32(FLUX_ERROR) * level) ** 2
    misfit = np.sqrt(max(broad_chi2 - noise**2, 0) / BLOCK / ((level**2 / doubt).mean() + 1e-9))
    detection = _detection(flux, doubt, model, level) / max(noise, 1.0)
    chi2, wide_chi2 = (clipped**2).mean(), _chi2_of_blocks(clipped, WIDE_BLOCK // 2)
    return snr, noise, chi2, broad_chi2, wide_chi2, misfit, detection


@compiled
def _median(values: Floats) -> float:
    return float(np.median(values))


@compiled
def _chi2_of_blocks(misses: Floats, size: int) -> float:
    total, blocks = 0.0, len(misses) // size
    for block in range(blocks):
        total += float(misses[block * size : (block + 1) * size].sum() ** 2 / size)
    return total / blocks


@compiled
def _level(model: Floats) -> Floats:
    level = np.empty_like(model)
    for start in range(0, len(model), WIDE_BLOCK):
        level[start : start + WIDE_BLOCK] = model[start : start + WIDE_BLOCK].mean()
    return level


@compiled
def _detection(flux: Floats, variance: Floats, model: Floats, level: Floats) -> float:
    """A matched filter for the model's lines, in σ, in which no one pixel counts for much."""
    overlap = norm = 0.0
    for p in range(len(flux)):
        lines = (model[p] - level[p]) * (model[p] > 0)
        most = 4 * np.sqrt(variance[p]) + 2 * abs(lines)
        overlap += lines * (lines + min(max(flux[p] - model[p], -most), most)) / variance[p]
        norm += lines * lines / variance[p]
    return overlap / np.sqrt(norm + 1e-9) if overlap > SHALLOWEST * norm else 0.0
