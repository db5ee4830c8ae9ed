"""A scratch catalogue, and timing of whole commands."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fibrecat.db.bulk import read_frame
from fibrecat.db.connection import Database
from fibrecat.db.embedded import EmbeddedServer

SHARED = Path(os.environ.get("SHARED", Path(__file__).parents[2] / "shared"))
DATA = SHARED / "data"
PROGRAM = Path(sys.executable).with_name("fibrecat")


@dataclass
class Timing:
    seconds: float
    peak_mb: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.peak_mb:.0f} MB"


@dataclass
class Scratch:
    folder: Path

    def run(self, *arguments, allow_failure=False, **settings):
        """Wall time, and the peak memory of the command's largest process."""
        environment = {k: v for k, v in os.environ.items() if not k.startswith("FIBRECAT_")}
        environment |= {f"FIBRECAT_{key.upper()}": str(value) for key, value in settings.items()}
        environment["FIBRECAT_HOME"] = str(self.folder)
        with tempfile.NamedTemporaryFile("r") as usage:
            # A fresh, small parent, because a child starts with its parent's peak memory.
            watcher = (
                "import resource, subprocess, sys, time; start = time.perf_counter();"
                "code = subprocess.call(sys.argv[2:]); spent = time.perf_counter() - start;"
                "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss;"
                "print(spent, peak, file=open(sys.argv[1], 'w')); sys.exit(code)"
            )
            command = [sys.executable, "-c", watcher, usage.name, PROGRAM, *map(str, arguments)]
            done = subprocess.run(
                command, env=environment, cwd=self.folder, capture_output=True, text=True
            )
            if done.returncode and not allow_failure:
                raise SystemExit(f"fibrecat {arguments} failed: {done.stderr}")
            seconds, peak = map(float, usage.read().split())
        return Timing(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))

    def connect(self):
        return Database(None, self.folder).connect()

    def table(self, query):
        with self.connect() as connection:
            return read_frame(connection, query)


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="fibrecat-") as folder:
        try:
            yield Scratch(Path(folder))
        finally:
            EmbeddedServer(Path(folder)).stop()


def make_shots(out, options):
    tool = SHARED / "tools" / "make_shots.py"
    subprocess.run([sys.executable, tool, out, *options.split()], check=True, capture_output=True)


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start
