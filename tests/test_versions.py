import json
import shutil
import zipfile
from dataclasses import replace

import pytest

from fibrecat.analysis import registry
from fibrecat.analysis.registry import ANALYSES
from fibrecat.analysis.rv import job as rv_job
from fibrecat.analysis.worker import Order, drain
from fibrecat.core.checksums import file_checksum
from fibrecat.core.errors import FibrecatError
from fibrecat.core.settings import RvSettings, Settings
from tests.surveys import write_random_table

SHOWN = "SELECT DISTINCT version FROM vac.radial_velocities"


def test_running_everything_again_adds_nothing(worked, survey):
    tables = ("inputs", "spectra", "labels", "versions", "radial_velocities", "candidates")
    before = [worked.count(f"store.{table}") for table in tables]
    survey.ingest(worked)
    worked.run("work")
    assert [worked.count(f"store.{table}") for table in tables] == before


def test_changed_setting_makes_a_version_and_adopt_goes_back(worked):
    old = "SELECT * FROM vac.all_radial_velocities WHERE version = 1 ORDER BY spectrum_id"
    before = worked.table(old)
    worked.run("versions", "adopt", 1)
    assert worked.count("store.queue") == 0
    assert "not current" in worked.run("work", "rv", "--trial", rv__method="CCF").err
    assert worked.value(SHOWN) == 1
    worked.run("work", "rv", rv__method="ccf")
    assert worked.value(SHOWN) == 5
    assert worked.table(old).equals(before)
    assert "pending: 96 for candidates" in worked.run("release", "create", "mixed", status=1).err

    worked.run("versions", "adopt", 1)
    worked.run("work", "rv", rv__method="ccf")  # as cron would, with its settings unchanged
    assert worked.value(SHOWN) == 1
    assert '"method": "ccf"' in worked.run("versions", "list").out
    worked.run("versions", "adopt", 99, status=2)


def test_new_spectra_are_pending_and_a_changed_file_supersedes_its_old_ones(worked):
    for count in (5, 3):
        write_random_table(worked.folder / "t.fits", count)
        worked.run("ingest", "spectra", "t.fits")
        progress = json.loads(worked.run("status", "--json").out)["analyses"]["rv"]
        assert (progress["done"], progress["pending"]) == (96, count)


def test_a_row_reaches_its_settings_model_and_input(worked, survey):
    row = worked.table(
        """SELECT v.settings ->> 'recipe' AS recipe, libraries ->> 'numpy' AS numpy, model_checksum,
                  physics, path, checksum
           FROM vac.uves_parameters JOIN vac.versions AS v USING (version)
           JOIN vac.spectra USING (spectrum_id) JOIN vac.inputs USING (input_id) ORDER BY path"""
    ).iloc[0]
    assert row.checksum == file_checksum(survey.folder / "uves/=Sun twin.fits")
    assert row.model_checksum == file_checksum(ANALYSES["uves"].job.model_of(Settings()))
    assert (row.recipe, row.physics, row.numpy[0]) == ("default", "3D NLTE", "2")


def test_worker_with_other_settings_writes_nothing_under_a_version(worked):
    write_random_table(worked.folder / "t.fits", 3)
    worked.run("ingest", "spectra", "t.fits")
    with pytest.raises(FibrecatError, match="other code, settings or models"):
        drain(Order(worked.database, Settings(rv=RvSettings(method="ccf")), "rv", 1, 10))
    assert worked.count("store.radial_velocities") == 96


def test_long_lived_worker_refuses_a_model_that_was_replaced_after_it_loaded(worked):
    shutil.copy(ANALYSES["rv"].job.model_of(Settings()), model := worked.folder / "model.npz")
    order = Order(worked.database, Settings(rv=RvSettings(model=model)), "rv", 1, 10)
    drain(order)
    with zipfile.ZipFile(model, "a") as archive:
        archive.comment = b"built again"
    assert "rv version 5: 96 done" in worked.call("work", "rv", "--trial", rv__model=model).err
    with pytest.raises(FibrecatError, match="Restart the workers"):
        drain(replace(order, version=5))


def test_planner_knows_of_new_rows_as_soon_as_a_command_ends(worked):
    estimate = "SELECT reltuples FROM pg_class WHERE oid = 'store.{}'::regclass".format
    write_random_table(worked.folder / "t.fits", 200)
    worked.run("ingest", "spectra", "t.fits")
    assert worked.value(estimate("spectra")) == 298
    worked.run("work", "rv")
    assert worked.value(estimate("radial_velocities")) == 296


def test_two_folders_with_other_settings_do_not_take_turns(worked, in_process):
    assert "now current, in place of version 1" in worked.run("work", "rv", rv__method="ccf").err
    for _ in range(2):
        assert "not current, because version 5 is newer" in worked.run("work", "rv").err
        assert worked.value(SHOWN) == 5
        assert "current" not in worked.run("work", "rv", rv__method="ccf").err


@pytest.mark.parametrize(("failing", "shown"), [(96, 1), (5, 1), (1, 5)])
def test_version_that_fails_where_the_current_one_succeeded_is_not_promoted(
    worked, in_process, monkeypatch, failing, shown
):
    names = set(worked.table("SELECT name FROM vac.radial_velocities")["name"][:failing])
    analyse = rv_job.analyser(Settings())
    monkeypatch.setattr(rv_job, "REVISION", rv_job.REVISION + 1)
    monkeypatch.setattr(
        rv_job,
        "analyser",
        lambda _: lambda batch: analyse([s for s in batch if s.name not in names]),
    )
    said = worked.run("work", "rv", status=1).err
    assert (worked.value(SHOWN), worked.count("vac.stars WHERE rv IS NULL") < 5) == (shown, True)
    assert (f"fails on {failing} of the 96" in said) == (shown == 1)
    if shown == 1:
        worked.run("versions", "adopt", 5)
        worked.run("work", "candidates", "stars")
        assert "failed" in worked.run("release", "create", "empty", status=1).err


def test_retired_version_gets_no_more_work_until_it_is_adopted(worked, in_process):
    worked.run("work", "rv", "--trial", rv__method="ccf")
    assert "is current" in worked.run("versions", "retire", 1, status=2).err
    worked.run("versions", "retire", 5)
    write_random_table(worked.folder / "t.fits", 3)
    worked.run("ingest", "spectra", "t.fits")
    assert worked.count("store.queue WHERE version = 5") == 0
    assert "it is retired" in worked.run("work", "rv", rv__method="ccf").err
    assert worked.count("vac.all_radial_velocities WHERE version = 5") == 96
    assert "3 spectra have no row" in worked.run("versions", "adopt", 5).err


def test_edited_source_makes_no_version_but_a_raised_revision_does(worked, in_process, monkeypatch):
    monkeypatch.setattr(registry, "_source_checksum", lambda: "a comment")
    worked.run("work")
    assert worked.count("vac.versions") == 4
    monkeypatch.setattr(rv_job, "REVISION", rv_job.REVISION + 1)
    worked.run("work", "rv")
    assert worked.value("SELECT source_checksum FROM vac.versions WHERE version = 5") == "a comment"
