"""How our processes use threads and memory.

BLAS is kept to one thread: our matrices are small, and its threads only wait for each other.
"""

import os
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
"""The environment of our own processes."""
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(16 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}
"""For the processes that we start. By default, glibc gives back each spectrum's memory."""


def one_blas_thread() -> AbstractContextManager[object]:
    """For a block in a caller's process. On a busy machine it makes a fit ten times faster."""
    limit: AbstractContextManager[object] = _libraries().limit(limits=1)
    return limit


@cache
def _libraries() -> Any:
    callers = set(os.environ)
    from threadpoolctl import ThreadpoolController

    for name in set(os.environ) - callers:  # importing it sets one
        del os.environ[name]
    return ThreadpoolController()
