"""Line broadening as products of Fourier transforms (Gray 2005, chapters 17 and 18)."""

import numpy as np
from scipy import fft
from scipy.special import j1

from fibrecat.analysis.uves.segments import SIGMA_KMS, STEP_KMS
from fibrecat.core.arrays import Floats

LIMB_DARKENING = 0.6
# The variance of each kernel, over the square of its parameter.
TURBULENCE_VARIANCE, ROTATION_VARIANCE = 0.25, 0.225
REACH_SIGMAS, WIDEST_REACH_KMS = 2.2, 30.0
KERNEL_PIXELS, FAINTEST_TAP = 192, 2e-5  # room for the widest kernel, and where one is cut off
SQUARE_STEP = 0.05  # (km/s)², for derivatives


def reach_kms(sigma2: float, vmac2: float, vsini2: float) -> float:
    """How far broadening carries in light from beyond a segment's end, where there is no model."""
    variance = sigma2 + TURBULENCE_VARIANCE * vmac2 + ROTATION_VARIANCE * vsini2
    return float(min(REACH_SIGMAS * np.sqrt(variance), WIDEST_REACH_KMS))


def wavenumbers(pixels: int) -> Floats:
    """In radians per km/s, for the transform of so many pixels."""
    return np.arange(pixels // 2 + 1) * (2 * np.pi / (pixels * STEP_KMS))


def transfer(k: Floats, sigma2: float, vmac2: Floats | float, vsini2: Floats | float) -> Floats:
    """A Gaussian, radial-tangential macroturbulence and rotation, less the models' own blur.

    Each width is given as its square.
    """
    gaussian = np.exp(-0.5 * (sigma2 - SIGMA_KMS**2) * k**2)
    y = k**2 * vmac2 / 4 + 1e-9
    u = k * np.sqrt(vsini2) + 1e-3
    disc = (1 - LIMB_DARKENING) * 2 * j1(u) / u
    darkened = LIMB_DARKENING * 2 * (np.sin(u) - u * np.cos(u)) / u**3
    return np.asarray(gaussian * -np.expm1(-y) / y * (disc + darkened) / (1 - LIMB_DARKENING / 3))


def kernel_and_derivatives(sigma2: float, vmac2: float, vsini2: float, shift: float) -> Floats:
    """The kernel with a shift, then its derivative by each of the four arguments.

    They are cut to a multiple of 8 pixels, and centred on the first of the second half.
    """
    k, moves = wavenumbers(KERNEL_PIXELS), SQUARE_STEP * np.eye(3)[..., None]
    base, *moved = transfer(k, sigma2, vmac2 + moves[1], vsini2 + moves[2])
    by_vmac, by_vsini = ((each - base) / SQUARE_STEP for each in moved)
    rows = np.array([base, -0.5 * k**2 * base, by_vmac, by_vsini, -1j * k * base])
    middle = KERNEL_PIXELS // 2
    kernels = np.fft.irfft(rows * np.exp(-1j * k * (shift + middle * STEP_KMS)))
    reach = np.abs(np.flatnonzero(np.abs(kernels[0]) > FAINTEST_TAP) - middle).max()
    half = min(4 * (reach // 4 + 1), middle)
    return kernels[:, middle - half : middle + half].astype(np.float32)


def broaden(flux: Floats, sigma: float, vmac: float, vsini: float, shift: float = 0.0) -> Floats:
    """Normalised model flux as it would be observed. All velocities are in km/s."""
    pixels = flux.shape[-1]
    padded = 2 * fft.next_fast_len((pixels + 1) // 2, real=True)
    k = wavenumbers(padded)
    kernel = transfer(k, sigma**2, vmac**2, vsini**2) * np.exp(-1j * k * shift)
    return np.asarray(1 - fft.irfft(fft.rfft(1 - flux, padded) * kernel, padded)[..., :pixels])
