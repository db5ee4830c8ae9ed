"""The rivals in coarse bins and over their running means, as spectra are compared with them."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from fibrecat.analysis.rv import rivals
from fibrecat.analysis.rv.model import LowResolutionModel
from fibrecat.analysis.rv.result import SpectralClass
from fibrecat.analysis.rv.templates import VIRUS
from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.wavelengths import C_KMS

BIN_KMS, RIVAL_SIGMA_KMS, FINE = 300.0, 170.0, 5  # rivals are made on a grid FINE times finer
SMOOTHING = 35  # bins
STRENGTHS = (0.6, 1.6)  # by which a rival's features may be multiplied
GALAXY_REDSHIFTS, QUASAR_REDSHIFTS = (0.004, 0.5), (0.02, 3.7)
QUASAR_STEP = 3  # bins


@dataclass(frozen=True)
class Bank:
    """The `features` (rival, bin) of one kind of object: flux over its running mean, less 1."""

    features: Floats

    @cached_property
    def _squares(self) -> Floats:
        return self.features**2

    def gains(self, data: Floats, weight: Floats) -> Floats:
        """Each rival's gain in χ² over a featureless spectrum."""
        overlap, norm = self.features @ (weight * data), self._squares @ weight + 1e-9
        strength = np.minimum(np.maximum(overlap / norm, STRENGTHS[0]), STRENGTHS[1])
        return np.asarray(strength * (2 * overlap - strength * norm))


def bin_count(model: LowResolutionModel) -> int:
    return int(np.log(model.wavelength[-1] / model.wavelength[0]) * C_KMS / BIN_KMS)


def running_mean(flux: Floats, seen: Mask) -> Floats:
    rows = np.vstack([flux * seen, seen], dtype=np.float32)
    for _ in range(2):
        rows = uniform_filter1d(rows, SMOOTHING, mode="constant")
    return np.asarray(rows[:-1] / np.maximum(rows[-1], 1e-3))


def _fine_grid(model: LowResolutionModel, first: int, last: int) -> Floats:
    """Wavelengths from the `first` bin to the `last`."""
    return np.asarray(
        model.wavelength[0] * np.exp(np.arange(first * FINE, last * FINE) * BIN_KMS / FINE / C_KMS)
    )


def _features(flux: Floats, lags: range, bins: int) -> Floats:
    """Spectra on a fine grid as the data would show them, from each of these bins onwards."""
    binned = gaussian_filter1d(flux, RIVAL_SIGMA_KMS / BIN_KMS * FINE)[:, ::FINE]
    features = binned / running_mean(binned, np.ones(binned.shape[1], bool)) - 1
    return np.asarray(
        sliding_window_view(features, bins, axis=1)[:, lags].reshape(-1, bins), np.float32
    )


@cache
def stars(model: LowResolutionModel) -> dict[SpectralClass, Bank]:
    bins = bin_count(model)
    wavelength = _fine_grid(model, -1, bins + 1)

    def resampled(means: Floats) -> list[Floats]:
        return [np.interp(wavelength, model.wavelength, mean) for mean in means]

    spectra = {
        SpectralClass.WHITE_DWARF: [*rivals.white_dwarfs(wavelength)],
        SpectralClass.HOT: [*resampled(model.hot), *rivals.o_stars(wavelength)],
        SpectralClass.M: resampled(model.cool),
    }
    return {
        kind: Bank(_features(np.array(flux), range(3), bins))
        for kind, flux in spectra.items()
        if flux
    }


@cache
def redshifted(model: LowResolutionModel) -> Bank:
    bins = bin_count(model)

    def grid_and_lags(redshifts: tuple[float, float], step: int) -> tuple[Floats, range]:
        least, most = (np.log1p(redshifts) * C_KMS / BIN_KMS).astype(int).tolist()
        return _fine_grid(model, -most, bins), range(0, most - least, step)

    wavelength, lags = grid_and_lags(GALAXY_REDSHIFTS, 1)
    galaxies = _features(rivals.galaxies(wavelength, model.templates(VIRUS)), lags, bins)
    wavelength, lags = grid_and_lags(QUASAR_REDSHIFTS, QUASAR_STEP)
    quasars = _features(rivals.quasars(wavelength), lags, bins)
    return Bank(np.vstack([galaxies, quasars]))
