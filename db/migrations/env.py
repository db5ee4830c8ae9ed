"""Alembic's entry point, for `fibrecat db upgrade` and for `alembic` itself."""

from alembic import context
from sqlalchemy import NullPool, create_engine

from fibrecat.core.settings import load_settings
from fibrecat.db.connection import Database, latest_revision, lock, revision
from fibrecat.db.models import Base
from fibrecat.db.views import create_vac, drop_vac


def migrate(database: Database) -> None:
    raw = database.connect_as_is()
    raw.autocommit = False
    engine = create_engine("postgresql+psycopg://", creator=lambda: raw, poolclass=NullPool)
    with engine.begin() as connection:
        lock(raw, "migration")
        raw.execute("CREATE SCHEMA IF NOT EXISTS store")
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


def _configured() -> Database:
    settings = load_settings()
    return Database(settings.db, settings.home)


migrate(context.config.attributes.get("database") or _configured())
