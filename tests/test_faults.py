"""After each fault, every spectrum has exactly one result, equal to an undisturbed run's."""

import json
import os
import random
import signal
import subprocess
import time
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from fibrecat.db.embedded import EmbeddedServer
from tests.disturbance import (
    CLAIMED,
    SPECTRA,
    assert_stars_whole,
    assert_whole,
    fitted_stars,
    kill,
    start_working,
)
from tests.harness import finish, require, wait_until
from tests.surveys import write_random_table


def test_workers_killed_again_and_again_lose_nothing_and_blame_no_spectrum(catalogue, undisturbed):
    catalogue.run("ingest", "spectra", undisturbed.file)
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
    reading = """pg_stat_activity WHERE datname = current_database()
                 AND application_name = 'fibrecat' AND backend_xid IS NOT NULL"""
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
    private.run("ingest", "spectra", undisturbed.file)
    process = start_working(private, undisturbed, "--jobs", 2)
    server = EmbeddedServer(private.folder)
    server.stop()
    wait_until(server.socket.exists)
    wait_until(lambda: not process.poll() and private.count(CLAIMED))
    os.kill(int((server.data / "postmaster.pid").read_text().split()[0]), signal.SIGKILL)
    finish(process)
    assert_whole(private, undisturbed)


def test_spectra_that_raise_hang_or_kill_are_isolated_and_retried(catalogue, undisturbed):
    write_random_table(catalogue.folder / "few.fits", 12, seed=1)
    catalogue.run("ingest", "spectra", "few.fits")
    poison = undisturbed.environment | {"POISON": "yes", "PAUSE": "0", "BATCH": "4"}
    result = catalogue.call(
        "work", "rv", "--jobs", 2, environment=poison, status=1, work__timeout_s=3
    )
    assert "9 done, 3 failed" in result.err
    failures = json.loads(catalogue.run("status", "--json").out)["failures"]
    assert {failure["name"]: failure["reason"] for failure in failures} == {
        "s1-3": "ZeroDivisionError: division by zero",
        "s1-7": "hung or killed its worker 3 times",
        "s1-9": "hung or killed its worker 3 times",
    }
    catalogue.run("retry")
    catalogue.run("work", "rv")
    assert (catalogue.count("vac.radial_velocities"), catalogue.count("vac.failures")) == (12, 0)


def test_stars_outlive_killed_workers_and_one_that_raises_stays_provisional(catalogue, undisturbed):
    fitted_stars(catalogue, 120, first_ra=10)
    kill(start_working(catalogue, undisturbed, "-j1", analysis="stars"))
    (catalogue.folder / "moved.csv").write_text("source_id,ra,dec\n101,3,0\n")
    catalogue.run("ingest", "gaia", "moved.csv")
    poison = undisturbed.environment | {"POISON": "yes", "PAUSE": "0"}
    result = catalogue.call("work", "stars", "-j1", environment=poison, status=1)
    assert "101: failed in stars: ZeroDivisionError" in result.err
    assert catalogue.value("SELECT source_id FROM vac.stars WHERE version IS NULL") == 101
    catalogue.run("retry")
    catalogue.run("work", "stars")
    assert_stars_whole(catalogue, 120)


def test_jobs_that_overlap_on_the_same_stars_leave_them_as_one_job_would(catalogue, undisturbed):
    fitted_stars(catalogue, 60, first_ra=10)
    small = undisturbed.environment | {"PAUSE": "0", "BATCH": "7"}
    follow = "--follow", "-j1"
    jobs = [
        catalogue.start("work", name, *follow, environment=small, work__poll_s=0.05)
        for name in ("rv", "rv", "stars")
    ]
    try:
        for seed in (3, 4, 5):
            ids = np.random.default_rng(seed).permutation(101 + np.arange(60))
            write_random_table(catalogue.folder / f"{seed}.fits", 60, seed, source_id=ids)
            catalogue.run("ingest", "spectra", f"{seed}.fits")
        wait_until(lambda: not catalogue.count("store.queue"))
        assert [job.poll() for job in jobs] == [None] * 3
    finally:
        for job in jobs:
            kill(job)
    assert_stars_whole(catalogue, 60, visits=5)


def test_ctrl_c_and_sigterm_stop_quietly_and_leave_no_worker_behind(catalogue, undisturbed):
    catalogue.run("ingest", "spectra", undisturbed.file)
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
    catalogue.run("ingest", "spectra", undisturbed.file)
    wait_until(lambda: catalogue.count("store.queue") == 0)
    kill(process)
    assert_whole(catalogue, undisturbed)


def test_release_taken_while_workers_run_is_consistent(catalogue, undisturbed):
    catalogue.run("ingest", "spectra", undisturbed.file)
    process = start_working(catalogue, undisturbed, "--jobs", 1)
    wait_until(lambda: catalogue.count("vac.radial_velocities"))
    catalogue.run("release", "create", "early", "--allow-pending")
    finish(process)
    pending_for_rv = catalogue.value("SELECT n_pending FROM store.releases") - SPECTRA
    assert 0 < catalogue.count("early.radial_velocities") == SPECTRA - pending_for_rv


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
        assert "space left" in cramped.call("ingest", "spectra", undisturbed.file, status=1).err
        enlarge()
        cramped.run("ingest", "spectra", undisturbed.file)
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


def test_full_disk_during_a_query_is_named(worked):
    with small_disk(disk := worked.folder / "scratch", 1):
        query = "SELECT repeat('x', 1000) FROM generate_series(1, 100000)"
        result = worked.call("query", query, environment={"TMPDIR": str(disk)}, status=1)
    assert "space left" in result.err


DEADLY_FILE = """
import os
from fibrecat.ingest import driver, spectra

def open_file(path, stated, real=spectra.open_file):
    return os._exit(9) if path.name == "4.fits" else real(path, stated)

spectra.open_file, driver.TASKS = open_file, 3
"""


def test_file_that_kills_its_process_is_named_and_the_rest_of_its_group_are_kept(catalogue):
    for number in range(8):
        write_random_table(catalogue.folder / f"{number}.fits", 1, seed=number)
    (catalogue.folder / "sitecustomize.py").write_text(DEADLY_FILE)
    sabotaged = {"PYTHONPATH": str(catalogue.folder)}
    files = sorted(catalogue.folder.glob("*.fits"))
    result = catalogue.call("ingest", "spectra", *files, environment=sabotaged, status=1)
    assert result.err.count("killed the process") == result.err.count("4.fits") == 1
    assert catalogue.count("vac.spectra") == 7
