"""The demo itself: simulate, run the commands, and compare what they found with the truth."""

import os
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fibrecat.analysis.statistics import scatter
from fibrecat.core.errors import FibrecatError
from fibrecat.core.progress import say
from fibrecat.core.settings import PREFIX
from fibrecat.db.embedded import EmbeddedServer
from fibrecat.demo.survey import simulate_benchmarks, simulate_shots
from fibrecat.reports.figures.style import BLUE, GREY, LABELS, dots, panels
from fibrecat.reports.site.page import Section, write_page

MARKER = "SIMULATED.txt"
NOTICE = (
    "These data are simulated with fibrecat's own models. They show the workflow, not the accuracy."
)
PARTS = ("input", "postgres", "release", "report", "index.html")
COMMANDS = (
    "ingest gaia input/gaia.csv --release dr3",
    "ingest hetdex input/shots --offline",
    "ingest uves input/uves",
    "ingest labels input/labels.csv --survey simulated",
    "ingest labels input/benchmarks.csv --survey benchmarks",
    "work",
    "release create demo --title 'A simulated survey'",
    "release export demo --out release",
    "report demo --out report",
    "status",
)


def run_demo(folder: Path) -> None:
    _clear(folder)
    say(f"Simulating a survey in {folder}")
    rng = np.random.default_rng(0)
    stars = simulate_shots(folder / "input", rng)
    benchmarks = simulate_benchmarks(folder / "input", rng)
    environment = {key: value for key, value in os.environ.items() if not key.startswith(PREFIX)}
    try:
        for command in COMMANDS:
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
    _write_page(folder, stars, benchmarks, query)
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


def _write_page(folder: Path, stars: pd.DataFrame, benchmarks: pd.DataFrame, query: str) -> None:
    sections = []
    for relation, key, truth, title in (
        ("radial_velocities", "source_id", stars, "Stars extracted from the shots"),
        ("uves_parameters", "object", benchmarks, "UVES spectra"),
    ):
        found = pd.read_csv(folder / "release" / f"{relation}.csv").query("flags == 0")
        pairs = found.merge(truth, on=key, suffixes=("", "_true"))
        caption = f"Recovered against true values, for {len(pairs)} unflagged spectra."
        figure = folder / f"{relation}.png"
        sections.append(Section(title, caption).drawn(figure, partial(_recovery, pairs)))
    links = {
        "report/index.html": "The release's report",
        "report/browser.html": "Candidate browser",
        "release/": "Exported files",
    }
    paragraphs = [NOTICE, f"Query them with `{query}`"]
    write_page(folder / "index.html", "fibrecat demo", paragraphs, links, sections)


def _recovery(pairs: pd.DataFrame) -> Figure:
    figure, axes = panels(4, width=3.3)
    for panel, name in zip(axes, ("rv", "teff", "logg", "feh"), strict=True):
        true, miss = pairs[f"{name}_true"], pairs[name] - pairs[f"{name}_true"]
        panel.axline((true.mean(), true.mean()), slope=1, color=GREY, linewidth=0.8, zorder=0)
        panel.scatter(true, pairs[name], c=BLUE, **dots(4 * len(pairs)))
        panel.set(xlabel=f"True {LABELS[name]}", ylabel="Recovered")
        panel.set_title(f"offset {miss.median():+.2g}, scatter {scatter(miss):.2g}", fontsize=10)
    return figure
