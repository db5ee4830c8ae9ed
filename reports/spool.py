"""Query results as Arrow batches in a scratch file, so that no table has to fit in memory."""

import json
import selectors
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
from psycopg import postgres, sql
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGconn

from fibrecat.db.connection import Connection, read_only
from fibrecat.reports.formats.table import Table

CHUNK_BYTES = 8_000_000
_KINDS = {"bool": pa.bool_(), "int2": pa.int16(), "int4": pa.int32(), "int8": pa.int64()}
_KINDS |= {"float4": pa.float32(), "float8": pa.float64(), "numeric": pa.float64()}
ARROW_TYPES = {postgres.types[name].oid: kind for name, kind in _KINDS.items()}
ARROW_TYPES |= {
    postgres.types[name].array_oid: pa.list_(_KINDS[name]) for name in ("float4", "float8")
}


def _schema(result: Any) -> Any:
    """Whatever Arrow has no plain type for is text. Repeated names get a number."""
    fields: dict[str, Any] = {}
    for i in range(result.nfields):
        name = result.fname(i).decode()
        fields[f"{name}_{i + 1}" if name in fields else name] = ARROW_TYPES.get(
            result.ftype(i), pa.string()
        )
    return pa.schema(fields)


@contextmanager
def spooled(
    schema: Any, batches: Iterable[Any], folder: Path | None = None
) -> Iterator[Callable[[], Iterator[Any]]]:
    """Yields a function that reads the batches again."""
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".") as file:
        with pa.ipc.new_stream(file.name, schema) as writer:
            for batch in batches:
                writer.write(batch)

        def replay() -> Iterator[Any]:
            with pa.OSFile(file.name) as stream:
                yield from pa.ipc.open_stream(stream)

        yield replay


@contextmanager
def copy_out(connection: Connection, query: sql.Composed) -> Iterator[tuple[Any, Iterator[Any]]]:
    """Schema and batches of one of our own queries, by COPY, which makes no Python objects.

    The connection is free once the batches end, or once the block does.
    """
    schema = _schema(connection.execute(query + sql.SQL(" LIMIT 0")).pgresult)
    options = {
        "read_options": pyarrow.csv.ReadOptions(
            column_names=schema.names, use_threads=False, block_size=4 * CHUNK_BYTES
        ),
        "parse_options": pyarrow.csv.ParseOptions(
            newlines_in_values=True, ignore_empty_lines=False
        ),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=schema,
            null_values=[""],
            true_values=["t"],
            false_values=["f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    }

    def read() -> Generator[Any]:
        with connection.cursor().copy(sql.SQL("COPY ({}) TO STDOUT (FORMAT csv)").format(query)):
            for chunk in _chunks(connection.pgconn):
                yield from pyarrow.csv.read_csv(pa.py_buffer(chunk), **options).to_batches()

    with closing(read()) as batches:
        yield schema, batches


def _chunks(server: PGconn) -> Iterator[bytearray]:
    """Whole rows of a running COPY, straight from libpq. psycopg's loop takes 8 times as long."""
    chunk, size = bytearray(), 0
    with selectors.DefaultSelector() as arrival:
        arrival.register(server.socket, selectors.EVENT_READ)
        while size >= 0:
            size, row = server.get_copy_data(1)
            chunk += row
            if size == 0:
                arrival.select()
                server.consume_input()
            elif len(chunk) > CHUNK_BYTES:
                yield chunk
                chunk = bytearray()
    for result in list(iter(server.get_result, None)):
        if result.status == ExecStatus.FATAL_ERROR:
            raise error_from_result(result)
    if chunk:
        yield chunk


@contextmanager
def read_only_query(connection: Connection, text: str) -> Iterator[Table]:
    """One statement, in a read-only transaction that is then rolled back."""
    with read_only(connection):
        # Preparing it refuses a second statement, and gives the columns even if no row comes.
        if (
            prepared := connection.pgconn.prepare(b"", text.encode())
        ).status == ExecStatus.FATAL_ERROR:
            raise error_from_result(prepared)
        schema = _schema(connection.pgconn.describe_prepared(b""))
        rows: Any = connection.cursor().stream(text.encode(), size=200)  # a generator
        with closing(rows), spooled(schema, _batches(rows, schema)) as replay:
            yield Table("query", schema, replay)


def _batches(rows: Iterator[Any], schema: Any) -> Iterator[Any]:
    size = 50 if any(pa.types.is_list(kind) for kind in schema.types) else 20_000
    while chunk := list(islice(rows, size)):
        columns = zip(schema.types, zip(*chunk, strict=True), strict=True)
        yield pa.record_batch([_array(kind, values) for kind, values in columns], schema=schema)


def _array(kind: Any, values: Iterable[Any]) -> Any:
    if pa.types.is_string(kind):
        values = [_text(value) for value in values]
    elif kind == pa.float64():
        values = [None if value is None else float(value) for value in values]
    return pa.array(values, kind)


def _text(value: object) -> str | None:
    if isinstance(value, dict | list):
        return json.dumps(value, default=str, ensure_ascii=False)
    return None if value is None else str(value)
