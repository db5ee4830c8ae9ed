import json
import subprocess
import sys

import psycopg
import pytest

from fibrecat.core.flags import MEANINGS, Flag
from tests.data_model import PAGE, render
from tests.harness import ROOT


def alembic(catalogue, *arguments):
    command = [sys.executable, "-m", "alembic", *arguments]
    return subprocess.run(
        command, cwd=ROOT, env=catalogue.environment(), capture_output=True, text=True
    )


def describe_store(catalogue):
    return catalogue.table(
        """SELECT pg_get_constraintdef(oid) || conname AS line FROM pg_constraint
           WHERE connamespace = 'store'::regnamespace AND conname NOT LIKE 'alembic%'
             AND contype <> 'n'
           UNION SELECT indexdef FROM pg_indexes
           WHERE schemaname = 'store' AND tablename <> 'alembic_version'
           UNION SELECT concat_ws(' ', table_name, column_name, udt_name, is_nullable,
                                  column_default)
           FROM information_schema.columns
           WHERE table_schema = 'store' AND table_name <> 'alembic_version' ORDER BY 1"""
    ).line.tolist()


def test_alembic_builds_the_schema_that_the_models_describe(server):
    from sqlalchemy import create_engine

    from fibrecat.db.models import Base

    migrated, modelled = server.catalogue(None), server.catalogue(server.empty)
    assert alembic(migrated, "upgrade", "head").returncode == 0
    assert migrated.count("vac.stars") == 0
    with modelled.database.connect() as connection:
        connection.execute("ALTER SCHEMA store RENAME TO old; CREATE SCHEMA store")
        connection.execute("ALTER TABLE old.alembic_version SET SCHEMA store")
        connection.autocommit = False
        Base.metadata.create_all(create_engine("postgresql+psycopg://", creator=lambda: connection))
    assert describe_store(migrated) == describe_store(modelled)


def test_upgrading_an_up_to_date_catalogue_changes_nothing(worked):
    before = worked.table("SELECT * FROM vac.stars ORDER BY source_id")
    worked.run("db", "upgrade")
    assert worked.table("SELECT * FROM vac.stars ORDER BY source_id").equals(before)


@pytest.mark.parametrize(
    ("revision", "advice"), [("0000", "db upgrade"), ("9999", "Update fibrecat")]
)
def test_database_of_another_schema_is_refused_with_the_way_out(catalogue, revision, advice):
    catalogue.value(f"UPDATE store.alembic_version SET version_num = '{revision}' RETURNING 1")
    assert advice in catalogue.run("status", status=1).err


@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO store.radial_velocities SELECT * FROM store.radial_velocities LIMIT 1",
        "UPDATE store.candidates SET p_metal_poor = 2",
        'UPDATE store.gaia_sources SET "dec" = 91',
        "INSERT INTO store.gaia_releases VALUES ('dr2', true)",
        "DELETE FROM store.spectra",
    ],
)
def test_constraints_refuse_nonsense(worked, change):
    with pytest.raises(psycopg.IntegrityError):
        worked.value(change)


def test_every_column_of_vac_and_of_a_release_has_a_comment_with_its_unit(worked):
    comments = worked.table(
        """SELECT col_description(attrelid, attnum) AS comment
           FROM pg_attribute JOIN pg_class AS c ON c.oid = attrelid
           WHERE relnamespace::regnamespace::text IN ('vac', 'dr1') AND relkind IN ('r', 'v')
             AND attnum > 0"""
    ).comment
    assert len(comments) > 400
    assert comments.str.fullmatch(r".+ \[.+\]").all()


def test_every_flag_has_a_meaning():
    assert set(MEANINGS) == set(Flag)


def test_data_model_page_is_up_to_date(catalogue):
    with catalogue.database.connect() as connection:
        assert PAGE.read_text() == render(connection), "run python -m tests.data_model"


def test_status_counts_what_is_done_and_pending(catalogue, survey):
    survey.ingest(catalogue)
    status = json.loads(catalogue.run("status", "--json").out)
    assert status["analyses"]["rv"] == {"version": None, "done": 0, "pending": 96, "failed": 0}
    catalogue.run("work", "uves")
    status = json.loads(catalogue.run("status", "--json").out)
    assert status["analyses"]["uves"] == {"version": 1, "done": 2, "pending": 0, "failed": 0}
    assert "hetdex" in status["last_ingest"]
