import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

from fibrecat.analysis.star import Star, macroturbulence, microturbulence
from fibrecat.analysis.uves import lumba
from fibrecat.analysis.uves.model import load_model
from fibrecat.core.flags import ONLY_PARAMETERS, Flag
from fibrecat.ingest.readers.spectra import read_spectrum
from tests.high_resolution import SUBGIANT, fit, observe


@pytest.mark.parametrize("recipe", ["default", "lumba"])
@pytest.mark.parametrize(
    ("star", "rv"), [(SUBGIANT, -590), (Star(4500, 1.8, -1.3, 1.6, 0.4, 0.3), 590)]
)
def test_all_seven_parameters_and_the_velocity_are_recovered(recipe, star, rv):
    found = fit(observe(star, rv), recipe=recipe)
    within = {"teff": 40, "logg": 0.12, "feh": 0.05, "vmic": 0.1, "mg_fe": 0.06, "ca_fe": 0.05}
    within |= {"vsini": 1.3, "rv": 0.1}
    for name, true in zip(within, [*star.labels, 6, rv], strict=True):
        assert getattr(found, name) == pytest.approx(true, abs=within[name]), name
    assert found.flags == 0
    assert found.teff_stat_err < found.teff_err


def test_statistical_errors_match_the_scatter_from_noise():
    clean, rng = observe(snr=1e4), np.random.default_rng(1)
    error = clean.flux_err * 1e4 / 25
    rows = [
        fit(replace(clean, flux=rng.normal(clean.flux, error), flux_err=error)) for _ in range(25)
    ]
    assert np.std([row.teff for row in rows]) / rows[0].teff_stat_err == pytest.approx(1, abs=0.4)


def test_lumba_takes_starting_values():
    found = fit(observe(), recipe="lumba", start={"teff": 5800, "logg": 4.4, "feh": 0, "vsini": 3})
    assert found.teff == pytest.approx(5300, abs=40)


def test_without_a_resolving_power_there_is_a_broadening_and_no_vsini():
    known, unknown = fit(observe()), fit(replace(observe(), resolving_power=None))
    assert unknown.vsini is None
    assert unknown.broadening == pytest.approx(known.broadening, rel=0.05)


def test_lines_narrower_than_macroturbulence_give_an_upper_limit():
    found = fit(replace(observe(vsini=0), resolving_power=40_000))
    assert found.vsini_is_limit
    assert 0 < found.vsini < macroturbulence(5300, 3.7)


def test_what_cannot_be_trusted_is_flagged():
    single = observe()
    companion = np.interp(single.wavelength / (1 + 30 / 3e5), single.wavelength, single.flux)
    noise = np.random.default_rng(0).normal(1000, single.flux_err)
    short = np.where(single.wavelength < 5150, single.flux, np.nan)
    assert fit(replace(single, flux=single.flux + 0.4 * companion)).flags & Flag.DOUBLE_LINED
    assert fit(replace(single, flux=noise)).flags & (Flag.POOR_FIT | Flag.NO_SIGNAL)
    assert fit(replace(single, flux=short)).flags & Flag.FEW_PIXELS
    assert fit(observe(vsini=40)).flags & Flag.FAST_ROTATOR
    assert fit(observe(snr=4)).flags & Flag.LOW_SNR
    assert fit(observe(Star.typical(3950, 4.7, 0))).flags & Flag.UNRELIABLE_REGION


@pytest.mark.parametrize(("rv", "flagged"), [(595, False), (605, True), (-605, True)])
def test_high_velocity_begins_where_it_is_said_to(rv, flagged):
    assert fit(observe(rv=rv)).flags == Flag.HIGH_VELOCITY.when(flagged)


