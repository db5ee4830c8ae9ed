"""One round of `fibrecat work` for one analysis: find its version, run workers, wrap up."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from fibrecat.analysis.registry import Analysis, InBatches, WholeSurvey
from fibrecat.analysis.worker import Order, drain
from fibrecat.core.parallel import Pool
from fibrecat.core.progress import DRAWS_BARS, progress_bar
from fibrecat.core.settings import Settings
from fibrecat.db import queue, versions
from fibrecat.db.connection import Connection, Database, scalar
from fibrecat.db.patience import patiently
from fibrecat.db.statistics import refresh_statistics

FRUITLESS_DEATHS = 8


@dataclass(frozen=True)
class Round:
    """`failures` are the names and reasons of spectra that broke during it.

    `objection` says why the version is not current, and `replaced` which one it has succeeded.
    """

    analysis: str
    version: int
    done: int
    left: int
    failures: list[tuple[str, str]]
    objection: str | None
    replaced: int | None


@dataclass(frozen=True)
class Supervisor:
    database: Database
    settings: Settings
    pool: Pool
    trial: bool = False

    def _ask[Result](self, action: Callable[[Connection], Result]) -> Result:
        return patiently(self.database, self.settings.work.reconnect_s, action)

    def register(self, analysis: Analysis) -> int:
        return self._ask(partial(versions.register, identity=analysis.identity(self.settings)))

    def work(self, analysis: Analysis, version: int, *, anew: bool = False) -> Round:
        """`anew` asks an analysis of the whole survey to start again."""
        began: datetime = self._ask(lambda connection: scalar(connection, "SELECT now()"))
        count, done = partial(queue.pending, version=version), 0
        is_retired = "SELECT is_retired FROM store.versions WHERE version = %s"
        if self._ask(lambda connection: scalar(connection, is_retired, version)):
            return Round(analysis.name, version, 0, 0, [], "it is retired", None)
        if isinstance(analysis, WholeSurvey):
            self._ask(partial(analysis.confirm, settings=self.settings, version=version))
            done = self._ask(lambda c: analysis.job.run(c, self.settings, version, anew))
        elif isinstance(analysis, InBatches) and (done := self._ask(count)):
            self._run_workers(analysis, version, done)

        def wrap_up(connection: Connection) -> Round:
            failures = connection.execute(
                """SELECT coalesce(name, unit_id::text), reason FROM store.failures
                   LEFT JOIN store.chosen ON spectrum_id = unit_id AND %s
                   WHERE version = %s AND failed_at >= %s ORDER BY unit_id""",
                [analysis.unit is queue.Unit.SPECTRUM, version, began],
            ).fetchall()
            refresh_statistics(connection)
            shown, objection = versions.current(connection, analysis.name), None
            if shown != version:
                objection = (
                    "this is a trial" if self.trial else versions.promote(connection, version)
                )
            replaced = None if objection or shown == version else shown
            succeeded = max(done - len(failures), 0)
            return Round(
                analysis.name, version, succeeded, count(connection), failures, objection, replaced
            )

        return self._ask(wrap_up)

    def _run_workers(self, analysis: InBatches, version: int, pending: int) -> None:
        size = analysis.job.batch_size(self.settings)
        order = Order(self.database, self.settings, analysis.name, version, size)
        states: list[object] = []

        def still_moving(_slot: int) -> bool:
            query = "SELECT (count(*), sum(attempts))::text FROM store.queue WHERE version = %s"
            states.append(self._ask(lambda connection: scalar(connection, query, version)))
            return states.count(states[-1]) < FRUITLESS_DEATHS

        with progress_bar(analysis.name, pending) as advance:
            left = pending

            def show() -> None:
                nonlocal left
                if DRAWS_BARS.get():
                    before, left = left, self._ask(partial(queue.pending, version=version))
                    advance(before - left)

            most = math.ceil(pending / size)
            self.pool.on_every_core(partial(drain, order), most, still_moving, show)
