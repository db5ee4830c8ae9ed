"""Running tasks in local processes or on a Dask cluster, through the same code."""

import gc
import os
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

from fibrecat.core.cluster import alone, cluster_slots
from fibrecat.core.errors import FibrecatError
from fibrecat.core.progress import progress_bar
from fibrecat.core.threads import KEEP_MEMORY, ONE_THREAD

TICK_S = 0.3
YOUNG_OBJECTS = 100_000  # between collections of garbage, which would slow the libraries' import


def _give_up(_: object) -> NoReturn:
    raise FibrecatError("A process keeps dying. Is the machine out of memory?")


@dataclass(frozen=True)
class Pool:
    """Where tasks run: `jobs` local processes (default: one a core), or a Dask scheduler."""

    jobs: int | None = None
    scheduler: str | None = None

    def map[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        description: str,
        if_fatal: Callable[[Item], Result] = _give_up,
    ) -> Iterator[tuple[Item, Result]]:
        """Each item with its result, as they finish.

        A task whose process dies is run once more. If it dies again, `if_fatal` gives its result.
        """
        with progress_bar(description, len(items)) as advance:
            for finished in self._map(function, items, if_fatal):
                yield finished
                advance(1)

    def _map[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        if_fatal: Callable[[Item], Result],
    ) -> Iterator[tuple[Item, Result]]:
        if not items or (not self.scheduler and (len(items) == 1 or self.jobs == 1)):
            yield from ((item, function(item)) for item in items)
            return
        deaths: Counter[int] = Counter()

        def once_more(item: Item) -> bool:
            deaths[id(item)] += 1
            return deaths[id(item)] == 1

        with self._slots(len(items)) as slots:
            yield from _run(slots, function, items, once_more, if_fatal)

    def on_every_core(
        self,
        function: Callable[[int], None],
        most: int,
        restart: Callable[[int], bool],
        tick: Callable[[], None],
    ) -> None:
        """Run `function` in up to `most` processes. `restart` decides after one has died."""
        with self._slots(most) as slots:
            for _ in _run(slots, function, range(len(slots)), restart, _give_up, tick):
                pass

    @contextmanager
    def _slots(self, most: int) -> Iterator[list[Executor]]:
        """Local slots are executors of one process each, so that a death harms no other task."""
        if self.scheduler:
            with cluster_slots(self.scheduler) as slots:
                yield slots[:most]
            return
        local = [_process() for _ in range(min(self.jobs or usable_cores(), most))]
        try:
            yield local
        finally:
            for slot in local:
                slot.shutdown(kill_workers=True)


def _run[Item, Result](
    slots: list[Executor],
    function: Callable[[Item], Result],
    items: Sequence[Item],
    restart: Callable[[Item], bool],
    if_fatal: Callable[[Item], Result],
    tick: Callable[[], None] = lambda: None,
) -> Iterator[tuple[Item, Result]]:
    waiting, free = list(reversed(items)), list(range(len(slots)))
    running: dict[Future[Result], tuple[int, Item]] = {}
    while waiting or running:
        while waiting and free:
            slot, item = free.pop(), waiting.pop()
            try:
                future = slots[slot].submit(alone, function, item)
            except BrokenProcessPool:
                slots[slot] = _process()
                future = slots[slot].submit(alone, function, item)
            running[future] = slot, item
        for future in wait(running, TICK_S, FIRST_COMPLETED).done:
            slot, item = running.pop(future)
            free.append(slot)
            if not _is_death(future.exception()):
                yield item, future.result()
            elif restart(item):
                waiting.append(item)
            else:
                yield item, if_fatal(item)
        tick()


@contextmanager
def ahead[Item](items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """The items, each made in a thread while the caller deals with the one before."""
    end: Any = object()

    def in_turn() -> Iterator[Item]:
        coming = thread.submit(next, items, end)
        while (item := coming.result()) is not end:
            coming = thread.submit(next, items, end)
            yield item

    with ThreadPoolExecutor(1) as thread:
        yield in_turn()


def usable_cores() -> int:
    """A batch system may allow fewer cores than the machine has."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def _is_death(error: BaseException | None) -> bool:
    return isinstance(error, BrokenProcessPool) or type(error).__name__ == "KilledWorker"


def _process() -> Any:
    """Unlike the standard library's, loky's processes do not run the caller's script again."""
    from loky import ProcessPoolExecutor

    environment = ONE_THREAD | KEEP_MEMORY
    return ProcessPoolExecutor(1, initializer=_follow, initargs=[os.getpid()], env=environment)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(YOUNG_OBJECTS)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(TICK_S)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
