"""`fibrecat query`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fibrecat.commands.common import opened
from fibrecat.commands.output import print_table, saver
from fibrecat.core.progress import say

if TYPE_CHECKING:
    from fibrecat.reports.formats.table import Table

ON_SCREEN = 200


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
    from fibrecat.reports.formats.arrow import stream_csv

    save = saver(out) if out else None
    statement = sys.stdin.read() if text == "-" else text
    with opened() as catalogue, catalogue.stream(statement) as table:
        if save:
            save(table)
        elif sys.stdout.isatty():
            _show(table)
        else:
            stream_csv(table, sys.stdout.buffer)


def _show(table: Table) -> None:
    first = next(table.batches(), None)
    shown = first.slice(0, ON_SCREEN).to_pylist() if first else []
    print_table(table.schema.names, (list(row.values()) for row in shown))
    advice = "; use --out or a pipe to see all" if table.rows > len(shown) else ""
    say(f"{table.rows} rows{advice}")
