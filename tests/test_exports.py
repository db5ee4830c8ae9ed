import json
import re
import subprocess

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from astropy import units
from astropy.io import fits
from astropy.table import Table as AstropyTable
from hypothesis import given, settings
from hypothesis import strategies as st
from psycopg.conninfo import make_conninfo

import fibrecat
from fibrecat.reports.formats import WRITERS
from fibrecat.reports.formats.table import Table
from tests.harness import program

pytestmark = pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")


def read(path):
    """Columns as lists, with None for nulls."""
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pydict()
    if path.suffix == ".csv":
        table = pd.read_csv(path, dtype_backend="numpy_nullable")
        return {name: [None if pd.isna(v) else v for v in values] for name, values in table.items()}
    formats = {".mrt": "ascii.mrt", ".vot": "votable"}
    table = AstropyTable.read(path, format=formats.get(path.suffix))
    table.convert_bytestring_to_unicode()
    return {name: [None if v == "" else v for v in table[name].tolist()] for name in table.colnames}


def close_to(column):
    precision = 1e-15 if column.name in ("ra", "dec", "mjd") else 2e-7
    return pytest.approx(column.to_numpy(), rel=precision, abs=1e-44, nan_ok=True)


@pytest.fixture(scope="module")
def exported(server, _worked):
    catalogue = server.catalogue(_worked)
    catalogue.run("release", "export", "dr1", "--out", "out", "--spectra")
    return catalogue, catalogue.folder / "out"


@pytest.mark.parametrize("suffix", [".fits", ".parquet", ".vot", ".csv"])
def test_every_format_that_does_not_round_reads_back_equal(exported, suffix):
    catalogue, out = exported
    for relation in ("stars", "radial_velocities", "uves_parameters", "shots", "matches"):
        found = read(out / f"{relation}{suffix}")
        order = "1, 2" if relation == "matches" else "1"
        stored = catalogue.table(f"SELECT * FROM dr1.{relation} ORDER BY {order}")
        for name, values in stored.items():
            expected = [None if pd.isna(value) else value for value in values]
            if values.dtype == float:
                numbers = np.array(found[name], float)
                assert numbers == close_to(values), name
                assert [value is None for value in found[name]] == values.isna().tolist(), name
            elif (relation, name) != ("uves_parameters", "name"):
                assert found[name] == expected, (relation, name)


@given(
    st.lists(
        st.tuples(
            st.none() | st.integers(-(2**62), 2**63 - 1) | st.just(999999),
            st.none() | st.floats(0, 360) | st.just(5.23e-5),
            st.none() | st.booleans(),
        ),
        max_size=5,
    )
)
@settings(max_examples=15)
def test_awkward_values_survive_every_format(tmp_path, rows):
    columns = list(zip((1, 132.84567891, True), *rows, strict=True))
    schema = pa.schema({"source_id": pa.int64(), "ra": pa.float64(), "rv_variable": pa.bool_()})
    table = Table.in_memory("stars", pa.table([[*c, c[0]] for c in columns], schema=schema))
    for suffix, write in WRITERS.items():
        (path := tmp_path / f"t{suffix}").unlink(missing_ok=True)
        write(table, path)
        ids, ra, variable = (column[:-1] for column in read(path).values())
        assert (ids, variable) == (list(columns[0]), list(columns[2]))
        expected, tolerance_deg = np.array(columns[1], float), 1e-11 if suffix == ".mrt" else 1e-13
        assert np.array(ra, float) == pytest.approx(expected, abs=tolerance_deg, nan_ok=True)


