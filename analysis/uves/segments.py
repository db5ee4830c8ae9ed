"""The fitted segments: short pieces of one velocity grid, joined end to end."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibrecat.core.arrays import Floats, Ints, Mask
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import C_KMS

STEP_KMS = 2.0
SIGMA_KMS = 1.6  # the Gaussian blur that models already carry, so that STEP_KMS samples them


@dataclass(frozen=True)
class Segments:
    wavelength: Floats

    @cached_property
    def starts(self) -> Ints:
        jumps = np.diff(np.log(self.wavelength), prepend=0) * C_KMS > 1.5 * STEP_KMS
        return np.flatnonzero(jumps)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts, append=len(self.wavelength))

    @cached_property
    def position(self) -> Floats:
        """From −1 to 1 across each segment."""
        return np.concatenate([np.linspace(-1, 1, size, dtype=np.float32) for size in self.sizes])

    @cached_property
    def margin_kms(self) -> Floats:
        """Each pixel's distance from the nearer end of its segment."""
        half = self.spread((self.sizes - 1) * STEP_KMS / 2)
        return np.asarray((1 - np.abs(self.position)) * half)

    def __len__(self) -> int:
        return len(self.starts)

    def slices(self) -> list[slice]:
        return [slice(a, a + size) for a, size in zip(self.starts, self.sizes, strict=True)]

    def near(self, centres: Floats, reach: Floats | float) -> Mask:
        """Pixels within `reach` Å of any of these wavelengths."""
        return np.asarray((np.abs(self.wavelength[:, None] - centres) <= reach).any(axis=1))

    def total(self, values: Floats | Mask) -> Floats:
        """Sums over each segment, along the last axis."""
        return np.add.reduceat(values, self.starts, axis=-1, dtype=np.float32)

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """One value for each segment, repeated over its pixels."""
        return np.repeat(values, self.sizes, axis=-1)

    def straight_lines(self, target: Floats, template: Floats, weight: Floats) -> Floats:
        """The line in each segment that, times `template`, best fits `target` (or each row)."""
        x, wt = self.position, weight * template
        s0, s1, s2 = self.total(wt * template * np.array([np.ones_like(x), x, x * x]))
        product = target * wt
        t0, t1 = self.total(product), self.total(product * x)
        s0, s2 = s0 + 1e-6, s2 + 1e-4 * s0 + 1e-6  # a segment without data gets zero
        determinant = s0 * s2 - s1 * s1
        level, slope = (t0 * s2 - t1 * s1) / determinant, (t1 * s0 - t0 * s1) / determinant
        return np.asarray(self.spread(level) + self.spread(slope) * x)


@dataclass(frozen=True)
class Observed:
    """A spectrum in the star's frame on the segments' grid, with each segment's level near 1.

    `sigma_kms` is the blur that rebinning added.
    """

    flux: Floats
    ivar: Floats
    sigma_kms: float


def rebin(spectrum: Spectrum, velocity_kms: float, wavelength: Floats) -> tuple[Floats, Floats]:
    """Flux and inverse variance in bins of STEP_KMS. Both are 0 in a bin that lacks data."""
    source = (np.log(spectrum.wavelength) - np.log1p(velocity_kms / C_KMS)) * C_KMS
    edges = np.r_[source[0], (source[1:] + source[:-1]) / 2, source[-1]]
    width = np.diff(edges)
    good = spectrum.good & (width < 10 * np.median(width[::20]))  # not beside a gap
    scale = np.median(np.abs(spectrum.flux[good][::20])).astype(float)
    centres = np.log(wavelength) * C_KMS

    def binned(values: Floats) -> Floats:
        running = np.r_[0, np.cumsum(np.where(good, values, 0))]
        low, high = (np.interp(centres + side * STEP_KMS / 2, edges, running) for side in (-1, 1))
        return np.asarray(high - low)

    filled = binned(width) > 0.99 * STEP_KMS
    flux = binned(spectrum.flux / scale * width) / STEP_KMS
    return flux * filled, binned(np.minimum(scale / spectrum.flux_err, 1e4) ** 2) * filled


def observe(spectrum: Spectrum, velocity_kms: float, segments: Segments) -> Observed:
    flux, ivar = rebin(spectrum, velocity_kms, segments.wavelength)
    pixels = segments.total(ivar > 0)
    level = segments.total(flux) / np.maximum(pixels, 1)
    usable = segments.spread((level > 0) & (pixels > np.minimum(0.6 * segments.sizes, 200)))
    scale = segments.spread(np.where(level > 0, level / 0.9, 1))
    pixel_kms = np.median(np.diff(np.log(spectrum.wavelength[:20000]))) * C_KMS
    return Observed(
        (flux / scale * usable).astype(np.float32),
        (ivar * scale**2 * usable).astype(np.float32),
        float(np.sqrt((STEP_KMS**2 + pixel_kms**2) / 12)),
    )
