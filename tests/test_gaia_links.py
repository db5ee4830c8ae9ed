import pandas as pd
import pytest

from tests.surveys import write_random_table


@pytest.mark.parametrize(
    ("name", "release", "rows"),
    [
        ("gaia_dr2_m67.csv", "dr2", 11011),
        ("gaia_dr2_ngc188.fits", "dr2", 4876),
        ("gaia_dr3_m67_allcolumns.csv", "dr3", 1494),
        ("gaia_dr3_archive_sample.vot", "dr3", 2),
        ("gaia_dr3_archive_sample.ecsv", "dr3", 5),
    ],
)
def test_real_extracts_load_whole(data, catalogue, name, release, rows):
    catalogue.run("ingest", "gaia", data / "gaia" / name, "--release", release)
    assert catalogue.count("store.gaia_sources") == rows


def test_ids_survive_beside_a_blank_and_nulls_are_null(catalogue):
    text = "# %ECSV\nSOURCE_ID,ra,dec,pmra\n6636090339113063297,1,2,null\n,3,4,5\n"
    (catalogue.folder / "g.csv").write_text(text)
    assert "row 4" in catalogue.run("ingest", "gaia", "g.csv", status=1).err
    unmoving = catalogue.value("SELECT source_id FROM store.gaia_sources WHERE pmra IS NULL")
    assert unmoving == 6636090339113063297


def test_rows_of_another_release_are_not_filed_under_the_default(data, catalogue):
    result = catalogue.run("ingest", "gaia", data / "gaia/gaia_dr2_m67.csv", status=1)
    assert "--release" in result.err
    assert catalogue.count("store.gaia_sources") == 0


def test_switching_release_relinks_by_position_and_doubles_no_star(worked, survey):
    """In the other release every star has its neighbour's id, and is half a year earlier."""
    gaia = pd.read_csv(survey.folder / "gaia.csv")
    other = gaia.assign(source_id=gaia.source_id.to_numpy()[::-1], ref_epoch=2015.5)
    other.assign(dec=gaia.dec - gaia.pmdec / 7.2e6).to_csv(worked.folder / "dr2.csv", index=False)
    links = "SELECT source_id FROM vac.spectra WHERE shot_id > 0 ORDER BY spectrum_id"
    labels = "SELECT source_id FROM vac.labels WHERE survey = 'labels' ORDER BY label_id"
    before = worked.table(links).source_id, worked.table(labels).source_id

    assert "Switched" in worked.run("ingest", "gaia", "dr2.csv", "--release", "dr2").err
    renamed = dict(zip(gaia.source_id, other.source_id, strict=True))
    for query, old in zip((links, labels), before, strict=True):
        assert worked.table(query).source_id.tolist() == [renamed[each] for each in old]
    worked.run("ingest", "hetdex", *survey.shots, "--offline", "-j1")
    assert worked.table("SELECT n_spectra FROM vac.stars").n_spectra.tolist() == [2] * len(gaia)
    assert worked.value("SELECT DISTINCT gaia_release FROM dr1.stars") == "dr3"


def test_fast_star_and_stars_at_the_pole_and_at_ra_zero_are_linked(catalogue):
    gaia = {
        "source_id": [1, 2, 3],
        "ra": [100, 10, 359.9999],
        "dec": [5, 89.9999, 0],
        "pmra": [0, None, None],
    }
    pd.DataFrame(gaia).assign(pmdec=[10_000, None, None]).to_csv(
        catalogue.folder / "g.csv", index=False
    )
    seen = {
        "ra": [100, 190, 0.0001, 100],
        "dec": [5 + 60 / 3600, 89.9999, 0, 5.1],
        "mjd": [59580.0] * 4,
    }
    write_random_table(catalogue.folder / "t.fits", 4, **seen)
    catalogue.run("ingest", "spectra", "t.fits")
    catalogue.run("ingest", "gaia", "g.csv")
    linked = catalogue.value("SELECT array_agg(source_id ORDER BY spectrum_id) FROM vac.spectra")
    assert linked == [1, 2, 3, None]
