"""`fibrecat query`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from core.errors import UsageError
from core.files import atomically
from core.progress import say
from fibrecat.commands.common import connect, print_table

if TYPE_CHECKING:
    from reports.formats.table import Table

ON_SCREEN = 200


def saver(out: Path) -> Callable[["Table"], None]:
    """Writes a table in the format that the file's suffix names."""
    from reports.formats import WRITERS

    if (write := WRITERS.get(out.suffix.lower())) is None:
        raise UsageError(f"{out}: the name must end in one of {', '.join(WRITERS)}.")

    def save(table: "Table") -> None:
        with atomically(out) as draft:
            write(table, draft)
        say(f"Wrote {table.rows} rows to {out}.")

    return save


def query(
    text: Annotated[
        str,
        typer.Argument(metavar="SQL", help="One statement, or - to read it from standard input."),
    ],
    out: Annotated[
        Path | None, typer.Option(help="A .csv, .fits, .parquet, .vot or .mrt file.")
    ] = None,
) -> None:
    """Run a read-only query. Output to a pipe is CSV."""
    from reports.formats.arrow import stream_csv
    from reports.spool import read_only_query

    save = saver(out) if out else None
    with (
        connect() as connection,
        read_only_query(connection, sys.stdin.read() if text == "-" else text) as table,
    ):
        if save:
            save(table)
        elif sys.stdout.isatty():
            rows = next(table.batches(), None)
            shown = rows.slice(0, ON_SCREEN).to_pylist() if rows else []
            print_table(table.schema.names, ([_brief(v) for v in row.values()] for row in shown))
            say(
                f"{table.rows} rows"
                + "; use --out or a pipe to see all" * (table.rows > len(shown))
            )
        else:
            stream_csv(table, sys.stdout.buffer)


def _brief(value: object) -> object:
    return f"[{len(value)} values]" if isinstance(value, list) else value