@pytest.mark.parametrize("recipe", ["default", "lumba"])
@pytest.mark.parametrize("companion", ["smooth", "fast rotator"])
def test_sun_with_extra_light_is_veiled_and_keeps_its_velocity(data, recipe, companion):
    sun = read_spectrum(data / "uves/ispec/ATLAS.Sun_47000.txt.gz")
    pixel_kms = 3e5 * np.median(np.diff(np.log(sun.wavelength)))
    blurred = gaussian_filter1d(np.nan_to_num(sun.flux, nan=1), 40 / pixel_kms)
    veiled = replace(sun, flux=sun.flux + 0.5 * (1 if companion == "smooth" else blurred))
    alone, found = fit(sun, recipe=recipe), fit(veiled, recipe=recipe)
    assert (alone.flags, found.flags) == (0, Flag.VEILED)
    assert not found.flags & ~ONLY_PARAMETERS
    assert found.shift == pytest.approx(alone.shift, abs=0.1)


def test_veiling_measures_the_share_of_smooth_light():
    single = observe()
    veiled = replace(single, flux=single.flux + 0.25 * 1000 * single.wavelength / 5800)
    assert (fit(single).veiling, fit(veiled).veiling) == pytest.approx((0, 0.2), abs=0.04)


@pytest.mark.parametrize("recipe", ["default", "lumba"])
@pytest.mark.parametrize(
    ("centre", "reach", "level"), [(5198.7, 0.05, -3), (5371.5, 0.05, 4), (5030, 30, 1)]
)
def test_spikes_and_filled_gaps_with_tiny_errors_do_no_harm(recipe, centre, reach, level):
    clean = observe(Star(5000, 2.1, -2.4, 1.8, 0.4, 0.3), snr=80)
    bad = np.abs(clean.wavelength - centre) < reach
    flux, error = np.where(bad, 900 * level, clean.flux), np.where(bad, 1e-3, clean.flux_err)
    expected, found = (
        fit(s, recipe=recipe) for s in (clean, replace(clean, flux=flux, flux_err=error))
    )
    assert found.flags == 0
    assert (found.teff, found.feh) == (
        pytest.approx(expected.teff, abs=40),
        pytest.approx(expected.feh, abs=0.05),
    )


def test_relations_of_appendices_c_and_e():
    assert [lumba.core_threshold(feh) for feh in (0, -1.5, -2.5)] == [0.60, 0.65, 0.72]
    assert (microturbulence(6500, 4), macroturbulence(6500, 4)) == pytest.approx((1.6, 7.5))
    assert (microturbulence(5000, 4.5), macroturbulence(5000, 4.5)) == pytest.approx((1.02, 4.2))


def test_continuum_mask_avoids_lines_and_spikes_and_reaches_both_ends():
    model = load_model()
    synthetic = model.flux(np.array(SUBGIANT.labels))
    flux = synthetic + np.random.default_rng(0).normal(0, 0.005, len(synthetic))
    widest = max(model.segments.slices(), key=lambda part: part.stop - part.start)
    flux[widest.start + 20] = 3
    mask = lumba.continuum_mask(flux, flux > 0, synthetic, model)
    assert not (mask & model.line_mask).any()
    assert not mask[widest.start + 20]
    assert np.median(synthetic[mask]) > 0.97
    assert all(third.sum() >= 10 for third in np.array_split(mask[widest], 3)[::2])


def test_fit_command_writes_json_a_table_and_a_plot(private, survey):
    file = survey.folder / "uves/giant α.fits"
    (row,) = json.loads(private.run("fit", file, "--json", "--out", "t.csv", "--plot", "plots").out)
    assert (row["teff"], row["rv"]) == (pytest.approx(4700, abs=40), pytest.approx(30, abs=0.1))
    assert pd.read_csv(private.folder / "t.csv").teff[0] == pytest.approx(row["teff"])
    assert len(list((private.folder / "plots").glob("*.png"))) == 1


def test_lumba_is_not_trusted_below_a_thousandth_of_the_suns_iron():
    star = observe(Star.typical(4800, 1.5, -3.6), snr=300)
    assert fit(star, recipe="lumba").flags & Flag.UNRELIABLE_REGION
    assert fit(star).flags == 0
