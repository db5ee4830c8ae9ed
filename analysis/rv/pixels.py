"""A spectrum's good pixels, as compiled loops want them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit

from fibrecat.analysis.rv.templates import BIN_KMS, RESOLVING_POWERS, Templates, stated_power
from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Spectrum

DYNAMIC_RANGE = 1e4  # of flux and error about the typical flux, which single precision can take
SAMPLED = 16  # one pixel in so many gives the typical flux


@dataclass(frozen=True)
class Pixels:
    """`position` is on the grid of `templates`. Flux and error are divided by `scale`."""

    templates: Templates
    position: Floats
    flux: Floats
    variance: Floats
    scale: float

    def __len__(self) -> int:
        return len(self.flux)

    @classmethod
    def of(cls, spectrum: Spectrum, templates: Templates) -> Pixels:
        """Only those within the templates' range."""
        flux, error = np.asarray(spectrum.flux, float), np.asarray(spectrum.flux_err, float)
        position = np.asarray(templates.position(spectrum.wavelength), np.float32)
        pixels = cls(templates, *_good(position, flux, error, len(templates.wavelength)))
        return pixels._binned() if stated_power(spectrum) > RESOLVING_POWERS[1] else pixels

    def _binned(self) -> Pixels:
        bins = (self.position * (self.templates.step_kms / BIN_KMS)).astype(int)
        counts = np.bincount(bins)
        position, flux, variance = (
            (np.bincount(bins, values)[counts > 0] / counts[counts > 0]).astype(np.float32)
            for values in (self.position, self.flux, self.variance / counts[bins])
        )
        return replace(self, position=position, flux=flux, variance=variance)

    @cached_property
    def across(self) -> Floats:
        """Each pixel's place in the templates' range, from −1 to 1."""
        return self.position * np.float32(2 / len(self.templates.wavelength)) - np.float32(1)


@njit(cache=True)
def _good(
    position: Floats, flux: Floats, error: Floats, size: int
) -> tuple[Floats, Floats, Floats, float]:
    good = np.empty((3, len(flux)))
    count = 0
    for p in range(len(flux)):
        if 0 < position[p] < size - 1 and np.isfinite(flux[p]) and error[p] > 0:
            good[0, count], good[1, count], good[2, count] = position[p], flux[p], error[p]
            count += 1
    sample = np.abs(good[1, :count:SAMPLED]) + good[2, :count:SAMPLED]
    scale = np.median(sample) if count else 1.0
    scaled = np.empty((3, count), np.float32)
    for p in range(count):
        scaled[0, p] = good[0, p]
        scaled[1, p] = min(max(good[1, p] / scale, -DYNAMIC_RANGE), DYNAMIC_RANGE)
        scaled[2, p] = min(max(good[2, p] / scale, 1 / DYNAMIC_RANGE), DYNAMIC_RANGE) ** 2
    return scaled[0], scaled[1], scaled[2], scale
