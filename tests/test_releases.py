import json

import psycopg
import pytest

from fibrecat.db.glossary import RELATIONS
from tests.surveys import write_random_table


def contents(catalogue, schema):
    """A checksum of every relation."""
    names = ["spectrum_data", *(name for name, about in RELATIONS.items() if about.key)]
    query = "SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM {}.{} AS t"
    with catalogue.database.connect() as connection:
        connection.execute("SET fibrecat.publishing = on")  # paths as a member sees them
        return {name: connection.execute(query.format(schema, name)).fetchone() for name in names}


def test_release_copies_vac_and_nothing_later_changes_it(worked, survey):
    frozen = contents(worked, "dr1")
    assert frozen == contents(worked, "vac")
    worked.run("ingest", "hetdex", *survey.shots, "--offline", "-j1", hetdex__refine_profile=False)
    worked.run("work", "rv", rv__method="ccf")
    with worked.database.connect() as connection:
        connection.execute("DROP SCHEMA vac CASCADE")  # as every migration does
        assert connection.execute("SELECT count(*) FROM dr1.cone(0, 20, 900)").fetchone() == (48,)
        with pytest.raises(psycopg.errors.RaiseException, match="cannot be changed"):
            connection.execute("UPDATE dr1.stars SET rv = 0")
    assert contents(worked, "dr1") == frozen


def test_release_refuses_pending_work_bad_names_and_replacement(worked):
    assert "never replaces" in worked.run("release", "create", "DR1", status=1).err
    worked.run("release", "create", "store", status=1)
    worked.run("release", "create", "a; DROP", status=2)
    write_random_table(worked.folder / "t.fits", 2, header={"INSTRUME": "other"})
    worked.run("ingest", "spectra", "t.fits")
    assert "pending" in worked.run("release", "create", "dr2", status=1).err
    worked.run("release", "create", "virus", "--instrument", "virus")
    worked.run("release", "create", "dr2", "--allow-pending")
    listed = worked.run("release", "list").out.splitlines()[1:]
    assert [line.split()[:4:3] for line in listed] == [
        ["dr1", "98"],
        ["virus", "96"],
        ["dr2", "100"],
    ]


@pytest.mark.parametrize(
    "limit", [("--shot", 20200908007), ("--since", "2020-09-08", "--until", "2020-09-08")]
)
def test_limited_release_has_stars_made_of_its_own_spectra_only(worked, limit):
    worked.run("release", "create", "part", *limit)
    assert (worked.count("part.spectra"), worked.count("part.shots")) == (48, 1)
    assert worked.value("SELECT max(n_spectra) FROM part.stars") == 1
    assert worked.count("part.uves_parameters") == 0


def test_diff_tells_what_was_added_removed_and_changed_and_by_how_much(worked):
    worked.value(
        "UPDATE store.radial_velocities SET teff = teff + 100 WHERE spectrum_id < 4 RETURNING 1"
    )
    worked.run("release", "create", "dr2", "--shot", 20200908007)
    found = {
        d["relation"]: d
        for d in json.loads(worked.run("release", "diff", "dr1", "dr2", "--json").out)
    }
    fits = found["radial_velocities"]
    assert (fits["added"], fits["removed"], fits["changed"]) == (0, 48, 3)
    assert fits["columns"] == [{"column": "teff", "rows": 3, "median": 100, "largest": 100}]
    assert "radial_velocities  48     0" in worked.run("release", "diff", "dr2", "dr1").out


def test_difference_passes_over_a_table_that_an_older_release_lacks(worked):
    worked.run("release", "create", "dr2")
    with worked.database.connect() as connection:
        connection.execute("DROP TABLE dr1.uves_parameters")
    lines = worked.run("release", "diff", "dr1", "dr2").out.splitlines()
    listed = [line.split()[0] for line in lines]
    assert listed == ["table", "stars", "spectra", "radial_velocities", "candidates"]
