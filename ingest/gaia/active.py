"""Which Gaia release the catalogue shows."""

from fibrecat.db.connection import Connection, scalar

DEFAULT_RELEASE = "dr3"


def active_release(connection: Connection) -> str | None:
    query = "SELECT gaia_release FROM store.gaia_releases WHERE is_active"
    found: str | None = scalar(connection, query)
    return found


def has_sources(connection: Connection, release: str) -> bool:
    query = "SELECT EXISTS (SELECT FROM store.gaia_sources WHERE gaia_release = %s)"
    return bool(scalar(connection, query, release))


def ensure_release(connection: Connection) -> str:
    """The active release. A catalogue that has none yet gets the default."""
    if (release := active_release(connection)) is None:
        query = "INSERT INTO store.gaia_releases VALUES (%s, true) ON CONFLICT DO NOTHING"
        connection.execute(query, [DEFAULT_RELEASE])
    return release or DEFAULT_RELEASE
