"""The first release's own code, taken from git, to make what its users hold."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.harness import ROOT, require

COMMIT = "9a133e2"
RUNNER = """
import json, sys
from core.parallel import Pool
from fibrecat.main import main

Pool.on_every_core = lambda _, function, *__: function(0)
for command in json.loads(sys.argv[1]):
    sys.argv = ["fibrecat", *command]
    try:
        main()
    except SystemExit as ended:
        assert not ended.code, command
"""


@dataclass(frozen=True)
class Released:
    source: Path

    @classmethod
    def unpacked_in(cls, folder):
        archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
        require(archive.returncode == 0, f"a git history that reaches {COMMIT}")
        subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
        return cls(folder)

    def run(self, catalogue, *commands):
        """Each command is a line of words, or a list."""
        words = [c.split() if isinstance(c, str) else [*map(str, c)] for c in commands]
        done = subprocess.run(
            [sys.executable, "-c", RUNNER, json.dumps(words)],
            env=catalogue.environment() | {"PYTHONPATH": str(self.source)},
            cwd=catalogue.folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
