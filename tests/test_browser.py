"""The candidate browser, in Chromium, from disk and offline."""

import shutil

import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from matplotlib.path import Path as Polygon

from tests.sites import FORMULA, POLAR, SCRIPT, UNMOVING

pytest_plugins = ["tests.sites"]

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
# Each star at the place of its best visit.
PLACED = """SELECT DISTINCT ON (source_id) source_id, x, y, stars.p_metal_poor, phot_g_mean_mag
            FROM dr2.stars JOIN dr2.spectra AS s USING (source_id)
            JOIN dr2.candidates USING (source_id, spectrum_id) ORDER BY source_id, s.snr DESC"""


def ids(site, condition):
    query = f"SELECT source_id FROM dr2.stars WHERE {condition} ORDER BY 1"
    return site.catalogue.table(query).source_id.tolist()


def test_target_list_has_each_stars_own_values_once(site, visit):
    observer = visit()
    assert observer.text("count") == "55 of 55 stars"
    observer.fill(epoch=2116)
    targets = observer.download()
    assert len(targets) == 55
    assert targets.p_metal_poor.dropna().is_monotonic_decreasing
    linked = targets.dropna(subset="source_id").sort_values("source_id", ignore_index=True)
    stars = site.catalogue.table("SELECT * FROM dr2.stars ORDER BY source_id")
    assert linked.designation.tolist() == [f"Gaia DR3 {number}" for number in stars.source_id]
    shared = linked.columns.intersection(stars.columns).drop(["ra", "dec", "source_id"])
    assert {"p_metal_poor", "rv", "feh", "distance", "flags", "is_candidate"} <= set(shared)
    assert linked.source_id.equals(stars.source_id)
    for name in shared:
        ours, stored = (rows[name].astype("Float32") for rows in (linked, stars))
        pd.testing.assert_series_equal(ours, stored)

    moving = stars.dropna(subset="pmra")
    start = SkyCoord(moving.ra, moving.dec, unit="deg")
    angle = np.arctan2(moving.pmra, moving.pmdec).to_numpy() * units.rad
    arc = (np.hypot(moving.pmra, moving.pmdec) * (2116 - moving.ref_epoch)).to_numpy() * units.mas
    listed = SkyCoord(linked.ra[moving.index], linked.dec[moving.index], unit="deg")
    assert POLAR in moving.source_id.tolist()
    assert listed.separation(start.directional_offset_by(angle, arc)).arcsec.max() < 0.01
    assert set(linked.epoch[moving.index]) == {2116}
    unmoving = linked.set_index("source_id").loc[UNMOVING]
    assert unmoving[["ra", "dec", "epoch"]].tolist() == [100, -30, 2016]


def test_stars_without_gaia_are_listed_once_and_their_names_stay_text(visit):
    observer = visit()
    targets = observer.download().set_index("name")
    assert "fainter" not in targets.index
    assert targets.loc[SCRIPT, ["ra", "dec", "n_spectra"]].tolist() == [200, -5, 2]
    assert targets.loc[f"'{FORMULA}", "ra"] == 201
    assert targets.loc["nowhere", ["source_id", "ra", "dec", "epoch"]].isna().all()
    observer.fill(search="<IMG")
    observer.wait_for("details", "It has no Gaia source")
    assert observer.text("star-name") == SCRIPT
    assert SCRIPT in observer.text("record")
    assert observer.page.locator("img").count() == 0
    observer.page.reload()
    observer.wait_for("record", "fainter")


def test_back_keeps_the_form_the_map_and_the_list_in_step(site, visit):
    observer, stars = visit(), site.catalogue.table(PLACED)
    page, wanted = observer.page, stars.query("phot_g_mean_mag <= 18 and p_metal_poor >= 0.9")
    observer.fill(faintest=18, probability=0.9)
    page.click("text=Report")
    page.wait_for_url("**/index.html")
    page.go_back()
    observer.wait_for("count", f"{len(wanted)} of 55")
    assert [page.input_value(name) for name in ("#faintest", "#probability")] == ["18", "0.9"]
    assert sorted(observer.download().source_id) == wanted.source_id.tolist()
    apart = wanted[wanted.source_id < UNMOVING]  # the awkward stars are twins, on one spot
    assert len(apart) > 1
    for star in apart.itertuples():
        page.mouse.click(*observer.point(star.x, star.y))
        observer.wait_for("details", f"Source id{star.source_id}")


