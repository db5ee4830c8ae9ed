"""What was added, removed and changed between two releases, and by how much."""

from dataclasses import dataclass

from psycopg import sql

from fibrecat.db.connection import Connection
from fibrecat.db.glossary import RELATIONS

COMPARED = [name for name, r in RELATIONS.items() if r.key in (("source_id",), ("spectrum_id",))]
BOOKKEEPING = {"version", "run_id"}


@dataclass(frozen=True)
class ColumnChange:
    """Sizes are of the second release less the first, over the rows that changed."""

    column: str
    rows: int
    median: float | None
    largest: float | None


@dataclass(frozen=True)
class Difference:
    relation: str
    added: int
    removed: int
    changed: int
    columns: list[ColumnChange]


def compare(connection: Connection, first: str, second: str) -> list[Difference]:
    """In the tables and columns that both releases have."""
    shared = {name: _shared_columns(connection, first, second, name) for name in COMPARED}
    return [
        _compare(connection, first, second, name, shared[name]) for name in COMPARED if shared[name]
    ]


def _shared_columns(
    connection: Connection, first: str, second: str, relation: str
) -> dict[str, bool]:
    """Each with whether it is a floating-point number."""
    rows = connection.execute(
        """SELECT column_name, data_type IN ('real', 'double precision')
           FROM information_schema.columns WHERE table_name = %s AND table_schema IN (%s, %s)
           GROUP BY 1, 2 HAVING count(*) = %s ORDER BY min(ordinal_position)""",
        [relation, first, second, len({first, second})],
    )
    passed_over = {*RELATIONS[relation].key, *BOOKKEEPING}
    return {name: is_float for name, is_float in rows if name not in passed_over}


def _compare(
    connection: Connection, first: str, second: str, relation: str, columns: dict[str, bool]
) -> Difference:
    (key,) = RELATIONS[relation].key
    both = "a.{key} = b.{key}"
    measures = [
        "count(*) FILTER (WHERE a.{key} IS NULL)",
        "count(*) FILTER (WHERE b.{key} IS NULL)",
    ]
    differs = [f"a.{{{i}}} IS DISTINCT FROM b.{{{i}}}" for i in range(len(columns))]
    measures.append(f"count(*) FILTER (WHERE {both} AND ({' OR '.join(differs)}))")
    for i, is_float in enumerate(columns.values()):
        changed, size = f"FILTER (WHERE {both} AND {differs[i]})", f"b.{{{i}}} - a.{{{i}}}"
        sizes = f"percentile_cont(0.5) WITHIN GROUP (ORDER BY {size}) {changed}, "
        sizes += f"max(abs({size})) {changed}"
        measures += [f"count(*) {changed}", sizes if is_float else "NULL, NULL"]
    query = sql.SQL(
        f"SELECT {', '.join(measures)} FROM {{a}} AS a FULL JOIN {{b}} AS b ON {both}"
    ).format(
        *map(sql.Identifier, columns),
        key=sql.Identifier(key),
        a=sql.Identifier(first, relation),
        b=sql.Identifier(second, relation),
    )
    ((added, removed, changed_rows, *rest),) = connection.execute(query).fetchall()
    changes = [ColumnChange(name, *rest[3 * i : 3 * i + 3]) for i, name in enumerate(columns)]
    return Difference(relation, added, removed, changed_rows, [c for c in changes if c.rows])
