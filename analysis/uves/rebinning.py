"""A spectrum on the segments' grid."""

from dataclasses import dataclass

import numpy as np

from fibrecat.analysis.compiling import compiled
from fibrecat.analysis.uves.segments import (
    BIN_VARIANCE,
    FLAT,
    GAP_PIXELS,
    STEP_KMS,
    Segments,
)
from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Spectrum, quick_median
from fibrecat.core.wavelengths import C_KMS

MEAN_FLUX = 0.9  # of a typical segment, over its continuum
MOST_IVAR = 5.0  # times that of a pixel's segment, or of all: a smaller error is itself wrong
BEST_SNR = 1e4
FILLED_SHARE = 0.99  # of a bin, that good pixels must cover
SAMPLED = 20  # one pixel in so many gives the typical width and flux


@dataclass(frozen=True)
class Observed:
    """A spectrum in the star's frame on the segments' grid, with each segment's level near 1.

    `scale` restores the spectrum's units. `sigma_kms` is the blur that rebinning added.
    """

    flux: Floats
    ivar: Floats
    scale: Floats
    sigma_kms: float


class Rebinner:
    """Holds a spectrum's pixels on a scale of velocity, to share them out among any bins."""

    FEWEST_PIXELS = 100

    def __init__(self, spectrum: Spectrum) -> None:
        self._edges = _edges_kms(np.log(spectrum.wavelength, dtype=float))
        widths = self._edges[1::SAMPLED] - self._edges[:-1:SAMPLED]
        self._pixel_kms = float(quick_median(widths))
        self._unit = float(quick_median(np.abs(spectrum.flux[spectrum.good][::SAMPLED]))) or 1.0
        flux, error = (
            np.asarray(v / self._unit, np.float32) for v in (spectrum.flux, spectrum.flux_err)
        )
        self._densities = _densities(self._edges, flux, error, GAP_PIXELS * self._pixel_kms)

    def bins(self, velocity_kms: float, segments: Segments) -> tuple[Floats, Floats]:
        """Flux and inverse variance on the segments. Both are 0 in a bin that lacks data."""
        shift_kms = np.log1p(velocity_kms / C_KMS) * C_KMS
        return _binned(self._edges, self._densities, segments.lower_edges_kms + shift_kms)

    def observe(self, velocity_kms: float, segments: Segments) -> Observed:
        flux, ivar = self.bins(velocity_kms, segments)
        seen = (ivar > 0).astype(np.float32)
        pixels = segments.total(seen)
        level = segments.total(flux) / np.maximum(pixels, 1)
        scale = segments.spread(np.where(level > 0, level / MEAN_FLUX, 1))
        flux, ivar = flux / scale, ivar * scale**2
        varies = segments.total(np.abs(flux - MEAN_FLUX) * seen) > FLAT * pixels
        usable = (level > 0) & varies & (pixels > segments.fewest_pixels)
        usual = np.exp(segments.total(np.log(ivar + (1 - seen))) / np.maximum(pixels, 1))
        if usable.any():
            usual = np.minimum(usual, MOST_IVAR * quick_median(usual[usable]))
        ivar = np.minimum(ivar, segments.spread(MOST_IVAR * usual * usable))
        return Observed(
            flux * (ivar > 0),
            ivar,
            scale.astype(float) * self._unit,
            float(np.sqrt(BIN_VARIANCE + self._pixel_kms**2 / 12)),
        )


@compiled
def _edges_kms(logs: Floats) -> Floats:
    """As c ln λ, from the logarithms of the pixels' wavelengths."""
    edges = np.empty(len(logs) + 1)
    edges[0], edges[-1] = logs[0] * C_KMS, logs[-1] * C_KMS
    for p in range(len(logs) - 1):
        edges[p + 1] = (logs[p] + logs[p + 1]) * (C_KMS / 2)
    return edges


@compiled
def _densities(edges: Floats, flux: Floats, error: Floats, widest_kms: float) -> Floats:
    """Whether each pixel is good, its flux, and its inverse variance for each km/s."""
    densities = np.empty((3, len(flux)), np.float32)
    for p in range(len(flux)):
        width = np.float32(edges[p + 1] - edges[p])
        is_good = np.isfinite(flux[p]) & (width > 0) & (width < widest_kms)
        ivar = np.float32(1) / (max(error[p], np.float32(1 / BEST_SNR)) ** 2 * width)
        densities[0, p] = is_good
        densities[1, p] = flux[p] if is_good else 0
        densities[2, p] = ivar if is_good else 0
    return densities


@compiled
def _binned(edges: Floats, densities: Floats, lower_edges: Floats) -> tuple[Floats, Floats]:
    flux, ivar = np.zeros(len(lower_edges), np.float32), np.zeros(len(lower_edges), np.float32)
    p, last = 0, len(edges) - 2
    for b in range(len(lower_edges)):
        low, high = lower_edges[b], lower_edges[b] + STEP_KMS
        while p > 0 and edges[p] > low:
            p -= 1
        while p < last and edges[p + 1] <= low:
            p += 1
        covered = light = information = 0.0
        while True:
            overlap = max(min(edges[p + 1], high) - max(edges[p], low), 0.0)
            covered += overlap * densities[0, p]
            light += overlap * densities[1, p]
            information += overlap * densities[2, p]
            if p == last or edges[p + 1] >= high:
                break
            p += 1
        if covered > FILLED_SHARE * STEP_KMS:
            flux[b], ivar[b] = light / STEP_KMS, information
    return flux, ivar
