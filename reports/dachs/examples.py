"""The cookbook's recipes as ADQL.

A recipe is written in the SQL that PostgreSQL and ADQL share, but for a few forms that are
translated here. One that needs more has an `adql` block of its own, or is left out.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files

import pyarrow as pa
from psycopg import errors, sql

from fibrecat.db.connection import Connection
from fibrecat.reports.dachs.adql import RESERVED, served_schema
from fibrecat.reports.formats.table import Table

_BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
_RELATION = re.compile(r"\bvac\.(\w+)\b(?!\()")
_LIMITED = re.compile(r"SELECT (.*?)\s+LIMIT (\d+)\s*", re.DOTALL)


@dataclass(frozen=True)
class Example:
    """A query that TOPCAT offers in its menu of examples."""

    title: str
    tables: list[str]
    query: str


def examples(connection: Connection, release_name: str, tables: Sequence[Table]) -> list[Example]:
    """The recipes that ask only for what the release has, and that is served."""
    schema, found = served_schema(release_name), []
    for title, blocks in _recipes():
        query = blocks.get("adql") or _translated(blocks["sql"], tables)
        used = list(dict.fromkeys(_RELATION.findall(query)))
        is_served = set(used) <= {table.name for table in tables}
        if is_served and _runs(connection, release_name, blocks["sql"]):
            names = [f"{schema}.{name}" for name in used]
            found.append(Example(title, names, _RELATION.sub(rf"{schema}.\1", query).strip()))
    return found


def _recipes() -> Iterator[tuple[str, dict[str, str]]]:
    """The title of each one that has SQL, and its blocks of code by language."""
    page = (files(__package__) / "cookbook.md").read_text(encoding="utf-8")
    for section in page.split("\n## ")[1:]:
        if "sql" in (blocks := dict(_BLOCK.findall(section))):
            yield section.partition("\n")[0], blocks


def _translated(query: str, tables: Sequence[Table]) -> str:
    """LIMIT becomes TOP, a boolean in a condition gets `= 1`, and reserved names get quotes."""
    fields = [field for table in tables for field in table.schema]
    booleans = "|".join({field.name for field in fields if pa.types.is_boolean(field.type)})
    if limited := _LIMITED.fullmatch(query):
        query = limited.expand(r"SELECT TOP \2 \1")
    query = re.sub(rf"\b(?:WHERE|AND|OR|NOT)\s+(?:\w+\.)?(?:{booleans})\b", r"\g<0> = 1", query)
    for name in RESERVED & {field.name for field in fields}:
        query = re.sub(rf"\b{name}\b", f'"{name}"', query)
    return query


def _runs(connection: Connection, release_name: str, query: str) -> bool:
    """Whether the release has its columns, which one from an older fibrecat may not."""
    in_release = query.replace("vac.", sql.Identifier(release_name).as_string() + ".")
    try:
        connection.execute(f"EXPLAIN {in_release}")
    except errors.UndefinedColumn, errors.UndefinedTable:
        return False
    return True
