"""Machine-readable tables for the AAS journals: a byte-by-byte description, then the records."""

import re
import textwrap
import unicodedata
from pathlib import Path

from fibrecat.reports.formats.fixed_width import Layout
from fibrecat.reports.formats.table import Table, ascii_text
from fibrecat.reports.formats.units import for_cds

LINE_LENGTH = 80
RULE, DOUBLE_RULE = "-" * LINE_LENGTH, "=" * LINE_LENGTH
_TIE = "\N{NO-BREAK SPACE}"


def wrapped(label: str, text: str, indent: int = 4) -> list[str]:
    """Lines of ASCII. None goes on with a number, which readers would take for a column's bytes."""
    plain = "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))
    tied = re.sub(r" (?=\d)", _TIE, ascii_text(" ".join(plain.split())))
    lines = textwrap.wrap(
        tied,
        max(LINE_LENGTH, indent + 20),
        initial_indent=label,
        subsequent_indent=" " * indent,
        break_on_hyphens=False,
    )
    return [line.replace(_TIE, " ") for line in lines]


def byte_by_byte(layout: Layout, file_name: str) -> list[str]:
    label_width = max(map(len, layout.formats))
    lines = [f"Byte-by-byte Description of file: {file_name}", RULE]
    lines += [f"   Bytes  Format Units    {'Label':<{label_width}} Explanations", RULE]
    start = 1
    for name, form in layout.formats.items():
        term, word = for_cds(layout.table.term(name)), ascii_text("_".join(name.split()))
        span = f"{start:4d}-{start + form.width - 1:4d}"
        label = f"{span} {form!s:<6} {term.unit:<8} {word:<{label_width}} "
        lines += wrapped(label, "? " * form.has_blanks + term.description, len(label) + 1)
        start += form.width + 1
    return [*lines, RULE]


def header(layout: Layout, file_name: str) -> bytes:
    table = layout.table
    lines = [
        *wrapped("Title: ", table.title or table.name),
        *wrapped("Authors: ", table.authors or "not given"),
        *wrapped("Table: ", table.description or table.name),
        DOUBLE_RULE,
        *byte_by_byte(layout, ascii_text(file_name)),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def write_mrt(table: Table, path: Path) -> None:
    layout = Layout.of(table)
    with path.open("wb") as stream:
        stream.write(header(layout, path.name))
        stream.writelines(layout.records())
