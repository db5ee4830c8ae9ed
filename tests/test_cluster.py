"""A real Dask scheduler on loopback, with worker processes."""

import os
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from distributed import Client

from fibrecat.core import cluster
from tests.disturbance import (
    CLAIMED,
    assert_stars_whole,
    assert_whole,
    fitted_stars,
    kill,
    start_working,
)
from tests.harness import finish, wait_until


@contextmanager
def dask_cluster(folder, threads, environment=None):
    """Yields the option that names it, and a worker for each number of threads."""
    file = folder / "scheduler.json"

    def start(*arguments):
        common = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *common, "--scheduler-file", file],
            env=os.environ | (environment or {}),
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    scheduler = start("scheduler", "--port=0")
    workers = [start("worker", f"--nthreads={count}", "--no-nanny") for count in threads]
    try:
        with Client(scheduler_file=file, timeout=90) as client:
            client.wait_for_workers(len(workers), 90)
            option = f"--scheduler={client.scheduler.address}"
        yield option, workers
    finally:
        for process in (scheduler, *workers):
            kill(process)


def test_work_and_ingest_finish_when_one_of_two_workers_is_killed(catalogue, survey, undisturbed):
    catalogue.run("ingest", "spectra", undisturbed.file)
    with dask_cluster(catalogue.folder, [1, 1], undisturbed.environment) as (option, workers):
        process = start_working(catalogue, undisturbed, option)
        wait_until(lambda: catalogue.value(f"SELECT count(DISTINCT worker) FROM {CLAIMED}") == 2)
        kill(workers[0])
        finish(process)
        assert_whole(catalogue, undisturbed)
        catalogue.run("ingest", "gaia", survey.folder / "gaia.csv")
        result = catalogue.run("ingest", "hetdex", *survey.shots, "--offline", option)
        assert "Added 96" in result.err


def test_stars_are_analysed_on_a_cluster(catalogue, undisturbed):
    fitted_stars(catalogue, 120, first_ra=10)
    with dask_cluster(catalogue.folder, [2], undisturbed.environment) as (option, _):
        catalogue.run("work", "stars", option)
    assert_stars_whole(catalogue, 120)


def test_syntheses_on_workers_with_threads_equal_local_ones(physics, iron_lines, private):
    atmospheres = os.path.relpath(physics / "marcs_apogee_solarscaled.mod.xz", private.folder)
    command = ["models", "build", "--stars=8", "--lines", iron_lines]
    command += ["--highres-atmospheres", atmospheres]
    private.run(*command, "--out=here", "--cache=here", "-j1")
    with dask_cluster(private.folder, [2, 1]) as (option, workers):
        process = private.start(*command, "--out=there", "--cache=there", option)
        wait_until(lambda: any(private.folder.glob("there/*/*")) or process.poll() is not None)
        kill(workers[1])
        assert "one task at a time" in finish(process).err
    here, there = (sorted(private.folder.glob(f"{name}/*/*.npy")) for name in ("here", "there"))
    assert len(here) >= 8
    for local, remote in zip(here, there, strict=True):
        assert np.load(remote) == pytest.approx(np.load(local), rel=1e-5)
    assert (private.folder / "there/highres.npz").exists()


def test_scheduler_that_does_not_answer_is_named(catalogue, undisturbed, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_S", 0.2)
    catalogue.run("ingest", "spectra", undisturbed.file)
    result = catalogue.run("work", "rv", "--scheduler=tcp://127.0.0.1:1", status=1)
    assert "Cannot reach a Dask scheduler at tcp://127.0.0.1:1" in result.err