def test_units_ucds_and_checksums_are_in_the_files(exported):
    _, out = exported
    with fits.open(out / "stars.fits", checksum=True) as hdus:
        assert (hdus[1].verify_checksum(), hdus[1].verify_datasum()) == (1, 1)
        i = hdus[1].columns.names.index("rv") + 1
        assert (hdus[1].header[f"TUNIT{i}"], hdus[1].header[f"TUCD{i}"]) == (
            "km/s",
            "spect.dopplerVeloc.opt",
        )
    assert AstropyTable.read(out / "stars.vot")["teff"].meta["ucd"] == "phys.temperature.effective"
    pmra = pyarrow.parquet.read_schema(out / "stars.parquet").field("pmra")
    assert pmra.metadata[b"unit"] == b"mas/yr"
    manifest = json.loads((out / "manifest.json").read_text())
    assert (manifest["files"]["stars.csv"]["rows"], len(manifest["versions"])) == (48, 4)
    assert "ESA/Gaia/DPAC" in manifest["gaia_credit"]


@pytest.mark.filterwarnings("error::astropy.units.UnitsWarning")
def test_every_unit_is_one_that_its_standard_allows(exported):
    _, out = exported
    for path in out.glob("*.fits"):
        for column in fits.getdata(path).columns:
            units.Unit(column.unit or "", format="fits")
    for path in out.glob("*.vot"):
        for unit in re.findall(r' unit="(.*?)"', path.read_text()):
            units.Unit(unit, format="vounit")
    header = fits.getheader(out / "stars.fits", 1)
    assert "Iron abundance [Fe/H] [dex]" in header.values()


