"""Fixed parameters, and the model that a stored result gives back."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from fibrecat.analysis.rv.job import analyser, model_flux
from fibrecat.core.errors import UsageError
from fibrecat.core.settings import Settings
from fibrecat.db.models.results import RadialVelocity
from tests.surveys import virus_spectra

FIT, CCF = Settings(), Settings(rv={"method": "ccf"})


@pytest.fixture(scope="module")
def spectrum():
    star = pd.DataFrame([{"teff": 5500, "logg": 4.0, "feh": -0.5, "rv": 120}])
    return virus_spectra(star, 40)[0]


@pytest.mark.parametrize("settings", [FIT, CCF])
def test_result_has_the_tables_columns(settings, spectrum):
    columns = set(RadialVelocity.__table__.columns.keys()) - {"spectrum_id", "version"}
    assert {field.name for field in fields(analyser(settings)([spectrum])[0])} == columns


@pytest.mark.parametrize(
    ("name", "value"),
    [("teff", 5700.1), ("logg", 4.4), ("feh", -0.3), ("alpha_fe", 0.5), ("c_fe", 0.3)],
)
def test_fixed_label_is_exact_and_has_no_error(spectrum, name, value):
    (free,), (held,) = analyser(FIT)([spectrum]), analyser(FIT, {name: value})([spectrum])
    assert (getattr(held, name), getattr(held, f"{name}_err")) == (value, None)
    assert held.chi2 > free.chi2


def test_fixed_shift_is_exact_and_has_no_error(spectrum):
    (held,) = analyser(FIT, {"shift": 100.0})([spectrum])
    assert (held.shift, held.rv, held.rv_err) == (100.0, pytest.approx(100), None)


@pytest.mark.parametrize(
    ("settings", "fix"),
    [(FIT, {"vsini": 3}), (FIT, {"teff": 12000}), (FIT, {"feh": np.nan}), (CCF, {"logg": 4})],
)
def test_what_cannot_be_fixed_is_refused(settings, fix):
    with pytest.raises(UsageError):
        analyser(settings, fix)


@pytest.mark.parametrize(("settings", "tolerance"), [(FIT, 1.1), (CCF, 2.5)])
def test_model_is_drawn_through_masked_pixels_and_not_beyond_its_range(
    settings, tolerance, spectrum
):
    masked = np.abs(spectrum.wavelength - 5175) < 20
    (fitted,) = analyser(settings)(
        [replace(spectrum, flux=np.where(masked, np.nan, spectrum.flux))]
    )
    misses = (spectrum.flux - model_flux(settings, spectrum, fitted)) / spectrum.flux_err
    assert fitted.solution.dtype == np.float32
    assert np.nanstd(misses) < tolerance
    assert misses[masked].std() < 1.4 * tolerance
    redder = replace(spectrum, wavelength=spectrum.wavelength + 1000)
    assert np.isnan(model_flux(settings, redder, fitted)[redder.wavelength > 5750]).all()
