import pytest

from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers.labels import read_labels
from tests.surveys import write_random_table

CLEAN = "source_id,teff,feh\n6636090339113063297,5772.5,-1.25\n12,4500,\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace(".", ",").encode(),
        CLEAN.replace("5772.5", '"5,772.5"').replace("4500,", "4 500,#DIV/0!").encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "|").upper().replace("\n", "\r\n").encode("utf-8-sig"),
        ("Mes étoiles\n\n" + CLEAN.replace("\n", "\n,,\n")).encode("cp1252"),
        CLEAN.replace("teff,feh", '"Teff (K)", [Fe/H]').replace("-1.25", "−1.25").encode(),
        ("# " + CLEAN.replace(",\n", ",NaN\n").replace(",", "  ")).encode(),
    ],
)
def test_table_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    (tmp_path / "clean.csv").write_text(CLEAN)
    (tmp_path / "saved.csv").write_bytes(content)
    clean, saved = (
        read_labels(tmp_path / f"{n}.csv", {}).table.reset_index(drop=True)
        for n in ("clean", "saved")
    )
    assert clean.source_id[0] == 6636090339113063297
    assert saved.equals(clean)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("source_id,teff\n6.63609E+18,5000\n", "rounded"),
        ('name;teff\na;"5,772"\n', "thousands"),
        ("name,teff\na,warm\n", "line 2"),
        ("name,teff,teff\na,5000,6000\n", "two columns"),
        ("name,teff,feh\n1,a,5000,-1\n", "names 3 columns, but its rows have 4"),
        ("name,mass\na,1\n", "none of the columns"),
        ("ra,teff\n1,5000\n", "both ra and dec"),
    ],
)
def test_ambiguous_table_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(BadInputError, match=cause):
        read_labels(tmp_path / "t.csv", {})


@pytest.mark.parametrize(
    "header",
    ["ra,dec,elodiervfinal,teffadop,fehadop,fehadopunc", "RA,DEC,VHELIO_AVG,TEFF,FE_H,FE_H_ERR"],
)
def test_surveys_own_names_and_null_markers(tmp_path, header):
    (tmp_path / "t.csv").write_text(
        f"{header}\n1,2,-35.5,-9999,-1.5,-999.99\n3,4,-9999.99,5000,-9.999,0.1\n"
    )
    table = read_labels(tmp_path / "t.csv", {}).table[["rv", "teff", "feh", "feh_err"]]
    assert table.fillna(0).to_numpy().tolist() == [[-35.5, 0, -1.5, 0], [0, 5000, 0, 0]]


def test_real_lamost_catalogue_loads(data):
    table = read_labels(data / "lowres/lamost_dr1_catalog_sample.csv", {}).table
    assert len(table) == 3165
    assert table.iloc[0][["rv", "teff", "feh", "snr"]].tolist() == [-62.8, 4945.4, -0.364, 13.52]


def test_labels_match_within_one_and_a_half_arcseconds_and_a_new_file_replaces_the_old(catalogue):
    write_random_table(catalogue.folder / "t.fits", 2, ra=[10.0, 20.0], dec=[0.0, 0.0])
    catalogue.run("ingest", "spectra", "t.fits")
    for feh in (-1, -2.5):
        (catalogue.folder / "l.csv").write_text(
            f"ra,dec,feh\n10,{1.4 / 3600},{feh}\n20,{1.6 / 3600},0\n"
        )
        catalogue.run("ingest", "labels", "l.csv", "--survey", "it's")
        assert catalogue.table(
            "SELECT feh FROM vac.spectrum_labels JOIN vac.labels USING (label_id)"
        ).feh.tolist() == [feh]
