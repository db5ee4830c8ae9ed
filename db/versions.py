"""Analysis versions, and which of them the catalogue shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from psycopg.types.json import Jsonb

from fibrecat.core.checksums import fingerprint
from fibrecat.core.errors import UsageError
from fibrecat.core.spectrum import Resolution
from fibrecat.db import queue
from fibrecat.db.connection import Connection, lock, scalar

LIBRARIES = ("numpy", "scipy", "numba", "astropy", "openTSNE", "psycopg")


@dataclass(frozen=True)
class Identity:
    """Everything that decides an analysis's numbers."""

    analysis: str
    resolution: Resolution
    revision: str
    settings: Mapping[str, Any]
    model_checksum: str
    physics: str

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.analysis, self.revision, self.settings, self.model_checksum)


def find(connection: Connection, identity: Identity) -> int | None:
    query = "SELECT version FROM store.versions WHERE fingerprint = %s"
    found: int | None = scalar(connection, query, identity.fingerprint)
    return found


def current(connection: Connection, analysis: str) -> int | None:
    query = "SELECT version FROM store.versions WHERE analysis = %s AND is_current"
    found: int | None = scalar(connection, query, analysis)
    return found


def register(connection: Connection, identity: Identity) -> int:
    """The version with this identity. A new one has every spectrum pending."""
    if (version := find(connection, identity)) is not None:
        return version
    with connection.transaction():
        lock(connection, "versions")
        if (version := find(connection, identity)) is not None:
            return version
        created: int = scalar(
            connection,
            """INSERT INTO store.versions (analysis, resolution, fingerprint, revision, settings,
                   model_checksum, physics, code_version, libraries, is_current)
               VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s) RETURNING version""",
            identity.analysis,
            identity.resolution.value,
            identity.fingerprint,
            identity.revision,
            Jsonb(identity.settings),
            identity.model_checksum,
            identity.physics,
            metadata.version("fibrecat"),
            Jsonb({name: metadata.version(name) for name in LIBRARIES}),
            current(connection, identity.analysis) is None,
        )
        connection.execute(
            """INSERT INTO store.queue (version, spectrum_id)
               SELECT %s, spectrum_id FROM vac.spectra
               WHERE resolution = %s ORDER BY spectrum_id""",
            [created, identity.resolution.value],
        )
    return created


def promote(connection: Connection, version: int) -> None:
    """Make a finished version current, unless another has been adopted since it was created."""
    if scalar(connection, "SELECT is_current FROM store.versions WHERE version = %s", version):
        return
    with connection.transaction():
        lock(connection, "versions")
        overruled = scalar(
            connection,
            """SELECT shown.adopted_at > ours.created_at
               FROM store.versions AS ours JOIN store.versions AS shown USING (analysis)
               WHERE ours.version = %s AND shown.is_current""",
            version,
        )
        if not (overruled or queue.pending(connection, version)):
            _switch(connection, version)


def adopt(connection: Connection, version: int) -> None:
    with connection.transaction():
        lock(connection, "versions")
        _switch(connection, version)
        query = "UPDATE store.versions SET adopted_at = now() WHERE version = %s"
        connection.execute(query, [version])


def _switch(connection: Connection, version: int) -> None:
    analysis = scalar(connection, "SELECT analysis FROM store.versions WHERE version = %s", version)
    if analysis is None:
        raise UsageError(f"There is no version {version}. See `fibrecat versions list`.")
    reset = "UPDATE store.versions SET is_current = false, adopted_at = NULL WHERE analysis = %s"
    connection.execute(reset, [analysis])
    connection.execute("UPDATE store.versions SET is_current = true WHERE version = %s", [version])
