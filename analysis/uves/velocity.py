"""A first velocity, by cross-correlation with model spectra."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from fibrecat.analysis.uves.segments import STEP_KMS, Segments, rebin
from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Spectrum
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


class Correlator:
    """Holds a spectrum's transform, so that it can be tried against several templates."""

    def __init__(self, spectrum: Spectrum, segments: Segments) -> None:
        margin = 1 + 1.5 * SEARCH_KMS / C_KMS
        first, last = segments.wavelength[[0, -1]]
        grid = velocity_grid(first / margin, last * margin, STEP_KMS)
        flux, ivar = rebin(spectrum, 0.0, grid)
        good = (ivar > 0).astype(float)
        level = uniform_filter1d(flux, CONTINUUM_PIXELS)
        level /= np.maximum(uniform_filter1d(good, CONTINUUM_PIXELS), 1e-3)
        # Clipping keeps cosmic rays and emission lines from making peaks.
        depth = np.clip(1 - flux / np.maximum(level, 1e-6), -0.4, 1) * good
        self._segments, self._size = segments, fft.next_fast_len(len(grid), real=True)
        self._places = np.searchsorted(grid, segments.wavelength * (1 - 0.5 * STEP_KMS / C_KMS))
        self._transform = fft.rfft(depth.astype(np.float32), self._size)

    def against(self, template: Floats) -> Correlation:
        """`template` is normalised flux on the segments."""
        segments = self._segments
        # Broad features, Balmer lines above all, would widen the peak and say little.
        depth = uniform_filter1d(template, TEMPLATE_PIXELS) - template
        depth -= segments.spread(segments.total(depth) / segments.sizes)
        filled = np.zeros(self._size, np.float32)
        filled[self._places] = depth / np.linalg.norm(depth)
        value = fft.irfft(self._transform * np.conj(fft.rfft(filled)), self._size)
        lags = np.arange(-int(SEARCH_KMS / STEP_KMS), int(SEARCH_KMS / STEP_KMS) + 1)
        return Correlation(C_KMS * np.expm1(lags * STEP_KMS / C_KMS), value[lags])
