"""The planner's statistics."""

from psycopg import sql

from db.connection import Connection

_GROWN = """SELECT relname FROM pg_class, pg_relation_size(oid) AS bytes
            WHERE relnamespace = 'store'::regnamespace AND relkind = 'r'
              AND bytes > 1.2 * relpages * current_setting('block_size')::integer"""


def refresh_statistics(connection: Connection) -> None:
    """Of tables that have grown by a fifth.

    Autovacuum gets to them within minutes, but until then a join can take quadratic time.
    """
    for (table,) in connection.execute(_GROWN).fetchall():
        name = sql.Identifier("store", table)
        connection.execute(sql.SQL("ANALYZE (SKIP_LOCKED) {}").format(name))
