"""One answer for each star: from all its visits, with Gaia, to its orbit."""

from dataclasses import replace

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import Galactocentric, SkyCoord
from galpy.orbit import Orbit
from galpy.potential import MWPotential2014
from hypothesis import given
from hypothesis import strategies as st

from fibrecat.analysis.modelfile import GALAXY
from fibrecat.analysis.rv.result import Result
from fibrecat.analysis.stars import job
from fibrecat.analysis.stars.coadd import coadd
from fibrecat.analysis.stars.galaxy import build_galaxy
from fibrecat.analysis.stars.orbits import orbits
from fibrecat.core.flags import Flag
from fibrecat.core.settings import Settings
from fibrecat.core.spectrum import Resolution, Spectrum
from fibrecat.db.stars import Gaia
from tests.golden import assert_golden
from tests.star_inputs import star_of
from tests.surveys import gaia_rows, virus_spectra, write_random_table, write_table

WAVELENGTH = np.linspace(4000, 5000, 2000)
LOW = Spectrum("", WAVELENGTH, np.ones(2000), np.full(2000, 0.03), barycorr=0.0)
HIGH = replace(LOW, resolution=Resolution.HIGH, instrument="UVES")
ERRORS = {"rv_err": 5.0, "teff_err": 100.0, "logg_err": 0.2, "feh_err": 0.1}
SUN = Result(0, rv=0.0, teff=5772, logg=4.44, feh=0.0, **ERRORS)
# The Sun at 200 pc, towards the north Galactic pole (Casagrande & VandenBerg 2018).
FAR_SUN = Gaia(192.86, 27.13, pmra=0.0, pmdec=0.0, phot_g_mean_mag=4.67 + 6.505, bp_rp=0.82)
ALIKE = pd.DataFrame({"rv": [-120.0] * 3, "teff": 5000.0, "logg": 2.5, "feh": -0.5})


def analysed(gaia, *visits):
    (row,) = job.analyser(Settings())([star_of(gaia, *zip(*visits, strict=True))])
    return row


@pytest.mark.parametrize(
    ("parallax", "error", "within"), [(None, None, 0.12), (-1.0, 9.0, 0.12), (4.983, 0.01, 0.005)]
)
def test_the_sun_is_found_at_its_distance_whatever_its_parallax(parallax, error, within):
    row = analysed(replace(FAR_SUN, parallax=parallax, parallax_err=error), (LOW, SUN))
    assert row.distance == pytest.approx(200, rel=within)
    assert (row.flags, row.mass) == (0, pytest.approx(1, abs=0.07))
    assert row.a_g < 0.06
    assert abs(row.distance - 200) < 2 * row.distance_err


def test_dust_is_found_from_the_colour():
    gaia = replace(FAR_SUN, ra=300.0, dec=25.0, phot_g_mean_mag=4.67 + 10 + 0.82, bp_rp=1.22)
    row = analysed(gaia, (LOW, SUN))
    assert (row.a_g, row.distance) == (pytest.approx(0.82, abs=0.15), pytest.approx(1000, rel=0.15))


def test_wrong_match_keeps_the_spectroscopic_answer_and_is_flagged():
    row = analysed(replace(FAR_SUN, parallax=0.5, parallax_err=0.01), (LOW, SUN))
    assert (row.flags, row.teff, row.mass) == (Flag.GAIA_DISAGREES, pytest.approx(5772), None)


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


def test_orbits_agree_with_astropy_and_with_integration():
    sky = {"ra": 235.76 * u.deg, "dec": -10.93 * u.deg, "distance": 2500 * u.pc}
    motion = {"pm_ra_cosdec": -12 * u.mas / u.yr, "pm_dec": -3 * u.mas / u.yr}
    star = SkyCoord(**sky, **motion, radial_velocity=-70 * u.km / u.s)
    frame = Galactocentric(
        galcen_distance=8 * u.kpc, galcen_v_sun=[11.1, 232.24, 7.25] * u.km / u.s
    )
    there = star.transform_to(frame)
    x, y, v_x, v_y = (
        there.x.to_value("kpc"),
        there.y.to_value("kpc"),
        there.v_x.value,
        there.v_y.value,
    )
    inputs = np.tile([[235.76], [-10.93], [2500], [-12], [-3], [-70]], 2)
    v_r, _, v_z, l_z, energy, eccentricity, z_max = orbits(*inputs)[:, 0]
    expected = (x * v_x + y * v_y) / np.hypot(x, y), there.v_z.value, y * v_x - x * v_y
    assert (v_r, v_z, l_z) == pytest.approx(expected, abs=0.1, rel=1e-3)
    path = Orbit(there, ro=8, vo=220)
    path.integrate(np.linspace(0, 300, 20_000), MWPotential2014)
    assert (eccentricity, z_max) == pytest.approx((path.e(), path.zmax()), rel=0.1)
    assert -160_000 < energy < -100_000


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


def test_shipped_model_is_what_its_inputs_give(data, tmp_path):
    inputs = data / "galaxy/mist_isochrones.npz", data / "galaxy/dust_ebv_sfd_nside64.fits"
    build_galaxy(*inputs, tmp_path / "galaxy.npz")
    for name in ("cells", "dust"):
        built, shipped = (np.load(path)[name] for path in (tmp_path / "galaxy.npz", GALAXY))
        np.testing.assert_allclose(built, shipped, rtol=1e-5, atol=1e-7)
