"""Running the commands as a user would."""

import io
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

import fibrecat
from fibrecat.db.bulk import read_frame
from fibrecat.db.connection import Database
from fibrecat.main import main

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"
# No test may reach the real archive: this port on loopback refuses at once.
NO_ARCHIVE = {"url": "http://127.0.0.1:1/tap"}
PROGRAM = Path(sys.executable).with_name("fibrecat")


@dataclass
class Output:
    out: str
    err: str


@dataclass
class Catalogue:
    """Keyword arguments of `run` and `start` are settings, as in `rv__method="ccf"`."""

    folder: Path
    url: str | None
    name: str

    @property
    def database(self):
        return Database(self.url, self.folder)

    def environment(self, **settings):
        kept = {key: value for key, value in os.environ.items() if not key.startswith("FIBRECAT_")}
        settings = {"gaia__url": NO_ARCHIVE["url"], "home": self.folder} | settings
        settings |= {"db": self.url} if self.url else {}
        return kept | {f"FIBRECAT_{key.upper()}": str(value) for key, value in settings.items()}

    def run(self, *arguments, status=0, **settings):
        """In this process, which saves the time of starting Python."""
        out, err = io.TextIOWrapper(io.BytesIO(), write_through=True), io.StringIO()
        with (
            mock.patch.dict(os.environ, self.environment(**settings), clear=True),
            mock.patch.object(sys, "argv", ["fibrecat", *map(str, arguments)]),
            chdir(self.folder),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as ended,
        ):
            main()
        assert ended.value.code == status, err.getvalue()
        return Output(out.buffer.getvalue().decode(), err.getvalue())

    def open(self, **settings):
        """As `fibrecat.Catalogue`."""
        return fibrecat.Catalogue(self.url, home=self.folder, **{"gaia": NO_ARCHIVE} | settings)

    def start(self, *arguments, environment=None, **settings):
        """The installed command, in a process group of its own."""
        return subprocess.Popen(
            [PROGRAM, *map(str, arguments)],
            env=self.environment(**settings) | (environment or {}),
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # A suite run in the background ignores Ctrl-C, and its children would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def call(self, *arguments, status=0, **options):
        return finish(self.start(*arguments, **options), status)

    def table(self, query):
        with self.database.connect() as connection:
            return read_frame(connection, query)

    def value(self, query):
        with self.database.connect() as connection:
            return connection.execute(query).fetchone()[0]

    def count(self, relation):
        return self.value(f"SELECT count(*) FROM {relation}")


def finish(process, status=0):
    out, err = process.communicate(timeout=240)
    assert "Traceback" not in err, err
    assert process.returncode == status, err
    return Output(out, err)


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def require(available, what):
    """Skip where a tool is absent, except in CI, which must have them all."""
    if not available:
        assert not os.environ.get("CI"), f"CI must have {what}"
        pytest.skip(f"needs {what}")
    return available


def program(name):
    return require(shutil.which(name), f"the program {name}")


def make_shots(out, options):
    command = [sys.executable, SHARED / "tools/make_shots.py", out, *options.split()]
    subprocess.run(command, check=True, capture_output=True)
    return out


def cookbook():
    """The title, language and code of each recipe."""
    page = (ROOT / "docs/cookbook.md").read_text()
    return re.findall(r"^## ([^\n]*).*?```(sql|python)\n(.*?)```", page, re.DOTALL | re.MULTILINE)
