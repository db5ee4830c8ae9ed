"""Releases loaded into the real DaCHS, and queried as TOPCAT and pyvo do."""

import numpy as np
import pytest
import pyvo
from astropy.table import Table
from psycopg.adapt import Loader
from psycopg.types.string import TextLoader

from fibrecat.db.glossary import RELATIONS
from tests.dachs import serving, tap_url, taplint
from tests.harness import cookbook

ODD_TEXTS = ["giant α", "<b>&amp; \\x 'a' \"b\" 100%", " padded ", "two\nlines", "None", "🔭 star"]
# A VOTable cannot tell empty text from NULL, and its characters have 16 bits.
SERVED_AS = {"": None, "🔭 star": r"\U0001f52d star", False: 0, True: 1}
TITLE = r"Ångström <b> & \alpha \getConfig{web}{sitename}"
WHOLE, PART = "tap_whole", "first_release"  # ADQL reserves `first`


@pytest.fixture(scope="module")
def served(server, request):
    """A whole release, beside a limited one that lacks what schema 0001 lacked."""
    tap_url()
    catalogue = server.catalogue(request.getfixturevalue("_worked"))
    with catalogue.database.connect() as connection:
        for spectrum_id, text in enumerate(ODD_TEXTS, 1):
            command = "UPDATE store.spectra SET object = %s WHERE spectrum_id = %s"
            connection.execute(command, [text, spectrum_id])
        connection.execute("UPDATE store.shown_stars SET feh = -3, c_fe = 2 WHERE ra > 180")
        catalogue.run("release", "create", WHOLE, "--title", TITLE, "--authors", "O'Neil & Co")
        catalogue.run("release", "create", "first", "--shot", 20200908007)
        connection.execute("DROP TABLE first.abundances; ALTER TABLE first.stars DROP v_r CASCADE")
    catalogue.run("release", "export", WHOLE, "--out", WHOLE, "--format", "dachs", "--labels")
    with catalogue.open() as opened:
        opened.export("first", catalogue.folder / "tap_part", formats=["dachs"])
    with serving([catalogue.folder / WHOLE, catalogue.folder / "tap_part"]) as tap:
        yield catalogue, tap


def comparable(rows):
    """Sorted, with None for NULL."""
    cells = [[SERVED_AS.get(value, value) for value in row] for row in rows]
    return sorted(cells, key=lambda row: [(value is None, value or 0) for value in row])


def by_tap(tap, query, **options):
    """The names of the columns, and the rows."""
    table = tap.run_sync(query, maxrec=100_000, **options).to_table()
    return table.colnames, comparable(zip(*(c.tolist() for c in table.itercols()), strict=True))


def by_sql(catalogue, query):
    with catalogue.database.connect() as connection:
        connection.adapters.register_loader("jsonb", TextLoader)
        connection.adapters.register_loader("timestamptz", TextLoader)
        connection.adapters.register_loader("float4", RealLoader)
        cursor = connection.execute(query)
        return [column.name for column in cursor.description], comparable(cursor)


class RealLoader(Loader):
    def load(self, data):
        return float(np.float32(bytes(data)))


def test_every_value_of_every_table_is_served_as_it_is_stored(served):
    catalogue, tap = served
    for name in (name for name, relation in RELATIONS.items() if relation.key):
        query = f"SELECT * FROM {WHOLE}.{name}"
        assert by_tap(tap, query) == by_sql(catalogue, query), name


def test_cone_agrees_with_sql_over_tap_and_as_a_cone_search(served):
    catalogue, tap = served
    inside = set(catalogue.table(f"SELECT source_id FROM {WHOLE}.cone(0, 20, 72)").source_id)
    assert 5 < len(inside) < 48
    circle = "CONTAINS(POINT('ICRS', ra, dec), CIRCLE('ICRS', 0, 20, 0.02)) = 1"
    assert set(tap.run_sync(f"SELECT * FROM {WHOLE}.stars WHERE {circle}")["source_id"]) == inside
    cone = pyvo.dal.SCSService(tap.baseurl.removesuffix("tap") + f"{WHOLE}/q/cone/scs.xml")
    assert set(map(int, cone.search((0, 20), 0.02)["source_id"])) == inside