def test_address_holds_the_star_filters_and_zoom(visit):
    first = visit()
    first.fill(feh_max=-0.5, epoch=2030.5)
    first.page.select_option("#colour", "teff")
    for control in ("#zoom-in", "text=H & K", "#list >> text=Teff", "#next"):
        first.page.click(control)
    second = visit(first.page.url.rpartition("/")[2])
    assert second.text("star-name") == first.text("star-name")
    assert second.view("map") == pytest.approx(first.view("map"))
    assert second.view("spectrum")[:2] == [3880, 4020]
    assert second.page.input_value("#colour") == "teff"
    assert (targets := second.download()).equals(first.download())
    assert targets.teff.is_monotonic_increasing
    second.page.goto(f"{second.page.url.partition('#')[0]}#star=1&view=0_0_x&sort=no&plane=no")
    second.wait_for("count", "55 of 55")
    assert second.text("star-name") == "No star chosen"


@pytest.mark.parametrize("fault", ["missing", "cut short", "of other stars"])
def test_data_file_that_fails_says_so_and_leaves_no_other_star_showing(
    site, visit, tmp_path, fault
):
    folder = shutil.copytree(site.folder, tmp_path / "site")
    whole = (path := folder / "browser-data/spectra-1.js").read_bytes()
    path.unlink()
    if fault != "missing":
        other = path.with_name("spectra-2.js").read_bytes()
        path.write_bytes(b"" if fault == "cut short" else other)
    observer = visit(folder=folder)
    observer.page.evaluate("browser.choose(0)")
    observer.wait_for("details", "Parameters")
    observer.page.evaluate("browser.choose(10)")
    observer.wait_for("details", "Cannot show this star")
    assert (observer.curves(), observer.text("record")) == ([], "")
    path.write_bytes(whole)
    observer.page.evaluate("browser.choose(11)")
    observer.wait_for("details", "Parameters")


def test_page_without_its_stars_says_which_file_is_missing(site, chromium, tmp_path):
    folder = shutil.copytree(site.folder, tmp_path / "site")
    (folder / "browser-data/stars.js").unlink()
    (page := chromium.new_page()).goto((folder / "browser.html").as_uri())
    assert page.inner_text("#trouble").startswith("browser-data/stars.js is missing or damaged.")
    page.close()


def test_page_loads_no_library_that_could_share_its_data(site):
    for path in [site.folder / "browser.html", *(site.folder / "browser-data").iterdir()]:
        assert b"http:" not in (text := path.read_bytes())
        assert b"https:" not in text


def test_mjd_as_the_epoch_is_refused_with_its_year(visit):
    observer = visit()
    for epoch, advice in ((61406, "MJD 61406 is 2027.00"), (2461406, "a year"), ("", "a year")):
        observer.fill(epoch=epoch)
        assert advice in observer.text("epoch-problem")
        assert observer.page.is_disabled("#download")


@pytest.mark.parametrize("tool", ["box", "lasso"])
def test_box_or_lasso_selects_the_stars_inside(site, visit, tool):
    observer, stars = visit(), site.catalogue.table(PLACED)
    (left, middle), (low, high) = stars.x.quantile([0, 0.6]) - 0.01, stars.y.agg(["min", "max"])
    corners = [(left, low - 0.01), (middle, low - 0.01), (middle, high + 0.01), (left, high + 0.01)]
    corners = corners[: 4 if tool == "box" else 3]
    observer.page.select_option("#tool", tool)
    observer.drag(*(observer.point(*corner) for corner in corners[:: 2 if tool == "box" else 1]))
    inside = stars.source_id[Polygon(corners).contains_points(stars[["x", "y"]])].tolist()
    assert 0 < len(inside) < len(stars)
    assert sorted(observer.download().source_id.dropna()) == inside
    observer.page.reload()
    assert observer.listed() == inside
    observer.page.click("#clear-region")
    assert observer.text("count") == "55 of 55 stars"


def test_filters_choose_the_stars_that_sql_does(site, visit):
    observer = visit()
    for fields, condition in (
        ({"feh_min": -1, "feh_max": -0.2}, "feh BETWEEN -1 AND -0.2 AND NOT feh_is_limit"),
        ({"carbon_min": -0.05}, "c_fe >= -0.05 AND NOT c_fe_is_limit"),
        ({"distance_min": 3000, "distance_max": 1000}, "distance BETWEEN 1000 AND 3000"),
        ({"brightest": 17.3, "faintest": 17.3}, f"source_id = {UNMOVING}"),
        ({"ra_min": 359, "ra_max": 0.001}, "ra >= 359 OR ra <= 0.001"),
        ({"dec_max": 0}, '"dec" <= 0'),
        ({"centre": "0 20", "radius": 0.01}, 'vac.separation(ra, "dec", 0, 20) <= 36'),
        ({"centre": "06:40:00 -29:30:00"}, f"source_id = {UNMOVING}"),
    ):
        observer.page.click("#clear-filters")
        observer.fill(**fields)
        assert 0 < len(expected := ids(site, condition)) < 50, condition
        assert observer.listed() == expected, condition
    observer.fill(centre="M92")
    assert "centre in degrees" in observer.text("filter-problem")
    assert observer.page.is_disabled("#download")
    observer.page.click("#clear-filters")
    observer.page.check("#candidates")
    assert observer.listed() == ids(site, "is_candidate")


