import re

import pandas as pd
import pytest

from tests.harness import program


@pytest.fixture(scope="module")
def site(server, _worked):
    catalogue = server.catalogue(_worked)
    catalogue.run("report", "dr1", "--out", "site")
    return catalogue, catalogue.folder / "site"


def test_report_has_the_papers_figures_and_says_what_is_missing(site):
    page = (site[1] / "index.html").read_text()
    images = re.findall(r'<img src="(.+?)"', page)
    assert len(images) == 9
    assert all((site[1] / image).stat().st_size > 5000 for image in images)
    assert "No data. Ingest UVES spectra of 4 or more members" in page
    assert "Ångström &lt;b&gt;" in page
    assert f"<td>{site[0].value('SELECT error_floor FROM dr1.zero_points'):.2f}</td>" in page


def test_browser_filters_shows_a_spectrum_and_gives_a_target_list(site):
    from playwright.sync_api import expect, sync_playwright

    catalogue, folder = site
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        page, trouble = browser.new_page(offline=True), []
        page.on("pageerror", trouble.append)
        page.on("requestfailed", trouble.append)
        page.goto((folder / "browser.html").as_uri())
        expect(page.locator("#count")).to_have_text("96 of 96 spectra")

        page.wait_for_function("document.getElementById('map')._fullLayout?.xaxis._length > 0")
        x, y = page.evaluate(
            """() => { const map = document.getElementById('map');
                const box = map.getBoundingClientRect();
                const {xaxis, yaxis} = map._fullLayout;
                return [box.x + xaxis._offset + xaxis.d2p(STARS.x[0]),
                        box.y + yaxis._offset + yaxis.d2p(STARS.y[0])]; }"""
        )
        page.mouse.move(x, y, steps=3)
        page.wait_for_function("document.getElementById('map')._hoverdata")
        page.mouse.click(x, y)
        expect(page.locator("#details")).to_contain_text("Nearest labelled", timeout=30_000)
        assert page.locator("#spectrum .scatterlayer .trace").count() == 3

        for name, value in (("faintest", "18"), ("probability", "0.5"), ("epoch", "2116")):
            page.fill(f"#{name}", value)
        with page.expect_download() as download:
            page.click("#download")
        targets = pd.read_csv(download.value.path()).set_index("source_id").sort_index()
        browser.close()
    assert trouble == []
    stars = catalogue.table(
        """SELECT * FROM dr1.stars WHERE phot_g_mean_mag <= 18 AND source_id IN
           (SELECT source_id FROM dr1.candidates WHERE p_metal_poor >= 0.5) ORDER BY source_id"""
    )
    assert 0 < len(stars) < 48
    assert targets.index.tolist() == stars.source_id.tolist()
    assert targets.dec.to_numpy() == pytest.approx(
        (stars.dec + stars.pmdec * 100 / 3.6e6).to_numpy(), abs=1e-7
    )