def test_join_across_two_releases_agrees_with_sql(served):
    catalogue, tap = served
    query = f"""SELECT source_id, spectrum_id, s.rv, v.rv AS visit
                FROM {WHOLE}.stars AS s JOIN {{}}.radial_velocities AS v USING (source_id)"""
    names, rows = by_tap(tap, query.format(PART))
    assert len(rows) == 48
    assert (names, rows) == by_sql(catalogue, query.format("first"))


def test_uploaded_targets_are_matched_as_in_sql(served, survey):
    catalogue, tap = served
    offsets_arcsec = np.linspace(0, 3, len(survey.stars))
    targets = Table({"ra": survey.stars.ra, "dec": survey.stars.dec + offsets_arcsec / 3600})
    targets["target"] = np.arange(len(targets))
    found = by_tap(
        tap,
        f"""SELECT t.target, s.source_id FROM TAP_UPLOAD.mine AS t JOIN {WHOLE}.stars AS s
            ON 1 = CONTAINS(POINT('ICRS', s.ra, s.dec), CIRCLE('ICRS', t.ra, t.dec, 1.5 / 3600))""",
        uploads={"mine": targets},
    )
    values = ", ".join(map(str, targets.as_array().tolist()))
    expected = by_sql(
        catalogue,
        f"""SELECT target, source_id FROM (VALUES {values}) AS t (ra, "dec", target),
            {WHOLE}.cone(t.ra, t.dec, 1.5)""",
    )
    assert 20 < len(found[1]) < len(targets)
    assert found == expected


def test_units_ucds_descriptions_and_indexes_are_declared(served):
    _, tap = served
    query = f"SELECT * FROM tap_schema.columns WHERE table_name = '{WHOLE}.stars'"
    columns = tap.run_sync(query).to_table()
    columns.add_index("column_name")
    assert list(columns.loc["teff"]["unit", "ucd", "description"]) == [
        "K",
        "phys.temperature.effective",
        "Effective temperature",
    ]
    assert {"source_id", "ra", "dec"} <= set(columns["column_name"][columns["indexed"] == 1])
    assert len(tap.run_sync(f"SELECT * FROM {PART}.uves_parameters")) == 0
    assert TITLE in tap.run_sync("SELECT description FROM tap_schema.schemas")["description"]


def test_each_example_gives_the_rows_of_its_recipe(served):
    catalogue, tap = served
    recipes = [code for _, language, code in cookbook() if language == "sql" and "all_" not in code]
    examples = [example["QUERY"] for example in tap.examples]
    whole = [query for query in examples if WHOLE in query]
    for recipe, query in zip(recipes, whole, strict=True):
        names, rows = by_tap(tap, query)
        expected_names, expected_rows = by_sql(catalogue, recipe.replace("vac.", f"{WHOLE}."))
        assert (names, len(rows) > 0) == (expected_names, True), query
        for ours, theirs in zip(rows, expected_rows, strict=True):
            close = [pytest.approx(v, rel=1e-5) if isinstance(v, float) else v for v in theirs]
            assert ours == close, query
    # The other release has no abundances, labels or v_r, which three recipes need.
    assert len(examples) == 2 * len(whole) - 3


def test_taplint_finds_no_error_and_nothing_amiss_in_the_releases(served):
    reports = taplint(served[1].baseurl, "maxrepeat=100", "stages=-OBS -LOC")
    assert [line for line in reports if not line.startswith("W-")] == []
    ours = (WHOLE, PART, "W-EXA-EXVL", "W-EXA-QERR")
    assert [line for line in reports if any(word in line for word in ours)] == []
