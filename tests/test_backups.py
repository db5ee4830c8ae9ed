import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fibrecat.db import backup
from fibrecat.db.embedded import program
from tests.harness import Catalogue
from tests.surveys import write_random_table
from tests.test_releases import contents


def test_backup_moves_a_catalogue_with_its_releases_between_servers(worked, private, server):
    worked.run("db", "backup", private.folder / "first.dump")
    private.run("status")  # a catalogue that is merely migrated may be restored over
    private.run("db", "restore", "first.dump")
    assert "already holds" in private.run("db", "restore", "first.dump", status=1).err
    private.run("db", "backup", "second.dump")
    assert "never replaces" in private.run("db", "backup", "second.dump", status=1).err

    shared: Catalogue = server.catalogue(None)
    whole = (private.folder / "second.dump").read_bytes()
    (shared.folder / "cut.dump").write_bytes(whole[: len(whole) // 2])
    assert "nothing was changed" in shared.run("db", "restore", "cut.dump", status=1).err
    shared.run("db", "restore", private.folder / "second.dump")
    for schema in ("vac", "dr1"):
        assert contents(shared, schema) == contents(worked, schema)
    write_random_table(shared.folder / "t.fits", 2)
    shared.run("ingest", "spectra", "t.fits")
    assert "2 done" in shared.run("work", "rv").err


def test_restored_schemas_are_defined_as_pg_dump_sees_the_originals(worked, server, monkeypatch):
    monkeypatch.setattr(backup, "PART_BYTES", 50_000)  # so that tables come in parts
    worked.run("db", "backup", "b.dump")
    restored = server.catalogue(None)
    restored.run("db", "restore", worked.folder / "b.dump")

    def definitions(catalogue):
        command = [program("pg_dump"), "--schema-only", "--restrict-key=same", catalogue.url]
        dump = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        # PostgreSQL 18 names a NOT NULL after the column's first name.
        return re.sub(r"CONSTRAINT \w+_not_null\d* ", "", dump).splitlines()

    assert definitions(restored) == definitions(worked)
    assert contents(restored, "dr1") == contents(worked, "dr1")
    size = worked.value(
        "SELECT sum(pg_table_size(oid)) FROM pg_class WHERE relname = 'spectrum_data'"
    )
    assert (worked.folder / "b.dump").stat().st_size < 1.5 * float(size)


@pytest.fixture(scope="module")
def saved(server, _worked):
    catalogue = server.catalogue(_worked)
    catalogue.run("db", "backup", "b.dump")
    return (catalogue.folder / "b.dump").read_bytes(), server.catalogue(None)


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 7))
@settings(max_examples=12)
def test_any_one_changed_bit_is_refused(saved, place, bit):
    content, empty = bytearray(saved[0]), saved[1]
    content[int(place * len(content))] ^= 1 << bit
    (empty.folder / "b.dump").write_bytes(content)
    assert "b.dump: " in empty.run("db", "restore", "b.dump", status=1).err
    with empty.database.connect_as_is() as connection:
        assert connection.execute("SELECT to_regnamespace('store')").fetchone() == (None,)
