"""Labels and Gaia extracts as archives, journals and surveys give them."""

import gzip

import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.io import fits
from astropy.table import Table

from fibrecat.core.errors import BadInputError, UsageError
from fibrecat.ingest.readers.gaia import read_gaia
from fibrecat.ingest.readers.labels import read_labels
from fibrecat.ingest.readers.references import read_precise_labels
from tests.files import write_fits

ID = 6636090339113063297  # a float cannot hold it
RULE = "-" * 80 + "\n"
DESCRIPTION = f"""Byte-by-byte Description of file: table1.dat
{RULE}   Bytes Format Units   Label  Explanations
{RULE}   1-  2 I2     h       RAh    Hours
   4-  5 I2     min     RAm    Minutes
   7- 10 F4.1   s       RAs    Seconds
      12 A1     ---     DE-    Sign
  13- 14 I2     deg     DEd    Degrees
  16- 17 I2     arcmin  DEm    Arcminutes
  19- 20 I2     arcsec  DEs    Arcseconds
  22- 26 F5.3   [K]     Teff   ? Temperature
{RULE}"""
ROWS = "01 30 00.0 -00 30 00 3.700\n12 00 36.0 +10 00 36 3.600\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="t.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def first_row(path, **mapping):
    return read_labels(path, mapping).table.iloc[0].dropna().to_dict()


@pytest.mark.parametrize(
    "text",
    [
        "name,R_V,RV\na,3.1,34\n",
        "name,RV,R(V)\na,34,3.1\n",
        "name,R_V,HRV\na,3.1,34\n",
        "name,RV (mag),v_rad\na,3.1,34\n",
        "name,RV [m/s]\na,34000\n",
        "name rv (m/s)\na 34000\n",
        "name,rv_kms\na,34\n",
        "name;rv\n;m/s\na;34000\n",
        "#RESOURCE=yCat\nname|rv\n |m.s-1\n----|-----\na|34000\n",
        "name,rv\na,34\nTotal,34\n",
    ],
)
def test_velocity_is_the_right_column_in_the_right_unit(saved, text):
    table = read_labels(saved(text), {}).table
    assert table[["name", "rv"]].to_numpy().tolist() == [["a", 34]]


@pytest.mark.parametrize("name", ["t.fits", "t.vot", "t.ecsv", "t.parquet", "t.mrt"])
@pytest.mark.filterwarnings("ignore")
def test_stated_units_are_honoured_in_every_format(tmp_path, name):
    columns = {"ra": [1.0] * units.rad, "dec": [90.0] * units.arcmin, "source_id": [ID]}
    table = Table(columns | {"rv": [34000.0] * (units.m / units.s), "teff": [5.5] * units.kK})
    table.write(tmp_path / name, format={"t.vot": "votable", "t.mrt": "ascii.mrt"}.get(name))
    row = read_labels(tmp_path / name, {}).table
    assert row.source_id.tolist() == [ID]
    assert row[["ra", "dec", "rv", "teff"]].to_numpy()[0] == pytest.approx(
        [57.29578, 1.5, 34, 5500]
    )


def test_journals_table_with_its_description_above_or_beside_it(saved, tmp_path):
    saved("Title\n" + DESCRIPTION, "ReadMe")
    (tmp_path / "table1.dat.gz").write_bytes(gzip.compress(ROWS.encode()))
    for path in (saved(DESCRIPTION + ROWS, "t.txt"), tmp_path / "table1.dat.gz"):
        found = read_labels(path, {}).table[["ra", "dec", "teff"]].to_numpy()
        np.testing.assert_allclose(found, [[22.5, -0.5, 5011.87], [180.15, 10.01, 3981.07]], 1e-5)


@pytest.mark.parametrize(
    ("text", "name", "release"),
    [
        (f"source_id,rv\n{ID},1\n", "t.csv", None),
        (f"source_id,rv\nGaia DR2 {ID},1\n,2\n", "t.csv", "dr2"),
        (f"name,rv\nGaia EDR3 {ID},1\nVega,2\n", "t.csv", "dr3"),
        (f"designation,name,rv\nGaia DR2 {ID},a,1\n", "t.csv", "dr2"),
        (f"GaiaDR2,rv\n{ID},1\n", "t.csv", "dr2"),
        (f"dr2_source_id,source_id,dr3_source_id,rv\n5,5,{ID},1\n", "t.csv", "dr3"),
        (f"REF_ID,REF_CAT,TARGETID,VRAD\n{ID},G2,7,1\n5,T2,8,2\n", "t.csv", "dr2"),
        (f"obsid,gaia_source_id,ra,dec,rv\n1,{ID},1,2,1\n", "dr8_v2.0_LRS.csv", "dr2"),
        (f"obsid,gaia_source_id,ra,dec,rv\n1,{ID},1,2,1\n", "dr10_v1.0_LRS.csv", None),
    ],
)
def test_id_keeps_its_digits_and_its_release(saved, text, name, release):
    table = read_labels(saved(text, name), {}).table
    assert table.source_id.dropna().tolist() == [ID]
    assert table.gaia_release.dropna().tolist() == [release] * (release is not None)


