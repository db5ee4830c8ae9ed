"""The report's page, and the stars that it is made from."""

import json
import re
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fibrecat.core.spectrum import Spectrum
from fibrecat.reports import catalogue as reading
from fibrecat.reports.figures import parameters
from fibrecat.reports.repeats import precision, repeat_pairs
from fibrecat.reports.site import curves
from fibrecat.reports.site.packing import Columns
from fibrecat.reports.site.sections import sections
from fibrecat.reports.validation import Validation
from tests.surveys import write_table

pytest_plugins = ["tests.sites"]

FIGURES = "sky snr distributions cmd references repeats tsne kiel abundances orbits benchmarks"


@contextmanager
def rows_of(catalogue, schema):
    with catalogue.database.connect() as connection:
        connection.execute(f"SET search_path = {schema}")
        yield reading.Catalogue(connection)


def table(observer, section):
    rows = observer.page.locator(f"#{section} tr").all_inner_texts()
    return [row.split("\t") for row in rows]


def test_report_has_its_figures_and_says_what_is_missing(site, visit):
    observer = visit("index.html", viewport={"width": 360, "height": 740})
    shown = "[...document.images].filter((image) => image.naturalWidth).map((i) => i.src)"
    assert [re.search(r"(\w+)\.png", src)[1] for src in observer.page.evaluate(shown)] == (
        FIGURES.split()
    )
    assert "No data. Ingest UVES spectra of 4 or more members" in observer.text("cluster")
    assert observer.page.inner_text("h1") == "Ångström <b>"
    assert observer.page.evaluate("document.documentElement.scrollWidth") == 360
    floor = site.catalogue.value("SELECT max(error_floor) FROM dr2.zero_points")
    assert f"{floor:.2f} km/s" in observer.text("zero-points")
    assert "1.48 times the median absolute deviation" in observer.text("repeats")


def test_each_page_links_to_the_others(visit):
    for page in ("index.html", "browser.html"):
        links = visit(page).page.locator("header a").all()
        assert [link.get_attribute("href") for link in links] == [
            *("../survey.html", "index.html", "browser.html", "validation.json")
        ]


def test_live_catalogue_with_nothing_in_it_gives_a_report_that_says_so(catalogue, visit):
    catalogue.run("report", "vac", "--out", "site")
    observer = visit("index.html", catalogue.folder / "site")
    assert "No data. Ingest spectra that have positions." in observer.text("sky")
    observer.page.click("text=Candidate browser")
    observer.wait_for("count", "0 of 0 stars")


def test_counts_are_of_stars_and_the_benchmark_table_has_the_plain_differences(site, visit):
    observer, catalogue = visit("index.html"), site.catalogue
    counts, stars = (
        dict(table(observer, "counts")),
        catalogue.count("dr2.stars WHERE is_candidate"),
    )
    assert stars < catalogue.count("dr2.candidates WHERE is_candidate AND source_id IS NOT NULL")
    assert counts["Stars that are metal-poor candidates"] == str(stars)
    assert counts["Stars"] == "50"
    assert counts["Further candidate stars among those"] == "3"

    miss = catalogue.value("SELECT teff - 4700 FROM dr2.uves_parameters WHERE teff < 5000")
    heading, *rows = table(observer, "benchmarks")
    assert heading == ["Group", "Parameter", "Stars", "Spectra", "Mean", "Rms"]
    (giant,) = (row for row in rows if row[:2] == ["giant", "Teff"])
    assert float(giant[4].replace("−", "-").removesuffix(" K")) == pytest.approx(miss, abs=0.5)
    numbers = json.loads((site.folder / "validation.json").read_text())["offsets"]["giant"]["teff"]
    assert (numbers["mean"], numbers["pipeline"]) == (pytest.approx(miss, abs=0.01), None)


def test_every_axis_has_a_label_and_a_unit(site):
    ratios = ("S/N", "Number of", "P([Fe/H]", "normalised")
    with rows_of(site.catalogue, "dr2") as rows:
        found = sections(rows, Validation.of(rows.benchmarks, "", []))
        figures = [section.draw() for section in found if section.name in FIGURES.split()]
    for axes in (axes for figure in figures for axes in figure.axes):
        is_bar = axes.get_label() == "<colorbar>"
        for label in [axes.get_ylabel()] + [axes.get_xlabel()] * (not is_bar):
            assert re.search(r" \(.+\)", label) or any(word in label for word in ratios), label


def test_live_catalogue_gives_the_stars_of_its_release(site):
    with rows_of(site.catalogue, "vac") as live, rows_of(site.catalogue, "dr2") as frozen:
        pd.testing.assert_frame_equal(live.sample.stars, frozen.sample.stars)


