"""The planner's statistics."""

from psycopg import sql

from fibrecat.db.connection import Connection

_GROWN = """SELECT relname
            FROM pg_class, (SELECT current_setting('block_size')::integer AS page) AS sizes
            WHERE relnamespace = 'store'::regnamespace AND relkind = 'r'
              AND pg_relation_size(oid) / page > least(1.2 * relpages, relpages + 50)"""


def refresh_statistics(connection: Connection) -> None:
    """Of tables that have grown by a fifth, or by a few thousand rows.

    Autovacuum gets to them within minutes, but until then a join can take quadratic time.
    """
    for (table,) in connection.execute(_GROWN).fetchall():
        name = sql.Identifier("store", table)
        connection.execute(sql.SQL("ANALYZE (SKIP_LOCKED) {}").format(name))
