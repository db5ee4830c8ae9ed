import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fibrecat.analysis.rv.ccf import cross_correlate
from fibrecat.analysis.rv.fit import fit_spectra
from fibrecat.analysis.rv.model import load_model
from fibrecat.analysis.statistics import scatter
from fibrecat.core import virus
from fibrecat.core.flags import Flag
from fibrecat.db import queue
from tests.surveys import random_parameters, virus_spectra


def star(rv=0.0, teff=5500, logg=4.3, feh=-0.5, snr=40):
    return virus_spectra(pd.DataFrame([{"teff": teff, "logg": logg, "feh": feh, "rv": rv}]), snr)[0]


def fit(spectrum):
    return fit_spectra([spectrum], load_model())[0]


@given(st.floats(-580, 580), st.floats(4200, 6800), st.floats(-2, 0.3), st.integers(-20, 20))
def test_velocity_and_labels_are_recovered_at_any_flux_scale(rv, teff, feh, exponent):
    spectrum = star(rv, teff, 4.2, feh)
    scale = 10.0**exponent
    found = fit(replace(spectrum, flux=spectrum.flux * scale, flux_err=spectrum.flux_err * scale))
    assert found.flags == 0
    assert abs(found.rv - rv) < 4 * found.rv_stat_err
    assert abs(found.teff - teff) < 200
    assert abs(found.feh - feh) < 0.25


def test_cosmic_rays_and_an_uncalibrated_response_change_little():
    spectrum = star(100)
    response = 0.3 + np.sin((virus.WAVELENGTH - 3400) / 750) ** 2
    flux = spectrum.flux * response
    flux[::83] *= 30
    found = fit(replace(spectrum, flux=flux, flux_err=spectrum.flux_err * response))
    assert (found.flags, found.rv, found.feh) == (
        0,
        pytest.approx(100, abs=10),
        pytest.approx(-0.5, abs=0.12),
    )


def test_errors_that_are_too_small_do_not_make_the_result_look_better():
    spectrum = star(snr=12)
    honest, boastful = fit(spectrum), fit(replace(spectrum, flux_err=spectrum.flux_err / 10))
    assert boastful.rv_err == pytest.approx(honest.rv_err, rel=0.25)


def test_result_does_not_depend_on_the_rest_of_the_batch():
    spectra = virus_spectra(random_parameters(70, np.random.default_rng(1)), 15)
    alone = [fit(spectrum) for spectrum in spectra[60:66]]
    assert fit_spectra(spectra, load_model())[60:66] == alone


def test_what_cannot_be_trusted_is_flagged():
    spectrum = star()
    noise = np.random.default_rng(0).normal(spectrum.flux.mean(), spectrum.flux_err)
    redshifted = np.interp(virus.WAVELENGTH / 1.08, virus.WAVELENGTH, spectrum.flux)
    assert fit(star(snr=3)).flags & Flag.LOW_SNR
    assert fit(star(rv=800)).flags == Flag.HIGH_VELOCITY
    assert fit(star(teff=3900, logg=4.7)).flags & Flag.TOO_COOL
    assert fit(star(feh=0.8)).flags == Flag.GRID_EDGE
    assert fit(replace(spectrum, flux=noise)).flags & Flag.NO_SIGNAL
    assert fit(replace(spectrum, flux=redshifted)).flags & Flag.POOR_FIT
    assert fit(replace(spectrum, wavelength=virus.WAVELENGTH + 3000)).flags == Flag.FEW_PIXELS


def test_unknown_frame_gives_a_shift_and_no_velocity():
    found = fit(replace(star(50), barycorr=None))
    assert (found.rv, found.shift) == (None, pytest.approx(50, abs=10))


def test_papers_method_finds_velocities_to_about_its_published_precision():
    stars = random_parameters(30, np.random.default_rng(2))
    found = cross_correlate(virus_spectra(stars, 30), load_model())
    misses = [row.rv for row in found] - stars.rv
    assert abs(misses.median()) < 10
    assert scatter(misses) < 25


def test_real_sdss_star_is_measured_and_galaxy_and_white_dwarf_are_flagged(data, private):
    files = sorted(data.glob("lowres/native/spec-[04]*"))
    dwarf, f_star, galaxy = json.loads(private.run("fit", *files, "--json", "--plot", "plots").out)
    assert (f_star["flags"], f_star["rv"]) == (0, pytest.approx(110, abs=10))
    assert dwarf["flags"] & Flag.TOO_HOT
    assert galaxy["flags"] & Flag.POOR_FIT
    assert len(list((private.folder / "plots").iterdir())) == 3
    assert not (private.folder / "postgres").exists()


def test_stars_combine_unflagged_visits_and_mark_variables(worked):
    first, second = worked.table("SELECT source_id FROM vac.stars WHERE snr > 40 LIMIT 2").source_id
    for source_id, flags in ((first, 0), (second, 8)):
        worked.value(
            f"""UPDATE store.radial_velocities SET rv = rv + 150, flags = {flags}
                WHERE spectrum_id = (SELECT min(spectrum_id) FROM vac.spectra
                                     WHERE source_id = {source_id}) RETURNING 1"""
        )
    with worked.database.connect() as connection:
        queue.touch_stars(connection, [int(first), int(second)])
    worked.run("work", "stars", "-j1")
    stars = worked.table("TABLE vac.stars").set_index("source_id")
    assert stars.index[stars.rv_variable.eq(True)].tolist() == [first]
    assert (stars.n_rv[first], stars.n_rv[second], stars.n_spectra[second]) == (2, 1, 2)
    assert stars.rv_err[first] > 50
