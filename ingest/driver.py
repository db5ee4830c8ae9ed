"""What every kind of ingest shares: skipping unchanged files, and one transaction for each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any

from psycopg import OperationalError
from psycopg.types.json import Jsonb

from core.checksums import fingerprint
from core.errors import FibrecatError, describe
from core.parallel import Pool
from db.connection import Connection, Database, lock, lock_key, scalar
from db.spectra import supersede
from ingest.readers.files import find_files


class NotYetError(FibrecatError):
    """The file is not at fault, and waits for the next run."""


class ArchiveError(NotYetError):
    """The Gaia archive did not give a complete answer."""


class State(StrEnum):
    ADDED = "added"
    UNCHANGED = "unchanged"
    WAITING = "waiting"
    FAILED = "failed"
    KNOWN_BAD = "still bad"


@dataclass(frozen=True)
class Stored:
    """`faults` are the causes for which parts of the file were left out."""

    rows: int
    faults: Sequence[str] = ()


@dataclass(frozen=True)
class Outcome:
    path: Path
    state: State
    rows: int = 0
    message: str | None = None
    is_error: bool = False


@dataclass(frozen=True)
class Content:
    """A file that has been read. `store` adds it to the database under an input's id.

    `context` holds whatever else shaped it; `if_known` runs when it turns out not to be new.
    """

    checksum: str
    store: Callable[[int], Stored]
    context: Mapping[str, Any] = field(default_factory=dict)
    if_known: Callable[[int], None] = lambda _: None


class Loader(ABC):
    """One kind of input. Instances are pickled to other processes."""

    noun = "rows"

    @property
    @abstractmethod
    def kind(self) -> str:
        """The same file may be ingested once under each kind."""

    @property
    def settings(self) -> Mapping[str, Any]:
        return {}

    def belongs(self, path: Path) -> bool:
        """Whether a file found in a folder is of this kind."""
        return True

    def companions(self, path: Path) -> list[Path]:
        """Other files whose change counts as a change of this one."""
        return []

    def outdated(self, connection: Connection) -> set[int]:
        """Inputs to read again although their files are unchanged."""
        return set()

    @abstractmethod
    def read(self, connection: Connection, path: Path) -> AbstractContextManager[Content]: ...

    def stamp(self, path: Path) -> str:
        files = [path.stat(), *(other.stat() for other in self.companions(path))]
        return fingerprint([(f.st_size, f.st_mtime_ns) for f in files], self.settings)[:24]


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
    for _, outcome in pool.map(partial(ingest_file, database, loader), todo, "Ingesting", _fatal):
        yield outcome


def _fatal(path: Path) -> Outcome:
    return Outcome(path, State.FAILED, 0, "killed the process that read it, twice", True)


def ingest_file(database: Database, loader: Loader, path: Path) -> Outcome:
    with database.connect() as connection:
        key = lock_key(f"{loader.kind} {path}")
        connection.execute("SELECT pg_advisory_lock(%s::bigint)", [key])
        stamp = ""
        try:
            stamp = loader.stamp(path)
            with loader.read(connection, path) as content, connection.transaction():
                input_id, stored = _store(connection, loader, path, content)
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


def _store(
    connection: Connection, loader: Loader, path: Path, content: Content
) -> tuple[int, Stored | None]:
    """The input that the file is, and what was stored if that input is new."""
    lock(connection, content.checksum)
    settings = Jsonb({**loader.settings, **content.context})
    query = "SELECT input_id FROM store.files WHERE kind = %s AND path = %s"
    previous = scalar(connection, query, loader.kind, str(path))
    input_id = scalar(
        connection,
        """SELECT max(input_id) FROM store.inputs
           WHERE checksum = %s AND kind = %s AND settings = %s AND (is_current OR input_id = %s)""",
        *(content.checksum, loader.kind, settings, previous),
    )
    if previous not in (None, input_id) and not _has_copy(connection, previous, path):
        retire(connection, "input_id = %s", previous)
    if input_id is not None:
        content.if_known(input_id)
        return input_id, None
    retire(connection, "checksum = %s AND kind = %s", content.checksum, loader.kind)
    input_id = scalar(
        connection,
        """INSERT INTO store.inputs (kind, path, checksum, settings) VALUES (%s, %s, %s, %s)
           RETURNING input_id""",
        *(loader.kind, str(path), content.checksum, settings),
    )
    return input_id, content.store(input_id)


def _has_copy(connection: Connection, input_id: int, path: Path) -> bool:
    query = "SELECT path FROM store.files WHERE input_id = %s AND path <> %s"
    return any(
        Path(other).exists() for (other,) in connection.execute(query, [input_id, str(path)])
    )


def retire(connection: Connection, condition: str, *parameters: object) -> None:
    """Supersede the current inputs that meet an SQL condition, and their spectra."""
    rows = connection.execute(
        f"""WITH old AS (UPDATE store.inputs SET is_current = false
                         WHERE is_current AND {condition} RETURNING input_id)
            SELECT spectrum_id FROM old JOIN store.spectra USING (input_id)
            UNION
            SELECT spectrum_id FROM old JOIN store.spectra ON second_input_id = old.input_id""",
        parameters,
    )
    supersede(connection, [row[0] for row in rows])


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
