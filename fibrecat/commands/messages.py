"""Messages on standard error. Without a terminal each line has its time, as a log needs."""

import logging
import sys
from datetime import UTC, datetime

from fibrecat.core.progress import DRAWS_BARS, LOGGER


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        time = "" if sys.stderr.isatty() else f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} "
        sys.stderr.writelines(f"{time}{line}\n" for line in record.getMessage().splitlines())
        sys.stderr.flush()


_HANDLER = _StandardError()


def show_messages() -> None:
    LOGGER.addHandler(_HANDLER)
    LOGGER.setLevel(logging.INFO)
    LOGGER.propagate = False  # some libraries give the root logger a handler
    DRAWS_BARS.set(sys.stderr.isatty())
