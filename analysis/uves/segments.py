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
BIN_VARIANCE = STEP_KMS**2 / 12  # of the blur that rebinning adds
MEAN_FLUX = 0.9  # of a typical segment, over its continuum
GAP_PIXELS = 10  # a step this many times the usual one is a gap
MOST_IVAR = 5.0  # times that of a pixel's segment, or of all: a smaller error is itself wrong
FLAT, ENOUGH_PIXELS = 1e-5, 200


@dataclass(frozen=True)
class Segments:
    """They part where the wavelength jumps, or else every `size` pixels."""

    wavelength: Floats
    size: int | None = None

    @cached_property
    def starts(self) -> Ints:
        if self.size:
            return np.arange(0, len(self.wavelength), self.size)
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

    @cached_property
    def lower_edges(self) -> Ints:
        """The place in `edges_kms` of each pixel's lower edge. The upper one is the next."""
        return np.asarray(np.arange(len(self.wavelength)) + self.spread(np.arange(len(self))))

    @cached_property
    def edges_kms(self) -> Floats:
        """The pixels' edges, as c ln λ."""
        centres, edges = np.log(self.wavelength) * C_KMS, np.empty(len(self.wavelength) + len(self))
        edges[self.lower_edges + 1] = centres + STEP_KMS / 2
        edges[self.lower_edges] = centres - STEP_KMS / 2
        return edges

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
        squares = wt * template
        s0, s1, s2 = self.total(squares), self.total(moment := squares * x), self.total(moment * x)
        product = target * wt
        t0, t1 = self.total(product), self.total(product * x)
        s0, s2 = s0 + 1e-6, s2 + 1e-4 * s0 + 1e-6  # a segment without data gets zero
        determinant = s0 * s2 - s1 * s1
        level, slope = (t0 * s2 - t1 * s1) / determinant, (t1 * s0 - t0 * s1) / determinant
        return np.asarray(self.spread(level) + self.spread(slope) * x)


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
    """Holds a spectrum's running sums, from which any bins of STEP_KMS follow quickly."""

    FEWEST_PIXELS = 100

    def __init__(self, spectrum: Spectrum) -> None:
        source = np.log(spectrum.wavelength) * C_KMS
        self._edges = np.r_[source[0], (source[1:] + source[:-1]) / 2, source[-1]]
        width = np.diff(self._edges)
        self._pixel_kms = np.median(width[::20])
        good = spectrum.good & (width < GAP_PIXELS * self._pixel_kms)
        self._unit = float(np.median(np.abs(spectrum.flux[spectrum.good][::20]))) or 1.0
        ivar = np.minimum(self._unit / spectrum.flux_err, 1e4) ** 2
        # The width that has data, the light and the inverse variance, and their running sums.
        self._steps = np.array([width, spectrum.flux / self._unit * width, ivar])
        self._steps[:, ~good] = 0
        self._sums = np.zeros((3, len(self._edges)))
        np.cumsum(self._steps, axis=1, out=self._sums[:, 1:])

    def bins(self, velocity_kms: float, segments: Segments) -> tuple[Floats, Floats]:
        """Flux and inverse variance on the segments. Both are 0 in a bin that lacks data."""
        edges = segments.edges_kms + np.log1p(velocity_kms / C_KMS) * C_KMS
        place = np.interp(edges, self._edges, np.arange(len(self._edges), dtype=float))
        pixel = np.minimum(place.astype(int), len(self._edges) - 2)
        running = self._sums.take(pixel, axis=1)
        running += (place - pixel) * self._steps.take(pixel, axis=1)
        covered, light, information = np.diff(running).take(segments.lower_edges, axis=1)
        filled = covered > 0.99 * STEP_KMS
        return light / STEP_KMS * filled, information * filled

    def observe(self, velocity_kms: float, segments: Segments) -> Observed:
        flux, ivar = self.bins(velocity_kms, segments)
        pixels = segments.total(ivar > 0)
        level = segments.total(flux) / np.maximum(pixels, 1)
        scale = segments.spread(np.where(level > 0, level / MEAN_FLUX, 1))
        flux, ivar = (flux / scale).astype(np.float32), (ivar * scale**2).astype(np.float32)
        # Pipelines fill gaps with a constant, which no star gives.
        varies = segments.total(np.abs(flux - MEAN_FLUX) * (ivar > 0)) > FLAT * pixels
        usable = (level > 0) & varies & (pixels > np.minimum(0.6 * segments.sizes, ENOUGH_PIXELS))
        logs = np.log(ivar, out=np.zeros_like(ivar), where=ivar > 0)
        usual = np.exp(segments.total(logs) / np.maximum(pixels, 1))
        if usable.any():
            usual = np.minimum(usual, MOST_IVAR * np.median(usual[usable]))
        ivar = np.minimum(ivar, segments.spread(MOST_IVAR * usual * usable))
        return Observed(
            flux * (ivar > 0),
            ivar,
            scale.astype(float) * self._unit,
            float(np.sqrt(BIN_VARIANCE + self._pixel_kms**2 / 12)),
        )
