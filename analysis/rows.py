"""Results as the rows of tables."""

from collections.abc import Mapping
from typing import Any

from fibrecat.analysis.registry import Analysis
from fibrecat.db.bulk import copy_in
from fibrecat.db.connection import Connection
from fibrecat.db.queue import Unit


def copy_results(
    connection: Connection,
    schema: str,
    analysis: Analysis,
    version: int,
    results: Mapping[int, Any],
) -> None:
    """A field that is a tuple fills the table of its name. A star's rows replace its old ones."""
    example = next(iter(results.values()))
    details = [name for name, value in vars(example).items() if isinstance(value, tuple)]
    tables = {analysis.table: list(results.items())}
    for name in details:
        tables[name] = [(i, row) for i, result in results.items() for row in getattr(result, name)]
    for table, pairs in tables.items():
        if analysis.unit is Unit.STAR:
            query = (
                f"DELETE FROM {schema}.{table} WHERE version = %s AND source_id = ANY(%b::int8[])"
            )
            connection.execute(query, [version, list(results)])
        if pairs:
            ids, rows = zip(*pairs, strict=True)
            names = [name for name in vars(rows[0]) if name not in details]
            columns = {name: [getattr(row, name) for row in rows] for name in names}
            copy_in(
                connection,
                f"{schema}.{table}",
                {analysis.unit.key: ids, **columns},
                version=version,
            )
