"""One observation is one spectrum, whatever its path, compression, header or command."""

import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits

from fibrecat.core.spectrum import Spectrum
from fibrecat.db.connection import scalar
from fibrecat.db.spectra import Keyed, Origin, store_spectra
from fibrecat.ingest import choosing
from tests.surveys import compress, virus_spectra, write_image, write_random_table, write_table

NAMED = "SELECT spectrum_id, name FROM vac.spectra ORDER BY 1"
EXPOSURE = {"OBJECT": "twin", "MJD-OBS": 57000.25, "SPEC_RES": 47_000}


@pytest.fixture
def table(catalogue):
    write_random_table(path := catalogue.folder / "t.fits", 60)
    catalogue.run("ingest", "spectra", ".")
    return path


def test_file_compressed_in_place_keeps_its_spectra_and_is_not_missed(catalogue, table):
    before = catalogue.table(NAMED)
    compress(table)
    assert "Added 0" in catalogue.run("ingest", "spectra", ".").err
    assert catalogue.table(NAMED).equals(before)
    status = json.loads(catalogue.run("status", "--json").out)
    assert (status["spectra"]["low"], status["vanished_files"]) == (60, [])
    assert catalogue.value("SELECT path FROM vac.inputs WHERE is_current").endswith("t.fits.gz")


def test_mended_header_wins_over_a_copy_of_the_old_file_and_says_so(catalogue, table):
    shutil.copy2(table, catalogue.folder / "z copy.fits")
    catalogue.run("ingest", "spectra", ".", "-j1")
    fits.setval(table, "SPEC_RES", value=900, ext=1)
    assert "z copy.fits: 60 of its spectra differ" in catalogue.run("ingest", "spectra", ".").err
    assert catalogue.table("TABLE vac.spectra").resolving_power.tolist() == [900] * 60


def test_one_file_given_to_both_commands_is_ingested_once(catalogue, table):
    assert "1 unchanged" in catalogue.run("ingest", "uves", table).err
    assert catalogue.count("store.spectra") == 60


def test_exported_spectra_add_nothing_to_the_catalogue_that_they_came_from(worked):
    before = worked.table("SELECT * FROM vac.spectra ORDER BY 1")
    worked.run("release", "export", "dr1", "--out", "out", "--spectra", "--format", "csv")
    worked.run("ingest", "spectra", *worked.folder.glob("out/spectra_*"), "-j1")
    assert worked.table("SELECT * FROM vac.spectra ORDER BY 1").equals(before)
    worked.run("withdraw", "out", "--reason", "ingested by mistake")
    assert worked.count("vac.spectra") == len(before)


def test_row_added_to_a_table_leaves_the_others_their_results(catalogue, in_process):
    stars = pd.DataFrame([{"teff": 5500, "logg": 4.3, "feh": -0.5, "rv": 0.0}] * 4)
    spectra = virus_spectra(stars, 30)
    for rows, done in ((spectra[:3], 3), ([*spectra, spectra[0]], 1)):
        write_table(catalogue.folder / "t.fits", rows)
        catalogue.run("ingest", "spectra", "t.fits")
        assert f"{done} done" in catalogue.run("work", "rv").err
    assert catalogue.count("vac.radial_velocities") == 4


def test_noisy_copies_of_one_exposure_stay_apart_and_do_not_load_each_other(
    catalogue, sun, monkeypatch
):
    loaded, load = [], choosing.load_spectra
    monkeypatch.setattr(choosing, "load_spectra", lambda c, ids: loaded.extend(ids) or load(c, ids))
    rng = np.random.default_rng(0)
    for i in range(8):
        noisy = replace(sun, flux=rng.normal(sun.flux, sun.flux_err))
        write_image(catalogue.folder / f"{i}.fits", noisy, (4800, 5750), **EXPOSURE)
    catalogue.run("ingest", "uves", ".", "-j1")
    assert catalogue.count("vac.spectra") == 8
    assert len(loaded) <= 8


