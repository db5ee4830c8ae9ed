import json
import os
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from astropy_healpix import xyz_to_healpix
from hypothesis import example, given
from hypothesis import strategies as st

from fibrecat.core.sky import ARCSEC, east_and_north, unit_vectors
from fibrecat.ingest.gaia.archive import NSIDE, tiles_around
from tests.harness import make_shots, require
from tests.surveys import write_random_table
from tests.tap import tap_server


@pytest.fixture
def tap(survey):
    with tap_server(pd.read_csv(survey.folder / "gaia.csv")) as server:
        yield server


def test_importing_the_client_opens_no_connection():
    script = """
import sys
network = "socket.connect", "socket.getaddr"
sys.addaudithook(lambda event, _: event.startswith(network) and sys.exit(1))
import fibrecat.ingest.hetdex.loader
import pyvo.dal
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@given(st.floats(0, 360), st.floats(-90, 90), st.floats(1, 900))
@example(0.0, 90.0, 700.0)
@example(359.999, 0.0, 700.0)
def test_tiles_hold_every_point_of_the_cone(ra, dec, radius):
    turn = np.linspace(0, 2 * np.pi, 720)
    offsets = np.column_stack([np.cos(turn), np.sin(turn)]) * (radius + 30) * ARCSEC
    rim = unit_vectors(ra, dec) + offsets @ np.array(east_and_north(ra, dec))
    found = tiles_around(np.array([ra]), np.array([dec]), radius)
    assert set(xyz_to_healpix(*rim.T, NSIDE, order="nested")) <= set(found)


def test_each_patch_of_sky_is_fetched_once(catalogue, survey, tap):
    catalogue.run("ingest", "hetdex", survey.shots[0], **tap.settings)
    catalogue.run("ingest", "hetdex", survey.shots[1], **tap.settings)
    assert sum("COUNT" in query for query in tap.queries) == catalogue.count("store.gaia_tiles")
    assert set(catalogue.table("SELECT source_id FROM vac.stars").source_id) == set(
        survey.stars.source_id
    )
    assert catalogue.value("SELECT bool_and(gaia_complete) FROM vac.shots")


def test_row_cap_and_passing_faults_lose_no_star(catalogue, survey, tap):
    tap.cap, tap.faults = 7, ["503", "stall", None, "cut", "html"]
    catalogue.run("ingest", "hetdex", survey.shots[0], **tap.settings)
    assert catalogue.count("vac.stars") == len(survey.stars)


@pytest.mark.parametrize("fault", ["503", "cut", "miscount"])
def test_shot_waits_while_the_archive_is_down(catalogue, survey, tap, fault):
    tap.always = fault
    result = catalogue.run(
        "ingest", "hetdex", *survey.shots, "-j1", status=1, gaia__attempts=2, **tap.settings
    )
    assert result.err.count("waits") == 2
    assert catalogue.count("vac.shots") == catalogue.count("store.gaia_tiles") == 0
    assert len(json.loads(catalogue.run("status", "--json").out)["waiting_files"]) == 2
    tap.always = None
    catalogue.run("ingest", "hetdex", *survey.shots, "-j1", **tap.settings)
    assert catalogue.count("vac.spectra") == 2 * len(survey.stars)


def test_archive_is_reached_through_the_proxy_in_the_environment(
    catalogue, survey, tap, monkeypatch
):
    """The server here stands in for the proxy, and nothing listens at the archive's address."""
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{tap.server_port}")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/tap"
        catalogue.run("ingest", "hetdex", survey.shots[0], **tap.settings | {"gaia__url": url})
    assert set(tap.paths) == {f"{url}/sync"}
    assert catalogue.count("vac.stars") == len(survey.stars)


def test_later_release_has_its_own_table_and_epoch(catalogue, survey, tap):
    tap.rows = tap.rows.drop(columns="ref_epoch")
    later = {"gaia__release": "DR4", "gaia__table": "next.sources", "gaia__epoch": 2017.5}
    catalogue.run("ingest", "hetdex", survey.shots[0], **tap.settings, **later)
    assert all("FROM next.sources" in query for query in tap.queries)
    shown = catalogue.value("SELECT DISTINCT (gaia_release, ref_epoch)::text FROM vac.stars")
    assert shown == "(dr4,2017.5)"


def test_missing_asks_around_spectra_without_a_source(catalogue, survey, tap):
    stars = survey.stars[:3]
    write_random_table(catalogue.folder / "t.fits", 3, ra=stars.ra, dec=stars.dec)
    catalogue.run("ingest", "spectra", "t.fits", **tap.settings)
    assert tap.queries == []
    catalogue.run("ingest", "gaia", "--missing", **tap.settings)
    linked = catalogue.table("SELECT source_id FROM vac.spectra ORDER BY spectrum_id")
    assert linked.source_id.tolist() == stars.source_id.tolist()


def test_real_tap_server_gives_every_row_of_each_tile(data, catalogue):
    url = require(
        os.environ.get("TEST_TAP_URL"), "a DaCHS server at TEST_TAP_URL (see .ci/services)"
    )
    gaia = data / "gaia/gaia_dr3_pleiades.fits"
    shots = make_shots(catalogue.folder / "shots", f"--gaia {gaia} --centre 57.05 23.8 --ifus 6")
    catalogue.run("ingest", "hetdex", shots, gaia__url=url, gaia__table="pleiades.sources")
    ids = Table.read(gaia)["source_id"].data.astype("i8")
    tiles = catalogue.table("TABLE store.gaia_tiles").tile
    stored = catalogue.table("SELECT source_id FROM store.gaia_sources").source_id
    assert set(stored) == set(ids[np.isin(ids >> 43, tiles)].tolist())
    truth = pd.read_csv(shots / "truth.csv").query("coverage > 0.1")
    assert set(truth.source_id) <= set(catalogue.table("TABLE vac.stars").source_id)
