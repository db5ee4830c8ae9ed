"""Fixing parameters, masking pixels, and drawing a high-resolution fit again."""

from dataclasses import replace

import numpy as np
import pytest

from fibrecat.analysis.uves import job
from fibrecat.core.errors import UsageError
from fibrecat.core.flags import Flag
from fibrecat.core.settings import Settings
from fibrecat.reports.figures.fits import plot_high
from tests.high_resolution import fit, observe

RECIPES = pytest.mark.parametrize("recipe", ["default", "lumba"])
NEAR_TRUTH = {
    "teff": 5333.3,
    "logg": 3.61,
    "feh": -0.37,
    "vmic": 1.3,
    "vsini": 5.7,
    "mg_fe": 0.1,
    "ca_fe": 0.0,
}


@pytest.fixture(scope="module")
def spectrum():
    return observe(rv=40.0)


@RECIPES
@pytest.mark.parametrize("name", NEAR_TRUTH)
def test_fixed_parameter_is_held_exactly_and_has_no_error(spectrum, recipe, name):
    found = fit(spectrum, {name: NEAR_TRUTH[name]}, recipe=recipe)
    assert (getattr(found, name), getattr(found, f"{name}_err")) == (NEAR_TRUTH[name], None)
    assert found.teff == pytest.approx(5300, abs=120)
    assert found.rv == pytest.approx(40, abs=0.1)


@RECIPES
def test_everything_can_be_fixed_at_once(spectrum, recipe):
    fix = NEAR_TRUTH | {"shift": fit(spectrum).shift + 0.2}
    found = fit(spectrum, fix, recipe=recipe)
    assert {name: getattr(found, name) for name in fix} == fix
    assert (found.rv_err, found.teff_per_logg) == (None, None)


def test_the_others_follow_a_fixed_gravity_as_the_free_fit_predicts(spectrum):
    free = fit(spectrum)
    held = fit(spectrum, {"logg": free.logg + 0.1})
    assert held.teff - free.teff == pytest.approx(0.1 * free.teff_per_logg, rel=0.3)


@pytest.mark.parametrize("fix", [{"age": 1}, {"teff": 9000}, {"vsini": -1}, {"feh": np.nan}])
def test_what_the_model_lacks_cannot_be_fixed(fix):
    with pytest.raises(UsageError, match=next(iter(fix))):
        job.analyser(Settings(), fix)


@RECIPES
@pytest.mark.parametrize("unit", [1.0, 1e-17])
def test_model_is_drawn_in_the_spectrums_units_through_masked_pixels(spectrum, recipe, unit):
    flux, error = spectrum.flux * unit, spectrum.flux_err * unit
    masked = (spectrum.wavelength > 6195) & (spectrum.wavelength < 6205)
    given = replace(
        spectrum, flux=np.where(masked, np.nan, flux), flux_err=np.where(masked, np.nan, error)
    )
    fitted = fit(given, recipe=recipe)
    model = job.model_flux(Settings(), given, fitted)
    pulls = (flux - model) / error
    assert fitted.solution.dtype == np.float32
    assert 0.1 < np.isfinite(model).mean() < 0.4
    assert np.nanstd(pulls[~masked]) == pytest.approx(1, abs=0.15)
    assert np.nanmedian(np.abs(pulls[masked])) < 2


def test_wholly_masked_spectrum_is_flagged_and_has_no_model(spectrum):
    empty = replace(spectrum, flux=np.nan * spectrum.flux, flux_err=np.nan * spectrum.flux)
    assert (fitted := fit(empty)).flags == Flag.FEW_PIXELS
    assert np.isnan(job.model_flux(Settings(), empty, fitted)).all()


def test_figure_names_parameters_flags_and_species(spectrum):
    fitted = replace(fit(spectrum), flags=Flag.POOR_FIT)
    figure = plot_high(spectrum, job.model_flux(Settings(), spectrum, fitted), fitted, Settings())
    assert f"Teff = {fitted.teff:.0f}" in figure.get_suptitle()
    assert "POOR_FIT" in figure.get_suptitle()
    assert "Fe II\n6149.2" in [t.get_text() for axes in figure.axes for t in axes.get_xticklabels()]
    by_excitation = figure.axes[-2]
    neutral, ionised = (line.get_xdata() for line in by_excitation.lines[:2])
    assert len(neutral) > 50
    assert np.ptp(neutral) > 3
    assert all(2.5 < excitation < 4 for excitation in ionised)


@RECIPES
@pytest.mark.parametrize("seed", range(10))
def test_any_damage_gives_finite_numbers_or_none_and_a_flag(spectrum, recipe, seed):
    rng = np.random.default_rng(seed)
    wavelength, flux, start = spectrum.wavelength, spectrum.flux, rng.uniform(4800, 6500)
    damaged = [
        np.where((wavelength > start) & (wavelength < start + rng.uniform(10, 300)), flux, np.nan),
        np.where(rng.random(len(flux)) < 0.6, np.nan, flux),
        rng.normal(0, spectrum.flux_err),
        2 * np.nanmax(flux) - flux,
        np.ones_like(flux),
    ][seed % 5]
    found = fit(replace(spectrum, flux=damaged), recipe=recipe)
    rows = [found, *found.abundances, *found.line_abundances]
    assert all(np.isfinite(v) for row in rows for v in vars(row).values() if isinstance(v, float))
    assert all(row.flags for row in rows)
