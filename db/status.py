"""How far the catalogue has got. Nothing here counts finished rows, so size does not slow it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from fibrecat.core.spectrum import Resolution
from fibrecat.db import queue
from fibrecat.db.connection import Connection, scalar

LISTED, LAST_RUNS = 100, 8
_UTC = """'YYYY-MM-DD"T"HH24:MI:SS"Z"'"""
LONE_PARTS = """SELECT path, kind, unfit
                FROM store.sightings AS g JOIN store.inputs USING (input_id)
                WHERE unfit IS NOT NULL AND is_current
                  AND NOT EXISTS (SELECT FROM store.chosen WHERE exposure = g.exposure
                                                             AND second_input_id IS NOT NULL)"""


class Known(Protocol):
    """What the database needs to know of an analysis."""

    @property
    def name(self) -> str: ...

    @property
    def resolution(self) -> Resolution | None: ...

    @property
    def unit(self) -> queue.Unit: ...

    def is_outdated(self, connection: Connection, version: int) -> bool: ...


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
class Run:
    started: str
    command: str
    host: str
    outcome: str
    changes: str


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
    vanished_files: list[Problem]
    unlinked_spectra: int
    last_runs: list[Run]


def read_status(connection: Connection, analyses: Iterable[Known]) -> Status:
    query = "SELECT resolution, sum(change) FROM store.tallies GROUP BY 1"
    spectra = {kind.value: 0 for kind in Resolution} | dict(connection.execute(query).fetchall())
    current, upcoming = {}, {}
    for analysis in analyses:
        stars = "SELECT count(DISTINCT source_id) FROM store.chosen WHERE is_current"
        total = spectra[analysis.resolution] if analysis.resolution else scalar(connection, stars)
        ((shown, newest),) = connection.execute(
            """SELECT max(version) FILTER (WHERE is_current), max(version)
               FROM store.versions WHERE analysis = %s AND NOT is_retired""",
            [analysis.name],
        )
        current[analysis.name] = (
            _progress(connection, shown, total) if shown else Progress(None, 0, total, 0)
        )
        if newest != shown and (later := _progress(connection, newest, total)).done < total:
            upcoming[analysis.name] = later
    last = connection.execute(
        f"""SELECT split_part(kind, ' ', 1), to_char(max(ingested_at), {_UTC})
            FROM store.inputs GROUP BY 1 ORDER BY 1"""
    )
    runs = connection.execute(
        f"""SELECT to_char(started_at, {_UTC}), command, host, outcome, changes
            FROM vac.runs ORDER BY run_id DESC LIMIT {LAST_RUNS}"""
    )
    failures = "SELECT name, analysis || ' version ' || version, reason FROM vac.failures"
    files = "SELECT path, kind, reason FROM store.files WHERE reason IS NOT NULL"
    return Status(
        spectra,
        current,
        upcoming,
        dict(last.fetchall()),
        _problems(connection, failures),
        _problems(connection, f"{files} AND state <> 'waiting' UNION ALL {LONE_PARTS}"),
        _problems(connection, f"{files} AND state = 'waiting'"),
        _vanished(connection),
        scalar(
            connection, "SELECT count(*) FROM store.chosen WHERE source_id IS NULL AND is_current"
        ),
        [Run(*row) for row in runs],
    )


def _vanished(connection: Connection) -> list[Problem]:
    files = connection.execute(
        """SELECT f.path, i.kind FROM store.files AS f JOIN store.inputs AS i USING (input_id)
           WHERE is_current ORDER BY 2, 1"""
    )
    reason = "has vanished, and what it gave stays in the catalogue"
    gone = [Problem(path, kind, reason) for path, kind in files if not os.path.exists(path)]
    return gone[:LISTED]


def _progress(connection: Connection, version: int, total: int) -> Progress:
    pending = queue.pending(connection, version)
    failed = scalar(connection, "SELECT count(*) FROM store.failures WHERE version = %s", version)
    return Progress(version, total - pending - failed, pending, failed)


def _problems(connection: Connection, query: str) -> list[Problem]:
    return [Problem(*row) for row in connection.execute(f"{query} ORDER BY 2, 1 LIMIT {LISTED}")]
