"""Carbon, α elements, the lowest metallicities, and what only looks metal-poor."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d, percentile_filter
from scipy.optimize import nnls

from fibrecat.analysis.rv.binned import non_negative
from fibrecat.analysis.rv.labels import completed
from fibrecat.analysis.rv.model import load_model
from fibrecat.analysis.rv.templates import LineSpread
from fibrecat.core import virus
from fibrecat.core.flags import Flag
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import C_KMS, velocity_grid
from fibrecat.ingest.readers.spectra import read_spectrum
from tests.low_resolution import BALMER, SIGMA, absorbed, fit, model_star, observed

WAVELENGTH = virus.WAVELENGTH
few = settings(max_examples=20)


@few
@given(st.floats(4400, 5600), st.floats(-4, -1.8), st.floats(1.3, 2.4), st.floats(-300, 300))
def test_carbon_rich_giant_is_found_metal_poor_and_unflagged(teff, feh, c_fe, rv):
    found = fit(observed(model_star(teff, (teff - 3900) / 520, feh, rv, c_fe=c_fe), snr=60))
    assert found.flags == 0
    assert found.feh > feh if found.feh_is_limit else abs(found.feh - feh) < 2.5 * found.feh_err
    assert (
        found.c_fe > c_fe if found.c_fe_is_limit else abs(found.c_fe - c_fe) < 2.5 * found.c_fe_err
    )
    assert found.spectral_class == ("FGK" if found.c_fe_is_limit else "carbon")


@pytest.mark.parametrize("alpha_fe", [-0.05, 0.45])
def test_alpha_is_measured_apart_from_its_trend(alpha_fe):
    found = fit(observed(model_star(5000, 2.6, -1.1, alpha_fe=alpha_fe), snr=60))
    assert found.alpha_fe == pytest.approx(alpha_fe, abs=0.1)


def test_abundances_that_do_not_show_are_limits_or_null():
    found = fit(observed(model_star(6400, 4.1, -4.3, c_fe=1.5), snr=15))
    assert (found.feh_is_limit, found.feh_err, found.alpha_fe, found.c_fe_err) == (
        True,
        *[None] * 3,
    )
    assert -4.3 < found.feh < -2
    assert found.c_fe is None or (found.c_fe_is_limit and found.c_fe > 1.5)


@pytest.mark.parametrize("rv", [0, 200])
def test_interstellar_calcium_does_not_lift_a_star_beyond_its_error(rv):
    gas = absorbed({3933.66: (0.45, 0.1), 3968.47: (0.27, 0.1)})
    found = fit(observed(model_star(6300, 4.1, -3.8, rv) * gas, snr=60))
    assert found.feh_is_limit or found.feh < -3.8 + 2 * found.feh_err


@few
@given(st.floats(4700, 6300), st.floats(0.3, 0.5), st.floats(-3.5, 1))
def test_veiled_solar_star_is_flagged_and_stays_solar(teff, share, power):
    flux = (1 - share) * model_star(teff, 4.4, 0) + share * (WAVELENGTH / 4500) ** power
    found = fit(observed(100 * flux, snr=50))
    assert found.flags & Flag.VEILED
    assert found.feh == pytest.approx(0, abs=0.4)


@pytest.mark.parametrize("stated", [virus.RESOLVING_POWER, None])
def test_blurred_solar_star_stays_solar(stated):
    flux = gaussian_filter1d(model_star(5800, 4.4, 0), 2 * SIGMA / 2)
    found = fit(replace(observed(flux), resolving_power=stated))
    assert (found.flags, found.feh) == (0, pytest.approx(0, abs=0.15))


def test_normalised_metal_poor_star_keeps_its_temperature():
    flux = model_star(5750, 3.7, -2.5)
    found = fit(observed(flux / gaussian_filter1d(percentile_filter(flux, 90, 60), 10), snr=100))
    assert found.teff == pytest.approx(5750, abs=150)


def test_real_normalised_hd_140283_is_flagged_and_within_its_errors(data):
    """5788 K and −2.48 (Soubiran et al. 2024). Its continuum was drawn through Balmer's wings."""
    star = read_spectrum(data / "uves/fits_1d/HD140283_MIKE.fits")
    fine = np.arange(3400, 5600, 0.02)
    flux = np.interp(fine, star.wavelength[star.good], star.flux[star.good])
    flux = gaussian_filter1d(flux.reshape(-1, 10).mean(axis=1), SIGMA / 0.2)
    found = fit(observed(np.interp(WAVELENGTH, fine.reshape(-1, 10).mean(axis=1), flux), snr=100))
    assert found.flags == Flag.NORMALISED
    assert found.teff == pytest.approx(5788, abs=1.5 * found.teff_err)
    assert found.feh == pytest.approx(-2.48, abs=1.5 * found.feh_err)