@pytest.mark.parametrize(
    "names",
    [
        "ra,dec,rv_comp_1,e_rv_comp_1,teff,e_teff,fe_h,e_fe_h",
        "ra_dr2,dec_dr2,rv_galah,e_rv_galah,teff,e_teff,fe_h,e_fe_h",
        "TARGET_RA,TARGET_DEC,VRAD,VRAD_ERR,TEFF,TEFF_ERR,FEH,FEH_ERR",
        "ra,dec,v_rad,e_v_rad,teff,e_teff,m_h_atm,e_m_h_atm",
        "_RA,_DE,HRV,e_HRV,Teff,e_Teff,[Fe/H],e_[Fe/H]",
    ],
)
def test_names_of_galah_desi_sdss_v_and_vizier(saved, names):
    ours = ["ra", "dec", "rv", "rv_err", "teff", "teff_err", "feh", "feh_err"]
    values = [10, -20, 30, 0.5, 5000, 60, -1, 0.25]
    path = saved(f"{names},E_Teff\n{','.join(map(str, values))},99\n")
    assert first_row(path) == dict(zip(ours, values, strict=True))


@pytest.mark.parametrize("rule", ["", "-------- ---- -----\n"])
def test_empty_cell_between_aligned_columns_moves_no_other(saved, rule):
    rows = "HD 1     5000  -1.0\nb        4000   0.1\nc              -2.0\n"
    table = read_labels(saved(f"name     teff   feh\n{rule}{rows}"), {}).table
    assert table[["teff", "feh"]].fillna(0).to_numpy().tolist() == [
        [5000, -1],
        [4000, 0.1],
        [0, -2],
    ]


def test_blank_cells_of_a_fits_ascii_table_are_null(tmp_path):
    columns = [
        fits.Column("Name", "A4", array=["a", "b"]),
        fits.Column("Teff", "I4", array=[5000, 4444]),
    ]
    columns += [
        fits.Column("RV", "F6.1", array=[1.5, 777.7]),
        fits.Column("HRV", "I3", array=[1, 2]),
    ]
    path = write_fits(
        tmp_path / "t.fits",
        None,
        {},
        fits.TableHDU.from_columns([*columns, fits.Column("logg", "I1", array=[4, 3])]),
    )
    path.write_bytes(path.read_bytes().replace(b"777.7  23", b"       2 "))
    table = read_labels(path, {}).table
    assert table[["rv", "logg"]].isna().to_numpy().tolist() == [[False, False], [True, True]]


def test_notes_name_the_columns_and_the_user_maps_any_other(saved):
    path = saved("label,Teff,speed,RV\na,5000,34,3.1\n")
    assert first_row(path, name="label", rv="SPEED") == {"name": "a", "rv": 34, "teff": 5000}
    (note,) = read_labels(path, {"name": "label"}).notes
    assert "uses label as name, RV as rv, Teff as teff; ignores speed" in note
    with pytest.raises(BadInputError, match=r"no single column 'v'\. Its columns are: label"):
        read_labels(path, {"rv": "v"})
    with pytest.raises(UsageError, match="mass"):
        read_labels(path, {"mass": "speed"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,Rv,RV\na,3.1,34\n", "two columns that may be rv"),
        ("name,R_V\na,3.1\n", "none of the columns"),
        ("name,rv\n", "no row"),
        ("name rv teff\na 1 5000\nHD 2 3 4000\nb 1 5000\n", "line 3: has 4 words"),
        ("name,rv\na,-9999\n", "no row"),
        ("name,rv\na,34000\nb,-5100\nc,7020\nd,1300\ne,200\n", "State the unit"),
        ("ra,dec,rv\n1:2:3,1:2:3,4\n1:99:3,1:2:3,4\n", "line 3: ra '1:99:3'"),
    ],
)
def test_labels_that_would_mislead_are_refused(saved, text, cause):
    with pytest.raises(BadInputError, match=cause):
        read_labels(saved(text), {})


