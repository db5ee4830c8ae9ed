"""Each broadening kernel against its profile in velocity (Gray 2005, chapters 17 and 18)."""

import numpy as np
import pytest
from scipy.special import erfc

from fibrecat.analysis.uves import broadening
from fibrecat.analysis.uves.segments import SIGMA_KMS, STEP_KMS

VELOCITY = STEP_KMS * np.arange(-128, 128)
FINE = np.linspace(-80, 80, 16001)
LINE_SIGMA = 4.0


def gaussian(velocity, sigma):
    return np.exp(-0.5 * (velocity / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi))


def broadened(sigma=SIGMA_KMS, vmac=0.0, vsini=0.0, shift=0.0):
    return 1 - broadening.broaden(1 - gaussian(VELOCITY, LINE_SIGMA), sigma, vmac, vsini, shift)


def convolved(profile):
    return gaussian(VELOCITY[:, None] - FINE, LINE_SIGMA) @ profile * (FINE[1] - FINE[0])


def test_gaussians_add_in_quadrature_and_shift_to_the_red():
    width = np.sqrt(LINE_SIGMA**2 + 5**2 - SIGMA_KMS**2)
    assert broadened(sigma=5, shift=3.3) == pytest.approx(gaussian(VELOCITY - 3.3, width), abs=1e-6)


@pytest.mark.parametrize("vmac", [3.0, 12.0])
def test_radial_tangential_macroturbulence(vmac):
    x = np.abs(FINE) / vmac
    profile = 2 / (np.sqrt(np.pi) * vmac) * (np.exp(-(x**2)) - np.sqrt(np.pi) * x * erfc(x))
    assert broadened(vmac=vmac) == pytest.approx(convolved(profile), abs=2e-5)


@pytest.mark.parametrize("vsini", [4.0, 40.0])
def test_rotation_of_a_limb_darkened_disc(vsini):
    chord, darkening = np.clip(1 - (FINE / vsini) ** 2, 0, None), 0.6
    profile = 2 * (1 - darkening) * np.sqrt(chord) + np.pi * darkening / 2 * chord
    profile /= np.pi * vsini * (1 - darkening / 3)
    assert broadened(vsini=vsini) == pytest.approx(convolved(profile), abs=2e-5)


@pytest.mark.parametrize("point", [(9.0, 12.0, 30.0, 1.0), (40.0, 200.0, 4900.0, -11.0)])
def test_short_kernels_are_the_broadening_and_its_derivatives(point):
    sharp_line = 1.0 - (np.arange(512) == 256)

    def kernel(sigma2, vmac2, vsini2, shift):
        return 1 - broadening.broaden(sharp_line, *np.sqrt([sigma2, vmac2, vsini2]), shift)

    slopes = [(kernel(*point + step) - kernel(*point - step)) / 0.02 for step in 0.01 * np.eye(4)]
    found = broadening.kernel_and_derivatives(*point)
    padded = np.pad(found, ((0, 0), (256 - found.shape[1] // 2,) * 2))
    assert padded == pytest.approx(np.array([kernel(*point), *slopes]), abs=1e-4)
