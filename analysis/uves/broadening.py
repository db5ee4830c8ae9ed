"""Line broadening as products of Fourier transforms (Gray 2005, chapters 17 and 18)."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.special import j1

from fibrecat.analysis.uves.segments import SIGMA_KMS, STEP_KMS
from fibrecat.core.arrays import Floats

LIMB_DARKENING = 0.6
# The variance of each kernel, over the square of its parameter.
TURBULENCE_VARIANCE, ROTATION_VARIANCE = 0.25, 0.225
REACH_SIGMAS, WIDEST_REACH_KMS = 2.2, 30.0


def reach_kms(sigma2: float, vmac2: float, vsini2: float) -> float:
    """How far broadening carries in light from beyond a segment's end, where there is no model."""
    variance = sigma2 + TURBULENCE_VARIANCE * vmac2 + ROTATION_VARIANCE * vsini2
    return float(min(REACH_SIGMAS * np.sqrt(variance), WIDEST_REACH_KMS))


@cache
def wavenumbers(pixels: int) -> Floats:
    """In radians per km/s, for the padded transform of so many pixels."""
    return np.asarray(2 * np.pi * fft.rfftfreq(_padded(pixels), STEP_KMS))


def _padded(pixels: int) -> int:
    return 2 * int(fft.next_fast_len((pixels + 1) // 2, real=True))


def transfer(k: Floats, sigma2: float, vmac2: float, vsini2: float) -> Floats:
    """A Gaussian, radial-tangential macroturbulence and rotation, less the models' own blur.

    Each width is given as its square.
    """
    gaussian = np.exp(-0.5 * (sigma2 - SIGMA_KMS**2) * k**2)
    y = k**2 * vmac2 / 4 + 1e-9
    u = k * np.sqrt(vsini2) + 1e-3
    disc = (1 - LIMB_DARKENING) * 2 * j1(u) / u
    darkened = LIMB_DARKENING * 2 * (np.sin(u) - u * np.cos(u)) / u**3
    return np.asarray(gaussian * -np.expm1(-y) / y * (disc + darkened) / (1 - LIMB_DARKENING / 3))


def transfer_and_derivatives(
    k: Floats, sigma2: float, vmac2: float, vsini2: float, shift: float
) -> NDArray[np.complex64]:
    """The transfer function with a shift, then its derivative by each of the four arguments."""
    step, coarse = 0.05, np.linspace(0, k[-1], 400)  # it is smooth, so few values will do
    moves = ((0, 0), (step, 0), (0, step))
    smooth = [transfer(coarse, sigma2, vmac2 + a, vsini2 + b) for a, b in moves]
    base, by_vmac, by_vsini = (np.interp(k, coarse, values) for values in smooth)
    rows = [base, -0.5 * k**2 * base, (by_vmac - base) / step, (by_vsini - base) / step, k * base]
    angle = (k * shift).astype(np.float32)
    kernels = np.array(rows, np.float32) * (np.cos(angle) - 1j * np.sin(angle))
    kernels[-1] *= -1j
    return np.asarray(kernels, np.complex64)


def to_fourier(depth: Floats) -> Floats:
    return np.asarray(fft.rfft(depth, _padded(depth.shape[-1])))


def from_fourier(transform: Floats, pixels: int) -> Floats:
    return np.asarray(fft.irfft(transform, _padded(pixels))[..., :pixels])


def broaden(flux: Floats, sigma: float, vmac: float, vsini: float, shift: float = 0.0) -> Floats:
    """Normalised model flux as it would be observed. All velocities are in km/s."""
    k = wavenumbers(flux.shape[-1])
    kernel = transfer(k, sigma**2, vmac**2, vsini**2) * np.exp(-1j * k * shift)
    return 1 - from_fourier(to_fourier(1 - flux) * kernel, flux.shape[-1])