def test_two_text_chips_that_were_moved_stay_joined_when_one_is_saved_again(catalogue, sun):
    pixels, red = np.column_stack([sun.wavelength, sun.flux])[::3], sun.wavelength[::3] > 5800
    (first := catalogue.folder / "first").mkdir()
    np.savetxt(first / "uvl_a.txt", pixels[~red], "%.4f")
    np.savetxt(first / "uvu_a.txt", pixels[red], "%.4f")
    catalogue.run("ingest", "uves", first, "-j1")
    moved = first.rename(catalogue.folder / "second")
    catalogue.run("ingest", "uves", moved, "-j1")
    np.savetxt(moved / "uvu_a.txt", pixels[red][:-9], "%.4f")
    catalogue.run("ingest", "uves", moved, "-j1")
    lengths = catalogue.table("SELECT cardinality(flux) AS n FROM vac.spectrum_data").n
    assert lengths.tolist() == [len(pixels) - 9]


def test_arm_that_cannot_be_fitted_alone_is_named_and_then_joined(catalogue, sun):
    write_image(catalogue.folder / "blue.fits", sun, (4790, 4900), **EXPOSURE)
    assert "blue.fits: covers" in catalogue.run("ingest", "uves", ".", status=1).err
    assert (catalogue.count("vac.spectra"), "blue.fits" in catalogue.run("status").out) == (0, True)
    write_image(catalogue.folder / "green.fits", sun, (5000, 5870), **EXPOSURE)
    write_image(catalogue.folder / "red.fits", sun, (6480, 6740), **EXPOSURE)
    catalogue.run("ingest", "uves", ".", "-j1")
    wavelength = catalogue.table("TABLE vac.spectrum_data").wavelength.item()
    assert wavelength[[0, -1]] == pytest.approx([4790, 6740], abs=0.1)
    assert "faults" not in catalogue.run("status").out


@pytest.mark.parametrize("order", [("hdr4", "hdr2.1"), ("hdr2.1", "hdr4")])
def test_newer_reduction_of_a_shot_wins_in_any_order(catalogue, survey, order):
    catalogue.run("ingest", "gaia", survey.folder / "gaia.csv")
    for release in order:
        (catalogue.folder / release).mkdir()
        shutil.copy(survey.shots[0], catalogue.folder / release)
        catalogue.run("ingest", "hetdex", release, "--offline")
    assert catalogue.table("TABLE vac.shots").data_release.tolist() == ["hdr4"]
    assert catalogue.count("vac.spectra") == catalogue.count("vac.matches") == 48
    catalogue.run("withdraw", "hdr4", "--reason", "a bad night")
    assert catalogue.table("TABLE vac.shots").data_release.tolist() == ["hdr2.1"]
    assert catalogue.count("vac.spectra") == 48


def test_labels_are_not_doubled_by_compression_or_by_the_case_of_their_survey(catalogue):
    (path := catalogue.folder / "l.csv").write_text("object,teff\nSun,5772\n")
    catalogue.run("ingest", "labels", path, "--survey", "GBS")
    catalogue.run("ingest", "labels", path, "--survey", "gbs")
    catalogue.run("ingest", "labels", compress(path), "--survey", "Gbs ")
    assert catalogue.table("TABLE vac.labels").survey.tolist() == ["GBS"]


def test_file_that_has_vanished_stays_and_status_says_so(catalogue, table):
    os.remove(table)
    for _ in range(2):
        assert "t.fits (spectra): has vanished" in catalogue.run("status").out
        catalogue.run("ingest", "spectra", ".")
    assert catalogue.count("vac.spectra") == 60


def test_doubles_in_a_long_file_are_sought_without_reading_all_its_rows_again(catalogue):
    rng, wavelength, read = np.random.default_rng(0), np.arange(4000.0, 4020), []
    rows_read = """SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables
                   WHERE relid = 'store.spectra'::regclass"""
    add_input = """INSERT INTO store.inputs (kind, path, checksum, settings)
                   VALUES ('spectra', '', '', '{}') RETURNING input_id"""
    with catalogue.database.connect() as connection, connection.transaction():
        origin = Origin(scalar(connection, add_input))
        for _ in range(12):
            batch = [Spectrum("", wavelength, rng.random(20), np.ones(20)) for _ in range(700)]
            store_spectra(connection, [*map(Keyed.of, batch)], origin)
            read.append(scalar(connection, rows_read))
    assert read[-1] - read[-2] <= 2 * 700
