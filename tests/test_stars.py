"""One answer for each star, from all its visits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st

from fibrecat.analysis.modelfile import GALAXY
from fibrecat.analysis.rv.result import Result
from fibrecat.analysis.star import Star
from fibrecat.analysis.stars import job
from fibrecat.analysis.stars.coadd import coadd
from fibrecat.core.flags import Flag
from fibrecat.db.stars import Gaia
from fibrecat.demo.uves import write_uves
from tests.golden import assert_golden
from tests.star_inputs import FAR_SUN, HIGH, LOW, SUN, analysed
from tests.surveys import gaia_rows, virus_spectra, write_random_table, write_table

ALIKE = pd.DataFrame({"rv": [-120.0] * 3, "teff": 5000.0, "logg": 2.5, "feh": -0.5})


def test_high_resolution_takes_a_solar_star_off_the_list():
    row = analysed(Gaia(0, 0), (LOW, replace(SUN, feh=-2.0)), (HIGH, replace(SUN, feh_err=0.05)))
    assert (row.feh, row.parameter_origin, row.is_candidate) == (0, "uves", False)
    assert row.p_metal_poor < 1e-6


def test_limit_yields_to_a_measurement_and_a_value_without_an_error_is_no_limit():
    limit = LOW, replace(SUN, feh=-3.0, feh_err=None, feh_is_limit=True)
    rows = [
        analysed(Gaia(0, 0), *visits)
        for visits in (
            [limit],
            [limit, (HIGH, replace(SUN, feh=-3.5))],
            [(LOW, replace(SUN, feh_err=None))],
        )
    ]
    assert [(row.feh, row.feh_is_limit) for row in rows] == [(-3, True), (-3.5, False), (0, False)]


def test_star_without_parameters_says_why():
    row = analysed(FAR_SUN, (LOW, Result(Flag.TOO_HOT)))
    assert (row.flags, row.teff, row.distance, row.v_r) == (Flag.TOO_HOT, None, None, None)


@given(st.integers(0, 2**32), st.floats(-30, 30), st.floats(-0.5, 0.5))
def test_sum_has_honest_errors_whatever_each_continuum_and_velocity(seed, kms, tilt):
    rng, slope = np.random.default_rng(seed), 1 + tilt * np.linspace(-1, 1, 2000)
    visits = [
        replace(LOW, flux=level * rng.normal(1, 0.2, 2000), flux_err=0.2 * level)
        for level in (np.ones(2000), 50 * slope, 1e-17 / slope)
    ]
    total = coadd(visits, [0, kms, -kms])
    assert total.snr == pytest.approx(5 * np.sqrt(3), rel=0.05)
    assert np.nanstd(np.diff(total.flux) / total.flux_err[1:]) == pytest.approx(2**0.5, rel=0.1)


def test_high_resolution_visits_are_averaged_and_share_their_models_error():
    visits = [(HIGH, replace(SUN, feh=feh)) for feh in (-2.21, -2.12, -2.50, 0.0)]
    row = analysed(Gaia(0, 0), *visits)
    assert (row.feh, row.feh_err) == pytest.approx((-6.83 / 3, 0.1))
    assert [each.in_parameters for each in row.star_spectra] == [True, True, True, False]


def test_faint_visits_with_different_instruments_give_a_velocity_together():
    faint = Result(Flag.LOW_SNR)
    pairs = zip(virus_spectra(ALIKE, 4.2), "abc", strict=True)
    row = analysed(Gaia(0, 0), *((replace(s, instrument=name), faint) for s, name in pairs))
    assert abs(row.rv + 120) < 3 * row.rv_err < 90
    assert all(each.in_rv for each in row.star_spectra)


def test_star_has_the_abundances_and_list_of_its_spectra_in_each_release(catalogue, in_process):
    star, rng = (
        replace(Star.typical(5770, 4.44, 0.0), others=(("Ni", 0.3),)),
        np.random.default_rng(0),
    )
    write_uves(catalogue.folder / "a.fits", star, 10.0, 100, rng)
    ra, dec = (fits.getval(catalogue.folder / "a.fits", key) for key in ("RA", "DEC"))
    gaia_rows(1, ra=ra).assign(dec=dec).to_csv(catalogue.folder / "g.csv", index=False)
    write_table(catalogue.folder / "low.fits", virus_spectra(ALIKE[:1], 2), source_id=[101])
    for command in ("ingest gaia g.csv", "ingest uves a.fits", "ingest spectra low.fits", "work"):
        catalogue.run(*command.split())
    catalogue.run("release", "create", "whole")
    catalogue.run("release", "create", "part", "--instrument", "VIRUS")
    for schema in ("vac", "whole"):
        nickel = f"SELECT x_fe FROM {schema}.star_abundances WHERE element = 'Ni'"
        assert catalogue.value(nickel) == pytest.approx(0.3, abs=0.06)
        used = catalogue.table(f"TABLE {schema}.star_spectra ORDER BY spectrum_id")
        assert used[["in_rv", "in_parameters"]].to_numpy().tolist() == [[True] * 2, [False] * 2]
    assert (catalogue.count("part.star_abundances"), catalogue.count("part.star_spectra")) == (0, 1)
    assert catalogue.value("SELECT teff FROM part.stars") is None


def test_limited_release_has_the_stars_of_a_catalogue_with_only_its_spectra(catalogue, in_process):
    gaia = gaia_rows(3).drop(columns="parallax").assign(pmra=3.0, pmdec=4.0, bp_rp=1.1)
    gaia.to_csv(catalogue.folder / "g.csv", index=False)
    early, late = (virus_spectra(ALIKE, 30, seed) for seed in (1, 2))
    write_table(catalogue.folder / "early.fits", early, source_id=[101, 101, 102], mjd=[59e3] * 3)
    write_table(catalogue.folder / "late.fits", late, source_id=[101, 103, 103], mjd=[60e3] * 3)
    catalogue.run("ingest", "gaia", "g.csv")
    for night, limit in (("early", ()), ("late", ("--until", "2021-01-01"))):
        catalogue.run("ingest", "spectra", f"{night}.fits")
        catalogue.run("work")
        catalogue.run("release", "create", night, *limit)
    for relation in ("stars", "star_spectra"):
        whole, limited = (
            catalogue.table(f"TABLE {name}.{relation} ORDER BY 1, 2") for name in ("early", "late")
        )
        mapped = ["p_metal_poor"] * (relation == "stars")  # the map learns from every spectrum
        pd.testing.assert_frame_equal(whole.drop(columns=mapped), limited.drop(columns=mapped))
    assert catalogue.count("late.stars WHERE flags = 0 AND l_z IS NOT NULL") == 2


def test_visits_too_faint_alone_give_a_velocity_and_only_their_star_is_redone(
    catalogue, in_process
):
    gaia_rows(2).drop(columns="parallax").to_csv(catalogue.folder / "g.csv", index=False)
    write_table(catalogue.folder / "faint.fits", virus_spectra(ALIKE, 4.2), source_id=[101] * 3)
    catalogue.run("ingest", "gaia", "g.csv")
    catalogue.run("ingest", "spectra", "faint.fits")
    assert catalogue.value("SELECT flags FROM vac.stars") == Flag.PROVISIONAL
    catalogue.run("work")
    assert catalogue.count("vac.radial_velocities WHERE flags = 0") == 0
    (star,) = catalogue.table("TABLE vac.stars").itertuples()
    assert abs(star.rv + 120) < 3 * star.rv_err < 90
    with catalogue.open() as opened:
        assert opened.coadd(101).snr == pytest.approx(4.2 * 3**0.5, rel=0.1)

    write_random_table(catalogue.folder / "night.fits", 1, seed=1, source_id=[102])
    catalogue.run("ingest", "spectra", "night.fits")
    assert "stars version 4: 1 done" in catalogue.run("work").err
    catalogue.run("withdraw", "--spectrum", 1, "--reason", "clouds")
    assert catalogue.value("SELECT rv FROM vac.stars WHERE source_id = 101") is None


def test_numbers_move_only_with_the_revision():
    giant = replace(SUN, teff=5000, logg=2.2, feh=-2.0)
    gaia = replace(FAR_SUN, bp_rp=1.03, pmra=-9.0, pmra_err=0.1, parallax=0.5, parallax_err=0.1)
    spectra = virus_spectra(ALIKE[:1].assign(feh=-2.0).loc[[0, 0]], 20)
    rows = [analysed(gaia, (LOW, giant)), analysed(gaia, *((s, giant) for s in spectra))]
    tolerances = {"teff": 1, "feh": 0.002, "distance": 2, "a_g": 0.002, "l_z": 2, "z_max": 0.02}
    numbers = {name: [getattr(row, name) for row in rows] for name in tolerances}
    assert_golden("stars", job.REVISION, numbers, tolerances, GALAXY)
