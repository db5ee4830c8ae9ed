"""Keeping zero points and the like in step with the labels, Gaia rows and results behind them."""

from fibrecat.analysis.registry import ANALYSES
from fibrecat.db import changes
from fibrecat.db.changes import Part
from fibrecat.db.connection import Connection, lock


def update_derived(connection: Connection) -> None:
    """Bring up to date whatever the current versions derive from the rest of the catalogue."""
    with connection.transaction():
        lock(connection, "derived")
        rows = connection.execute(
            """SELECT analysis, version, state FROM store.versions AS v, concat_ws(' ', %s::bigint,
                   (SELECT count(*) FROM store.queue AS q WHERE q.version = v.version),
                   (SELECT count(*) FROM store.failures AS f WHERE f.version = v.version)) AS state
               WHERE is_current AND settled_for IS DISTINCT FROM state ORDER BY version""",
            [changes.state(connection, *Part)],
        ).fetchall()
        for name, version, state in rows:
            analysis = ANALYSES[name]
            for update in analysis.derived:
                update(connection, f"store.{analysis.table}", version)
            query = "UPDATE store.versions SET settled_for = %s WHERE version = %s"
            connection.execute(query, [state, version])
