"""Messages, which go to the logger `fibrecat`, and progress bars, which only commands draw."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LOGGER = logging.getLogger("fibrecat")
LOGGER.addHandler(logging.NullHandler())
DRAWS_BARS = ContextVar("draws_bars", default=False)
# Receives every message of the command that is running, for its row in `vac.runs`.
TRANSCRIPT: ContextVar[list[str] | None] = ContextVar("transcript", default=None)


def say(message: str, level: int = logging.INFO) -> None:
    LOGGER.log(level, "%s", message)
    if (lines := TRANSCRIPT.get()) is not None:
        lines.append(message)


def warn(message: str) -> None:
    say(message, logging.WARNING)


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that moves the bar on by some steps."""
    if not (total and DRAWS_BARS.get()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True) as progress:
        task = progress.add_task(description, total=total)
        yield lambda steps: progress.advance(task, steps)
