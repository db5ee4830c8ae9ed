"""Members read everything that is theirs, and can neither stall the survey nor fill its disk."""

import secrets
import threading
from contextlib import suppress

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import fibrecat
from tests.harness import wait_until
from tests.surveys import write_random_table


def admit(catalogue, timeout_s=7):
    user = f'o"neil {secrets.token_hex(4)}'
    password = catalogue.run("db", "grant", user, "--timeout", timeout_s).out.strip()
    return make_conninfo(catalogue.url, user=user, password=password)


@pytest.fixture
def member(worked):
    with psycopg.connect(admit(worked), autocommit=True) as connection:
        connection.execute("SET default_transaction_read_only = off")
        yield connection


def test_member_reads_vac_and_later_releases(worked, member):
    worked.run("release", "create", "later")
    assert member.execute("SHOW statement_timeout").fetchone() == ("7s",)
    for relation in ("stars", "vac.cone(0, 20, 900)", "dr1.cone(0, 20, 900)", "later.stars"):
        assert member.execute(f"SELECT count(*) FROM {relation}").fetchone() == (48,)
    assert member.execute("SELECT count(*) FROM later.spectrum_data").fetchone() == (98,)


def test_member_uses_the_python_interface(worked):
    with fibrecat.Catalogue(admit(worked)) as catalogue:
        star = catalogue.cone((0, 20), 900)[0]
        assert len(catalogue.spectra(star["source_id"], release="dr1")) == 2
        assert catalogue.fit(1).model.flux.shape == (1036,)


def test_member_can_write_nothing_and_take_no_lock(member):
    for attempt in (
        "TABLE store.files",
        "DELETE FROM vac.inputs",
        "DELETE FROM dr1.stars",
        "CREATE TABLE vac.mine ()",
        "CREATE TABLE public.mine ()",
        "CREATE TEMP TABLE mine ()",
        "SELECT lo_from_bytea(0, 'filler')",
        "SELECT lo_create(0)",
        "SELECT pg_advisory_lock(1)",
        "SET temp_file_limit = -1",
        "DO $$ BEGIN LOCK vac.spectra IN EXCLUSIVE MODE; END $$",
        "SELECT FROM dr1.stars FOR UPDATE",
    ):
        with pytest.raises((psycopg.errors.InsufficientPrivilege, psycopg.errors.WrongObjectType)):
            member.execute(attempt)


def test_member_sees_no_path_of_the_server(worked, member, survey):
    write_random_table(worked.folder / "t.fits", 2)
    (worked.folder / "broken.fits").write_text("SIMPLE")
    worked.run("ingest", "spectra", ".", status=1)
    worked.run("withdraw", "t.fits", "--reason", "clouds")
    relations = """SELECT table_schema || '.' || table_name FROM information_schema.tables
                   WHERE table_schema IN ('vac', 'dr1') AND table_name <> 'spectrum_data'"""
    for (relation,) in member.execute(relations).fetchall():
        text = str(member.execute(f"SELECT t::text FROM {relation} AS t").fetchall())
        assert str(survey.folder.parent) not in text, relation
    assert ("t.fits",) in member.execute("SELECT path FROM vac.inputs").fetchall()


def test_open_transaction_and_advisory_locks_stall_nothing(worked, member, in_process):
    """As on a server where no superuser has taken those locks away."""
    with worked.database.connect() as owner:
        owner.execute("GRANT EXECUTE ON FUNCTION pg_advisory_lock(bigint) TO PUBLIC")
    member.execute("SELECT pg_advisory_lock(hashtextextended('catalogue', 0))")
    member.execute("SELECT pg_advisory_lock(k) FROM generate_series(0::bigint, 100) AS k")
    member.execute("BEGIN; SELECT count(*) FROM vac.stars, vac.candidates, vac.zero_points")
    write_random_table(worked.folder / "t.fits", 2)
    (rescue := threading.Timer(100, member.close)).start()
    for command in ("ingest spectra t.fits", "work", "release create dr2", "db backup b"):
        worked.run(*command.split())
    rescue.cancel()
    assert member.execute("SELECT count(*) FROM dr2.spectra").fetchone() == (100,)


def test_query_that_outruns_a_lifted_time_out_is_ended_by_the_next_command(worked):
    def overrun(url):
        with suppress(psycopg.OperationalError), psycopg.connect(url, autocommit=True) as member:
            member.execute("SET statement_timeout = 0")
            member.execute("SELECT pg_sleep(60)")

    (thread := threading.Thread(target=overrun, args=[admit(worked, 1)])).start()
    late = """pg_stat_activity WHERE datname = current_database() AND query = 'SELECT pg_sleep(60)'
              AND query_start < now() - interval '1 s'"""
    wait_until(lambda: worked.count(late))
    assert "had outrun its time-out" in worked.run("retry").err
    thread.join(20)
    assert not thread.is_alive()
