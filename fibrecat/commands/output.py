"""Tables on the screen and in files."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fibrecat.commands.common import opened
from fibrecat.core.errors import UsageError
from fibrecat.core.files import atomically
from fibrecat.core.progress import say

if TYPE_CHECKING:
    from fibrecat.reports.formats.table import Table


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, never cut short."""
    lines = [list(header), *([*map(_text, row)] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())


def print_query(text: str) -> None:
    with opened() as catalogue, catalogue.stream(text) as table:
        rows = [list(row.values()) for batch in table.batches() for row in batch.to_pylist()]
        print_table(table.schema.names, rows)


def _text(value: object) -> str:
    if isinstance(value, list):
        return f"[{len(value)} values]"
    if isinstance(value, float):
        return f"{value:.10g}"
    return "" if value is None else str(value)


def saver(out: Path) -> Callable[[Table], None]:
    """Writes a table in the format that the file's suffix names, which is checked at once."""
    from fibrecat.reports.formats import WRITERS

    if (write := WRITERS.get(out.suffix.lower())) is None:
        raise UsageError(f"{out}: the name must end in one of {', '.join(WRITERS)}.")

    def save(table: Table) -> None:
        with atomically(out) as draft:
            write(table, draft)
        say(f"Wrote {table.rows} rows to {out}.")

    return save
