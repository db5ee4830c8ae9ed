"""Workers that are slow enough to disturb, and the results of an undisturbed run."""

import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tests.harness import wait_until
from tests.surveys import gaia_rows, write_random_table

SPECTRA = 1500
RESULTS = "SELECT name, rv, rv_err, teff, feh, flags FROM vac.radial_velocities ORDER BY name"
CLAIMED = "store.queue WHERE worker IS NOT NULL"
# Put on a worker's path, this makes batches small and slow, and some spectra dangerous.
SABOTAGE = """
import os, time
from functools import partial
from fibrecat.analysis.rv import job as rv
from fibrecat.analysis.stars import job as stars

FAULTS = {3: lambda: 1 / 0, 7: lambda: os._exit(9), 9: lambda: time.sleep(999)}

def analyser(real, number, settings):
    analyse = real(settings)
    def sabotaged(units):
        time.sleep(float(os.environ.get("PAUSE", 0)))
        for unit in units if os.environ.get("POISON") else ():
            FAULTS.get(number(unit), int)()
        return analyse(units)
    return sabotaged

rv.analyser = partial(analyser, rv.analyser, lambda s: s.name.startswith("s1-") and int(s.name[3:]))
stars.analyser = partial(analyser, stars.analyser, lambda star: round(star.gaia.ra))
rv.batch_size = stars.batch_size = lambda _: int(os.environ.get("BATCH", 100))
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


def start_working(catalogue, undisturbed, *options, analysis="rv"):
    """Returns once it has claimed a batch."""
    holders = "SELECT coalesce(array_agg(DISTINCT worker), '{}') FROM " + CLAIMED
    earlier = set(catalogue.value(holders))
    process = catalogue.start("work", analysis, *options, environment=undisturbed.environment)
    wait_until(lambda: set(catalogue.value(holders)) - earlier or process.poll() is not None)
    return process


def fitted_stars(catalogue, count, first_ra):
    """With two visits each, whose `stars` are pending. Their RAs are a degree apart."""
    gaia = gaia_rows(count, first_ra, step=1).drop(columns="parallax").assign(pmra=5.0, pmdec=1.0)
    gaia.to_csv(catalogue.folder / "g.csv", index=False)
    write_random_table(catalogue.folder / "v.fits", 2 * count, 2, source_id=[*gaia.source_id] * 2)
    for command in ("ingest gaia g.csv", "ingest spectra v.fits", "work rv"):
        catalogue.run(*command.split())


def assert_stars_whole(catalogue, count, visits=2):
    """They equal those of an undisturbed run, which this makes."""
    query = "TABLE vac.stars ORDER BY source_id"
    disturbed = catalogue.table(query).drop(columns="version")
    assert catalogue.count("store.queue") == catalogue.count("store.failures") == 0
    assert catalogue.count("store.stars") == catalogue.count("vac.star_spectra") / visits == count
    catalogue.run("work", "stars", "-j1", candidates__threshold=0.650001)
    pd.testing.assert_frame_equal(disturbed, catalogue.table(query).drop(columns="version"))
