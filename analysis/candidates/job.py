"""The `candidates` analysis, as the worker sees it. A run is stored whole or not at all."""

from pathlib import Path

from fibrecat.analysis import candidates
from fibrecat.analysis.rv import job as rv_job
from fibrecat.core.settings import Settings
from fibrecat.db import changes, versions
from fibrecat.db.changes import Part
from fibrecat.db.connection import Connection, lock, scalar
from fibrecat.db.shown import refresh_stars

REVISION = candidates.REVISION


def model_of(settings: Settings) -> Path:
    return rv_job.model_of(settings)


def physics(settings: Settings) -> str:
    return rv_job.physics(settings)


def is_outdated(connection: Connection, version: int) -> bool:
    """Whether the latest run rests on other velocities, spectra or labels than today's."""
    query = """SELECT grounds FROM store.candidate_runs
               WHERE version = %s ORDER BY run_id DESC LIMIT 1"""
    return scalar(connection, query, version) not in (None, _grounds(connection))


def _grounds(connection: Connection) -> str:
    """Text that changes with all that a run rests on, except the new spectra in its queue."""
    rv_version = versions.current(connection, "rv")
    query = "SELECT count(*) FROM store.failures WHERE version = %s"
    failures = scalar(connection, query, rv_version)
    return f"{rv_version} {failures} {changes.state(connection, Part.LOW_REVISED, Part.LABELS)}"


def run(connection: Connection, settings: Settings, version: int, anew: bool) -> int:
    """Map the spectra that `rv` has finished with, and say how many got a new place."""
    with connection.transaction():
        lock(connection, f"candidates {version}")
        if (rv_version := versions.current(connection, "rv")) is None:
            return 0
        grounds = _grounds(connection)
        taken = connection.execute(
            """DELETE FROM store.queue WHERE version = %s AND unit_id = ANY(ARRAY(
                   SELECT unit_id FROM store.queue WHERE version = %s
                   EXCEPT SELECT unit_id FROM store.queue WHERE version = %s))""",
            [version, version, rv_version],
        ).rowcount
        if not (taken or anew or is_outdated(connection, version)):
            return 0
        from fibrecat.analysis.candidates.runs import Mapper

        mapper = Mapper(connection, settings.candidates, model_of(settings), version, rv_version)
        placed = mapper.update(grounds, anew)
        refresh_stars(connection)
        return placed
