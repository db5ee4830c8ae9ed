"""The recipes of docs/cookbook.md, run as a member would."""

from contextlib import chdir

import pytest

from tests.harness import cookbook

COLUMNS = "feh, c_fe, c_fe_is_limit, v_r, v_phi, v_z, l_z, eccentricity"
STARS = {
    "sun": "0, 0, false, -11, 232, 7, 1858, 0.08",
    "thick disc": "-0.8, 0.1, false, 60, 170, 50, 1400, 0.3",
    "heated disc": "-0.4, 0, false, 180, 40, 60, 320, 0.85",
    "sausage": "-1.2, 0, false, 280, 10, 40, 80, 0.95",
    "retrograde": "-2.4, 1.2, true, 50, -150, 90, -1200, 0.4",
    "carbon-rich": "-2.8, 1.9, false, 70, 150, -60, 1200, 0.4",
}


@pytest.fixture
def planted(worked):
    """The names of the stars above by their ids. All others are like the Sun."""
    ids = worked.table("SELECT source_id FROM vac.stars ORDER BY 1").source_id.tolist()
    change = f"UPDATE store.shown_stars SET (flags, {COLUMNS}) = (0, {{}})"
    with worked.database.connect() as connection:
        connection.execute(change.format(STARS["sun"]))
        for source_id, values in zip(ids, STARS.values(), strict=False):
            connection.execute(change.format(values) + " WHERE source_id = %s", [source_id])
    return dict(zip(ids, STARS, strict=False))


def test_every_recipe_in_the_cookbook_runs_and_finds_rows(worked, survey, planted):
    worked.run("work", "rv", "--trial", rv__method="ccf")
    survey.stars[["ra", "dec"]][:3].to_csv(worked.folder / "targets.csv", index=False)
    recipes = cookbook()
    assert len(recipes) >= 10
    url = worked.run("db", "url").out.strip()
    for _, language, code in recipes:
        if language == "sql":
            assert len(worked.run("query", code).out.splitlines()) > 1, code
        else:
            with chdir(worked.folder):
                exec(code, names := {"URL": url})
            assert len(names["table"]) > 0, code


def test_halo_accreted_and_carbon_rich_stars_each_take_two_lines(worked, planted):
    recipes = {title: code for title, _, code in cookbook()}
    for title, expected in {
        "Halo stars": {"heated disc", "sausage", "retrograde"},
        "Accreted stars": {"sausage", "retrograde"},
        "Carbon-rich very metal-poor stars": {"carbon-rich"},
    }.items():
        assert len(recipes[title].splitlines()) <= 2
        assert {planted[i] for i in worked.table(recipes[title]).source_id} == expected
