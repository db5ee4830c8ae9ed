"""A Dask cluster as a set of slots, each of which runs one task at a time."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from fibrecat.core.errors import FibrecatError, UsageError
from fibrecat.core.progress import say

PATIENCE_S = 15
_THIS_PROCESS = threading.Lock()


@contextmanager
def cluster_slots(address: str) -> Iterator[list[Executor]]:
    """One for each worker process."""
    try:
        from distributed import Client
    except ImportError as error:
        raise UsageError("--scheduler needs fibrecat's cluster extra.") from error
    try:
        client = Client(address, timeout=PATIENCE_S)
    except (OSError, ValueError) as error:
        raise FibrecatError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            say(f"Waiting for a worker to join {address}.")
            client.wait_for_workers(1)
        threads = client.nthreads().values()
        if max(threads) > 1:
            say("A Dask worker runs one task at a time. For more, use --nthreads 1 --nworkers N.")
        yield [client.get_executor(pure=False)] * len(threads)


def alone[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    """SME's state and the watchdog for hangs belong to a process, so its threads take turns."""
    with _THIS_PROCESS:
        return function(item)
