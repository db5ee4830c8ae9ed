"""The shipped high-resolution model against facts from outside it."""

import numpy as np
import pytest

from fibrecat.analysis.star import SUN, Star
from fibrecat.analysis.uves.model import load_model
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import C_KMS
from tests.high_resolution import fit

# Laboratory wavelengths in air, and equivalent widths in the Sun in mÅ (Tabernero et al. 2019).
FE_I = {5379.574: 63.5, 5855.076: 24.6, 6082.710: 35.6, 6173.334: 69.9, 6200.312: 73.2}
FE_I |= {6240.646: 49.6, 6703.566: 38.8, 6750.151: 75.8}
FE_II = {6149.246: 37.4, 6432.676: 42.3}
STRONG = [4891.492, 4920.503, 5171.596, 5232.940, 5269.537, 5371.490, 5397.128, 5434.524]
STRONG += [5528.405, 5586.756, 5615.644, 6122.217, 6162.173, 6252.555, 6430.846, 6439.075]


def depths(star, centre, reach=0.16):
    """Wavelengths within `reach` Å of a line, and the model's depths below their surroundings."""
    model = load_model()
    flux, distance = model.flux(np.array(star.labels)), np.abs(model.segments.wavelength - centre)
    return model.segments.wavelength[distance < reach], 1 - flux[distance < reach] / flux[
        distance < 0.5
    ].max()


def width(star, centre):
    wavelength, depth = depths(star, centre)
    return 1000 * depth @ np.gradient(wavelength)


@pytest.mark.parametrize("centre", [*FE_I, *FE_II])
def test_solar_lines_have_their_laboratory_wavelengths_and_measured_widths(centre):
    wavelength, depth = depths(SUN, centre)
    assert abs(np.average(wavelength, weights=depth**2) / centre - 1) * C_KMS < 0.7
    assert width(SUN, centre) == pytest.approx((FE_I | FE_II)[centre], rel=0.12)


def test_weak_lines_answer_to_each_label_as_theory_says():
    """Gray (2005, chapter 13): Fe I ∝ abundance, whatever the gravity; Fe II ∝ g^(−1/3)."""

    def change(centre, **moved):
        labels = {"teff": 5772, "logg": 4.4, "feh": -1.0, "vmic": 1.0}
        return np.log10(width(Star(**labels | moved), centre) / width(Star(**labels), centre))

    assert change(6082.710, feh=-0.7) == pytest.approx(0.3, abs=0.05)
    assert change(6082.710, logg=3.9) == pytest.approx(0, abs=0.06)
    assert change(6149.246, logg=3.9) == pytest.approx(0.5 / 3, abs=0.05)
    # Boltzmann's law, between levels at 2.22 and 4.61 eV.
    boltzmann = (4.61 - 2.22) * (5040 / 5300 - 5040 / 5772)
    assert change(6082.710, teff=5300) - change(5855.076, teff=5300) == pytest.approx(
        boltzmann, abs=0.06
    )


@pytest.mark.parametrize("velocity", [-143.0, 27.5])
def test_gaussians_at_laboratory_wavelengths_give_their_velocity(velocity):
    wavelength = np.arange(4800, 6800, 0.02)
    centres = np.array([*FE_I, *FE_II, *STRONG]) * (1 + velocity / C_KMS)
    lines = 0.5 * np.exp(-0.5 * ((wavelength[:, None] - centres) / 0.08) ** 2).sum(axis=1)
    flux = np.random.default_rng(0).normal(1 - lines, 0.005)
    assert fit(Spectrum("lines", wavelength, flux, 0 * flux + 0.005)).shift == pytest.approx(
        velocity, abs=1
    )
