"""Text tables whose columns are lined up with spaces, so that a cell may be empty or hold one."""

import numpy as np

from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers.delimited import RULE, Layout
from fibrecat.ingest.readers.fields import without_unit
from fibrecat.ingest.readers.numbers import NUMBER


def with_cells_marked(text: str, layout: Layout) -> str | None:
    """The table with | between its cells, if splitting at spaces would move some of them."""
    if layout.separator != " " or not layout.names or '"' in text:
        return None
    lines, width = text.split("\n"), len(layout.names)
    numbered = enumerate(lines[layout.first :], layout.first)
    rows = {
        n: line for n, line in numbered if line.strip()[:1] not in "#" and not RULE.fullmatch(line)
    }
    if all(len(row.split()) == width for row in rows.values()):
        return None
    above = [line.replace("#", " ") for line in lines[: layout.first][-3:]]
    spans = _spans([*rows.values(), *(line for line in above if len(line.split()) == width)])
    if len(spans) != width:
        _refuse_names_with_spaces(rows, width)
        return None
    marked = [""] * len(lines)
    marked[layout.first - 1] = "|".join(
        f"{without_unit(field.name)} ({field.unit})" if field.unit else field.name
        for field in layout.fields
    )
    for number, row in rows.items():
        marked[number] = "|".join(row[start:end].strip() for start, end in spans)
    return "\n".join(marked)


def _spans(lines: list[str]) -> list[list[int]]:
    """The start and end of each run of places at which some line is not blank."""
    filled = np.zeros(max(map(len, lines)), bool)
    for line in lines:
        filled[: len(line)] |= np.frombuffer(line.encode("ascii", "replace"), "S1") != b" "
    return list(
        np.flatnonzero(np.diff(filled, prepend=False, append=False)).reshape(-1, 2).tolist()
    )


def _refuse_names_with_spaces(rows: dict[int, str], width: int) -> None:
    for number, row in rows.items():
        if len(words := row.split()) > width and not NUMBER.fullmatch(words[0]):
            raise BadInputError(
                f"line {number + 1}: has {len(words)} words for {width} columns. "
                "Put quotes around text that has spaces, or separate the columns with commas."
            )
