"""The resource descriptor, by which DaCHS loads a release's VOTables and serves them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import pyarrow as pa

from fibrecat.db.connection import Connection
from fibrecat.db.glossary import RELATIONS
from fibrecat.db.releases import Release
from fibrecat.reports.credits import Credits
from fibrecat.reports.dachs.adql import RESERVED, served_schema
from fibrecat.reports.dachs.examples import examples
from fibrecat.reports.formats.table import Table
from fibrecat.reports.formats.units import for_vo

# ADQL cannot test a boolean, so those are served as 0 and 1.
TYPES = {
    pa.bool_(): "smallint",
    pa.int16(): "smallint",
    pa.int32(): "integer",
    pa.int64(): "bigint",
    pa.float32(): "real",
    pa.float64(): "double precision",
    pa.string(): "unicode",
}
NULLS = {"smallint": -(2**15), "integer": -(2**31), "bigint": -(2**63)}
INDEXED = {"source_id", "spectrum_id", "shot_id", "name", "feh", "p_metal_poor", "phot_g_mean_mag"}


@dataclass(frozen=True)
class Column:
    """A column as DaCHS declares it."""

    name: str
    type: str
    unit: str
    ucd: str
    description: str
    null: int | None
    is_indexed: bool


@dataclass(frozen=True)
class Served:
    """A table as DaCHS declares it."""

    table: Table
    key: tuple[str, ...]
    columns: list[Column]


def descriptor(
    connection: Connection, release: Release, credits: Credits, tables: Sequence[Table]
) -> str:
    """The text of `q.rd`."""
    from jinja2 import Environment, StrictUndefined

    templates = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["plain"] = _plain
    template = templates.from_string((files(__package__) / "q.rd").read_text(encoding="utf-8"))
    return template.render(
        release=release,
        schema=served_schema(release.name),
        credits=credits,
        tables=[_served(table) for table in tables],
        examples=examples(connection, release.name, tables),
        star=_first_row(next(table for table in tables if table.name == "stars")),
    )


def _served(table: Table) -> Served:
    key = RELATIONS[table.name].key
    primary = key if RESERVED.isdisjoint(key) else ()  # DaCHS cannot quote a key's names
    return Served(table, primary, [_column(table, field, key) for field in table.schema])


def _column(table: Table, field: Any, key: tuple[str, ...]) -> Column:
    term, is_boolean = for_vo(table.term(field.name)), pa.types.is_boolean(field.type)
    is_main_id = key == (field.name,) and term.ucd.startswith("meta.id")
    return Column(
        name=f"quoted/{field.name}" if field.name in RESERVED else field.name,
        type=TYPES[field.type],
        unit=term.unit,
        ucd=term.ucd + ";meta.main" * is_main_id,
        description=term.description + " (1 or 0)" * is_boolean,
        null=NULLS.get(TYPES[field.type]),
        is_indexed=field.name in INDEXED and field.name != key[0],
    )


def _first_row(table: Table) -> dict[str, Any] | None:
    return next((batch.slice(0, 1).to_pylist()[0] for batch in table.batches()), None)


def _plain(text: str) -> str:
    """One line, in which DaCHS finds no macro and XML no forbidden character."""
    return " ".join(re.sub(r"[\x00-\x1f]", " ", text).split()).replace("\\", "\\\\")
