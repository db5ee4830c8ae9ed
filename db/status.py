"""How far the catalogue has got. Nothing here counts finished rows, so size does not slow it."""

from collections.abc import Mapping
from dataclasses import dataclass

from core.spectrum import Resolution
from db.connection import Connection, scalar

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

    def progress(name: str, condition: str) -> Progress:
        query = f"SELECT max(version) FROM store.versions WHERE analysis = %s AND {condition}"
        version, total = scalar(connection, query, name), spectra[analyses[name]]
        if version is None:
            return Progress(None, 0, total, 0)
        pending, failed = (
            scalar(connection, f"SELECT count(*) FROM store.{table} WHERE version = %s", version)
            for table in ("queue", "failures")
        )
        return Progress(version, total - pending - failed, pending, failed)

    def problems(query: str) -> list[Problem]:
        return [
            Problem(*row) for row in connection.execute(f"{query} ORDER BY 2, 1 LIMIT {LISTED}")
        ]

    current = {name: progress(name, "is_current") for name in analyses}
    newest = {name: progress(name, "true") for name in analyses}
    last = connection.execute(
        """SELECT split_part(kind, ' ', 1), to_char(max(ingested_at), 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
           FROM store.inputs GROUP BY 1 ORDER BY 1"""
    )
    files = "SELECT path, kind, reason FROM store.files WHERE reason IS NOT NULL AND state"
    return Status(
        spectra,
        current,
        {name: p for name, p in newest.items() if p.version != current[name].version and p.pending},
        dict(last.fetchall()),
        problems("SELECT name, analysis || ' version ' || version, reason FROM vac.failures"),
        problems(f"{files} <> 'waiting'"),
        problems(f"{files} = 'waiting'"),
    )
