"""The low-resolution model against facts from outside it. None of these needs data."""

import numpy as np
import pytest

from fibrecat.analysis.rv.ccf import cross_correlate
from fibrecat.analysis.rv.labels import completed
from fibrecat.analysis.rv.model import load_model
from fibrecat.analysis.rv.templates import LineSpread
from fibrecat.core.wavelengths import C_KMS
from tests.low_resolution import BALMER, IRON, MAGNESIUM, absorbed, fit, observed

SUN = {"teff": 5772, "logg": 4.44, "feh": 0.0, "alpha_fe": 0.0, "c_fe": 0.0}
TURN_OFF = {"teff": 6300, "logg": 4.1, "feh": -2.5}
# The feature, and the blue and red continua, in Å (Trager et al. 1998).
LICK = {
    "G4300": [(4281.4, 4316.4), (4266.4, 4282.6), (4318.9, 4335.1)],
    "Hbeta": [(4847.9, 4876.6), (4827.9, 4847.9), (4876.6, 4891.6)],
    "Mgb": [(5160.1, 5192.6), (5142.6, 5161.4), (5191.4, 5206.4)],
    "Fe5270": [(5245.7, 5285.7), (5233.2, 5248.2), (5285.7, 5318.2)],
}


def spectrum(star, spread=None):
    templates = load_model().templates(spread or LineSpread(2000.0))
    return templates.wavelength, templates.flux(completed(star))[0]


def lick(name, **star):
    return index(LICK[name], *spectrum(SUN | star, LineSpread(fwhm=8.4)))


def index(bands, wavelength, flux):
    band, *sides = (np.linspace(*edges, 50) for edges in bands)
    levels = [np.interp(side, wavelength, flux).mean() for side in sides]
    continuum = np.interp(band, [side.mean() for side in sides], levels)
    return np.ptp(band) * (1 - np.interp(band, wavelength, flux) / continuum).mean()


@pytest.mark.parametrize("line", [*BALMER, 3933.66, 5183.60, 4226.73, 4045.81, 4383.55])
def test_lines_lie_at_their_laboratory_wavelengths(line):
    wavelength, flux = spectrum(TURN_OFF)
    near = np.abs(wavelength - line) < 1.6
    curve, slope, _ = np.polyfit(wavelength[near] - line, flux[near], 2)
    assert curve > 0
    assert abs(slope / (2 * curve)) / line * C_KMS < 10


@pytest.mark.parametrize("rv", [-320, 0, 145])
def test_both_methods_find_the_velocity_of_gaussians_at_laboratory_wavelengths(rv):
    hydrogen = [*BALMER, 3970.07]
    flux = absorbed(dict.fromkeys(hydrogen, (2, 1)), rv) * absorbed(
        dict.fromkeys(hydrogen, (3, 6)), rv
    )
    flux *= absorbed({3933.66: (3.5, 1.2), 3968.47: (2.2, 0.9)}, rv) * absorbed(
        MAGNESIUM | IRON, rv, 0.15
    )
    star = observed(flux * np.linspace(120, 80, len(flux)), snr=100)
    star.flux[star.wavelength < 3915] = np.nan  # where the rest of the Balmer series would be
    assert fit(star).rv == pytest.approx(rv, abs=10)
    assert cross_correlate([star], load_model())[0].rv == pytest.approx(rv, abs=15)


def test_calcium_k_index_is_that_of_hd_84937():
    """2.56 Å in MILES's spectrum, with the bands of Beers et al. (1999)."""
    star = {"teff": 6312, "logg": 4.0, "feh": -2.16}
    bands = [(3927.7, 3939.7), (3903, 3923), (4000, 4020)]
    assert index(bands, *spectrum(star, LineSpread(fwhm=2.5))) == pytest.approx(2.56, rel=0.08)


def test_sun_has_the_lick_indices_of_a_g2_dwarf():
    """Round values in Å, as is usual for the type."""
    usual = {"G4300": 4.8, "Hbeta": 2.4, "Mgb": 2.4, "Fe5270": 1.9}
    assert {name: lick(name) for name in LICK} == pytest.approx(usual, rel=0.2)


def test_indices_follow_the_labels_as_they_do_in_real_stars():
    assert lick("Hbeta", teff=6800) > 1.7 * lick("Hbeta") > 2 * lick("Hbeta", teff=5000)
    assert lick("Mgb", teff=4600, logg=4.6) > 1.5 * lick("Mgb", teff=4600, logg=2.0)
    assert lick("Fe5270", feh=-1.0) < 0.65 * lick("Fe5270")
    assert lick("Mgb", alpha_fe=0.3) > 1.1 * lick("Mgb")
    assert lick("Fe5270", alpha_fe=0.3) == pytest.approx(lick("Fe5270"), rel=0.12)
    assert lick("G4300", c_fe=0.3) > 1.1 * lick("G4300")


@pytest.mark.parametrize(
    "head", [5165.2, 4737.1, 4216.0, 3883.4], ids=["C2 0-0", "C2 1-0", "CN 0-1", "CN 0-0"]
)
def test_carbon_star_has_band_heads_that_shade_to_the_blue(head):
    giant = {"teff": 4800, "logg": 2.0, "feh": -2.0}
    wavelength, flux = spectrum(giant | {"c_fe": 2.0})
    ratio = flux / spectrum(giant)[1]
    blue, red = np.interp([head - 2.5, head + 2.5], wavelength, ratio)
    assert blue < 0.85 * red


def test_calcium_k_outlasts_iron_and_is_stronger_than_h():
    wavelength, flux = spectrum({"teff": 4800, "logg": 1.5, "feh": -4.0})
    k, h, iron = 1 - np.interp([3933.66, 3968.47, 5269.54], wavelength, flux) / np.interp(
        [3915, 3990, 5280], wavelength, flux
    )
    assert k > h > 0.3 > 0.1 > iron > 0