def test_tables_of_one_layout_are_all_read_and_others_passed_over(tmp_path):
    rows = Table({"name": ["a", "b"], "rv": [1.0, 2.0]})
    tables = [dict(part.columns) for part in (rows[:0], rows[:1], rows[1:])]
    path = write_fits(tmp_path / "t.fits", None, {}, {"name": ["notes"]}, *tables)
    assert read_labels(path, {}).table.rv.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("text", "is_stated"),
    [
        (f"designation,ra,dec\nGaia DR2 {ID},1,2\n", True),
        (f"source_id,designation,ra,dec\n{ID},Gaia DR2 {ID},1,2\n", False),
        (f"#Name: I/345/gaia2\nSource,RA_ICRS,DE_ICRS\n{ID},1,2\n", False),
    ],
)
def test_extract_of_another_release_is_refused(saved, text, is_stated):
    with pytest.raises(BadInputError, match="Gaia dr2, not dr3"):
        read_gaia(saved(text), "dr3", is_stated, None, {})
    row = read_gaia(saved(text), "dr2", True, None, {}).table
    assert (row.source_id.tolist(), row.ref_epoch.tolist()) == ([ID], [2015.5])


def test_correlations_and_colours_of_the_astrometry_are_kept_under_viziers_names(saved):
    text = "Source,RA_ICRS,DE_ICRS,pmRA,PlxpmRAcor,PlxpmDEcor,pmRApmDEcor,nueff,pscol\n"
    row = read_gaia(
        saved(f"{text}{ID},10,20,3,0.1,-0.2,0.3,1.5,1.6\n"), "dr3", False, None, {}
    ).table
    assert row.pmra.tolist() == [3]
    assert row.loc[:, "parallax_pmra_corr":].to_numpy().tolist() == [[0.1, -0.2, 0.3, 1.5, 1.6]]


def test_extract_in_other_units_and_beside_other_magnitudes(saved):
    text = f"id,ra,dec,Plx (arcsec),gmag,Gmag,GMAG\nGaia EDR3 {ID},1,2,0.002,17,16,5\n"
    row = read_gaia(saved(text), "dr3", False, None, {"source_id": "id"}).table.iloc[0]
    assert (row.parallax, row.phot_g_mean_mag) == pytest.approx((2, 16))


def test_precise_labels_keep_their_rows(saved):
    text = "name,hr_feh,hr_mgfe,hr_suspect\na,-1,0.4,False\nb,,,False\nc,0.1,0,True\n"
    table = read_precise_labels(saved(text))[["feh", "alpha_fe"]]
    assert table.equals(pd.DataFrame([[-1, 0.4], *[[np.nan] * 2] * 2], columns=table.columns))


def test_real_downloads_from_vizier_and_a_journal(data):
    gaia = read_gaia(data / "formats/asu.tsv", "dr3", False, None, {}).table
    assert (len(gaia), gaia.source_id.iloc[0], gaia.ra.iloc[0]) == (
        1596,
        2061130375579455744,
        305.94225359198,
    )
    kirby = read_labels(data / "formats/kirby15.txt", {}).table
    assert kirby.iloc[0][["teff", "logg", "feh", "feh_err"]].tolist() == [5030, 1.84, -2.02, 0.13]
    assert kirby.dec.min() == pytest.approx(-34.5, abs=0.5)  # Fornax
    venn = read_labels(data / "formats/venn04.fits", {}).table
    assert (len(venn), venn.feh.min() < -3.5) == (821, True)


@pytest.mark.parametrize("extra", ["", "7,1.5\n", "7, 1.5, 2,,\n"])
def test_large_extract_is_exact_whether_or_not_its_rows_are_regular(tmp_path, extra):
    rng, count = np.random.default_rng(0), 20_000
    ids, (ra, dec, pmra) = ID + np.arange(count), rng.uniform(0, 90, (3, count))
    pmra[::7] = np.nan
    table = pd.DataFrame({"source_id": ids, "ra": ra, "dec": dec, "pmra": pmra, "note": "a,b"})
    header, first, *lines = table.to_csv(index=False, na_rep="null").splitlines(keepends=True)
    odd = ["\n", ",,,,\n", "# a remark\n", header, ",3,4,5,\n", extra]
    (tmp_path / "g.csv").write_text("".join([header, "Gaia DR3 " + first, *odd, *lines]))
    extract = read_gaia(tmp_path / "g.csv", "dr3", False, None, {})
    found = extract.table[extract.table.source_id != 7]
    assert extract.faults[0].startswith("row 7,")
    assert found.index[[0, -1]].tolist() == [2, count + 6 + bool(extra)]
    assert found.source_id.tolist() == ids.tolist()
    assert np.array_equal(found[["ra", "dec", "pmra"]].T, [ra, dec, pmra], equal_nan=True)
