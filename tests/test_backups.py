import re
import secrets
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fibrecat.db import backup, pixels
from fibrecat.db.embedded import EmbeddedServer, program
from tests.harness import PROGRAM, Catalogue, require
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
        # Some builds stamp each new column with a number of their own.
        return re.sub(r"CONSTRAINT \w+_not_null\d* |(?<=pg_attver=)\d+", "", dump).splitlines()

    assert definitions(restored) == definitions(worked)
    assert contents(restored, "dr1") == contents(worked, "dr1")
    size = worked.value(
        "SELECT sum(pg_table_size(oid)) FROM pg_class WHERE relname = 'spectrum_data'"
    )
    assert (worked.folder / "b.dump").stat().st_size < 1.5 * float(size)


ODD_ARRAYS = ["{}", "{1,NULL}", "{{1,2},{3,4}}", "[0:1]={1,2}", "{-0,NaN,1e-45,Infinity}"]


def test_arrays_pass_unchanged_between_superusers_and_mere_owners(worked, server):
    owned, role = server.catalogue(None), f"owner_{secrets.token_hex(4)}"
    with owned.database.connect_as_is() as connection:
        name = connection.info.dbname
        connection.execute(f"CREATE ROLE {role}; ALTER DATABASE {name} OWNER TO {role}")
        connection.execute(f"ALTER DATABASE {name} SET role = {role}")
    with worked.database.connect() as connection:
        add = (
            "INSERT INTO store.grids (checksum, n_pixels, wavelength) VALUES ('odd', 0, %s::real[])"
        )
        connection.cursor().executemany(add, [[array] for array in ODD_ARRAYS])

    def arrays(catalogue):
        tables = "store.grids", "store.spectrum_data"
        return [catalogue.value(f"SELECT array_agg(t::text ORDER BY t) FROM {t} t") for t in tables]

    copy, second_copy = server.catalogue(None), server.catalogue(None)
    for source, target in [(worked, copy), (copy, owned), (owned, second_copy)]:
        source.run("db", "backup", target.folder / "b.dump")
        target.run("db", "restore", "b.dump")
        assert arrays(target) == arrays(worked)
    assert owned.value("SELECT current_setting('is_superuser')") == "off"


@pytest.mark.parametrize("length", [1036, 100_000])
def test_short_and_long_arrays_are_stored_exactly_also_after_a_rollback(catalogue, length):
    values = np.r_[np.nan, np.arange(1, length) / 4]
    rows = {"checksum": ["a", "b"], "n_pixels": [length, 3], "wavelength": [values, values[:3]]}
    with catalogue.database.connect() as connection:
        for is_undone in [True] * 4 + [False]:
            with connection.transaction(force_rollback=is_undone):
                pixels.add_rows(connection, "store.grids", rows)
        found = connection.execute("SELECT wavelength FROM store.grids ORDER BY checksum")
        np.testing.assert_equal([np.array(row[0]) for row in found], rows["wavelength"])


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


@pytest.fixture
def tls_server(tmp_path):
    """Debian's PostgreSQL, on loopback, which lets in nobody without TLS."""
    programs = require(sorted(Path("/usr/lib/postgresql").glob("*/bin")), "Debian's PostgreSQL")[-1]
    disguise = EmbeddedServer(tmp_path)._disguise()

    def run(*command):
        subprocess.run([*disguise, *command], cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)

    run(programs / "initdb", "--username=owner", "--encoding=UTF8", "--no-sync", "data")
    certificate = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=localhost"
    run(*certificate.split(), "-keyout", "data/server.key", "-out", "data/server.crt")
    (tmp_path / "data/pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 trust\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"-p {port} -c ssl=on -c listen_addresses=127.0.0.1 -c unix_socket_directories="
    run(programs / "pg_ctl", "start", "-D", "data", "--log=log", "-o", options)
    yield Catalogue(tmp_path, f"postgresql://owner@127.0.0.1:{port}/postgres?sslmode=require", "")
    run(programs / "pg_ctl", "stop", "-D", "data", "--mode=immediate")


def test_backup_restore_and_shell_work_on_a_server_that_requires_tls(worked, tls_server, private):
    worked.run("db", "backup", tls_server.folder / "there.dump")
    tls_server.run("db", "restore", "there.dump")
    tls_server.run("db", "backup", "back.dump")
    private.run("db", "restore", "back.dump")
    assert contents(private, "dr1") == contents(worked, "dr1")
    query = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    shell = subprocess.run(
        [PROGRAM, "db", "shell"],
        env=tls_server.environment(),
        input=f"\\t\n{query};",
        capture_output=True,
        text=True,
    )
    assert shell.stdout.split()[-1:] == ["t"], shell.stderr
