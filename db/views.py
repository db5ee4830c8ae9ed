"""Schema `vac`. It holds no data, so every migration drops it and builds it anew."""

from psycopg import sql

from fibrecat.core.flags import MEANINGS
from fibrecat.db.connection import Connection
from fibrecat.db.glossary import RELATIONS, define
from fibrecat.db.members import renew_membership
from fibrecat.db.statements import statement


def drop_vac(connection: Connection) -> None:
    connection.execute("DROP SCHEMA IF EXISTS vac CASCADE")


def create_vac(connection: Connection) -> None:
    flags = sql.SQL(", ").join(
        sql.SQL("({}, {}, {})").format(flag.name, int(flag), meaning)
        for flag, meaning in MEANINGS.items()
    )
    for step in (
        sql.SQL("CREATE SCHEMA vac"),
        sql.SQL("CREATE VIEW vac.flag_names (name, value, meaning) AS VALUES ") + flags,
        statement("sky"),
        statement("helpers"),
        statement("views"),
        statement("spectrum_data"),
        statement("functions"),
    ):
        connection.execute(step)
    document(connection, "vac")
    renew_membership(connection)


def document(connection: Connection, schema: str) -> None:
    """Comment on every relation and column of a schema."""
    relations = connection.execute(
        """SELECT relname, relkind, array_agg(attname::text)
           FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid AND attnum > 0
           WHERE relnamespace = quote_ident(%s)::regnamespace AND relkind IN ('r', 'v')
           GROUP BY relname, relkind""",
        [schema],
    )
    comment = sql.SQL("COMMENT ON {} {} IS {}")
    comments = []
    for name, kind, columns in relations.fetchall():
        target = sql.SQL("VIEW" if kind == "v" else "TABLE"), sql.Identifier(schema, name)
        comments.append(comment.format(*target, RELATIONS[name].description))
        for column in columns:
            target = sql.SQL("COLUMN"), sql.Identifier(schema, name, column)
            comments.append(comment.format(*target, define(column, name).comment))
    connection.execute(sql.SQL("; ").join(comments))
