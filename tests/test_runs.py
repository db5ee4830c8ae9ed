"""What did cron do last night?"""

import json
import re
from datetime import UTC, datetime

from tests.harness import wait_until
from tests.surveys import write_random_table


def test_each_command_that_writes_is_recorded_with_what_it_did_and_how_it_ended(catalogue):
    write_random_table(catalogue.folder / "t.fits", 3)
    catalogue.run("ingest", "spectra", "t.fits")
    (catalogue.folder / "broken.fits").write_text("SIMPLE")
    catalogue.run("ingest", "spectra", ".", status=1)
    catalogue.run("release", "create", "early", status=1)
    catalogue.run("query", "SELECT 1")
    runs = catalogue.table("SELECT * FROM vac.runs ORDER BY run_id")
    assert runs["command"].tolist() == ["ingest spectra", "ingest spectra", "release create"]
    assert runs["outcome"].tolist() == ["done", "incomplete", "failed"]
    for text, said in zip(["Added 3", "broken.fits", "pending"], runs["changes"], strict=True):
        assert text in said
    assert catalogue.count("vac.runs WHERE started_at <= ended_at AND host <> ''") == 3
    shown = catalogue.run("status").out
    assert re.search(r"release create.*failed", shown)
    assert "3 without a Gaia link" in shown
    assert len(json.loads(catalogue.run("status", "--json").out)["last_runs"]) == 3


def test_run_that_was_killed_says_so(catalogue):
    outcome = "SELECT max(outcome) FROM vac.runs"
    process = catalogue.start("work", "uves", "--follow", "-j1")
    wait_until(lambda: catalogue.value(outcome) == "running")
    process.kill()
    process.communicate()
    wait_until(lambda: catalogue.value(outcome) == "killed")


def test_lines_in_a_log_begin_with_the_time(catalogue):
    (line,) = catalogue.call("retry").err.splitlines()
    time = datetime.fromisoformat(line.split()[0])
    assert abs(datetime.now(UTC) - time).total_seconds() < 60
