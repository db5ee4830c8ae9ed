"""A report of a survey with awkward stars, and Chromium to look at it. PYTEST_DONT_REWRITE"""

from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from fibrecat.core.parallel import Pool
from fibrecat.reports.site import browser
from tests.harness import Catalogue, program
from tests.surveys import virus_spectra, write_table

STARS_A_FILE = 10
# Neighbouring ids that are one number in double precision.
UNMOVING, POLAR = 6917528997577384321, 6917528997577384322
SCRIPT, FORMULA = "<img src=x onerror=alert(1)></script>", '=HYPERLINK("x"),1'


@dataclass
class Site:
    """Release dr2 has the simulated survey's 48 stars, UNMOVING and POLAR.

    Five more have no Gaia source: SCRIPT, seen twice, FORMULA, "nowhere" and two UVES stars.
    """

    catalogue: Catalogue
    folder: Path


def add_awkward_stars(catalogue):
    gaia = {"source_id": [UNMOVING, POLAR], "ra": [100.0, 10.0], "dec": [-30.0, 89.9999]}
    gaia |= {"pmra": [None, 3000.0], "pmdec": [None, 8000.0], "phot_g_mean_mag": [17.3, 12.0]}
    pd.DataFrame(gaia).to_csv(catalogue.folder / "more.csv", index=False)
    catalogue.run("ingest", "gaia", "more.csv")
    truth = pd.DataFrame({"teff": [5500] * 6, "logg": 4.0, "feh": -2.0, "rv": 300.0})
    spectra = virus_spectra(truth, [40, 40, 40, 20, 40, 40])
    names = ["unmoving", "polar", SCRIPT, "fainter", FORMULA, "nowhere"]
    spectra = [replace(s, name=name) for s, name in zip(spectra, names, strict=True)]
    tables = {
        "linked": (spectra[:2], {"source_id": [UNMOVING, POLAR]}),
        "placed": (spectra[2:5], {"ra": [200.0, 200.0001, 201.0], "dec": np.full(3, -5.0)}),
        "unplaced": (spectra[5:], {}),
    }
    for name, (rows, columns) in tables.items():
        path = write_table(catalogue.folder / f"{name}.fits", rows, **columns)
        catalogue.run("ingest", "spectra", path, "--jobs", 1)


@pytest.fixture(scope="session")
def site(server, _worked):
    add_awkward_stars(catalogue := server.catalogue(_worked))
    with mock.patch.object(Pool, "on_every_core", lambda _, function, *__: function(0)):
        catalogue.run("work")
    catalogue.run("release", "create", "dr2", "--title", "Ångström <b>")
    with mock.patch.object(browser, "PER_FILE", STARS_A_FILE):
        catalogue.run("report", "dr2", "--out", "site", "--home", "../survey.html")
    return Site(catalogue, catalogue.folder / "site")


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield (launched := playwright.chromium.launch(executable_path=program("chromium")))
        launched.close()


@pytest.fixture
def visit(chromium, site):
    """Opens a page, offline. It must raise no error, and ask for nothing that is not on disk."""
    contexts, trouble = [], []

    def opened(address="browser.html", folder=site.folder, **device):
        device = {"viewport": {"width": 1366, "height": 900}} | device
        contexts.append(chromium.new_context(offline=True, **device))
        page = contexts[-1].new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.url.startswith("http") and trouble.append(asked.url))
        page.goto(f"{folder.as_uri()}/{address}")
        return Observer(page)

    yield opened
    for context in contexts:
        context.close()
    assert not trouble, trouble


@dataclass
class Observer:
    """What someone at the browser does and sees."""

    page: object

    def fill(self, **fields):
        for name, value in fields.items():
            self.page.fill(f"#{name.replace('_', '-')}", str(value))

    def text(self, name):
        return self.page.locator(f"#{name}").inner_text()

    def wait_for(self, name, text):
        self.page.locator(f"#{name}", has_text=text).wait_for()

    def download(self, button="download"):
        with self.page.expect_download() as download:
            self.page.click(f"#{button}")
        kinds = {"source_id": "Int64", "name": str}
        return pd.read_csv(download.value.path(), dtype=kinds)

    def listed(self):
        """The Gaia ids of the stars that pass the filters."""
        query = "Array.from(browser.shown, (star) => IDS[star]).filter(Boolean)"
        return sorted(map(int, self.page.evaluate(query)))

    def point(self, x, y):
        """Where the map has these values, by the axes that it has drawn."""
        self.page.locator("#map").scroll_into_view_if_needed()
        corner = self.page.locator("#map").bounding_box()
        query = "([x, y]) => [browser.map.plot.scales.x(x), browser.map.plot.scales.y(y)]"
        right, down = self.page.evaluate(query, [float(x), float(y)])
        return corner["x"] + right, corner["y"] + down

    def drag(self, *points):
        self.page.mouse.move(*points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    def view(self, plot):
        return self.page.evaluate(f"browser.{plot}.plot.view")

    def curves(self):
        query = "browser.spectrum.curves.map((curve) => Array.from(curve.flux))"
        return [np.array(flux, float) for flux in self.page.evaluate(query)]
