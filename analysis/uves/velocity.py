"""A first velocity, by cross-correlation with model spectra."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from fibrecat.analysis.uves.segments import STEP_KMS, Rebinner, Segments
from fibrecat.core.arrays import Floats
from fibrecat.core.wavelengths import C_KMS, velocity_grid

SEARCH_KMS = 700.0  # ±600, and room for vacuum wavelengths that were not declared
CONTINUUM_PIXELS, TEMPLATE_PIXELS = 301, 61


@dataclass(frozen=True)
class Correlation:
    velocity: Floats
    value: Floats

    @property
    def peak_kms(self) -> float:
        """The vertex of a parabola through the highest three points."""
        i = int(np.clip(self.value.argmax(), 1, len(self.value) - 2))
        left, middle, right = self.value[i - 1 : i + 2]
        offset = (left - right) / (2 * (left - 2 * middle + right) - 1e-30)
        return float(self.velocity[i] + STEP_KMS * np.clip(offset, -1, 1))

    @property
    def width_kms(self) -> float:
        """The peak's full width at half its height."""
        below = np.r_[True, self.value < self.value.max() / 2, True]
        top = int(self.value.argmax()) + 1
        return float(STEP_KMS * (below[top:].argmax() + below[top::-1].argmax() - 1))

    @property
    def second_peak(self) -> float:
        """A companion's share of the peak. One star's correlation is symmetric."""
        offsets = self.velocity - self.peak_kms
        excess = self.value - np.interp(-offsets, offsets, self.value, np.nan, np.nan)
        excess = excess[np.isfinite(excess)]
        significant = excess.max() > 7 * np.median(np.abs(excess))
        return float(significant * excess.max() / (self.value.max() + 1e-30))


@dataclass(frozen=True, eq=False)
class Search:
    """One unbroken grid over the segments, with room for every velocity on both sides."""

    segments: Segments

    @cached_property
    def grid(self) -> Segments:
        margin = 1 + 1.5 * SEARCH_KMS / C_KMS
        first, last = self.segments.wavelength[[0, -1]]
        steps = round(np.log(margin) * C_KMS / STEP_KMS)
        return Segments(
            velocity_grid(first * np.exp(-steps * STEP_KMS / C_KMS), last * margin, STEP_KMS)
        )

    @cached_property
    def _size(self) -> int:
        return int(fft.next_fast_len(len(self.grid.wavelength), real=True))

    def spectrum(self, rebinner: Rebinner) -> Floats:
        """The transform of a spectrum's lines."""
        flux, ivar = (values.astype(np.float32) for values in rebinner.bins(0.0, self.grid))
        good = (ivar > 0).astype(np.float32)
        level = uniform_filter1d(flux, CONTINUUM_PIXELS)
        level /= np.maximum(uniform_filter1d(good, CONTINUUM_PIXELS), 1e-3)
        # Clipping keeps cosmic rays and emission lines from making peaks.
        depth = np.clip(1 - flux / np.maximum(level, 1e-6), -0.4, 1) * good
        return np.asarray(fft.rfft(depth, self._size))

    def template(self, flux: Floats) -> Floats:
        """The conjugate transform of the lines in normalised flux on the segments."""
        segments = self.segments
        # Broad features, Balmer lines above all, would widen the peak and say little.
        depth = uniform_filter1d(flux, TEMPLATE_PIXELS) - flux
        depth -= segments.spread(segments.total(depth) / segments.sizes)
        just_below = segments.wavelength * (1 - 0.5 * STEP_KMS / C_KMS)
        filled = np.zeros(self._size, np.float32)
        filled[np.searchsorted(self.grid.wavelength, just_below)] = depth / np.linalg.norm(depth)
        return np.asarray(np.conj(fft.rfft(filled)))

    def correlate(self, spectrum: Floats, template: Floats) -> Correlation:
        value = fft.irfft(spectrum * template, self._size)
        lags = np.arange(-int(SEARCH_KMS / STEP_KMS), int(SEARCH_KMS / STEP_KMS) + 1)
        return Correlation(C_KMS * np.expm1(lags * STEP_KMS / C_KMS), value[lags])
