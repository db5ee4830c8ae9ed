"""Backups, which also move a catalogue from one server to another.

They use binary COPY. pg_dump writes numbers as text, has no checksum, and as bundled has no TLS.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

from psycopg import sql

from fibrecat.core.errors import BadInputError, FibrecatError
from fibrecat.core.files import atomically
from fibrecat.core.parallel import usable_cores
from fibrecat.db import dumps, pixels
from fibrecat.db.archive import BLOCK_BYTES, Block, Reader, Writer, is_archive
from fibrecat.db.connection import Connection, Database, revision, scalar
from fibrecat.db.migrate import latest_revision
from fibrecat.db.statements import statement
from fibrecat.db.views import create_vac

PART_BYTES, MOST_STREAMS = 64_000_000, 4
IS_IN_USE = """SELECT EXISTS (TABLE store.inputs) OR EXISTS (TABLE store.releases)
                   OR EXISTS (TABLE store.gaia_tiles)"""
CLEAR = "DROP SCHEMA IF EXISTS vac, store CASCADE;"
COLUMNS = """SELECT quote_ident(attname), atttypid = 'real[]'::regtype FROM pg_attribute
             WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
COPY_HEADER, COPY_TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"
Part = tuple[str, list[int], list[Block]]
"""A table, which of its columns hold pixels, and blocks of whole rows."""
# Each table in parts, as ranges of its pages.
PARTS = """SELECT oid::regclass::text, first, first + step
           FROM pg_class, LATERAL (
               SELECT pg_relation_size(oid) / current_setting('block_size')::integer + 1 AS pages
           ) AS size, greatest(1, pages / (1 + pg_table_size(oid) / %s)) AS step,
           generate_series(0, pages, step) AS first
           WHERE relkind = 'r' AND relnamespace IN (
               SELECT oid FROM pg_namespace WHERE nspname = ANY(%s))
             AND first < pages
           ORDER BY 1, 2"""


def write_backup(database: Database, path: Path) -> None:
    if path.exists():
        raise FibrecatError(f"{path} exists. A backup never replaces a file.")
    with (
        database.connect_as_is() as connection,
        atomically(path) as draft,
        draft.open("wb") as file,
    ):
        if revision(connection) is None:
            raise FibrecatError("The database holds no catalogue to back up.")
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL search_path = ''")
        connection.execute("LOCK store.alembic_version IN ROW SHARE MODE")  # against an upgrade
        snapshot = scalar(connection, "SELECT pg_export_snapshot()")
        schemas = [
            "store",
            *(row[0] for row in connection.execute("SELECT name FROM store.releases")),
        ]
        definitions = connection.execute(statement("definitions"), {"schemas": schemas}).fetchall()
        parts = connection.execute(PARTS, [PART_BYTES, schemas]).fetchall()
        writer, streams = Writer(file), min(usable_cores(), MOST_STREAMS)
        with ThreadPoolExecutor(streams) as pool:
            shares = [parts[i::streams] for i in range(streams)]
            copied = list(pool.map(partial(_copy_out, database, snapshot, writer), shares))
        rows = [copied[i % streams][i // streams] for i in range(len(parts))]
        writer.finish({"revision": revision(connection), "definitions": definitions, "rows": rows})
        file.flush()
        os.fsync(file.fileno())


def _copy_out(database: Database, snapshot: str, writer: Writer, parts: list[Any]) -> list[Part]:
    """All from one moment."""
    copied = []
    with database.connect_as_is() as connection:
        fetch = pixels.as_stored if pixels.allow_stored(connection) else str
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        connection.execute(sql.SQL("SET TRANSACTION SNAPSHOT {}").format(snapshot))
        for table, first, last in parts:
            columns = connection.execute(COLUMNS, [table]).fetchall()
            values = ", ".join(fetch(name) if is_array else name for name, is_array in columns)
            pages = f"ctid >= '({first},0)' AND ctid < '({last},0)'"
            blocks = _blocks(connection, f"SELECT {values} FROM {table} WHERE {pages}")
            arrays = [i for i, (_, is_array) in enumerate(columns) if is_array]
            copied.append((table, arrays, [writer.add(rows) for rows in blocks if rows]))
    return copied


def _blocks(connection: Connection, query: str) -> Iterator[bytearray]:
    """Whole rows of binary COPY, without its header and trailer."""
    with connection.cursor().copy(f"COPY ({query}) TO STDOUT (FORMAT binary)") as copy:
        pending = bytearray(copy.read()[len(COPY_HEADER) :])
        for row in copy:
            if len(pending) >= BLOCK_BYTES:
                yield pending
                pending = bytearray()
            pending += row
    yield pending[: -len(COPY_TRAILER)]


def restore_backup(database: Database, path: Path) -> None:
    """In one transaction, and only into a database that holds nothing that could be lost."""
    if not (is_archive(path) or dumps.is_dump(path)):
        raise BadInputError(f"{path}: is not a backup made by `fibrecat db backup`, or is damaged")
    with database.connect_as_is() as connection:
        is_migrated = revision(connection) is not None
        if is_migrated and scalar(connection, IS_IN_USE):
            raise FibrecatError("The database already holds a catalogue. Use an empty one.")
        if is_archive(path):
            takes_stored = pixels.allow_stored(connection)
            with Reader(path) as reader, connection.transaction():
                if is_migrated:
                    connection.execute(CLEAR)
                _load(connection, reader, takes_stored)
        else:
            dumps.replay(database, path, CLEAR.encode() if is_migrated else b"")
        connection.execute("ANALYZE")


def _load(connection: Connection, reader: Reader, takes_stored: bool) -> None:
    contents = reader.contents
    if contents["revision"] > latest_revision():
        raise FibrecatError(f"The backup has schema {contents['revision']}. Update fibrecat.")

    def define(after_rows: bool) -> None:
        chosen = [text for is_after, text in contents["definitions"] if is_after == after_rows]
        connection.execute(";\n".join(chosen).encode())

    connection.execute("SET LOCAL check_function_bodies = off")
    define(after_rows=False)
    for table, arrays, places in contents["rows"]:
        blocks = starmap(reader.block, places)
        if arrays:
            pixels.insert(connection, table, blocks, arrays, takes_stored)
            continue
        with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT binary)") as copy:
            copy.write(COPY_HEADER)
            for block in blocks:
                copy.write(block)
            copy.write(COPY_TRAILER)
    define(after_rows=True)
    if contents["revision"] == latest_revision():  # or else the upgrade makes it
        create_vac(connection)
