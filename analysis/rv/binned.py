"""A spectrum and its fit in coarse bins, where rivals can be compared with them."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numba import njit
from scipy.ndimage import gaussian_filter1d

from fibrecat.analysis.rv import banks
from fibrecat.analysis.rv.attempt import Attempt
from fibrecat.analysis.rv.flags import MAX_VELOCITY
from fibrecat.analysis.rv.parameters import SHIFT
from fibrecat.core.arrays import Floats

MISMATCH = 0.015  # per bin
SWEEPS, SETTLED_CHI2 = 1500, 1e-5
WAVES = 30  # cosines, which stand for a free continuum


@dataclass(frozen=True)
class Binned:
    """Flux over its running mean, less 1, in the fit's rest frame."""

    data: Floats
    fitted: Floats
    weight: Floats

    @classmethod
    def of(cls, attempt: Attempt) -> Binned:
        pixels, solution = attempt.pixels, attempt.solution
        shift = float(solution.values[SHIFT])
        shift *= attempt.has_lines and abs(shift) < MAX_VELOCITY
        place = (pixels.position * pixels.templates.step_kms - shift) / banks.BIN_KMS
        bins = banks.bin_count(attempt.model)
        sums = _deposit(place, pixels.flux, solution.model, pixels.variance, bins)
        both, weight = sums[:2] / (sums[2] + 1e-20), sums[2] / attempt.noise**2
        level = np.maximum(banks.running_mean(both, weight > 0), 1e-3)
        weight *= level[0] ** 2
        data, fitted = both / level - 1
        return cls(data, fitted, weight / (1 + weight * MISMATCH**2))

    @property
    def gain(self) -> float:
        """The fit's gain in χ² over a featureless spectrum."""
        return float(self.weight @ (self.fitted * (2 * self.data - self.fitted)))

    @property
    def gain_of_lines(self) -> float:
        """Its gain over a free continuum."""
        return float(self._wanted @ self._wanted) - self.chi2_of_fit

    @cached_property
    def chi2_of_fit(self) -> float:
        return float(((self._wanted - self._sharp(self.fitted)) ** 2).sum())

    def chi2_of_mixture(self, rivals: Floats) -> float:
        """Of the best sum of these, with the fit's freedom of continuum and line width."""
        mixable = self._sharp(np.vstack([rivals, gaussian_filter1d(rivals, 1.0)]))
        amounts = non_negative(mixable @ mixable.T, mixable @ self._wanted)
        return float(((self._wanted - amounts @ mixable) ** 2).sum())

    @cached_property
    def _wanted(self) -> Floats:
        return self._sharp(self.data)

    @cached_property
    def _smooth(self) -> tuple[Floats, Floats]:
        waves = _waves(len(self.weight)) * np.sqrt(self.weight)
        ridge = (1e-6 * self.weight.sum() + 1e-9) * np.eye(WAVES)
        return waves, np.linalg.inv(waves @ waves.T + ridge)

    def _sharp(self, features: Floats) -> Floats:
        """In units of σ, and without what is smooth in them."""
        rows, (waves, inverse) = features * np.sqrt(self.weight), self._smooth
        return np.asarray(rows - rows @ waves.T @ inverse @ waves)


@njit(cache=True, fastmath=True)
def non_negative(products: Floats, overlaps: Floats) -> Floats:
    """Least squares without negative amounts, by coordinate descent.

    Importing SciPy's `nnls` would cost each worker as much as 300 fits.
    """
    amounts, gradient = np.zeros(len(overlaps)), overlaps.copy()
    for _ in range(SWEEPS):
        gain = 0.0
        for k in range(len(amounts)):
            step = max(gradient[k] / (products[k, k] + 1e-12), -amounts[k])
            amounts[k] += step
            gain += step * step * products[k, k]
            for j in range(len(amounts)):
                gradient[j] -= step * products[k, j]
        if gain < SETTLED_CHI2:
            break
    return amounts


@cache
def _waves(bins: int) -> Floats:
    return np.asarray(np.cos(np.outer(np.arange(WAVES), np.linspace(0, np.pi, bins))))


@njit(cache=True)
def _deposit(place: Floats, flux: Floats, model: Floats, variance: Floats, bins: int) -> Floats:
    """Weighted sums of the flux, of the model and of 1, with each pixel shared by two bins."""
    sums = np.zeros((3, bins), np.float32)
    for p in range(1, len(flux) - 1):
        if 0 <= place[p] < bins - 1 and model[p] != 0:
            # A cosmic ray counts for no more than its neighbours allow.
            value = min(flux[p], 2 * abs(min(flux[p - 1], flux[p + 1])) + 4 * np.sqrt(variance[p]))
            for j in (int(place[p]), int(place[p]) + 1):
                weight = (1 - abs(place[p] - j)) / variance[p]
                sums[0, j] += weight * value
                sums[1, j] += weight * model[p]
                sums[2, j] += weight
    return sums
