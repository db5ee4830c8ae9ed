"""How well a fit describes its spectrum."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from fibrecat.analysis.rv.batch import Batch
from fibrecat.analysis.rv.solver import Solution
from fibrecat.core.arrays import Floats, Ints

BLOCK = 8  # pixels over which residuals are averaged, which brings out what noise hides
WIDE_BLOCK = 48
CLIP = 5.0


@dataclass(frozen=True)
class Quality:
    """`noise` is the residuals' scatter from pixel to pixel, in units of the stated errors.

    `chi2` is per pixel and `broad_chi2` per block. `misfit` is the blocks' rms residual as a share
    of the flux, noise removed. `detection` is the significance of the model's lines in the data.
    """

    snr: float
    noise: float
    chi2: float
    broad_chi2: float
    misfit: float
    detection: float


def assess(batch: Batch, solution: Solution) -> list[Quality]:
    table = _statistics(batch.starts, batch.flux, batch.variance, solution.model, solution.residual)
    return [Quality(*row) for row in table.tolist()]


@njit(cache=True, fastmath=True, error_model="numpy")
def _statistics(
    starts: Ints, flux: Floats, variance: Floats, model: Floats, residual: Floats
) -> Floats:
    table = np.zeros((len(starts) - 1, 6))
    for i in range(len(table)):
        first, last = starts[i], starts[i + 1]
        snr = np.median(flux[first:last:4] / np.sqrt(variance[first:last:4]))
        steps = residual[first + 2 : last : 3] - residual[first : last - 2 : 3]
        noise = np.median(np.abs(steps)) / 0.954  # the median size of a difference, in σ
        limit = CLIP * max(noise, 1.0)
        chi2 = broad = excess = power = overlap = norm = 0.0
        for start in range(first, last - WIDE_BLOCK + 1, WIDE_BLOCK):
            level = model[start : start + WIDE_BLOCK].mean()
            for block in range(start, start + WIDE_BLOCK, BLOCK):
                total = spread = 0.0
                for p in range(block, block + BLOCK):
                    miss = min(max(residual[p], -limit), limit)
                    sigma2 = variance[p] + (0.02 * level) ** 2
                    total, chi2, spread = total + miss, chi2 + miss * miss, spread + sigma2
                    lines = (model[p] - level) * (model[p] > 0)
                    most = 4 * np.sqrt(sigma2) + 2 * abs(lines)
                    overlap += lines * (lines + min(max(flux[p] - model[p], -most), most)) / sigma2
                    norm += lines * lines / sigma2
                broad += total * total / BLOCK
                excess += (total * total / BLOCK - noise**2) / BLOCK
                power += level**2 * BLOCK / spread
        pixels = (last - first) // WIDE_BLOCK * WIDE_BLOCK
        misfit = np.sqrt(max(excess, 0) / (power + 1e-9))
        # Lines that are far shallower than the model's are not the model's lines.
        detection = overlap / np.sqrt(norm + 1e-9) / max(noise, 1.0) * (overlap > 0.6 * norm)
        table[i] = snr, noise, chi2 / pixels, broad * BLOCK / pixels, misfit, detection
    return table
