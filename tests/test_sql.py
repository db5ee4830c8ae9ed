import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fibrecat.core.sky import ARCSEC, coordinates, unit_vectors
from tests.surveys import write_random_table


@pytest.fixture(scope="module")
def sky(server):
    """Stars crowded around both poles and RA = 0."""
    catalogue, rng = server.catalogue(server.empty), np.random.default_rng(0)
    centres = unit_vectors(np.zeros(4), np.array([90, -90, 0, 60])).repeat(150, axis=0)
    ra, dec = coordinates(centres + rng.normal(0, 0.003, centres.shape))
    stars = pd.DataFrame({"source_id": np.arange(1, 601), "ra": ra, "dec": dec})
    stars.to_csv(catalogue.folder / "g.csv", index=False)
    write_random_table(catalogue.folder / "t.fits", 600, source_id=stars.source_id)
    catalogue.run("ingest", "gaia", "g.csv")
    catalogue.run("ingest", "spectra", "t.fits")
    with catalogue.database.connect() as connection:
        yield stars, connection


@given(
    st.floats(-0.5, 0.5) | st.floats(0, 720),
    st.sampled_from([89.9, -89.8, 0, 60]),
    st.floats(1, 3000),
)
@example(0.0, 90.0, 500.0)
@example(180.0, 0.0, 170 * 3600.0)
def test_cone_holds_exactly_the_stars_within_its_radius(sky, ra, dec, radius):
    stars, connection = sky
    chords = np.linalg.norm(unit_vectors(stars.ra, stars.dec) - unit_vectors(ra, dec), axis=1)
    found = connection.execute(
        "SELECT source_id FROM vac.cone(%s, %s, %s) ORDER BY 1", [ra, dec, radius]
    )
    inside = 2 * np.arcsin(chords / 2) <= radius * ARCSEC
    assert [row[0] for row in found] == stars.source_id[inside].tolist()


def test_flags_can_be_tested_and_listed_by_name(catalogue):
    assert catalogue.value("SELECT vac.flag_list(12)") == ["LOW_SNR", "POOR_FIT"]
    assert catalogue.value("SELECT vac.has_flag(12, 'low_snr') AND NOT vac.has_flag(12, 'BLENDED')")
    assert "no flag called" in catalogue.run("query", "SELECT has_flag(1, 'low snr')", status=1).err


def test_query_writes_csv_with_exact_ids_nulls_and_harmless_text(catalogue):
    query = "SELECT 6636090339113063297 AS id, NULL::real AS v, '=1+1' AS t, "
    query += "'5%' AS p, '{1,2}'::real[] AS a"
    lines = catalogue.run("query", query).out.splitlines()
    assert lines == ["id,v,t,p,a", '6636090339113063297,,"\'=1+1","5%","{1,2}"']
    assert catalogue.run("query", "SELECT rv, feh FROM vac.stars").out == "rv,feh\n"


@pytest.mark.parametrize(
    "attempt",
    [
        "DELETE FROM store.labels",
        "COMMIT; DELETE FROM store.label_links",
        "WITH gone AS (DELETE FROM store.label_links RETURNING 1) SELECT * FROM gone",
        "DO $$ BEGIN SET transaction_read_only = off; DELETE FROM store.label_links; END $$",
        "DROP SCHEMA dr1 CASCADE",
    ],
)
def test_query_cannot_write(worked, attempt):
    worked.run("query", attempt, status=1)
    assert (worked.count("store.label_links"), worked.count("dr1.stars")) == (36, 48)


def test_query_names_its_fault_and_keeps_null_arrays_apart_from_empty_ones(catalogue):
    said = catalogue.run("query", "SELECT rvv FROM vac.stars", status=1).err
    assert 'column "rvv" does not exist' in said
    query = "SELECT * FROM (VALUES (NULL::real[]), ('{}'), ('{1}')) AS t (a)"
    catalogue.run("query", query, "--out", "a.parquet")
    found = pyarrow.parquet.read_table(catalogue.folder / "a.parquet")["a"].to_pylist()
    assert found == [None, [], [1]]
