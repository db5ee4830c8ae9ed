"""The tables for VizieR and the journals: their ReadMe, their rounding and their credits."""

import re
import tomllib

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import yaml
from astropy.table import Table as AstropyTable
from hypothesis import example, given
from hypothesis import strategies as st

from fibrecat.reports.formats.mrt import write_mrt
from fibrecat.reports.formats.table import Table
from tests.harness import ROOT

pytestmark = pytest.mark.filterwarnings("error::astropy.units.UnitsWarning")


@pytest.fixture(scope="module")
def out(server, _worked):
    catalogue = server.catalogue(_worked)
    catalogue.run("release", "export", "dr1", "--out", "out", "--format", "mrt,parquet", "--labels")
    return catalogue.folder / "out"


def written(folder, **columns):
    """The records of a machine-readable table, and what Astropy reads from it."""
    write_mrt(Table.in_memory("stars", pa.table(columns)), path := folder / "t.mrt")
    records = path.read_text().rpartition("-" * 80 + "\n")[2].splitlines()
    return records, AstropyTable.read(path, format="ascii.mrt")


def test_astropy_reads_every_table_with_the_readme_and_within_its_errors(out):
    summary = re.findall(r"^(\w+)\.dat +(\d+) +(\d+)", (out / "ReadMe").read_text(), re.MULTILINE)
    assert {name for name, *_ in summary} == {path.stem for path in out.glob("*.parquet")}
    for name, length, records in summary:
        lines = (out / f"{name}.dat").read_text().splitlines()
        assert [len(line) for line in lines] == [int(length)] * int(records)
        found = AstropyTable.read(out / f"{name}.dat", readme=out / "ReadMe", format="ascii.cds")
        journal = AstropyTable.read(out / f"{name}.mrt", format="ascii.mrt")
        exact = pyarrow.parquet.read_table(out / f"{name}.parquet")
        assert found.colnames == exact.column_names
        for field in exact.schema:
            values, stored = found[field.name].tolist(), exact[field.name].to_pylist()
            assert values == journal[field.name].tolist()
            assert found[field.name].description == field.metadata[b"description"].decode()
            if pa.types.is_floating(field.type):
                assert [v is None for v in values] == [v is None for v in stored]
                change = abs(np.array(values, float) - np.array(stored, float))
                assert not (change > allowed_change(exact, field.name)).any(), (name, field.name)
            else:
                escaped = [
                    v.replace("α", r"\u03b1") or None if type(v) is str else v for v in stored
                ]
                assert values == escaped, (name, field.name)


def allowed_change(table, name):
    size = abs(table[name].to_numpy().astype(float))
    if name in ("ra", "dec", "mjd"):
        return {"mjd": 1e-8}.get(name, 1e-11)
    if name.endswith("_err"):
        return 0.05 * size
    without_error = np.minimum(0.05 * size, np.maximum(5e-4, 5e-5 * size))
    if f"{name}_err" not in table.column_names:
        return without_error
    error = table[f"{name}_err"].to_numpy().astype(float)
    return np.where(error > 0, 0.05 * error, without_error)


def test_each_value_is_rounded_at_the_second_digit_of_its_own_error(tmp_path):
    records, _ = written(
        tmp_path,
        rv=[-123.45678, 0.12345, -0.004, 999.96, None, -0.51234],
        rv_err=[27.3, 0.01234, 1.26, 3.0, None, None],
    )
    assert records == [
        "-123.    27.   ",
        "   0.123  0.012",
        "   0.0    1.3  ",
        "1000.0    3.0  ",
        "               ",
        "  -0.512       ",
    ]


def test_tiny_numbers_positions_times_and_ids_survive(tmp_path):
    columns = {
        "source_id": [2**63 - 1, 604911375882674560],
        "ra": [132.84567891234, 5.23e-5],
        "ra_err": [250.0, 0.012],
        "mjd": [59100.31234567, 51544.0],
        "p_metal_poor": [3.2e-17, 0.99954],
        "flux": [3.217e-17, -1.5e-15],
        "flux_err": [1.1e-19, 2e-16],
        "my_own": [3.2e-17, 132.845678912345],
    }
    _, table = written(tmp_path, **columns)
    assert {name: table[name].tolist() for name in columns} == columns


SIZES = st.floats(-1e6, 1e6) | st.floats(-1e300, 1e300)


@given(st.lists(st.tuples(SIZES, st.floats(1e-6, 1e3) | st.floats(1e-300, 1e300)), min_size=1))
@example([(-9.996, 0.5), (-0.96, 9.99)])
def test_rounding_moves_no_value_by_more_than_a_twentieth_of_its_error(tmp_path, pairs):
    rv, rv_err = np.array(pairs).T
    _, table = written(tmp_path, rv=rv, rv_err=rv_err)
    assert (abs(table["rv"].data - rv) <= 0.05 * rv_err + 1e-14 * abs(rv)).all()
    assert table["rv_err"].data == pytest.approx(rv_err, rel=0.05, abs=0)


def test_numbers_that_are_not_finite_are_blank(tmp_path):
    _, table = written(tmp_path, n=[1, 2, 3], rv=[np.inf, np.nan, 1.5], x=[1e-40, -np.inf, 1.0])
    assert (table["rv"].tolist(), table["x"].tolist()) == ([None, None, 1.5], [1e-40, None, 1])


def test_readme_has_keywords_and_a_reference_for_each_credit(out):
    text = (out / "ReadMe").read_text(encoding="ascii")
    assert max(map(len, text.splitlines())) <= 80
    assert text.startswith("Angstrom <b>\n")
    assert re.search(r"^ADC_Keywords: .*Radial velocities.*^Keywords: \w", text, re.M | re.S)
    credits, references = text.split("Acknowledgements:")[1].split("References:")
    for name in ("ESA/Gaia/DPAC", "MARCS", "ATLAS9", "VALD", "Gaia-ESO", "MIST", "Schlegel"):
        assert name in credits
    papers = re.findall(r"^    (.+?) +(\d{4}\S{15})$", references, re.MULTILINE)
    assert ("Gustafsson et al. 2008", "2008A&A...486..951G") in papers
    assert len(papers) == len(re.findall(r"\s(?:19|20)\d\d\b", credits))


def test_release_credits_only_what_it_holds(worked):
    worked.run("release", "create", "part", "--shot", 20200908007)
    worked.run("release", "export", "part", "--out", "out", "--format", "mrt")
    text = (worked.folder / "out/ReadMe").read_text()
    assert ("ATLAS9" in text, "MARCS" in text) == (True, False)


def test_citation_files_name_the_release_and_this_version_of_fibrecat(out):
    release = yaml.safe_load((out / "CITATION.cff").read_text())
    assert (release["title"], release["authors"]) == ("Ångström <b>", [{"name": "The survey"}])
    ours = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert (ours["version"], ours["license"]) == (project["version"], project["license"])
