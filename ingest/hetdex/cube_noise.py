"""How far a cube's errors are from its noise.

Spaxels are interpolated from fibres, so that many share each fibre's noise, and HETDEX has scaled
ERROR in two ways that differ by 3.8 times. The scatter of the empty sky measures both at once.
"""

import numpy as np
from scipy.fft import irfft2, rfft2

from fibrecat.core.arrays import Floats, Mask
from fibrecat.ingest.hetdex.profile import PIVOT, Profile

# Whole tiles of the compressed file, away from the ends of the spectrum.
PLANES = (slice(320, 368), slice(576, 624), slice(800, 848))
LAG = 2  # planes; neighbouring ones share detector pixels
KERNEL_RADIUS = 3.75  # arcsec, as the extraction's aperture
EMPTY_SHARE = 0.7  # of the spaxels, the faintest
FEWEST_SAMPLES = 5000
# What the measurement gives for each writer, and the date at which they changed.
OLD_WRITER, NEW_WRITER, CHANGED = 3.5, 0.93, "2026-04-02"
FURTHEST = 4.0  # the factor from those, beyond which a measurement is not believed


def error_scale(
    slabs: list[tuple[Floats, Floats, Mask]], profile: Profile, step: float, written: str
) -> float:
    """The factor on ERROR that makes a star's extraction, which ignores correlation, honest.

    `slabs` are flux, error and good pixels in `PLANES`. Spaxels are `step` arcsec apart.
    """
    reach = np.arange(-int(KERNEL_RADIUS / step), int(KERNEL_RADIUS / step) + 1) * step
    offsets = np.stack(np.meshgrid(reach, reach), axis=-1)
    kernel = profile.share_at(offsets, np.array([PIVOT]))[..., 0]
    kernel *= np.linalg.norm(offsets, axis=-1) <= KERNEL_RADIUS
    samples = np.concatenate([_extracted_noise(*slab, kernel) for slab in slabs])
    if len(samples) >= FEWEST_SAMPLES:
        measured = 1.4826 * float(np.median(np.abs(samples)))
        if NEW_WRITER / FURTHEST < measured < OLD_WRITER * FURTHEST:
            return measured
    return NEW_WRITER if written >= CHANGED else OLD_WRITER


def _extracted_noise(flux: Floats, error: Floats, good: Mask, kernel: Floats) -> Floats:
    """What a star's extraction would give on empty sky, over the error that it would state."""

    def extracted(planes: Floats, weights: Floats) -> Floats:
        (rows, columns), half = planes.shape[1:], len(weights) // 2
        padded = rows + 2 * half + 2, columns + 2 * half + 2
        summed = irfft2(rfft2(planes.astype("f4"), padded) * rfft2(weights, padded), padded)
        return np.asarray(summed[:, half : half + rows, half : half + columns])

    usable = good[LAG:] & good[:-LAG]
    noise = np.divide(
        flux[LAG:] - flux[:-LAG],
        np.hypot(error[LAG:], error[:-LAG]),
        out=np.zeros(usable.shape, "f4"),
        where=usable,
    )
    weight = extracted(usable * 1.0, kernel**2) / (kernel**2).sum()
    if not (covered := weight > 0.98).any():
        return np.empty(0)
    level = extracted(np.where(good, flux, 0).mean(axis=0, keepdims=True), kernel)
    empty = covered & (level <= np.quantile(level[0, covered.any(axis=0)], EMPTY_SHARE))
    return np.asarray(extracted(noise, kernel)[empty] / np.sqrt(weight[empty] * (kernel**2).sum()))