def test_release_without_the_newer_columns_takes_candidates_from_the_best_visit(worked):
    with rows_of(worked, "dr1") as rows:
        newer = ("is_candidate", "flags", "distance", "c_fe", "feh_is_limit")
        rows.connection.execute(f"ALTER TABLE stars DROP {', DROP '.join(newer)}")
        rows.connection.execute("DROP TABLE abundances")
        stars = rows.sample.stars.dropna(subset="source_id").sort_values("source_id")
        assert rows.abundances.empty
    best = worked.table(
        """SELECT DISTINCT ON (source_id) is_candidate FROM dr1.spectra JOIN dr1.candidates
           USING (source_id, spectrum_id) ORDER BY source_id, p_metal_poor IS NULL, snr DESC"""
    )
    assert stars.is_candidate.tolist() == best.is_candidate.tolist()
    assert stars.distance.isna().all()
    assert (stars.dropna(subset="teff")["flags"] == 0).all()


def test_large_survey_is_sampled_but_keeps_every_candidate(site, monkeypatch):
    monkeypatch.setattr(reading, "MOST_STARS", 10)
    with rows_of(site.catalogue, "dr2") as rows:
        sample = rows.sample
    candidates = site.catalogue.table("SELECT source_id FROM dr2.stars WHERE is_candidate")
    assert set(candidates.source_id) < set(sample.stars.source_id.dropna())
    assert 2 < len(sample.even.stars) < 20
    assert len(sample.even.stars) < len(sample.stars) < 40
    assert sample.visits.groupby("star").size().tolist() == sample.stars.n_spectra.tolist()


def test_crowded_figures_show_each_cells_mean_or_count():
    rng = np.random.default_rng(0)
    stars = pd.DataFrame({"teff": rng.uniform(4000, 7000, 6000), "logg": 4.0, "flags": 0})
    stars = stars.assign(feh=np.where(stars.teff > 5500, -2.0, 0.0), parameter_origin="rv")
    stars = stars.assign(alpha_fe=0.1, c_fe=0.0, feh_err=0.1, alpha_fe_err=0.1, c_fe_err=np.nan)
    (cells,) = parameters.kiel_diagram(stars).axes[0].collections
    means, teff = cells.get_array().mean(axis=0), cells.get_coordinates()[0, :-1, 0]
    assert set(means[teff > 5600].compressed()) == {-2}
    assert set(means[teff < 5400].compressed()) == {0}
    alpha, carbon, _ = parameters.abundance_planes(stars).axes
    assert alpha.collections[0].get_array().sum() == 6000
    assert carbon.get_title() == "0 stars"


def test_repeat_precision_is_the_error_of_one_visit():
    rng, star = np.random.default_rng(0), np.repeat(np.arange(4000), 2)
    visits = pd.DataFrame({"star": star, "rv": rng.normal(rng.normal(0, 50, 4000)[star], 7)})
    visits = visits.assign(instrument="VIRUS", rv_stat_err=7, snr=20.0, flags=0)
    pairs = repeat_pairs(visits.assign(spectrum_id=visits.index))
    (found,) = precision(pairs).itertuples()
    assert (found.n_pairs, found.quoted) == (4000, pytest.approx(7))
    assert (found.measured, found.over_quoted) == pytest.approx((7, 1), rel=0.05)


def test_sharp_spectrum_is_drawn_at_rest_with_its_line_strength_and_gaps(catalogue):
    wavelength = np.arange(3800, 5600, 0.7)
    line = np.exp(-0.5 * ((wavelength - 4500 * (1 + 500 / 299792.458)) / 1.0) ** 2)
    flux = np.where(np.abs(wavelength - 5008) < 10, np.nan, 3e-17 * (1 - 0.8 * line))
    flux *= np.random.default_rng(0).normal(1, 1e-4, len(flux))
    spectrum = Spectrum("sharp", wavelength, flux, 0.01 * flux)
    write_table(catalogue.folder / "a.fits", [spectrum], {"INSTRUME": "other", "SPEC_RES": 2000})
    catalogue.run("ingest", "spectra", "a.fits")
    visits = Columns.of(catalogue.table("SELECT *, 500::real AS rest_shift FROM vac.spectra"))
    with catalogue.database.connect() as connection:
        (levels,) = curves.Fluxes(connection).levels(visits.arrays)
    drawn = pd.Series(levels, curves.WINDOW)
    assert drawn[[3700, 5000]].tolist() == [curves.BAD_LEVEL] * 2
    depth = 1 - drawn.loc[4470:4530] / drawn[4400]
    assert depth.idxmax() == 4500
    assert depth.max() < 0.5
    assert 2 * depth.sum() == pytest.approx(0.8 * np.sqrt(2 * np.pi), rel=0.03)


@given(st.lists(st.floats(-1e30, 1e30) | st.floats(-9, 9, width=32) | st.none(), min_size=1))
def test_packing_loses_no_digit(values):
    packed = Columns.of(pd.DataFrame({"value": pd.Series(values, dtype=float)})).arrays["value"]
    assert [None if np.isnan(value) else float(value) for value in packed] == values
