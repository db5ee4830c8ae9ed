"""Survey members: roles that can read `vac` and the releases, and change nothing."""

import secrets

from psycopg import sql

from fibrecat.core.errors import UsageError
from fibrecat.db.connection import Connection, scalar


def _group(connection: Connection) -> str:
    return f"{connection.info.dbname[:50]}_members"


def _exists(connection: Connection, role: str) -> bool:
    return bool(scalar(connection, "SELECT count(*) FROM pg_roles WHERE rolname = %s", role))


def share_schema(connection: Connection, schema: str) -> None:
    """Let the members, if there are any, read a schema."""
    if _exists(connection, _group(connection)):
        grant = "GRANT USAGE ON SCHEMA {0} TO {1}; GRANT SELECT ON ALL TABLES IN SCHEMA {0} TO {1}"
        names = sql.Identifier(schema), sql.Identifier(_group(connection))
        connection.execute(sql.SQL(grant).format(*names))


def share_everything(connection: Connection) -> None:
    releases = connection.execute("SELECT name FROM store.releases").fetchall()
    for (schema,) in [("vac",), *releases]:
        share_schema(connection, schema)


def grant(connection: Connection, user: str, timeout_s: int) -> str | None:
    """Make `user` a member. Returns the password if the role had to be created."""
    if user == connection.info.user or not 0 < len(user.encode()) < 64:
        raise UsageError(f"{user!r} cannot be a member: use another name, of 1 to 63 characters.")
    names = {
        "user": sql.Identifier(user),
        "group": sql.Identifier(_group(connection)),
        "database": sql.Identifier(connection.info.dbname),
    }

    def run(command: str, *values: str) -> None:
        connection.execute(sql.SQL(command).format(*values, **names))

    password = None
    with connection.transaction():
        if not _exists(connection, _group(connection)):
            run("CREATE ROLE {group}")
        if not _exists(connection, user):
            password = secrets.token_urlsafe(18)
            # Hashed here, so that the server's log never sees it.
            hashed = connection.pgconn.encrypt_password(password.encode(), user.encode())
            run("CREATE ROLE {user} LOGIN PASSWORD {}", hashed.decode())
        run("GRANT CONNECT ON DATABASE {database} TO {group}; GRANT {group} TO {user}")
        setting = "ALTER ROLE {user} IN DATABASE {database} SET "
        run(setting + "statement_timeout = {}", f"{timeout_s}s")
        run(setting + "default_transaction_read_only = on")
        run(setting + "search_path = vac")
        run(setting + "jit = off")
        share_everything(connection)
    return password
