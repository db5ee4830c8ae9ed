"""The `candidates` analysis, as the worker sees it. A run is stored whole or not at all."""

from pathlib import Path

from fibrecat.analysis.rv import job as rv_job
from fibrecat.core.settings import Settings
from fibrecat.db import versions
from fibrecat.db.connection import Connection, lock, scalar

GROWTH = 1.1
LABELS_CHECKSUM = """SELECT md5(concat(
    (SELECT gaia_release FROM store.gaia_releases WHERE is_active),
    string_agg(input_id::text, ' ' ORDER BY input_id)))
    FROM store.inputs WHERE is_current AND starts_with(kind, 'labels ')"""


def model_of(settings: Settings) -> Path:
    return rv_job.model_of(settings)


def is_outdated(connection: Connection, version: int) -> bool:
    """Whether the latest map was made with other velocities or labels than today's."""
    query = f"""SELECT rv_version <> %s OR labels_checksum <> ({LABELS_CHECKSUM})
                FROM store.candidate_runs WHERE version = %s ORDER BY run_id DESC LIMIT 1"""
    return bool(scalar(connection, query, versions.current(connection, "rv"), version))


def run(connection: Connection, settings: Settings, version: int, anew: bool) -> int:
    """Map the spectra that `rv` has finished with, and say how many were mapped."""
    with connection.transaction():
        lock(connection, f"candidates {version}")
        if (rv_version := versions.current(connection, "rv")) is None:
            return 0
        taken = connection.execute(
            """DELETE FROM store.queue WHERE version = %s AND spectrum_id = ANY(ARRAY(
                   SELECT spectrum_id FROM store.queue WHERE version = %s
                   EXCEPT SELECT spectrum_id FROM store.queue WHERE version = %s))
               RETURNING spectrum_id""",
            [version, version, rv_version],
        )
        new = [row[0] for row in taken]
        anew = anew or is_outdated(connection, version)
        if not (new or anew):
            return 0
        latest = connection.execute(
            """SELECT run_id, n_spectra,
                      (SELECT count(*) FROM store.candidates WHERE run_id = r.run_id)
               FROM store.candidate_runs AS r WHERE version = %s ORDER BY run_id DESC LIMIT 1""",
            [version],
        ).fetchone()
        from fibrecat.analysis.candidates.runs import Mapper

        mapper = Mapper(connection, settings, version, rv_version)
        if anew or latest is None or latest[2] + len(new) >= GROWTH * latest[1]:
            return mapper.make_map(scalar(connection, LABELS_CHECKSUM))
        return mapper.extend_map(latest[0], new)