def test_gravity_on_the_edge_of_the_grid_is_flagged():
    dwarf, denser = model_star(4700, 4.8, -0.5), model_star(4700, 5.3, -0.5)
    found = fit(observed(denser**2 / dwarf, snr=100))
    assert found.logg == 5.3
    assert found.flags & Flag.GRID_EDGE


def emission(centre, equivalent_width, sigma):
    return equivalent_width / sigma / 2.507 * np.exp(-0.5 * ((WAVELENGTH - centre) / sigma) ** 2)


def test_other_objects_are_named_and_have_no_stellar_labels():
    blue = (WAVELENGTH / 4500) ** -3
    broad = {4861.3: (50, 32), 4340.5: (38, 26), 4101.7: (24, 20), 3970.1: (10, 14), 3889: (3, 10)}
    helium = dict.fromkeys([4471.5, 4026.2, 4387.9, 4921.9, 3819.6, 4143.8], (0.8, 1.0))
    series = dict.fromkeys([*BALMER, 3970.1, 3889.1, 3835.4, 3797.9, 3770.6], (4.0, 3.5))
    objects = [
        ("white dwarf", blue * absorbed(broad)),
        ("white dwarf", absorbed({3933.7: (25, 11), 3968.5: (18, 10)}) * np.sqrt(blue)),
        ("hot", blue * absorbed(series | helium)),
        ("extragalactic", 1 + emission(1216 * 3.3, 250, 35) + emission(1549 * 3.3, 110, 40)),
        ("extragalactic", np.interp(WAVELENGTH / 1.12, WAVELENGTH, model_star(5000, 3, 0))),
    ]
    for kind, flux in objects:
        found = fit(observed(flux, snr=20))
        assert (found.spectral_class, found.feh, found.flags != 0) == (kind, None, True)
    assert fit(observed(np.ones(len(WAVELENGTH)))).spectral_class is None


def test_short_sharp_spectrum_like_lamosts_medium_ones_is_binned_and_fitted():
    templates = load_model().templates(LineSpread(4000.0))
    wavelength = velocity_grid(4950, 5350, step_kms=7)
    flux = templates.flux(completed({"teff": 5600, "logg": 4.3, "feh": -0.2}))[0]
    flux = np.interp(wavelength / (1 + 40 / C_KMS), templates.wavelength, flux)
    noisy = np.random.default_rng(0).normal(flux, flux / 30)
    found = fit(Spectrum("", wavelength, noisy, flux / 30, resolving_power=7500, barycorr=0.0))
    assert (found.flags, found.rv) == (0, pytest.approx(40, abs=3))


@settings(max_examples=60)
@given(
    st.sampled_from(["star", "negative", "zero", "spikes", "step", "wild"]),
    st.floats(-6, 6),
    st.integers(0, 1000),
    st.integers(1, 1036),
    st.none() | st.floats(10, 14_000),
)
def test_any_spectrum_gives_finite_numbers_or_none(kind, log_error, first, count, power):
    rng, flux = np.random.default_rng(first), model_star()
    flux = {
        "star": flux,
        "negative": -flux,
        "zero": 0 * flux,
        "spikes": np.where(rng.random(len(flux)) < 0.1, 1e8, flux),
        "step": flux * (WAVELENGTH > 4500),
        "wild": rng.standard_cauchy(len(flux)),
    }[kind][first : first + count]
    wavelength, error = WAVELENGTH[first : first + count], np.full(len(flux), 10**log_error)
    power = power and 500.0 * 2 ** round(np.log2(power / 500))  # each costs its own templates
    found = fit(Spectrum("", wavelength, flux, error, resolving_power=power, barycorr=0.0))
    assert all(np.isfinite(value) for value in vars(found).values() if isinstance(value, float))
    assert found.flags or kind in ("star", "spikes", "step")


@given(st.integers(0, 1000))
def test_mixture_of_similar_rivals_is_as_good_as_scipys(seed):
    rng = np.random.default_rng(seed)
    rivals = rng.normal(size=400) + 0.2 * rng.normal(size=(20, 400))
    data = rng.normal(0.05, 0.3, 20) @ rivals + rng.normal(size=400)
    amounts = non_negative(rivals @ rivals.T, rivals @ data)
    assert (amounts >= 0).all()
    assert ((data - amounts @ rivals) ** 2).sum() == pytest.approx(
        nnls(rivals.T, data)[1] ** 2, abs=0.5
    )
