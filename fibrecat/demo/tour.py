"""The demo itself: simulate a survey, run the commands on it, and write its page."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from fibrecat.core.errors import FibrecatError
from fibrecat.core.progress import say
from fibrecat.core.settings import PREFIX
from fibrecat.db.embedded import EmbeddedServer
from fibrecat.demo.summary import write_summary
from fibrecat.demo.survey import simulate_benchmarks, simulate_shots

MARKER = "SIMULATED.txt"
NOTICE = (
    "These data are simulated with fibrecat's own models. They show the workflow, not the accuracy."
)
PARTS = ("input", "postgres", "release", "report", "index.html")
# Each command, and what the demo's page says that it did.
STEPS = {
    "ingest gaia input/gaia.csv --release dr3": "Loaded the stars' Gaia rows.",
    "ingest hetdex input/shots --offline": (
        "Found those stars on the fibres of each shot, fitted the seeing, and extracted a spectrum "
        "for each visit."
    ),
    "ingest uves input/uves": "Read the high-resolution spectra.",
    "ingest labels input/labels.csv --survey simulated": (
        "Loaded another survey's values for some stars, to check velocities and label the map."
    ),
    "ingest labels input/benchmarks.csv --survey benchmarks": (
        "Loaded the reference values of the high-resolution stars."
    ),
    "work": (
        "Fitted each spectrum's velocity and parameters, and at high resolution its abundances. "
        "Mapped the spectra to find metal-poor candidates. Joined each star's visits with Gaia, "
        "for its distance and orbit."
    ),
    "release create demo --title 'A simulated survey'": "Froze the catalogue as a release.",
    "release export demo --out release": "Wrote its tables as files.",
    "report demo --out report --home ../index.html": "Wrote its figures and the candidate browser.",
    "status": "Showed that no work was pending.",
}


def run_demo(folder: Path) -> None:
    _clear(folder)
    say(f"Simulating a survey in {folder}")
    rng = np.random.default_rng(0)
    stars = simulate_shots(folder / "input", rng)
    benchmarks = simulate_benchmarks(folder / "input", stars, rng)
    environment = {key: value for key, value in os.environ.items() if not key.startswith(PREFIX)}
    try:
        for command in STEPS:
            say(f"\n$ fibrecat {command}")
            done = subprocess.run(
                [sys.executable, "-P", "-m", "fibrecat", *shlex.split(command)],
                cwd=folder,
                env=environment | {"FIBRECAT_HOME": str(folder)},
                check=False,
            )
            if done.returncode:
                raise FibrecatError(f"The demo stopped, because `fibrecat {command}` failed.")
    finally:
        EmbeddedServer(folder).stop()
    command = shlex.quote(shutil.which(sys.argv[0]) or "fibrecat")
    program = f"FIBRECAT_HOME={shlex.quote(str(folder))} {command}"
    query = f'{program} query "SELECT source_id, rv, feh FROM vac.stars ORDER BY feh LIMIT 5"'
    paragraphs = [NOTICE, f"To query the catalogue: `{query}`"]
    write_summary(folder, paragraphs, STEPS, stars, benchmarks)
    print(f"\n{NOTICE}\nOpen {folder / 'index.html'}, or query the catalogue:\n  {query}")


def _clear(folder: Path) -> None:
    """An earlier demo is replaced. Nothing else is."""
    taken = [name for name in PARTS if (folder / name).exists()]
    if taken and not (folder / MARKER).exists():
        raise FibrecatError(
            f"{folder} already holds {taken[0]}, which is not the demo's. Choose another --out."
        )
    EmbeddedServer(folder).stop()
    for name in set(taken) - {"index.html"}:
        shutil.rmtree(folder / name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).write_text(f"{NOTICE}\nRunning the demo here again replaces them.\n")
