"""Alembic's entry point, for `fibrecat db upgrade` and for `alembic` itself."""

from collections.abc import Callable

from alembic import context
from sqlalchemy import NullPool, create_engine

from fibrecat.core.settings import load_settings
from fibrecat.db.connection import Connection, Database, revision
from fibrecat.db.migrate import latest_revision
from fibrecat.db.models import Base
from fibrecat.db.sessions import right_of_way
from fibrecat.db.shown import refresh_stars
from fibrecat.db.views import create_vac, drop_vac


def migrate(connect: Callable[[], Connection]) -> None:
    raw = connect()
    raw.autocommit = False
    engine = create_engine("postgresql+psycopg://", creator=lambda: raw, poolclass=NullPool)
    with engine.begin() as connection, right_of_way(connect, raw):
        _wait_for_other_migrations(raw)
        context.configure(
            connection=connection,
            target_metadata=Base.metadata,
            version_table_schema="store",
            include_schemas=True,
            include_name=lambda name, kind, _: kind != "schema" or name == "store",
        )
        # `vac` describes the latest schema only, and would block changes to the tables under it.
        upgrading = context.get_context().opts.get("destination_rev") is not None
        rebuild = upgrading and context.get_revision_argument() != revision(raw)
        if rebuild:
            drop_vac(raw)
        context.run_migrations()
        if rebuild and revision(raw) == latest_revision():
            create_vac(raw)
            refresh_stars(raw)


def _wait_for_other_migrations(connection: Connection) -> None:
    if revision(connection) is None:  # there is no table to lock yet, and no member
        connection.execute("SELECT pg_advisory_xact_lock(hashtext('fibrecat'))")
        connection.execute("CREATE SCHEMA IF NOT EXISTS store")
    else:
        connection.execute("LOCK store.alembic_version IN EXCLUSIVE MODE")


def _configured() -> Callable[[], Connection]:
    settings = load_settings()
    return Database(settings.db, settings.home).connect_as_is


migrate(context.config.attributes.get("connect") or _configured())
