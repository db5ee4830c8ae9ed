"""What every kind of ingest shares: skipping unchanged files, spreading the rest, and settling."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from pathlib import Path

from fibrecat.core.parallel import Pool, usable_cores
from fibrecat.db.connection import Connection, Database
from fibrecat.db.statements import statement
from fibrecat.db.statistics import refresh_statistics
from fibrecat.ingest.inputs import FileIngest, Outcome, State, full_stamp
from fibrecat.ingest.loader import Loader
from fibrecat.ingest.moves import forget_moved
from fibrecat.ingest.settling import settle
from fibrecat.ingest.statements import Statement, Stating, behind_their_copies

# Connecting costs as much as reading a small file, so many files are shared out in groups.
TASKS_PER_JOB, FILES_PER_TASK, BYTES_PER_TASK = 8, 100, 200_000_000
# A long run shows its spectra as it goes, but spends at most this share of its time on that.
SETTLE_EVERY_S, SETTLING_SHARE = 30.0, 0.05


@dataclass(frozen=True)
class Driver:
    database: Database
    loader: Loader
    stating: Stating
    pool: Pool

    def ingest(self, connection: Connection, files: Sequence[Path]) -> Iterator[Outcome]:
        """Each file's outcome, as it is known."""
        forget_moved(connection, self.loader.kind)
        todo: list[Path] = []
        yield from self._unchanged(connection, files, todo)
        due = time.monotonic() + SETTLE_EVERY_S
        for outcome in self._spread(todo, _group_size(todo, self.pool.jobs or usable_cores())):
            yield outcome
            if (start := time.monotonic()) > due:
                settle(connection)
                due = start + max(SETTLE_EVERY_S, (time.monotonic() - start) / SETTLING_SHARE)
        if todo:
            stated_now = {path for path in files if self.stating.concerns(path)}
            behind = behind_their_copies(connection, self.loader.kind)
            behind = [path for path in behind if path not in stated_now]
            copies = replace(self, stating=Stating())._spread(behind, 1)
            yield from (outcome for outcome in copies if outcome.is_error)
            forget_moved(connection, self.loader.kind)
        settle(connection)
        refresh_statistics(connection)

    def _unchanged(
        self, connection: Connection, files: Sequence[Path], todo: list[Path]
    ) -> Iterator[Outcome]:
        """The outcomes of files that need no reading. The others are added to `todo`."""
        query = "SELECT path, stamp, state, input_id, stated FROM store.files WHERE kind = %s"
        seen = {path: rest for path, *rest in connection.execute(query, [self.loader.kind])}
        outdated = self.loader.outdated(connection)
        withdrawn = {row[0] for row in connection.execute(statement("withdrawn_inputs"))}
        for path in files:
            stamp, state, input_id, stated = seen.get(str(path), (None, "waiting", None, {}))
            wanted = self.stating.amend(Statement(stated), path)
            if (
                state == "waiting"
                or not path.exists()
                or stamp != full_stamp(self.loader.stamp(path), wanted)
            ):
                todo.append(path)
            elif state == "failed":
                yield Outcome(path, State.KNOWN_BAD)
            elif input_id in outdated:
                todo.append(path)
            else:
                yield Outcome(path, State.WITHDRAWN if input_id in withdrawn else State.UNCHANGED)

    def _spread(self, paths: Sequence[Path], size: int) -> Iterator[Outcome]:
        """In groups of `size`. A group that kills its process is tried again, a file at a time."""
        groups = [(self._narrowed(group), group) for group in batched(paths, size, strict=False)]
        task = partial(_ingest_group, self.database, self.loader)
        suspects: list[Path] = []
        for (_, group), outcomes in self.pool.map(task, groups, "Ingesting", lambda _: []):
            yield from outcomes
            suspects += [] if outcomes else group
        if size > 1 and suspects:
            yield from self._spread(suspects, 1)
            return
        for path in suspects:
            yield Outcome(path, State.FAILED, 0, "killed the process that read it, twice", True)

    def _narrowed(self, paths: Sequence[Path]) -> Stating:
        """So that a long table of names is not sent with every task."""
        stated = self.stating.by_file
        return replace(self.stating, by_file={p: stated[p] for p in paths if p in stated})


def _group_size(paths: Sequence[Path], jobs: int) -> int:
    total = sum(path.stat().st_size for path in paths if path.exists())
    light = BYTES_PER_TASK * len(paths) // (1 + total)
    return min(1 + len(paths) // (TASKS_PER_JOB * jobs), 1 + light, FILES_PER_TASK)


def _ingest_group(
    database: Database, loader: Loader, group: tuple[Stating, Sequence[Path]]
) -> list[Outcome]:
    stating, paths = group
    with database.connect() as connection:
        # A file that a crash loses is read again, and the run's last commit waits for the disk.
        connection.execute("SET synchronous_commit = off")
        return [FileIngest(connection, loader, stating, path).run() for path in paths]
