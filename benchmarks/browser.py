"""The candidate browser in Chromium, from disk, on 120,000 stars or on the reports given."""

import argparse
import shutil
import time
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.harness import scratch
from benchmarks.inputs import write_inputs
from benchmarks.scale import multiply

SIZE = 0.122  # of the papers' survey; ten copies of it are 120,450 stars
REPEATS = 5
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
IS_OPEN = """document.querySelector("#count").textContent
             && document.querySelector("canvas#map, #map canvas")"""  # the first release's, too


def write_site(survey):
    write_inputs(survey.folder, SIZE)
    for command in ("ingest gaia gaia.csv", "ingest spectra low.fits", "work"):
        survey.run(*command.split())
    multiply(survey)
    survey.run("release", "create", "dr1", "--allow-pending")
    print("report:", survey.run("report", "dr1", "--out", "site"))
    return survey.folder / "site"


def actions(page, site):
    """Each ends when the page has done what was asked."""

    def open_page():
        page.goto((site.resolve() / "browser.html").as_uri())
        page.wait_for_function(IS_OPEN)

    def show_star():
        page.keyboard.press("j")
        page.wait_for_selector("#details h3")

    def download():
        with page.expect_download() as started:
            page.dispatch_event("#download", "click")
        started.value.path()

    yield "open", open_page
    if page.locator("#list").count():
        yield "show a star", show_star
        yield "sort", lambda: page.dispatch_event("#list >> text=Teff", "click")
        yield "zoom", lambda: page.dispatch_event("#zoom-in", "click")
        yield "download all", download
    yield "filter", lambda: (page.fill("#faintest", "18"), page.press("#faintest", "Enter"))


def time_site(playwright, site):
    """Seconds for each action, in a browser that has just started."""
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
    )
    page, timings = browser.new_page(viewport={"width": 1366, "height": 900}), {}
    page.set_default_timeout(120_000)
    for name, action in actions(page, site):
        start = time.perf_counter()
        action()
        page.evaluate(PAINTED)
        timings[name] = time.perf_counter() - start
    timings["points"] = page.evaluate("STARS.x.length")
    browser.close()
    return timings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", type=Path, help="folders that `report` has written")
    sites = parser.parse_args().sites
    with scratch() as survey, sync_playwright() as playwright:
        for site in sites or [write_site(survey)]:
            timings = pd.DataFrame(time_site(playwright, site) for _ in range(REPEATS))
            print(site, timings.agg(["median", "max"]).round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main()
