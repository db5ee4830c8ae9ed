"""Keeping zero points and the like in step with the labels, Gaia rows and results behind them."""

from fibrecat.analysis.registry import ANALYSES
from fibrecat.db.connection import Connection, lock


def settle(connection: Connection) -> None:
    """Bring up to date whatever the current versions derive from the rest of the catalogue."""
    with connection.transaction():
        lock(connection, "settle")
        rows = connection.execute(
            """SELECT analysis, version, state FROM store.versions AS v, concat_ws(' ',
                   (SELECT count(*) FROM store.inputs), (SELECT count(*) FROM store.gaia_tiles),
                   (SELECT gaia_release FROM store.gaia_releases WHERE is_active),
                   (SELECT count(*) FROM store.queue AS q WHERE q.version = v.version),
                   (SELECT count(*) FROM store.failures AS f WHERE f.version = v.version)) AS state
               WHERE is_current AND settled_for IS DISTINCT FROM state"""
        ).fetchall()
        for name, version, state in rows:
            ANALYSES[name].update_derived(connection, version)
            query = "UPDATE store.versions SET settled_for = %s WHERE version = %s"
            connection.execute(query, [state, version])
