"""What every kind of ingest shares: skipping unchanged files, and one transaction for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from psycopg import OperationalError

from fibrecat.core.errors import describe
from fibrecat.core.parallel import Pool
from fibrecat.db.connection import Connection, Database, lock_key
from fibrecat.db.statistics import refresh_statistics
from fibrecat.ingest.inputs import store_input
from fibrecat.ingest.loader import ArchiveError, Loader, NotYetError
from fibrecat.ingest.readers.files import find_files

# Connecting costs as much as reading a small file, so many files are shared out in groups.
TASKS, FILES_PER_TASK = 200, 20


class State(StrEnum):
    ADDED = "added"
    UNCHANGED = "unchanged"
    WAITING = "waiting"
    FAILED = "failed"
    KNOWN_BAD = "still bad"


@dataclass(frozen=True)
class Outcome:
    path: Path
    state: State
    rows: int = 0
    message: str | None = None
    is_error: bool = False


def ingest(
    database: Database, loader: Loader, paths: Sequence[Path], pool: Pool
) -> Iterator[Outcome]:
    with database.connect() as connection:
        query = "SELECT path, stamp, state, input_id FROM store.files WHERE kind = %s"
        seen = {path: rest for path, *rest in connection.execute(query, [loader.kind])}
        outdated = loader.outdated(connection)
    todo = []
    for path in find_files(paths, loader.belongs):
        stamp, state, input_id = seen.get(str(path), (None, None, None))
        if state in (None, "waiting") or not path.exists() or stamp != loader.stamp(path):
            todo.append(path)
        elif state == "failed":
            yield Outcome(path, State.KNOWN_BAD)
        elif input_id in outdated:
            todo.append(path)
        else:
            yield Outcome(path, State.UNCHANGED)
    yield from _spread(database, loader, todo, pool, min(1 + len(todo) // TASKS, FILES_PER_TASK))
    with database.connect() as connection:
        refresh_statistics(connection)


def _spread(
    database: Database, loader: Loader, paths: Sequence[Path], pool: Pool, size: int
) -> Iterator[Outcome]:
    """In groups of `size`. A group that kills its process is tried again, a file at a time."""
    groups = [paths[i : i + size] for i in range(0, len(paths), size)]
    task = partial(_ingest_group, database, loader)
    suspects: list[Path] = []
    for group, outcomes in pool.map(task, groups, "Ingesting", if_fatal=lambda _: []):
        yield from outcomes
        suspects += [] if outcomes else group
    if size > 1 and suspects:
        yield from _spread(database, loader, suspects, pool, 1)
        return
    for path in suspects:
        yield Outcome(path, State.FAILED, 0, "killed the process that read it, twice", True)


def _ingest_group(database: Database, loader: Loader, paths: Sequence[Path]) -> list[Outcome]:
    outcomes = []
    with database.connect() as connection:
        for path in paths:
            key = lock_key(f"{loader.kind} {path}")
            connection.execute("SELECT pg_advisory_lock(%s::bigint)", [key])
            outcomes.append(_ingest_file(connection, loader, path))
            connection.execute("SELECT pg_advisory_unlock(%s::bigint)", [key])
    return outcomes


def _ingest_file(connection: Connection, loader: Loader, path: Path) -> Outcome:
    stamp = ""
    try:
        stamp = loader.stamp(path)
        with loader.read(connection, path) as content, connection.transaction():
            input_id, stored = store_input(connection, loader, path, content)
            if loader.stamp(path) != stamp:
                raise NotYetError("changed while it was read")
            faults = _summary(stored.faults) if stored else None
            _remember(connection, loader, path, stamp, "done", faults, input_id)
    except NotYetError as error:
        outcome = Outcome(path, State.WAITING, 0, str(error), isinstance(error, ArchiveError))
    except OSError as error:
        # A permission or a disk can be mended without the file changing: try again next time.
        outcome, stamp = Outcome(path, State.FAILED, 0, error.strerror or str(error), True), ""
    except OperationalError:
        raise
    except Exception as error:  # whatever one file causes must not stop the rest
        outcome = Outcome(path, State.FAILED, 0, describe(error), True)
        if not path.exists() or loader.stamp(path) != stamp:
            outcome = Outcome(path, State.WAITING, 0, "changed while it was read")
    else:
        if stored is None:
            return Outcome(path, State.UNCHANGED)
        return Outcome(path, State.ADDED, stored.rows, faults, faults is not None)
    if path.exists():
        _remember(connection, loader, path, stamp, outcome.state.value, outcome.message, None)
    return outcome


def _summary(faults: Sequence[str]) -> str | None:
    more = f"; and {len(faults) - 10} more" if len(faults) > 10 else ""
    return f"left out {'; '.join(faults[:10])}{more}" if faults else None


def _remember(
    connection: Connection,
    loader: Loader,
    path: Path,
    stamp: str,
    state: str,
    reason: str | None,
    input_id: int | None,
) -> None:
    connection.execute(
        """INSERT INTO store.files (kind, path, stamp, state, reason, input_id)
           VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT (kind, path) DO UPDATE
           SET stamp = excluded.stamp, state = excluded.state, reason = excluded.reason,
               input_id = coalesce(excluded.input_id, files.input_id)""",
        [loader.kind, str(path), stamp, state, reason and reason.replace("\0", ""), input_id],
    )
