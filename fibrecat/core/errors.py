"""Errors whose message is meant for the user, and is shown without a traceback."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EACCES, errno.ENOENT, errno.ESTALE}


class FibrecatError(Exception):
    """Something the user can mend. The message names the input, the cause and the way out."""


class UsageError(FibrecatError):
    """A wrong option or setting."""


class BadInputError(FibrecatError):
    """A file or spectrum that cannot be used. It never stops the others."""


class IncompleteError(FibrecatError):
    """Some inputs failed, each for one of the `faults`. `result` is what the others gave."""

    def __init__(self, faults: Sequence[str], result: Any) -> None:
        super().__init__(faults, result)
        self.faults, self.result = faults, result

    def __str__(self) -> str:
        more = f"\nand {len(self.faults) - 10} more" if len(self.faults) > 10 else ""
        return "\n".join(self.faults[:10]) + more


def describe(error: BaseException) -> str:
    """One line that says what went wrong."""
    text = " ".join(str(error).split())
    if isinstance(error, FibrecatError):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Blame the file for whatever a format library raises; they share no base class."""
    try:
        yield
    except FibrecatError:
        raise
    except Exception as error:
        if getattr(error, "errno", None) in MACHINE_FAULTS:
            raise
        detail = " ".join(str(error).split())[:300]
        if not detail or isinstance(
            error, LookupError | TypeError | AttributeError | AssertionError
        ):
            detail = "it is damaged, or not laid out as the standard says"
        raise BadInputError(f"cannot be read as {kind}: {detail}") from error


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    try:
        yield
    except BadInputError as error:
        raise BadInputError(f"{path}: {error}") from error
