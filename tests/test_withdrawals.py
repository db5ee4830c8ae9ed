import shutil

import pytest

from tests.surveys import compress, gaia_rows, write_image, write_random_table


def test_spectrum_under_the_wrong_coordinates_is_withdrawn_mended_and_reinstated(
    catalogue, sun, in_process
):
    gaia_rows(2).to_csv(catalogue.folder / "g.csv", index=False)
    catalogue.run("ingest", "gaia", "g.csv")
    write_random_table(catalogue.folder / "t.fits", 1, ra=[10.0], dec=[0.0])
    wrong = write_image(catalogue.folder / "a.fits", sun, RA=10.0, DEC=0.0)
    cron = "ingest", "spectra", "t.fits", wrong, "-j1"
    origins = "SELECT array_agg(parameter_origin ORDER BY source_id) FROM vac.stars"
    catalogue.run(*cron)
    catalogue.run("work")
    assert catalogue.value(origins) == ["uves"]

    catalogue.run("withdraw", "a.fits", "--reason", "the wrong star")
    assert "1 withdrawn" in catalogue.run(*cron).err
    write_image(wrong, sun, RA=10.01, DEC=0.0)
    catalogue.run(*cron)
    assert catalogue.value(origins) == ["rv"]
    (row,) = catalogue.table("TABLE vac.withdrawals").itertuples()
    assert (row.path, row.reason, row.reinstated_at) == (str(wrong), "the wrong star", None)
    assert row.withdrawn_by

    catalogue.run("reinstate", "a.fits")
    catalogue.run("work")
    assert catalogue.value(origins) == ["rv", "uves"]
    assert catalogue.count("vac.withdrawals WHERE reinstated_at > withdrawn_at") == 1


def test_withdrawn_file_stays_out_when_copied_compressed_or_replaced(catalogue):
    write_random_table(path := catalogue.folder / "t.fits", 3)
    catalogue.run("ingest", "spectra", ".")
    catalogue.run("withdraw", path, "--reason", "clouds")
    assert "already" in catalogue.run("withdraw", path, "--reason", "clouds").err
    compress(shutil.copy(path, path.with_name("copy.fits")))
    write_random_table(path, 2, seed=1)
    catalogue.run("ingest", "spectra", ".", "-j1")
    assert catalogue.count("vac.spectra") == 0
    catalogue.run("reinstate", "copy.fits.gz")
    assert catalogue.count("vac.spectra") == 5


def test_withdrawn_extraction_stays_out_when_its_shot_is_redone_and_releases_keep_it(
    worked, survey
):
    name = worked.value("SELECT name FROM vac.spectra WHERE spectrum_id = 1")
    worked.run("withdraw", "--spectrum", 1, "--reason", "a satellite trail")
    worked.run("ingest", "hetdex", survey.shots[0], "--offline", hetdex__refine_profile=False)
    assert worked.count(f"vac.spectra WHERE name = '{name}'") == 0
    assert (worked.count("vac.spectra"), worked.count("dr1.spectrum_data")) == (97, 98)
    worked.run("reinstate", "--spectrum", 1)
    assert worked.count(f"vac.spectra WHERE name = '{name}' AND spectrum_id > 1") == 1


def test_reinstated_spectrum_has_its_old_result_at_once(worked):
    worked.run("withdraw", "--spectrum", 1, "--spectrum", 2, "--reason", "a doubt")
    assert "pending" in worked.run("release", "create", "stale", status=1).err  # for the map
    worked.run("reinstate", "--spectrum", 1)
    assert worked.count("vac.radial_velocities") == 95
    assert "rv version 1: 0 done" in worked.run("work").err
    assert worked.count("vac.candidates") == 95


def test_labels_and_gaia_rows_can_be_withdrawn(worked, survey):
    worked.run("withdraw", survey.folder / "labels.csv", survey.folder / "gaia.csv", "--reason=old")
    assert (worked.count("vac.labels"), worked.count("vac.stars")) == (2, 0)
    worked.run("reinstate", survey.folder)
    assert (worked.count("vac.labels"), worked.count("vac.stars")) == (38, 48)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("withdraw", "--spectrum=1", "nowhere.fits", "--reason=x"), "has not been ingested"),
        (("withdraw", "--spectrum=1", "--spectrum=9999", "--reason=x"), "no spectrum 9999"),
        (("withdraw", "--spectrum=1", "--reason= "), "Give a reason"),
        (("withdraw", "--reason=x"), "Name a PATH"),
        (("reinstate", "--spectrum=1"), "is not withdrawn"),
    ],
)
def test_slips_are_named_and_change_nothing(worked, arguments, message):
    assert message in worked.run(*arguments, status=2).err
    assert worked.count("vac.withdrawals") == 0
