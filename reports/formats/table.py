"""A table on its way out: batches that can be read more than once, and what its columns mean."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fibrecat.db.glossary import Term, define


@dataclass(frozen=True)
class Extent:
    """For text, `most` is the greatest length in plain ASCII; for arrays, in elements."""

    has_nulls: bool
    least: float
    most: float


@dataclass(frozen=True)
class Table:
    """Rows in batches. `keywords` go into the header, in formats that have one.

    `known_rows` and `known_extents` spare a table that is dear to read the passes that find them.
    """

    name: str
    schema: Any
    batches: Callable[[], Iterator[Any]]
    description: str = ""
    title: str = ""
    authors: str = ""
    keywords: Mapping[str, str] = field(default_factory=dict)
    known_rows: int | None = None
    known_extents: Mapping[str, Extent] | None = None

    @classmethod
    def in_memory(cls, name: str, table: Any) -> Table:
        return cls(name, table.schema, lambda: iter(table.to_batches(20_000)))

    def term(self, column: str) -> Term:
        try:
            return define(column, self.name)
        except KeyError:
            return Term(column)

    @cached_property
    def rows(self) -> int:
        return self.known_rows or sum(len(batch) for batch in self.batches())

    @cached_property
    def extents(self) -> Mapping[str, Extent]:
        if self.known_extents:
            return self.known_extents
        found = dict.fromkeys(self.schema.names, Extent(False, 0, 0))
        for batch in self.batches():
            for name, column in zip(self.schema.names, batch.columns, strict=True):
                sizes = column
                if pa.types.is_string(column.type):
                    sizes = pc.binary_length(as_ascii(column))
                elif pa.types.is_list(column.type):
                    sizes = pc.list_value_length(column)
                least, most = (value.as_py() or 0 for value in pc.min_max(sizes).values())
                so_far = found[name]
                nulls = so_far.has_nulls or column.null_count > 0
                found[name] = Extent(nulls, min(so_far.least, least), max(so_far.most, most))
        return found


def ascii_text(text: str) -> str:
    """FITS and CDS tables hold only printable ASCII. Anything else is written as an escape."""
    return "".join(c if " " <= c <= "~" else c.encode("unicode_escape").decode() for c in text)


def as_ascii(column: Any) -> Any:
    codes = np.frombuffer(run_together(column), np.uint8)
    if codes.min(initial=ord(" ")) < ord(" ") or codes.max(initial=0) > ord("~"):
        return pa.array([text and ascii_text(text) for text in column.to_pylist()], pa.string())
    return column


def run_together(column: Any) -> memoryview:
    """The bytes of a text column, cell after cell, without a copy."""
    _, offsets, text = column.buffers()
    if not len(column) or text is None:
        return memoryview(b"")
    ends = np.frombuffer(offsets, np.int32)[column.offset :]
    return memoryview(text)[ends[0] : ends[len(column)]]


def joined_elements(column: Any, separator: str, null: str) -> Any:
    """Each array of a column as text. One null element would otherwise make it all null."""
    texts = column.cast(pa.list_(pa.string()))
    filled = pa.ListArray.from_arrays(texts.offsets, texts.values.fill_null(null))
    return pc.if_else(column.is_null(), None, pc.binary_join(filled, separator))
