"""A scratch catalogue, and timing of whole commands."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from fibrecat.db.bulk import read_frame
from fibrecat.db.connection import Database
from fibrecat.db.embedded import EmbeddedServer

SHARED = Path(os.environ.get("SHARED", Path(__file__).parents[2] / "shared"))
DATA = SHARED / "data"
PROGRAM = [sys.executable, "-P", "-m", "fibrecat"]
# A fresh, small parent, because a child starts with its parent's peak memory.
WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:])
spent, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(spent, used.ru_utime + used.ru_stime, used.ru_maxrss, file=open(sys.argv[1], "w"))
sys.exit(code)
"""


@dataclass
class Timing:
    """`cpu_seconds` include the server's, and `peak_mb` is of the command's largest process."""

    seconds: float
    cpu_seconds: float
    peak_mb: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} s of CPU, {self.peak_mb:.0f} MB"


@dataclass
class Scratch:
    """Commands run in `folder`, with today's code unless `source` holds another's."""

    folder: Path
    source: Path | None = None

    def run(self, *arguments, allow_failure=False, **settings):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("FIBRECAT_")}
        environment |= {f"FIBRECAT_{key.upper()}": str(value) for key, value in settings.items()}
        environment["FIBRECAT_HOME"] = str(self.folder)
        if self.source:
            environment["PYTHONPATH"] = str(self.source)
        before = self._server_cpu_seconds()
        with tempfile.NamedTemporaryFile("r") as usage:
            command = [sys.executable, "-c", WATCHER, usage.name, *PROGRAM, *map(str, arguments)]
            done = subprocess.run(
                command, env=environment, cwd=self.folder, capture_output=True, text=True
            )
            if done.returncode and not allow_failure:
                raise SystemExit(f"fibrecat {arguments} failed: {done.stderr}")
            seconds, cpu, peak = map(float, usage.read().split())
        cpu += self._server_cpu_seconds() - before
        return Timing(seconds, cpu, peak / (1e6 if sys.platform == "darwin" else 1e3))

    def _server_cpu_seconds(self):
        if not (record := EmbeddedServer(self.folder).data / "postmaster.pid").exists():
            return 0.0
        time.sleep(0.05)  # for the last command's backends to end
        server, total = psutil.Process(int(record.read_text().split()[0])), 0.0
        for process in (server, *server.children()):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])  # its own, and its ended children's
        return total

    def connect(self):
        return Database(None, self.folder).connect()

    def table(self, query):
        with self.connect() as connection:
            return read_frame(connection, query)


@contextmanager
def scratch(source=None):
    with tempfile.TemporaryDirectory(prefix="fibrecat-") as folder:
        try:
            yield Scratch(Path(folder), source)
        finally:
            EmbeddedServer(Path(folder)).stop()


def make_shots(out, options):
    tool = SHARED / "tools" / "make_shots.py"
    subprocess.run([sys.executable, tool, out, *options.split()], check=True, capture_output=True)


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start
