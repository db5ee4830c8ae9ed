"""A survey from files to report, by the first release and by today's code, step by step."""

import argparse
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from benchmarks.harness import scratch
from benchmarks.inputs import write_inputs
from tests.released import Released

STEPS = {
    "ingest gaia": "ingest gaia {inputs}/gaia.csv",
    "ingest spectra": "ingest spectra {inputs}/low.fits",
    "ingest uves": "ingest uves {inputs}/uves",
    "ingest labels": "ingest labels {inputs}/labels.csv --survey MILES",
    "work rv": "work rv",
    "work candidates": "work candidates",
    "work uves": "work uves",
    "work stars": "work stars",
    "release create": "release create dr1",
    "release export": "release export dr1 --out files",
    "report": "report dr1 --out site",
}
NEW_STEPS = {"work stars"}
SPECTRA = {"export --spectra": "release export dr1 --out spectra --format fits --spectra"}
BACKUP = {"db backup": "db backup backup"}
WARM_UP = 0.026  # of the papers' size: enough spectra for every compiled loop to be used


def warm_up(source, inputs):
    """Numba compiles once for each installation, and Python its modules."""
    with scratch(source) as survey:
        survey.run("ingest", "spectra", inputs / "low.fits")
        survey.run("ingest", "uves", inputs / "uves/0.fits")
        survey.run("work", "--jobs", 1)


def time_survey(source, inputs, steps):
    """Each step's timing. `source` holds the first release, or is None for today's code."""
    timings = {}
    with scratch(source) as survey:
        survey.run("db", "upgrade")
        os.sync()
        for name, command in steps.items():
            if not (source and name in NEW_STEPS):
                timings[name] = survey.run(*(w.format(inputs=inputs) for w in command.split()))
                print(f"{'before' if source else 'now'}, {name}: {timings[name]}", flush=True)
                shutil.rmtree(survey.folder / "spectra", ignore_errors=True)
        if "db backup" in steps:
            with scratch(source) as other:
                timings["db restore"] = other.run("db", "restore", survey.folder / "backup")
    return pd.DataFrame({name: vars(timing) for name, timing in timings.items()}).T


def compared(before, now):
    """The total is of the steps from files to report that both have."""
    common = [name for name in STEPS if name not in NEW_STEPS]
    for table in (before, now):
        table.loc["total"] = table.loc[common, ["seconds", "cpu_seconds"]].sum()
    columns = {"before, s": before.seconds, "now, s": now.seconds, "now, MB": now.peak_mb.round()}
    columns["times as fast"] = before.seconds / now.seconds
    columns["by CPU time"] = before.cpu_seconds / now.cpu_seconds
    return pd.DataFrame(columns, now.index).round(2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=float, help="as a fraction of the papers' survey")
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the files between runs")
    parser.add_argument("--errors", action="store_true", help="give the UVES files errors")
    parser.add_argument("--backups", action="store_true", help="also time backup and restore")
    parser.add_argument("--no-spectra", action="store_true", help="leave out export --spectra")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="fibrecat-") as temporary:
        first, small = Path(temporary, "first"), Path(temporary, "small")
        inputs = (options.inputs or Path(temporary, "inputs")).resolve()
        for folder in (first, small, inputs):
            folder.mkdir(exist_ok=True)
        sources = Released.unpacked_in(first).source, None
        write_inputs(small, WARM_UP)
        with ThreadPoolExecutor() as threads:
            warming = threads.map(warm_up, sources, [small] * 2)
            if not any(inputs.iterdir()):
                write_inputs(inputs, options.size, options.errors)
            list(warming)
        steps = (
            STEPS | ({} if options.no_spectra else SPECTRA) | (BACKUP if options.backups else {})
        )
        print(compared(*(time_survey(source, inputs, steps) for source in sources)).to_string())


if __name__ == "__main__":
    main()
