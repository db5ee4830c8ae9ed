"""Keeping the table behind `vac.stars` up to date, so that it is as quick to query as a release."""

from collections.abc import Collection

from psycopg import sql

from fibrecat.db.connection import Connection
from fibrecat.db.statements import statement

_REFRESH = """
    WITH scope AS (SELECT unnest(%b::bigint[]) AS source_id), now AS MATERIALIZED ({stars}),
    gone AS (
        DELETE FROM store.shown_stars WHERE source_id = ANY(ARRAY(
            TABLE scope EXCEPT SELECT source_id FROM now)))
    INSERT INTO store.shown_stars AS shown TABLE now
    ON CONFLICT (source_id) DO UPDATE SET ({columns}) = ROW(excluded.*)
    WHERE shown IS DISTINCT FROM excluded"""


def refresh_stars(connection: Connection, source_ids: Collection[int] | None = None) -> None:
    """Of these stars, or of all, in the transaction that changed what they rest on."""
    if source_ids is None:
        every = """SELECT source_id FROM store.chosen WHERE source_id IS NOT NULL
                   UNION SELECT source_id FROM store.shown_stars"""
        source_ids = [row[0] for row in connection.execute(every)]
    if not (ids := sorted(source_ids)):
        return
    # Whoever else is changing one of them finishes first, so that we see that work too.
    connection.execute(
        """SELECT FROM store.shown_stars WHERE source_id = ANY(%b::bigint[])
           ORDER BY source_id FOR UPDATE""",
        [ids],
        prepare=False,
    )
    described = connection.execute("TABLE store.shown_stars LIMIT 0").description or ()
    columns = sql.SQL(", ").join(sql.Identifier(column.name) for column in described)
    query = sql.SQL(_REFRESH).format(stars=statement("stars"), columns=columns)
    connection.execute(query, [ids], prepare=False)
