"""Survey members: roles that can read `vac` and the releases, and write nothing."""

import secrets
from contextlib import suppress

import psycopg
from psycopg import sql

from fibrecat.core.errors import UsageError
from fibrecat.db.connection import Connection, scalar

CONNECTIONS, SCRATCH_SPACE = 10, "2GB"
# Any role may call these, to write to disk or to fill the server's table of locks.
_HARMFUL_FUNCTIONS = r"^(lo_(creat|from_bytea)|pg_logical_emit_message|pg_(try_)?advisory_)"


def _group(connection: Connection) -> str:
    return f"{connection.info.dbname[:50]}_members"


def _exists(connection: Connection, role: str) -> bool:
    return bool(scalar(connection, "SELECT count(*) FROM pg_roles WHERE rolname = %s", role))


def is_superuser(connection: Connection) -> bool:
    return connection.info.parameter_status("is_superuser") == "on"


def share_schema(connection: Connection, schema: str) -> None:
    """Let the members, if there are any, read a schema."""
    if not _exists(connection, _group(connection)):
        return
    names = sql.Identifier(schema), sql.Identifier(_group(connection))
    grant = "GRANT USAGE ON SCHEMA {0} TO {1}; GRANT SELECT ON ALL TABLES IN SCHEMA {0} TO {1}"
    connection.execute(sql.SQL(grant).format(*names))
    # Releases made under schema 0001 hold the server's paths, and cannot be changed.
    has_paths = sql.SQL("SELECT EXISTS (SELECT FROM {}.inputs WHERE starts_with(path, '/'))")
    if schema != "vac" and scalar(connection, has_paths.format(names[0])):
        all_but_path = """REVOKE SELECT ON {0}.inputs FROM {1};
            GRANT SELECT (input_id, kind, checksum, settings, is_current, ingested_at)
            ON {0}.inputs TO {1}"""
        connection.execute(sql.SQL(all_but_path).format(*names))


def renew_membership(connection: Connection) -> None:
    """Give every member today's rights and limits."""
    releases = connection.execute("SELECT name FROM store.releases").fetchall()
    for (schema,) in [("vac",), *releases]:
        share_schema(connection, schema)
    members = connection.execute(
        """SELECT name, timeout_s FROM store.members JOIN pg_roles ON rolname = name
           WHERE pg_has_role(oid, to_regrole(quote_ident(%s)), 'MEMBER')""",
        [_group(connection)],
    ).fetchall()
    if members:
        _close_loopholes(connection)
    for user, timeout_s in members:
        _limit(connection, user, timeout_s)


def grant(connection: Connection, user: str, timeout_s: int) -> str | None:
    """Make `user` a member. Returns the password if the role had to be created."""
    if user == connection.info.user or not 0 < len(user.encode()) < 64:
        raise UsageError(f"{user!r} cannot be a member: use another name, of 1 to 63 characters.")
    password = None
    with connection.transaction():
        if not _exists(connection, _group(connection)):
            _run(connection, user, "CREATE ROLE {group}")
        if not _exists(connection, user):
            password = secrets.token_urlsafe(18)
            # Hashed here, so that the server's log never sees it.
            hashed = connection.pgconn.encrypt_password(password.encode(), user.encode()).decode()
            create = "CREATE ROLE {user} LOGIN PASSWORD {} CONNECTION LIMIT {}"
            _run(connection, user, create, hashed, CONNECTIONS)
        _run(connection, user, "GRANT CONNECT ON DATABASE {database} TO {group}")
        _run(connection, user, "GRANT {group} TO {user}")
        connection.execute(
            """INSERT INTO store.members VALUES (%s, %s)
               ON CONFLICT (name) DO UPDATE SET timeout_s = excluded.timeout_s""",
            [user, timeout_s],
        )
        renew_membership(connection)
    return password


def _run(connection: Connection, user: str, command: str, *values: object) -> None:
    names = {"user": user, "group": _group(connection), "database": connection.info.dbname}
    identifiers = {key: sql.Identifier(name) for key, name in names.items()}
    connection.execute(sql.SQL(command).format(*values, **identifiers))


def _limit(connection: Connection, user: str, timeout_s: int) -> None:
    defaults = {"statement_timeout": f"{timeout_s}s", "default_transaction_read_only": "on"}
    defaults |= {"idle_in_transaction_session_timeout": "12h", "search_path": "vac", "jit": "off"}
    if is_superuser(connection):
        defaults["temp_file_limit"] = SCRATCH_SPACE
    for name, value in defaults.items():
        setting = f"ALTER ROLE {{user}} IN DATABASE {{database}} SET {name} = {{}}"
        _run(connection, user, setting, value)
    if not is_superuser(connection):  # who then needs the member's role to end their sessions
        with suppress(psycopg.errors.InsufficientPrivilege), connection.transaction():
            _run(connection, user, "GRANT {user} TO CURRENT_USER")


def _close_loopholes(connection: Connection) -> None:
    database = sql.Identifier(connection.info.dbname)
    connection.execute(sql.SQL("REVOKE TEMPORARY ON DATABASE {} FROM PUBLIC").format(database))
    if is_superuser(connection):
        query = "SELECT oid::regprocedure::text FROM pg_proc WHERE proname ~ %s"
        for (function,) in connection.execute(query, [_HARMFUL_FUNCTIONS]).fetchall():
            connection.execute(f"REVOKE EXECUTE ON FUNCTION {function} FROM PUBLIC")
