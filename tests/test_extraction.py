import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.extraction import HARD, QUERY, compare
from fibrecat.core.continuum import boosted_median
from fibrecat.ingest.barycentric import HET, barycentric_velocity
from fibrecat.ingest.hetdex.extraction import extract, optimal_extraction
from fibrecat.ingest.hetdex.profile import Profile
from fibrecat.ingest.hetdex.shot import Light
from tests.harness import make_shots

OFFSETS = np.mgrid[-3:3.1:1.4, -3:3.1:1.4].reshape(2, -1).T


def test_centred_fibre_gets_the_moffat_profiles_enclosed_light():
    alpha2 = 1.8**2 / (4 * (2 ** (1 / 3.5) - 1))
    blue_shift = -0.74  # refraction at 3500 Å
    share = Profile(1.8).share_at(np.array([[blue_shift, 0]]), np.array([3500.0]))
    assert share.item() == pytest.approx(1 - (1 + 0.75**2 / alpha2) ** -2.5, rel=2e-3)


@given(st.floats(0.1, 1e3), st.floats(0.1, 1e3), st.floats(1, 4))
def test_noiseless_blend_comes_apart(first, second, gap):
    share = Profile(1.8).share(np.array([OFFSETS, OFFSETS - [0, gap]]))
    light = first * share[0] + second * share[1]
    flux, _ = optimal_extraction(light, np.ones_like(light), share)
    assert np.abs(flux - [[first], [second]]).max() < 1e-3 * max(first, second)


def test_cosmic_ray_is_rejected_but_a_bright_star_with_the_wrong_seeing_is_not_clipped():
    share = Profile(1.8).share(OFFSETS[None])
    light = 1e4 * Profile(1.9).share(OFFSETS)
    ivar, aperture = 1 / (1 + 0.05 * light), np.ones(len(OFFSETS), bool)
    plain = extract(Light(light, ivar), share, aperture, False)
    light[12, 500] += 4000
    cleaned = extract(Light(light, ivar), share, aperture, True)
    assert np.flatnonzero(cleaned.coverage != plain.coverage).tolist() == [500]
    assert cleaned.flux[0, 500] == pytest.approx(1e4, rel=0.04)


def test_boosted_median_passes_over_absorption_lines():
    wavelength = np.arange(4000.0, 5000.0, 2)
    flux = np.where(np.arange(500) % 7 < 3, 0.5, 2.0)
    assert (boosted_median(wavelength, flux) == 2).all()


@given(st.floats(0, 360), st.floats(-89, 89), st.floats(52000, 66000))
def test_barycentric_correction_agrees_with_astropy_on_any_date(ra, dec, mjd):
    import warnings

    from astropy.coordinates import EarthLocation, SkyCoord
    from astropy.time import Time
    from astropy.utils import iers

    site = EarthLocation.from_geodetic(HET.longitude, HET.latitude, HET.height_m)
    with (
        iers.conf.set_temp("auto_download", False),
        iers.conf.set_temp("auto_max_age", None),
        warnings.catch_warnings(action="ignore"),
    ):
        expected = SkyCoord(ra, dec, unit="deg").radial_velocity_correction(
            obstime=Time(mjd, format="mjd"), location=site
        )
    assert barycentric_velocity(ra, dec, mjd, HET) == pytest.approx(
        expected.to_value("km/s"), abs=1e-3
    )


def test_hard_shot_of_real_stars_meets_the_targets(data, catalogue):
    shots = make_shots(catalogue.folder / "shots", f"--ifus 20 --seed 8 {HARD}")
    catalogue.run("ingest", "gaia", shots / "gaia.csv")
    catalogue.run("ingest", "hetdex", shots, "--offline")
    figures = compare(shots, catalogue.table(QUERY))
    assert figures["missed"] == 0
    assert figures["lone: median flux over true"] == pytest.approx(1, abs=0.02)
    assert figures["lone: S/N over ideal"] >= 0.97
    assert 0.9 < figures["lone: width of residuals over errors"] < 1.1
    assert figures["lone: cosmic rays left per spectrum"] < 0.2
    assert figures["pairs: median flux error"] < 0.05
    assert catalogue.value(
        "SELECT sqrt(offset_east ^ 2 + offset_north ^ 2) FROM vac.shots"
    ) == pytest.approx(0.15, abs=0.02)
    assert catalogue.value("SELECT max(contamination) FROM vac.spectra") > 1