def test_fits_files_pass_fitsverify(exported):
    result = subprocess.run(
        [program("fitsverify"), "-q", *exported[1].glob("*.fits")], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("relation", ["stars", "uves_parameters", "versions", "failures"])
def test_votables_pass_votlint(exported, relation):
    result = subprocess.run(
        [program("stilts"), "votlint", exported[1] / f"{relation}.vot"],
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_export_is_the_same_when_repeated_and_verify_notices_changes(exported):
    catalogue, out = exported
    catalogue.run("release", "export", "dr1", "--out", "again", "--format", "csv,fits", "--spectra")
    catalogue.run("release", "export", "dr1", "--out", "again", "--format", "parquet,votable,mrt")
    again = catalogue.folder / "again"
    assert (again / "manifest.json").read_bytes() == (out / "manifest.json").read_bytes()
    catalogue.run("release", "verify", again)
    (again / "stars.csv").write_text("source_id\n")
    (again / "shots.fits").unlink()
    faults = catalogue.run("release", "verify", again, status=1).err
    assert "stars.csv: has changed" in faults
    assert "shots.fits: is missing" in faults


def test_export_never_overwrites_other_files(worked):
    (worked.folder / "stars.csv").write_text("mine")
    result = worked.run("release", "export", "dr1", "--out", ".", status=1)
    assert "not from an export" in result.err
    assert [path.name for path in worked.folder.iterdir()] == ["stars.csv"]


def test_spectra_and_labels_go_out_only_on_request(worked):
    worked.run("release", "export", "dr1", "--out", "plain", "--format", "csv")
    assert not [*worked.folder.glob("plain/*label*"), *worked.folder.glob("plain/*.fits")]
    assert "neighbour_feh" not in read(worked.folder / "plain/candidates.csv")
    worked.run("release", "export", "dr1", "--out", "full", "--format", "csv", "--labels")
    assert len(read(worked.folder / "full/labels.csv")["feh"]) == 38


def test_exported_spectra_are_read_back_by_ingest(exported, catalogue):
    original, out = exported
    catalogue.run("ingest", "spectra", *out.glob("spectra_*.fits"))
    query = """SELECT source_id, instrument, resolution, frame, barycorr, resolving_power, flux
               FROM vac.spectra JOIN vac.spectrum_data USING (spectrum_id)
               ORDER BY mjd, source_id"""
    before, after = original.table(query), catalogue.table(query)
    assert before.drop(columns="flux").equals(after.drop(columns="flux"))
    assert np.array_equal(np.concatenate(before.flux), np.concatenate(after.flux), equal_nan=True)


@pytest.mark.parametrize("lengths", [(400, 600, 500), (1500, 3001, 3000, 1500)])
def test_spectra_of_several_lengths_share_a_file_and_keep_their_own_pixels(catalogue, lengths):
    rng, written = np.random.default_rng(0), {}
    for i, length in enumerate(lengths):
        written[f"{i}.fits"] = flux = rng.uniform(1, 2, length).astype("f4")
        cards = {"CRVAL1": 4000, "CDELT1": 1, "SPEC_RES": 900, "SPECSYS": "BARYCENT"}
        fits.writeto(catalogue.folder / f"{i}.fits", flux, fits.Header(cards))
    catalogue.run("ingest", "spectra", *written, "--medium", "air", "-j1")
    catalogue.run("release", "create", "dr1", "--allow-pending")
    catalogue.run("release", "export", "dr1", "--out", "out", "--format", "csv", "--spectra")
    (path,) = catalogue.folder.glob("out/spectra_*")
    table = fits.getdata(path)
    assert table["flux"].shape == (len(lengths), max(lengths))
    for row in table:
        flux = written[row["name"]]
        assert np.array_equal(row["flux"][: len(flux)], flux)
        assert np.array_equal(row["wavelength"][: len(flux)], 4000 + np.arange(len(flux)))
        assert np.isnan(row["flux"][len(flux) :]).all()


def test_owner_who_is_no_superuser_exports_the_same_spectra(exported):
    catalogue, out = exported
    role = f"owner_{catalogue.name}"
    with catalogue.database.connect() as connection:
        connection.execute(f"CREATE ROLE {role} IN ROLE pg_read_all_data")
        try:
            url = make_conninfo(catalogue.url, options=f"-c role={role}")
            with fibrecat.Catalogue(url) as opened:
                opened.export("dr1", out.with_name("owned"), formats=["csv"], spectra=True)
        finally:
            connection.execute(f"DROP ROLE {role}")
    spectra = list(out.glob("spectra_*"))
    assert len(spectra) == 2
    for path in spectra:
        assert (out.with_name("owned") / path.name).read_bytes() == path.read_bytes()


@given(
    st.lists(st.none() | st.lists(st.floats(width=32), max_size=4), min_size=1), st.integers(1, 3)
)
@settings(max_examples=15)
def test_ragged_arrays_in_any_batches_give_a_fits_file_whose_checksums_hold(tmp_path, rows, size):
    whole = pa.table({"name": ["a"] * len(rows), "flux": pa.array(rows, pa.list_(pa.float32()))})
    (path := tmp_path / "t.fits").unlink(missing_ok=True)
    WRITERS[".fits"](Table("spectra", whole.schema, lambda: iter(whole.to_batches(size))), path)
    with fits.open(path, checksum=True) as hdus:
        assert (hdus[1].verify_checksum(), hdus[1].verify_datasum()) == (1, 1)
        for found, row in zip(hdus[1].data["flux"].reshape(len(rows), -1), rows, strict=True):
            padded = (row or []) + [np.nan] * (len(found) - len(row or []))
            assert np.array_equal(found, padded, equal_nan=True)


def test_no_file_of_an_export_holds_a_path_of_the_server_or_the_name_of_a_label_file(
    exported, survey
):
    for path in exported[1].iterdir():
        for secret in (str(survey.folder.parent), "labels.csv", "benchmarks"):
            assert secret.encode() not in path.read_bytes(), (path.name, secret)


def test_exporting_again_without_labels_takes_them_out_in_every_format(worked):
    worked.run("release", "export", "dr1", "--out", "out", "--labels")
    worked.run("release", "export", "dr1", "--out", "out", "--format", "csv")
    out = worked.folder / "out"
    assert not [*out.glob("*label*")]
    assert all("neighbour_feh" not in read(path) for path in out.glob("candidates.*"))
    worked.run("release", "verify", out)
    (out / "labels.csv").write_text("teff\n5000\n")
    assert "labels.csv" in worked.run("release", "verify", out, status=1).err
