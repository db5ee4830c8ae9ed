"""One round of `fibrecat work` for one analysis: find its version, run workers, wrap up."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TypeVar

from fibrecat.analysis.derived import settle
from fibrecat.analysis.registry import Analysis
from fibrecat.analysis.worker import Order, drain
from fibrecat.core.parallel import Pool
from fibrecat.core.progress import on_terminal, progress_bar
from fibrecat.core.settings import Settings
from fibrecat.db import queue, versions
from fibrecat.db.connection import Connection, Database, scalar
from fibrecat.db.patience import patiently
from fibrecat.db.statistics import refresh_statistics

Result = TypeVar("Result")
FRUITLESS_DEATHS = 8


@dataclass(frozen=True)
class Round:
    """`failures` are the names and reasons of spectra that broke during it."""

    version: int
    done: int
    left: int
    failures: list[tuple[str, str]]
    is_current: bool


@dataclass(frozen=True)
class Supervisor:
    database: Database
    settings: Settings
    pool: Pool
    trial: bool = False

    def _ask(self, action: Callable[[Connection], Result]) -> Result:
        return patiently(self.database, self.settings.work.reconnect_s, action)

    def register(self, analysis: Analysis) -> int:
        return self._ask(partial(versions.register, identity=analysis.identity(self.settings)))

    def work(self, analysis: Analysis, version: int, *, anew: bool = False) -> Round:
        """`anew` asks an analysis of the whole survey to start again."""
        began: datetime = self._ask(lambda connection: scalar(connection, "SELECT now()"))
        count = partial(queue.pending, version=version)
        if analysis.table is None:
            self._ask(partial(analysis.confirm, settings=self.settings, version=version))
            done = self._ask(lambda c: int(analysis.job.run(c, self.settings, version, anew)))
        elif done := self._ask(count):
            self._run_workers(analysis, version, done)

        def wrap_up(connection: Connection) -> Round:
            failures = connection.execute(
                """SELECT name, reason FROM store.failures JOIN store.spectra USING (spectrum_id)
                   WHERE version = %s AND failed_at >= %s ORDER BY spectrum_id""",
                [version, began],
            ).fetchall()
            if not self.trial:
                versions.promote(connection, version)
            refresh_statistics(connection)
            settle(connection)
            is_current = versions.current(connection, analysis.name) == version
            succeeded = max(done - len(failures), 0)
            return Round(version, succeeded, count(connection), failures, is_current)

        return self._ask(wrap_up)

    def _run_workers(self, analysis: Analysis, version: int, pending: int) -> None:
        size = analysis.job.batch_size(self.settings)
        order = Order(self.database, self.settings, analysis, version, size)
        states: list[object] = []

        def still_moving(_slot: int) -> bool:
            query = "SELECT (count(*), sum(attempts))::text FROM store.queue WHERE version = %s"
            states.append(self._ask(lambda connection: scalar(connection, query, version)))
            return states.count(states[-1]) < FRUITLESS_DEATHS

        with progress_bar(analysis.name, pending) as advance:
            left = pending

            def show() -> None:
                nonlocal left
                if on_terminal():
                    before, left = left, self._ask(partial(queue.pending, version=version))
                    advance(before - left)

            most = math.ceil(pending / size)
            self.pool.on_every_core(partial(drain, order), most, still_moving, show)
