"""A first velocity, by cross-correlation with model spectra."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d

from fibrecat.analysis.compiling import add_correlation, compiled
from fibrecat.analysis.uves.rebinning import Rebinner
from fibrecat.analysis.uves.segments import STEP_KMS, Segments
from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.wavelengths import C_KMS, velocity_grid

SEARCH_KMS = 700.0  # ±600, and room for vacuum wavelengths that were not declared
CONTINUUM_PIXELS, TEMPLATE_PIXELS = 301, 61
LAGS = np.arange(-int(SEARCH_KMS / STEP_KMS), int(SEARCH_KMS / STEP_KMS) + 1)
HIGHEST_PEAK = 0.4  # above the continuum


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
    def _places(self) -> Ints:
        """Of the segments' pixels on the grid."""
        just_below = self.segments.wavelength * (1 - 0.5 * STEP_KMS / C_KMS)
        return np.searchsorted(self.grid.wavelength, just_below)

    def spectrum(self, rebinner: Rebinner) -> Floats:
        """The depths of a spectrum's lines, on the grid."""
        return _depths(*rebinner.bins(0.0, self.grid))

    def template(self, flux: Floats) -> Floats:
        """Those of normalised flux on the segments."""
        segments = self.segments
        # Broad features, Balmer lines above all, would widen the peak and say little.
        depth = uniform_filter1d(flux, TEMPLATE_PIXELS) - flux
        depth -= segments.spread(segments.total(depth) / segments.sizes)
        return np.asarray(depth / np.linalg.norm(depth), np.float32)

    def correlate(self, spectrum: Floats, template: Floats) -> Correlation:
        value = _correlated(spectrum, template, self.segments.bounds, self._places + LAGS[0])
        return Correlation(C_KMS * np.expm1(LAGS * STEP_KMS / C_KMS), value)


@compiled
def _depths(flux: Floats, ivar: Floats) -> Floats:
    """Below a running mean. Clipping keeps cosmic rays and emission lines from making peaks."""
    depths, half = np.zeros_like(flux), CONTINUUM_PIXELS // 2
    light, count = 0.0, 0
    for ahead in range(len(flux) + half):
        p, behind = ahead - half, ahead - CONTINUUM_PIXELS
        if ahead < len(flux):
            light, count = light + flux[ahead], count + (ivar[ahead] > 0)
        if behind >= 0:
            light, count = light - flux[behind], count - (ivar[behind] > 0)
        if p >= 0 and ivar[p] > 0:
            depths[p] = min(max(1 - flux[p] * count / max(light, 1e-6 * count), -HIGHEST_PEAK), 1)
    return depths


@compiled
def _correlated(spectrum: Floats, template: Floats, bounds: Ints, places: Ints) -> Floats:
    """`places` are those in the spectrum of the template's pixels, at the first lag."""
    value = np.zeros(len(LAGS), np.float32)
    for s in range(len(bounds) - 1):
        add_correlation(spectrum[places[bounds[s]] :], template[bounds[s] : bounds[s + 1]], value)
    return value
