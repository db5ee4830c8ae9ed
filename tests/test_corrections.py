"""What the operator has said stays said, and what follows from a mended input is mended too."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fibrecat.analysis.rv import job as rv_job
from fibrecat.core.errors import BadInputError
from fibrecat.core.names import star_key
from fibrecat.ingest.objects import objects_of
from tests.surveys import compress, gaia_rows, write_image, write_random_table

READ_AS = """SELECT object, frame, resolving_power, wavelength[1] AS first
             FROM vac.spectra JOIN vac.spectrum_data USING (spectrum_id)"""
LINKS = "SELECT array_agg(source_id ORDER BY name) FROM vac.{}".format


def save(catalogue, name, table):
    table.to_csv(catalogue.folder / name, index=False)
    return name


def test_what_was_stated_holds_through_plain_runs_copies_and_changes_until_cleared(catalogue, sun):
    path = write_image(catalogue.folder / "night/a.fits", sun, (4800, 5400))
    catalogue.run("ingest", "uves", "night", "--medium", "air")
    (plain,) = catalogue.table(READ_AS).itertuples()
    (catalogue.folder / "names.csv").write_text("name,object\na.fits,18 Sco\n")
    options = "--medium=vacuum", "--frame=helio", "--resolving-power=50000", "--objects=names.csv"
    catalogue.run("ingest", "uves", "night", *options)
    stated = catalogue.table(READ_AS)
    assert stated.iloc[0].tolist()[:3] == ["18 Sco", "heliocentric", 50_000]
    assert plain.first / stated["first"][0] == pytest.approx(1.00028, abs=2e-6)  # air's index
    for change in (
        lambda: None,
        lambda: shutil.copy(path, path.with_name("copy.fits")),
        lambda: write_image(path, sun, (4800, 5400), COMMENT="saved again"),
        lambda: compress(path),
    ):
        change()
        catalogue.run("ingest", "uves", "night", "-j1")
        assert catalogue.table(READ_AS).equals(stated)
    catalogue.run("ingest", "uves", "night/copy.fits", "--clear")
    (catalogue.folder / "night/copy.fits").unlink()
    catalogue.run("ingest", "uves", "night")
    assert catalogue.table(READ_AS).iloc[0].tolist()[:2] == [None, "unknown"]


def test_stated_data_release_follows_a_shot_that_is_moved(catalogue, survey):
    catalogue.run("ingest", "gaia", survey.folder / "gaia.csv")
    shot = shutil.copy(survey.shots[0], catalogue.folder / "a.h5")
    catalogue.run("ingest", "hetdex", ".", "--offline", "--data-release", "HDR4")
    shot.rename(shot.with_name("b.h5"))
    assert "Added 0" in catalogue.run("ingest", "hetdex", ".", "--offline").err
    assert catalogue.value("SELECT data_release FROM vac.shots") == "hdr4"


def test_mended_parallax_mends_the_second_solution(catalogue, sun, in_process):
    write_image(catalogue.folder / "a.fits", sun, RA=10.0, DEC=0.0)
    catalogue.run("ingest", "uves", "a.fits")
    catalogue.run("work", "uves")
    gravities = []
    for parallax in (5.0, 10.0, None):
        catalogue.run(
            "ingest", "gaia", save(catalogue, "g.csv", gaia_rows(1).assign(parallax=parallax))
        )
        gravities.append(catalogue.value("SELECT logg_plx FROM vac.uves_parameters"))
    assert gravities[0] < 4.2
    assert gravities[1:] == [pytest.approx(4.44, abs=0.06), None]  # the Sun at 100 pc


def test_mended_position_moves_the_links_of_spectra_and_labels(catalogue):
    gaia = gaia_rows(3)
    write_random_table(catalogue.folder / "t.fits", 2, ra=gaia.ra[:2], dec=gaia.dec[:2])
    catalogue.run("ingest", "spectra", "t.fits")
    labels = gaia[["ra", "dec"]][:2].assign(name=["a", "b"], teff=5000)
    catalogue.run("ingest", "labels", save(catalogue, "l.csv", labels), "--survey", "s")
    for rows, links in (
        (gaia, [101, 102]),
        (gaia.assign(ra=gaia.ra[[2, 1, 0]].to_numpy()), [103, 102]),
        (gaia.drop(index=1), [101, None]),
    ):
        catalogue.run("ingest", "gaia", save(catalogue, "g.csv", rows))
        assert catalogue.value(LINKS("spectra")) == catalogue.value(LINKS("labels")) == links
    assert "1 without a Gaia link" in catalogue.run("status").out


def test_labels_saved_again_under_another_gaia_release_stay_linked(catalogue):
    gaia = gaia_rows(2)
    catalogue.run("ingest", "gaia", save(catalogue, "dr3.csv", gaia))
    labels = gaia[["source_id"]].assign(name=["a", "b"], teff=5000)
    catalogue.run("ingest", "labels", save(catalogue, "l.csv", labels), "--survey", "s")
    swapped = save(catalogue, "dr2.csv", gaia.assign(source_id=[102, 101]))
    catalogue.run("ingest", "gaia", swapped, "--release", "dr2")
    catalogue.run(
        "ingest", "labels", save(catalogue, "l.csv", labels.assign(teff=5100)), "--survey=s"
    )
    catalogue.run("ingest", "gaia", "dr3.csv")  # as cron would: the file stays one of DR3
    assert catalogue.value(LINKS("labels")) == [102, 101]
    catalogue.run("ingest", "gaia", "--release", "dr3")
    assert catalogue.value(LINKS("labels")) == [101, 102]


def test_id_of_another_release_or_of_no_source_falls_back_to_the_position(catalogue):
    catalogue.run("ingest", "gaia", save(catalogue, "g.csv", gaia := gaia_rows(3)))
    ids = ["Gaia DR2 103", "999", "Gaia DR3 101"]
    labels = gaia[["ra", "dec"]].assign(source_id=ids, name=list("abc"), teff=5000)
    catalogue.run("ingest", "labels", save(catalogue, "l.csv", labels), "--survey", "s")
    assert catalogue.value(LINKS("labels")) == [101, 102, 101]


@pytest.mark.parametrize("release", ["dr33", "dr2"])
def test_release_that_is_mistyped_or_has_no_rows_leaves_the_stars(worked, release):
    worked.run("ingest", "gaia", "--release", release, status=2)
    assert worked.count("vac.stars") == 48


def test_spectrum_that_succeeds_on_retry_reaches_the_map(catalogue, in_process, monkeypatch):
    write_random_table(catalogue.folder / "t.fits", 30)
    catalogue.run("ingest", "spectra", "t.fits")
    analyse = rv_job.analyser(catalogue.open().settings)
    with monkeypatch.context() as patch:
        patch.setattr(
            rv_job,
            "analyser",
            lambda _: lambda batch: analyse([s for s in batch if s.name != "s0-3"]),
        )
        catalogue.run("work", status=1)
    assert catalogue.count("vac.candidates") == 29
    catalogue.run("retry")
    catalogue.run("work")
    assert catalogue.count("vac.candidates") == 30


@pytest.mark.parametrize(
    "spellings",
    [
        ["δ Eri", "del Eri", "* del Eri", "Delta_Eri", "delEri", "DEL ERI", "δEri"],
        ["α Cen A", "alf Cen A", "alpha Cen A", "alfCenA", "AlphaCenA"],
        ["μ Ara", "µ Ara", "mu. Ara", "muAra"],
        ["δ¹ Tau", "del01 Tau", "delta1 Tau"],
        ["HD 10700", "HD010700", "hd-10700"],
    ],
)
def test_spellings_of_one_name_agree(spellings):
    assert len({star_key(name) for name in spellings}) == 1


def test_different_names_differ():
    names = [
        "δ Eri",
        "ε Eri",
        "Eri",
        "BD+10 123",
        "BD-10 123",
        "HD 10700",
        "HD 1070",
        "織女",
        "天狼",
    ]
    assert len({star_key(name) for name in names}) == len(names)


@given(st.text())
def test_a_name_of_only_punctuation_matches_nothing(name):
    assert star_key(name) != ""


def test_greek_name_takes_its_own_label(catalogue):
    write_random_table(catalogue.folder / "t.fits", 1, object=np.array(["del Eri"], "S"))
    catalogue.run("ingest", "spectra", "t.fits")
    (catalogue.folder / "l.csv").write_text("object,teff\nδ Eri,5022\nε Eri,5130\n")
    catalogue.run("ingest", "labels", "l.csv", "--survey", "GBS")
    assert (
        catalogue.value("SELECT teff FROM vac.spectrum_labels JOIN vac.labels USING (label_id)")
        == 5022
    )


def test_objects_row_names_only_its_own_folders_file_and_gives_its_id_and_position(catalogue, sun):
    for night, span in (("n1", (4800, 5400)), ("n2", (4810, 5400)), ("n3", (4820, 5400))):
        write_image(catalogue.folder / night / "spec.fits", sun, span)
    catalogue.run("ingest", "gaia", save(catalogue, "g.csv", gaia_rows(2)))
    rows = (
        "name,object,source_id,ra,dec\nn1/spec.fits,Sun,101,,\nn3/spec.fits,,,10.01,0\nn4/x,y,,,\n"
    )
    (catalogue.folder / "names.csv").write_text(rows)
    said = catalogue.run("ingest", "uves", "n1", "n2", "n3", "--objects=names.csv", "-j1").err
    assert "1 rows name none of these files, such as n4/x" in said
    found = catalogue.table("SELECT object, source_id FROM vac.spectra ORDER BY spectrum_id")
    expected = pd.DataFrame(
        {"object": ["Sun", None, None], "source_id": pd.array([101, None, 102])}
    )
    assert found.equals(expected)


def test_objects_table_as_people_save_it_and_one_that_contradicts_itself(tmp_path):
    (table := tmp_path / "t.csv").write_text(
        "My stars\n\nFile;Star\nn1\\a.fits;HD\N{NO-BREAK SPACE}1\n"
    )
    assert objects_of([file := tmp_path / "n1/a.fits.gz"], table) == {file: {"object": "HD 1"}}
    table.write_text("name,object\na.fits,Sun\n./a.fits,Vega\n")
    with pytest.raises(BadInputError, match=r"t\.csv: row 3: \./a\.fits is given two objects"):
        objects_of([], table)
