"""Ingest of one file, in one transaction: whether its content is new, and what its path holds."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from psycopg import OperationalError
from psycopg.types.json import Jsonb

from fibrecat.core.checksums import fingerprint
from fibrecat.core.errors import UsageError, describe
from fibrecat.db.changes import Subject, unsettle
from fibrecat.db.connection import Connection, lock
from fibrecat.db.statements import statement as sql_file
from fibrecat.ingest.loader import ArchiveError, Content, Loader, NotYetError, Stored
from fibrecat.ingest.statements import Statement, Stating, in_force

LISTED = 10


class State(StrEnum):
    ADDED = "added"
    UNCHANGED = "unchanged"
    WITHDRAWN = "withdrawn"
    WAITING = "waiting"
    FAILED = "failed"
    KNOWN_BAD = "still bad"


@dataclass(frozen=True)
class Outcome:
    """What became of a file. `message` says what went wrong, and `notes` what else to know."""

    path: Path
    state: State
    rows: int = 0
    message: str | None = None
    is_error: bool = False
    notes: tuple[str, ...] = ()


def full_stamp(stamp: str, statement: Statement) -> str:
    return fingerprint(stamp, statement.options)[:24]


class FileIngest:
    def __init__(
        self, connection: Connection, loader: Loader, stating: Stating, path: Path
    ) -> None:
        self.connection, self.loader, self.stating, self.path = connection, loader, stating, path
        self.stamp, self.statement = "", Statement()

    def run(self) -> Outcome:
        path, stamp = self.path, ""
        try:
            return self._read()
        except NotYetError as error:
            outcome = Outcome(path, State.WAITING, 0, str(error), isinstance(error, ArchiveError))
        except OSError as error:
            # A permission or a disk can be mended without the file changing: try again next time.
            outcome = Outcome(path, State.FAILED, 0, error.strerror or str(error), True)
        except OperationalError, UsageError:
            raise
        except Exception as error:  # whatever one file causes must not stop the rest
            outcome = Outcome(path, State.FAILED, 0, describe(error), True)
            stamp = full_stamp(self.stamp, self.statement)
            if not path.exists() or self.loader.stamp(path) != self.stamp:
                outcome = Outcome(path, State.WAITING, 0, "changed while it was read")
        if path.exists():
            self._remember(stamp, outcome.state.value, outcome.message)
        return outcome

    def _read(self) -> Outcome:
        """Only the content shows that a file is a copy of one about which something was stated."""
        self.stamp = self.loader.stamp(self.path)
        self.statement = own = self._statement(None)
        with self.loader.read(self.connection, self.path, own.options) as content:
            self.statement = self._statement(content.signature)
            if self.statement.options == own.options:
                return self._store(content)
        with self.loader.read(self.connection, self.path, self.statement.options) as content:
            return self._store(content)

    def _statement(self, signature: str | None) -> Statement:
        earlier = in_force(self.connection, self.loader.kind, self.path, signature)
        recalled = replace(earlier, options=self.loader.recalled(self.path, earlier.options))
        return self.stating.amend(recalled, self.path)

    def _store(self, content: Content) -> Outcome:
        connection, loader, path = self.connection, self.loader, self.path
        with connection.transaction():
            lock(connection, f"{loader.kind} {path}")
            lock(connection, content.checksum)
            query = "SELECT input_id, modified_ns FROM store.files WHERE kind = %s AND path = %s"
            known = connection.execute(query, [loader.kind, str(path)]).fetchone()
            previous, was_modified = known or (None, None)
            input_id, stored = self._input(content, previous)
            modified = path.stat().st_mtime_ns
            if loader.stamp(path) != self.stamp:
                raise NotYetError("changed while it was read")
            faults = _summary(stored)
            stamp = full_stamp(self.stamp, self.statement)
            self._remember(stamp, "done", faults, input_id, content.signature, modified)
            if previous not in (None, input_id):
                succession = {
                    "old": previous,
                    "new": input_id,
                    "is_same_file": was_modified == modified,
                }
                connection.execute(sql_file("succeed_input"), succession)
            unsettle(connection, Subject.INPUTS, [previous, input_id])
        state = State.ADDED if stored.rows or faults else State.UNCHANGED
        notes = tuple(stored.notes) if state is State.ADDED else ()
        return Outcome(path, state, stored.rows, faults, faults is not None, notes)

    def _input(self, content: Content, previous: int | None) -> tuple[int, Stored]:
        """The input that the file is, and what was stored if that is new."""
        values = {
            "kind": self.loader.input_kind,
            "checksum": content.checksum,
            "settings": Jsonb(
                {**self.loader.settings, **self.statement.options, **content.context}
            ),
        }
        known = self.connection.execute(
            """SELECT input_id FROM store.inputs
               WHERE (kind, checksum, settings) = (%(kind)s, %(checksum)s, %(settings)s)""",
            values,
        ).fetchone()
        if known:
            content.if_known(known[0])
            return known[0], Stored(0)
        about = {"path": str(self.path), "is_export": content.is_export}
        about |= {"previous": previous, "signature": content.signature}
        ((input_id,),) = self.connection.execute(sql_file("add_input"), values | about)
        return input_id, content.store(input_id)

    def _remember(
        self,
        stamp: str,
        state: str,
        reason: str | None,
        input_id: int | None = None,
        signature: str | None = None,
        modified_ns: int | None = None,
    ) -> None:
        """A file that has gone bad keeps what it last held."""
        row = {"kind": self.loader.kind, "path": str(self.path), "stamp": stamp, "state": state}
        held = {"input_id": input_id, "signature": signature, "modified_ns": modified_ns}
        stated = {"stated": Jsonb(self.statement.options), "stated_at": self.statement.made_at}
        reason = reason and reason.replace("\0", "")
        self.connection.execute(
            sql_file("remember_file"), {**row, **held, **stated, "reason": reason}
        )


def _summary(stored: Stored) -> str | None:
    more = f"; and {len(stored.faults) - LISTED} more" if len(stored.faults) > LISTED else ""
    return f"left out {'; '.join(stored.faults[:LISTED])}{more}" if stored.faults else None
