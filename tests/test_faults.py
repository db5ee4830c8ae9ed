"""After each fault, every spectrum has exactly one result, equal to an undisturbed run's."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from db.embedded import EmbeddedServer
from tests.harness import finish, require, wait_until
from tests.surveys import write_random_table

SPECTRA = 1500
RESULTS = "SELECT name, rv, rv_err, teff, feh, flags FROM vac.radial_velocities ORDER BY name"
CLAIMED = "store.queue WHERE worker IS NOT NULL"
# Put on a worker's path, this makes batches small and slow, and some spectra dangerous.
SABOTAGE = """
import os, time
from analysis.rv import job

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


@pytest.fixture(scope="module")
def undisturbed(server):
    """The input file, its results, and the environment of a sabotaged worker."""
    catalogue = server.catalogue(server.empty)
    write_random_table(path := catalogue.folder / "table.fits", SPECTRA, seed=1)
    catalogue.run("ingest", "spectra", path)
    catalogue.run("work", "rv")
    (catalogue.folder / "sitecustomize.py").write_text(SABOTAGE)
    return path, catalogue.table(RESULTS), {"PYTHONPATH": str(catalogue.folder), "PAUSE": "0.1"}


def assert_whole(catalogue, undisturbed):
    assert catalogue.table(RESULTS).equals(undisturbed[1])
    assert catalogue.count("store.radial_velocities") == SPECTRA
    assert catalogue.count("store.queue") == catalogue.count("store.failures") == 0


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def start_working(catalogue, undisturbed, *options, **settings):
    """Returns once it has claimed a batch."""
    holders = "SELECT coalesce(array_agg(DISTINCT worker), '{}') FROM " + CLAIMED
    earlier = set(catalogue.value(holders))
    process = catalogue.start("work", "rv", *options, environment=undisturbed[2], **settings)
    wait_until(lambda: set(catalogue.value(holders)) - earlier or process.poll() is not None)
    return process


def test_workers_killed_again_and_again_lose_nothing_and_blame_no_spectrum(catalogue, undisturbed):
    catalogue.run("ingest", "spectra", undisturbed[0])
    rng = random.Random(0)
    for _ in range(6):
        process = start_working(catalogue, undisturbed, "--jobs", 1)
        time.sleep(rng.uniform(0, 0.6))
        kill(process)
    assert catalogue.count("store.queue") > 0
    catalogue.run("work", "rv")
    assert_whole(catalogue, undisturbed)


def test_ingest_jobs_killed_at_random_and_then_run_together_double_nothing(
    catalogue, survey, worked
):
    catalogue.run("ingest", "gaia", survey.folder / "gaia.csv")
    command, rng = ("ingest", "hetdex", *survey.shots, "--offline", "-j1"), random.Random(0)
    reading = """pg_locks JOIN pg_database ON oid = database
                 WHERE locktype = 'advisory' AND datname = current_database()"""
    for _ in range(5):
        process = catalogue.start(*command)
        wait_until(lambda p=process: catalogue.count(reading) or p.poll() is not None)
        time.sleep(rng.uniform(0, 0.15))
        kill(process)
        assert catalogue.count("store.spectra") == 48 * catalogue.count("store.shots")
    for process in [catalogue.start(*command) for _ in range(2)]:
        finish(process)
    query = "SELECT name, snr FROM vac.spectra WHERE shot_id > 0 ORDER BY name"
    assert catalogue.table(query).equals(worked.table(query))
    assert catalogue.count("store.spectra") == 96


def test_workers_reconnect_after_the_server_is_restarted_and_killed(private, undisturbed):
    private.run("ingest", "spectra", undisturbed[0])
    process, server = (
        start_working(private, undisturbed, "--jobs", 2),
        EmbeddedServer(private.folder),
    )
    server.stop()
    wait_until(server.socket.exists)
    wait_until(lambda: not process.poll() and private.count(CLAIMED))
    os.kill(int((server.data / "postmaster.pid").read_text().split()[0]), signal.SIGKILL)
    finish(process)
    assert_whole(private, undisturbed)


def test_spectra_that_raise_hang_or_kill_are_isolated_and_retried(catalogue, undisturbed):
    write_random_table(catalogue.folder / "few.fits", 12, seed=1)
    catalogue.run("ingest", "spectra", "few.fits")
    poison = undisturbed[2] | {"POISON": "yes", "PAUSE": "0", "BATCH": "4"}
    result = catalogue.call(
        "work", "rv", "--jobs", 2, environment=poison, status=1, work__timeout_s=3
    )
    assert "9 done, 3 failed" in result.err
    reasons = {
        f["name"]: f["reason"]
        for f in json.loads(catalogue.run("status", "--json").out)["failures"]
    }
    assert reasons == {
        "s1-3": "ZeroDivisionError: division by zero",
        "s1-7": "hung or killed its worker 3 times",
        "s1-9": "hung or killed its worker 3 times",
    }
    catalogue.run("retry")
    catalogue.run("work", "rv")
    assert (catalogue.count("vac.radial_velocities"), catalogue.count("vac.failures")) == (12, 0)


