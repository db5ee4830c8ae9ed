"""Galactic orbits, and their errors."""

import os
import subprocess
import sys
from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import Galactocentric, SkyCoord
from hypothesis import given, settings
from hypothesis import strategies as st

from fibrecat.analysis.stars.offline_galpy import MWPotential2014
from fibrecat.analysis.stars.orbits import QUANTITIES, orbits, with_orbits
from fibrecat.analysis.stars.result import StarResult
from fibrecat.db.stars import Gaia

# Ends any process that is about to use the network, and leaves a file that says so.
OFFLINE = """
import os, sys
def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        open(os.path.expanduser("~/tried"), "w").close()
        os._exit(1)
sys.addaudithook(refuse)
"""


@pytest.mark.filterwarnings("ignore:Orbit's initialization", "ignore:Using C implementation")
def test_orbits_agree_with_astropy_and_with_integration():
    from galpy.orbit import Orbit  # only once galpy has been imported offline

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


@settings(max_examples=8)
@given(st.floats(-0.6, 0.6), st.floats(-0.5, 0.5))
def test_errors_are_those_of_samples_with_gaias_correlations(of_motions, with_parallax):
    gaia = Gaia(235.76, -10.93, parallax=0.5, parallax_err=0.01, pmra=-12.0, pmdec=-3.0)
    gaia = replace(gaia, pmra_err=0.3, pmdec_err=0.3, pmra_pmdec_corr=of_motions)
    star = StarResult(0, 1, 30, 1, rv=-70.0, rv_err=1.0, distance=2000.0, distance_err=40.0)
    (found,) = with_orbits([star], [replace(gaia, parallax_pmra_corr=with_parallax)])
    correlations = np.eye(4)
    correlations[0, 1] = correlations[1, 0] = with_parallax
    correlations[1, 2] = correlations[2, 1] = of_motions
    noise = np.random.default_rng(0).multivariate_normal(np.zeros(4), correlations, 1500)
    parallax, *motion = ([0.5, -12, -3, -70] + noise * [0.01, 0.3, 0.3, 1]).T
    samples = orbits(np.full(1500, gaia.ra), np.full(1500, gaia.dec), 1000 / parallax, *motion)
    errors = [getattr(found, f"{name}_err") for name in QUANTITIES]
    assert errors == pytest.approx(samples.std(axis=1), rel=0.1)


def test_proper_motion_without_an_error_is_not_taken_for_exact():
    """Towards the Galactic pole, 0.2 mas/yr at 10 kpc is 9.5 km/s."""
    gaia = Gaia(192.86, 27.13, parallax=0.1, parallax_err=0.2, pmra=0.0, pmdec=0.0)
    (found,) = with_orbits([StarResult(0, 1, 30, 1, rv=0.0, distance=10_000.0)], [gaia])
    assert found.v_phi_err == pytest.approx(9.48, rel=0.01)


def test_importing_galpy_neither_connects_nor_writes(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(OFFLINE)
    environment = os.environ | {"HOME": str(tmp_path), "PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", "import fibrecat.analysis.stars.orbits"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert not [*tmp_path.glob(".galpy*"), *tmp_path.glob("tried")]
