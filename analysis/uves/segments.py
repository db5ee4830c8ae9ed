"""The fitted segments: short pieces of one velocity grid, joined end to end."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fibrecat.core.arrays import Floats, Ints, Mask
from fibrecat.core.wavelengths import C_KMS

STEP_KMS = 2.0
SIGMA_KMS = 1.6  # the Gaussian blur that models already carry, so that STEP_KMS samples them
BIN_VARIANCE = STEP_KMS**2 / 12  # of the blur that rebinning adds
GAP_PIXELS = 10  # a step this many times the usual one is a gap
FLAT = 1e-5  # of a segment's level: pipelines fill gaps with a constant, which no star gives
ENOUGH_SHARE, ENOUGH_PIXELS = 0.6, 200  # of a segment, either of which makes it usable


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
    def bounds(self) -> Ints:
        """The starts, and then the end of the last."""
        return np.append(self.starts, len(self.wavelength))

    @cached_property
    def fewest_pixels(self) -> Floats:
        """A segment with no more than so many good pixels is left out."""
        return np.asarray(np.minimum(ENOUGH_SHARE * self.sizes, ENOUGH_PIXELS))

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
    def lower_edges_kms(self) -> Floats:
        """Of the pixels, as c ln λ."""
        return np.asarray(np.log(self.wavelength) * C_KMS - STEP_KMS / 2)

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
