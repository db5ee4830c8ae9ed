"""The `fibrecat` program: its exit status, and errors without tracebacks."""

import atexit
import gc
import io
import os
import re
import signal
import sys

from fibrecat.core.errors import FibrecatError, IncompleteError, UsageError, describe
from fibrecat.core.progress import say
from fibrecat.core.threads import ONE_THREAD


def main() -> None:
    os.environ.update(ONE_THREAD)  # before NumPy is imported
    # Collecting garbage among the libraries' objects would add a third to a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the locale cannot spell
    arguments = _without_database(sys.argv[1:])
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    from fibrecat.commands import app
    from fibrecat.commands.messages import show_messages

    show_messages()
    try:
        app(arguments, prog_name="fibrecat")
    except IncompleteError:  # each fault has been named already
        sys.exit(1)
    except FibrecatError as error:
        say(describe(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else describe(error))
        sys.exit(1)
    except Exception as error:
        if not type(error).__module__.startswith(("psycopg", "sqlalchemy")):
            raise
        say(f"The database says: {getattr(error, 'orig', error)}")
        sys.exit(1)


def _without_database(arguments: list[str]) -> list[str]:
    """Move `--db URL`, wherever it stands, to the environment, where child processes find it."""
    rest, words = [], iter(arguments)
    for word in words:
        if word.startswith("--db="):
            os.environ["FIBRECAT_DB"] = word.removeprefix("--db=")
        elif word == "--db" and (url := next(words, None)):
            os.environ["FIBRECAT_DB"] = url
        else:
            rest.append(word)
    if rest != arguments and re.search(r"://[^/]*:[^/]*@|password", os.environ["FIBRECAT_DB"]):
        # Start again, so that the password leaves the process list.
        os.execv(sys.executable, [sys.executable, "-P", "-m", "fibrecat", *rest])
    return rest