def test_ctrl_c_and_sigterm_stop_quietly_and_leave_no_worker_behind(catalogue, undisturbed):
    catalogue.run("ingest", "spectra", undisturbed[0])
    for send, number in ((os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)):
        process = start_working(catalogue, undisturbed, "--follow")
        send(process.pid, number)
        finish(process, 128 + number)  # which waits for every process that shares its output
    assert catalogue.count("store.queue") > 0
    catalogue.run("work", "rv")
    assert_whole(catalogue, undisturbed)


def test_follow_picks_up_spectra_that_arrive_later(catalogue, undisturbed):
    process = catalogue.start("work", "rv", "--follow", work__poll_s=0.1)
    wait_until(lambda: catalogue.count("vac.versions"))
    catalogue.run("ingest", "spectra", undisturbed[0])
    wait_until(lambda: catalogue.count("store.queue") == 0)
    kill(process)
    assert_whole(catalogue, undisturbed)


def test_release_taken_while_workers_run_is_consistent(catalogue, undisturbed):
    catalogue.run("ingest", "spectra", undisturbed[0])
    process = start_working(catalogue, undisturbed, "--jobs", 1)
    wait_until(lambda: catalogue.count("vac.radial_velocities"))
    catalogue.run("release", "create", "early", "--allow-pending")
    finish(process)
    pending_for_rv = catalogue.value("SELECT n_pending FROM store.releases") - SPECTRA
    assert 0 < catalogue.count("early.radial_velocities") == SPECTRA - pending_for_rv


def test_dask_cluster_finishes_the_work_when_one_of_two_workers_is_killed(
    catalogue, survey, undisturbed
):
    environment, file = os.environ | undisturbed[2], catalogue.folder / "scheduler.json"

    def dask(*arguments):
        common = "--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", file
        command = [sys.executable, "-m", "dask", *arguments, *common]
        return subprocess.Popen(
            command, env=environment, stderr=subprocess.DEVNULL, start_new_session=True
        )

    processes = [dask("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")]
    processes += [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        from distributed import Client

        with Client(scheduler_file=file, timeout=90) as client:
            client.wait_for_workers(2, 90)
            cluster = "--scheduler", client.scheduler.address
        catalogue.run("ingest", "spectra", undisturbed[0])
        process = start_working(catalogue, undisturbed, *cluster)
        wait_until(lambda: catalogue.value(f"SELECT count(DISTINCT worker) FROM {CLAIMED}") == 2)
        kill(processes[1])
        finish(process)
        assert_whole(catalogue, undisturbed)
        catalogue.run("ingest", "gaia", survey.folder / "gaia.csv")
        assert (
            "Added 96"
            in catalogue.run("ingest", "hetdex", *survey.shots, "--offline", *cluster).err
        )
    finally:
        for process in processes:
            kill(process)


@contextmanager
def small_disk(folder, megabytes):
    """Yields a function that makes it large."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
    require(os.getuid() == 0 and not subprocess.run(mount).returncode, "the right to mount a tmpfs")
    try:
        yield lambda: subprocess.run(["mount", "-o", "remount,size=600m", folder], check=True)
    finally:
        EmbeddedServer(folder).stop()
        subprocess.run(["umount", "--lazy", folder], check=True)


def test_full_disk_during_ingest_loses_nothing(private, undisturbed):
    with small_disk(private.folder / "disk", 52) as enlarge:
        cramped = replace(private, folder=private.folder / "disk")
        assert "space left" in cramped.call("ingest", "spectra", undisturbed[0], status=1).err
        enlarge()
        cramped.run("ingest", "spectra", undisturbed[0])
        cramped.run("work", "rv")
        assert_whole(cramped, undisturbed)


def test_full_disk_during_export_leaves_nothing_behind(worked):
    with small_disk(disk := worked.folder / "disk", 1) as enlarge:
        command = "release", "export", "dr1", "--out", disk / "out", "--spectra"
        assert "space left" in worked.run(*command, status=1).err
        assert list(disk.iterdir()) == []
        enlarge()
        worked.run(*command)
        worked.run("release", "verify", disk / "out")
