"""Workers that are slow enough to disturb, and the results of an undisturbed run."""

import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tests.harness import wait_until
from tests.surveys import write_random_table

SPECTRA = 1500
RESULTS = "SELECT name, rv, rv_err, teff, feh, flags FROM vac.radial_velocities ORDER BY name"
CLAIMED = "store.queue WHERE worker IS NOT NULL"
# Put on a worker's path, this makes batches small and slow, and some spectra dangerous.
SABOTAGE = """
import os, time
from fibrecat.analysis.rv import job

POISON = {"s1-3": lambda: 1 / 0, "s1-7": lambda: os._exit(9), "s1-9": lambda: time.sleep(999)}

def analyser(settings, real=job.analyser):
    analyse = real(settings)
    def sabotaged(spectra):
        time.sleep(float(os.environ.get("PAUSE", 0)))
        for spectrum in spectra if os.environ.get("POISON") else ():
            POISON.get(spectrum.name, int)()
        return analyse(spectra)
    return sabotaged

job.analyser, job.batch_size = analyser, lambda _: int(os.environ.get("BATCH", 100))
"""


@dataclass
class Undisturbed:
    """`environment` is that of a sabotaged worker."""

    file: Path
    results: pd.DataFrame
    environment: dict

    @classmethod
    def run_in(cls, catalogue):
        write_random_table(file := catalogue.folder / "table.fits", SPECTRA, seed=1)
        catalogue.run("ingest", "spectra", file)
        catalogue.run("work", "rv")
        (catalogue.folder / "sitecustomize.py").write_text(SABOTAGE)
        environment = {"PYTHONPATH": str(catalogue.folder), "PAUSE": "0.1"}
        return cls(file, catalogue.table(RESULTS), environment)


def assert_whole(catalogue, undisturbed):
    assert catalogue.table(RESULTS).equals(undisturbed.results)
    assert catalogue.count("store.radial_velocities") == SPECTRA
    assert catalogue.count("store.queue") == catalogue.count("store.failures") == 0


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def start_working(catalogue, undisturbed, *options):
    """Returns once it has claimed a batch."""
    holders = "SELECT coalesce(array_agg(DISTINCT worker), '{}') FROM " + CLAIMED
    earlier = set(catalogue.value(holders))
    process = catalogue.start("work", "rv", *options, environment=undisturbed.environment)
    wait_until(lambda: set(catalogue.value(holders)) - earlier or process.poll() is not None)
    return process
