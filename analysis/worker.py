"""A worker: claims batches of pending spectra or stars, analyses them and stores the rows."""

import faulthandler
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg

from fibrecat.analysis.registry import ANALYSES, InBatches
from fibrecat.analysis.rows import copy_results
from fibrecat.core.errors import describe
from fibrecat.core.settings import Settings
from fibrecat.db import queue, versions
from fibrecat.db.connection import Connection, Database
from fibrecat.db.patience import patiently
from fibrecat.db.queue import Claimant, Unit
from fibrecat.db.shown import refresh_stars
from fibrecat.db.spectra import load_spectra
from fibrecat.db.stars import load_stars

IDLE_S = 0.05


@dataclass(frozen=True)
class Order:
    """All that a worker on any machine needs to know."""

    database: Database
    settings: Settings
    name: str
    version: int
    batch_size: int

    @property
    def analysis(self) -> InBatches:
        analysis = ANALYSES[self.name]
        assert isinstance(analysis, InBatches)
        return analysis


def drain(order: Order, _slot: int = 0) -> None:
    """Work until nothing is pending for the order's version."""
    claimants: list[Claimant] = []

    def session(connection: Connection) -> None:
        # Results that a crash loses are pending again. The run's last commit waits for the disk.
        connection.execute("SET synchronous_commit = off")
        order.analysis.confirm(connection, order.settings, order.version)
        analyse = order.analysis.job.analyser(order.settings)
        claimant = Claimant(connection, order.version)
        if claimants:
            claimant.forgive(claimants.pop())
        claimants.append(claimant)
        for batch in _batches(claimant, order):
            _process(claimant, order, analyse, batch)

    patiently(order.database, order.settings.work.reconnect_s, session)


def _batches(claimant: Claimant, order: Order) -> Iterator[list[int]]:
    """At the end, wait for other workers' batches, in case those workers die."""
    idle_since = time.monotonic()
    while time.monotonic() - idle_since < order.settings.work.timeout_s + 10:
        if batch := claimant.claim(order.batch_size):
            yield batch
            idle_since = time.monotonic()
        elif queue.pending(claimant.connection, order.version):
            time.sleep(IDLE_S)
        else:
            return


def _process(
    claimant: Claimant,
    order: Order,
    analyse: Callable[[Sequence[Any]], Sequence[Any]],
    batch: list[int],
) -> None:
    """If a batch breaks, its halves are tried, until the unit at fault stands alone."""
    connection, analysis = claimant.connection, order.analysis
    load = load_spectra if analysis.unit is Unit.SPECTRUM else load_stars
    try:
        units = load(
            connection, batch, with_coverage=analysis.section(order.settings).needs_coverage
        )
        found = {unit_id: unit for unit_id, unit in zip(batch, units, strict=True) if unit}
        with _deadline(order.settings.work.timeout_s):
            results = dict(zip(found, analyse([*found.values()]) if found else (), strict=True))
        with connection.transaction():
            if ours := sorted(claimant.finish(batch) & set(results)):
                _store(connection, order, {unit_id: results[unit_id] for unit_id in ours})
    except psycopg.OperationalError:
        raise
    except Exception as error:
        if len(batch) > 1:
            _process(claimant, order, analyse, batch[: len(batch) // 2])
            _process(claimant, order, analyse, batch[len(batch) // 2 :])
            return
        with connection.transaction():
            reasons = dict.fromkeys(claimant.finish(batch), describe(error)[:500])
            queue.record_failures(connection, order.version, reasons)


def _store(connection: Connection, order: Order, results: dict[int, Any]) -> None:
    copy_results(connection, "store", order.analysis, order.version, results)
    if order.analysis.unit is Unit.STAR:
        refresh_stars(connection, list(results))
    elif versions.current(connection, order.name) == order.version:
        queue.touch_stars_of(connection, list(results))


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    """End this process if the block hangs, even inside compiled code."""
    with open(os.devnull, "w") as nowhere:
        faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
