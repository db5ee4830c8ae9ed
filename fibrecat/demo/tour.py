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

from analysis.star import Star
from analysis.statistics import scatter
from core.errors import FibrecatError
from core.progress import say
from db.embedded import EmbeddedServer
from fibrecat.demo.simulation import Field, write_uves
from reports.figures.style import BLUE, GREY, LABELS, dots, panels
from reports.site.page import illustrated, write_page

MARKER = "SIMULATED.txt"
NOTICE = (
    "These data are simulated with fibrecat's own models. They show the workflow, not the accuracy."
)
PARTS = ("input", "postgres", "release", "report", "index.html")
UVES_STARS = [
    (5770, 4.44, 0.0),
    (6500, 4.1, -0.2),
    (5050, 3.7, 0.1),
    (4700, 2.4, -0.3),
    (5850, 4.2, -0.9),
]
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
    stars, benchmarks = _simulate(folder / "input")
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith("FIBRECAT_")
    }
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


def _simulate(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    rng = np.random.default_rng(0)
    for name in ("shots", "uves"):
        (folder / name).mkdir(parents=True)
    fields = []
    for number, (field, visits) in enumerate(
        [(Field(210.0, 51.0, 6), 2), (Field(15.0, 0.3, 8), 1)], 1
    ):
        fields.append(field.stars(rng))
        for visit in range(visits):
            field.write_shot(
                folder / "shots", fields[-1], 58950.3 + 190 * number + 60 * visit, number, rng
            )
    stars, errors = (
        pd.concat(fields, ignore_index=True),
        {"rv": 3, "teff": 70, "logg": 0.12, "feh": 0.08},
    )
    stars.drop(columns=list(errors)).to_csv(folder / "gaia.csv", index=False)
    labels = stars.sample(frac=0.4, random_state=0)[["source_id", *errors]]
    for name, error in errors.items():
        labels[name], labels[f"{name}_err"] = rng.normal(labels[name], error), error
    labels.to_csv(folder / "labels.csv", index=False)

    benchmarks = pd.DataFrame(UVES_STARS, columns=["teff", "logg", "feh"])
    benchmarks = benchmarks.assign(
        rv=rng.normal(0, 50, len(UVES_STARS)), object=[f"star{i + 1}" for i in benchmarks.index]
    )
    for parameters, name, rv in zip(
        UVES_STARS, benchmarks["object"], benchmarks["rv"], strict=True
    ):
        write_uves(folder / "uves" / f"{name}.fits", Star.typical(*parameters), rv, 60, rng)
    benchmarks.to_csv(folder / "benchmarks.csv", index=False)
    return stars, benchmarks


def _write_page(folder: Path, stars: pd.DataFrame, benchmarks: pd.DataFrame, query: str) -> None:
    sections = []
    for relation, key, truth, title in (
        ("radial_velocities", "source_id", stars, "Stars extracted from the shots"),
        ("uves_parameters", "object", benchmarks, "UVES spectra"),
    ):
        found = pd.read_csv(folder / "release" / f"{relation}.csv").query("flags == 0")
        pairs = found.merge(truth, on=key, suffixes=("", "_true"))
        caption = f"Recovered against true values, for {len(pairs)} unflagged spectra."
        sections.append(illustrated(folder, relation, title, caption, partial(_recovery, pairs)))
    links = {
        "report/index.html": "The release's report",
        "report/browser.html": "Candidate browser",
        "release/": "Exported files",
    }
    write_page(
        folder / "index.html",
        "fibrecat demo",
        [NOTICE, f"Query them with `{query}`"],
        links,
        sections,
    )


def _recovery(pairs: pd.DataFrame) -> Figure:
    figure, axes = panels(4, width=3.3)
    for panel, name in zip(axes, ("rv", "teff", "logg", "feh"), strict=True):
        true, miss = pairs[f"{name}_true"], pairs[name] - pairs[f"{name}_true"]
        panel.axline((true.mean(), true.mean()), slope=1, color=GREY, linewidth=0.8, zorder=0)
        panel.scatter(true, pairs[name], c=BLUE, **dots(4 * len(pairs)))
        panel.set(xlabel=f"True {LABELS[name]}", ylabel="Recovered")
        panel.set_title(f"offset {miss.median():+.2g}, scatter {scatter(miss):.2g}", fontsize=10)
    return figure