def test_upper_limit_passes_a_ceiling_but_is_not_taken_for_a_high_value(visit):
    observer = visit(f"browser.html#star={POLAR}")
    observer.page.evaluate("STARS.c_fe[browser.star] = 2; STARS.c_fe_is_limit[browser.star] = 1")
    observer.fill(carbon_max=2)
    assert POLAR in observer.listed()
    for _ in ("ascending", "descending"):
        observer.page.click("#list th >> text=[C/Fe]")
    assert observer.download().c_fe[0] < 2
    observer.fill(carbon_min=1)
    assert POLAR not in observer.listed()


def test_keys_step_through_the_list_keep_the_zoom_and_mark_stars(site, visit):
    observer = visit("browser.html#sort=phot_g_mean_mag")
    page = observer.page
    brightest = site.catalogue.table("SELECT * FROM dr2.stars ORDER BY phot_g_mean_mag").source_id
    page.keyboard.press("ArrowDown")
    page.hover("#spectrum")
    page.mouse.wheel(0, -600)
    page.wait_for_url("**band=**")
    band = observer.view("spectrum")
    assert band[1] - band[0] == pytest.approx(1700 / 4)
    for key in ("m", "j", "j", "j", "ArrowUp", "m"):
        page.keyboard.press(key)
    observer.wait_for("details", str(brightest[2]))
    assert observer.view("spectrum") == band
    page.goto("about:blank")
    page.goto(f"{site.folder.as_uri()}/browser.html#sort=phot_g_mean_mag")
    assert observer.download("download-marked").source_id.tolist() == brightest[[0, 2]].tolist()


def test_search_finds_the_exact_gaia_id_even_if_filtered_out(visit):
    observer = visit("browser.html#faintest=13")
    observer.fill(search=f" Gaia DR3 {UNMOVING}")
    observer.wait_for("details", f"Source id{UNMOVING}")
    assert "no proper motion" in observer.text("details")
    assert observer.text("star-name") == "unmoving (filtered out)"
    observer.fill(search=UNMOVING - 1)
    assert observer.text("found") == "No such star"


def test_star_shows_its_visits_model_gaia_values_and_follow_up(site, visit):
    star = next(site.catalogue.table("SELECT * FROM dr2.stars ORDER BY n_rv DESC").itertuples())
    observer = visit(f"browser.html#star={star.source_id}")
    observer.wait_for("legend", "Mean of 2 visits")
    assert f"{star.phot_g_mean_mag:.2f} mag" in observer.text("details")
    assert all(text in observer.text("record") for text in ("2020-09-08", "2020-12-17", "None yet"))
    observer.page.check("#neighbour")
    observer.wait_for("legend", "Nearest labelled")
    assert np.nanmedian(observer.curves()[2]) == pytest.approx(0, abs=0.1)
    observer.page.uncheck("#neighbour")

    observer.fill(search=POLAR)
    observer.wait_for("details", f"Source id{POLAR}")
    data, model = observer.curves()
    assert np.std(data - model) < 1.5 / 40  # the noise; at 300 km/s, lines out of place add more
    assert 3640 + 2 * np.argmin(data[:155]) == pytest.approx(3933.7, abs=2)

    observer.fill(search="B 0")
    observer.wait_for("record", "[Mg/Fe]")
    assert "Followed up" in observer.text("details")
    assert observer.curves() == []


def test_phone_fits_the_page_and_taps_and_pinches(site, visit):
    observer, star = visit(**PHONE), next(site.catalogue.table(PLACED).itertuples())
    page = observer.page
    page.touchscreen.tap(*(place := observer.point(star.x, star.y)))
    observer.wait_for("details", str(star.source_id))
    page.tap("summary")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.tap("summary")
    before, session = observer.view("map"), page.context.new_cdp_session(page)
    place = observer.point(np.mean(before[:2]), np.mean(before[2:]))
    for kind, gap in (("touchStart", 20), ("touchMove", 40), ("touchMove", 60)):
        fingers = [{"x": place[0] + side * gap, "y": place[1], "id": side + 1} for side in (-1, 1)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert np.ptp(observer.view("map")[:2]) == pytest.approx(np.ptp(before[:2]) / 3, rel=0.05)


def test_every_control_has_a_label(visit):
    unlabelled = """[...document.querySelectorAll("input, select, button, canvas")].filter((each) =>
        !(each.ariaLabel || each.labels?.length || each.matches("button") && each.textContent))"""
    assert visit().page.evaluate(f"{unlabelled}.map((each) => each.outerHTML)") == []
