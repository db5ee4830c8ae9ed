"""How far the catalogue has got. Nothing here counts finished rows, so size does not slow it."""

from collections.abc import Mapping
from dataclasses import dataclass

from fibrecat.core.spectrum import Resolution
from fibrecat.db import queue
from fibrecat.db.connection import Connection, scalar

LISTED = 100


@dataclass(frozen=True)
class Progress:
    """`version` is None until the analysis has first been run."""

    version: int | None
    done: int
    pending: int
    failed: int


@dataclass(frozen=True)
class Problem:
    name: str
    kind: str
    reason: str


@dataclass(frozen=True)
class Status:
    """`analyses` are the current versions, and `next_versions` later ones with work left."""

    spectra: dict[str, int]
    analyses: dict[str, Progress]
    next_versions: dict[str, Progress]
    last_ingest: dict[str, str]
    failures: list[Problem]
    failed_files: list[Problem]
    waiting_files: list[Problem]


def read_status(connection: Connection, analyses: Mapping[str, Resolution]) -> Status:
    query = "SELECT resolution, sum(change) FROM store.tallies GROUP BY 1"
    spectra = {kind.value: 0 for kind in Resolution} | dict(connection.execute(query).fetchall())

    versions = connection.execute(
        """SELECT analysis, max(version) FILTER (WHERE is_current), max(version)
           FROM store.versions GROUP BY analysis"""
    )
    current = {name: Progress(None, 0, spectra[kind], 0) for name, kind in analyses.items()}
    upcoming = {}
    for name, shown, newest in versions.fetchall():
        total = spectra[analyses[name]]
        current[name] = _progress(connection, shown, total)
        if newest != shown and (later := _progress(connection, newest, total)).pending:
            upcoming[name] = later
    last = connection.execute(
        """SELECT split_part(kind, ' ', 1), to_char(max(ingested_at), 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
           FROM store.inputs GROUP BY 1 ORDER BY 1"""
    )
    failures = "SELECT name, analysis || ' version ' || version, reason FROM vac.failures"
    files = "SELECT path, kind, reason FROM store.files WHERE reason IS NOT NULL"
    return Status(
        spectra,
        current,
        upcoming,
        dict(last.fetchall()),
        _problems(connection, failures),
        _problems(connection, f"{files} AND state <> 'waiting'"),
        _problems(connection, f"{files} AND state = 'waiting'"),
    )


def _progress(connection: Connection, version: int, total: int) -> Progress:
    pending = queue.pending(connection, version)
    failed = scalar(connection, "SELECT count(*) FROM store.failures WHERE version = %s", version)
    return Progress(version, total - pending - failed, pending, failed)


def _problems(connection: Connection, query: str) -> list[Problem]:
    return [Problem(*row) for row in connection.execute(f"{query} ORDER BY 2, 1 LIMIT {LISTED}")]
