"""`import fibrecat`, as a notebook uses it."""

import inspect
import json
import os
import re
import subprocess
import sys
from contextlib import chdir
from itertools import chain
from unittest import mock

import astropy.units as u
import numpy as np
import psycopg
import pytest
from astropy.coordinates import SkyCoord

import fibrecat
from fibrecat.analysis.rv import job as rv_job
from fibrecat.analysis.uves import job as uves_job
from fibrecat.core.progress import LOGGER
from tests.harness import ROOT
from tests.surveys import write_image, write_random_table


def run_examples(page, catalogue):
    names = {}
    with mock.patch.dict(os.environ, catalogue.environment()), chdir(catalogue.folder):
        for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
            exec(code, names)
    return names


def test_the_python_page_and_the_readme_run(worked, sun, in_process):
    write_image(worked.folder / "star.fits", sun)
    assert run_examples("README.md", worked)["fit"].teff == pytest.approx(5770, abs=60)
    names = run_examples("docs/python.md", worked)
    assert names["fit"].logg == pytest.approx(4.4)
    assert names["matched"]["source_id"].tolist() == names["stars"]["source_id"].tolist() != []
    assert (worked.folder / "star.png").stat().st_size > 10_000
    assert (worked.folder / "dr2/stars.fits").exists()


def test_importing_loads_nothing_heavy_and_changes_nothing_in_the_process(tmp_path, sun):
    write_image(tmp_path / "star.fits", sun)
    script = """
import logging, os, signal, sys, warnings
import fibrecat
assert not {"numpy", "psycopg", "astropy", "pydantic"} & set(sys.modules)
import matplotlib, numpy
state = lambda: (dict(os.environ), signal.getsignal(signal.SIGINT), numpy.geterr(), os.getcwd(),
                 logging.root.handlers[:], matplotlib.rcParams["font.size"])
before = state()
fibrecat.fit("star.fits", medium="air").plot()
assert state() == before
"""
    (tmp_path / "analysis.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "analysis.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_masked_range_has_no_say_and_the_command_agrees(catalogue, sun):
    spoiled = sun.flux * np.where(abs(sun.wavelength - 5175) < 14, 0.3, 1)
    clean = write_image(catalogue.folder / "a.fits", sun)
    write_image(catalogue.folder / "b.fits", fibrecat.Spectrum(**vars(sun) | {"flux": spoiled}))
    options = {"fix": {"Teff": 5.8 * u.kK}, "mask": [(516 * u.nm, 519 * u.nm)]}
    fit = fibrecat.fit(clean, **options)
    assert fit.teff == pytest.approx(5800)
    assert not fit.used[abs(fit.spectrum.wavelength - 5175) < 14].any()
    arguments = "fit", "b.fits", "--fix", "teff=5800", "--mask", "5160-5190", "--json"
    (row,) = json.loads(catalogue.run(*arguments).out)
    assert (row["logg"], row["feh"]) == pytest.approx((fit.logg, fit.feh), abs=0.01)


def test_residuals_are_the_size_of_the_noise(sun, tmp_path):
    write_random_table(tmp_path / "t.fits", 1)
    for fit in (fibrecat.fit(sun), fibrecat.fit(tmp_path / "t.fits")):
        assert np.nanstd(fit.residuals / fit.spectrum.flux_err) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fix": {"colour": 1}}, "colour"),
        ({"fix": {"teff": 90_000}}, "teff"),
        ({"fix": {"teff": 5 * u.m}}, "teff"),
        ({"mask": (5160, 5190)}, "list of pairs"),
        ({"mask": [(516, 519)]}, "Give it in Å"),
        ({"mask": [(3000, 9000)]}, "no good pixel"),
        ({"uves": {"recipy": "lumba"}}, "recipy"),
    ],
)
def test_slips_are_named(sun, options, message):
    with pytest.raises(fibrecat.FibrecatError, match=message):
        fibrecat.fit(sun, **options)


def test_stored_fits_give_back_their_models_without_fitting(worked, monkeypatch):
    with worked.open() as catalogue:
        stored = [catalogue.fit(1), catalogue.fit(97, release="dr1")]
        fresh = [fibrecat.fit(fit.spectrum) for fit in stored]
        for job in (rv_job, uves_job):
            monkeypatch.delattr(job, "analyser")
        for old, new in zip(stored, fresh, strict=True):
            assert (old.teff, old.flags) == (pytest.approx(new.teff, abs=0.5), new.flags)
            np.testing.assert_allclose(old.model.flux, new.model.flux, rtol=2e-3)
            assert len(old.abundances) == len(new.abundances)
        with pytest.raises(fibrecat.FibrecatError, match="9999"):
            catalogue.fit(9999)


def test_tables_have_units_masks_and_exact_ids(worked, survey):
    with worked.open() as catalogue:
        stars = catalogue.query("SELECT source_id, rv, teff, ruwe FROM vac.stars ORDER BY 1")
        assert stars["source_id"].tolist() == sorted(survey.stars.source_id)
        assert (stars["rv"].unit, stars["teff"].unit) == (u.km / u.s, u.K)
        assert stars["ruwe"].mask.all()
        assert catalogue.query("SELECT %s::text AS t", ["'; --"])["t"][0] == "'; --"
        for bad in ("SELECT rvv FROM vac.stars", "DELETE FROM store.labels"):
            with pytest.raises(psycopg.Error, match=r"rvv|read-only"):
                catalogue.query(bad)
        assert (
            worked.count(
                "pg_stat_activity WHERE state = 'idle in transaction' "
                "AND datname = current_database()"
            )
            == 0
        )


def test_crossmatch_agrees_with_astropy_across_ra_zero_and_in_any_frame(worked, survey):
    stars = SkyCoord(survey.stars.ra.to_numpy() * u.deg, survey.stars.dec.to_numpy() * u.deg)
    rng = np.random.default_rng(0)
    targets = stars[rng.integers(48, size=200)].directional_offset_by(
        rng.uniform(0, 360, 200) * u.deg, rng.uniform(0, 8, 200) * u.arcsec
    )
    nearest, separation, _ = targets.match_to_catalog_sky(stars)
    inside = np.flatnonzero(separation < 5 * u.arcsec)
    with worked.open() as catalogue:
        found = catalogue.crossmatch(targets.galactic, 5 * u.arcsec)
        assert len(catalogue.crossmatch(targets[:0], 5)) == 0
    assert found["target"].tolist() == inside.tolist()
    assert found["source_id"].tolist() == survey.stars.source_id[nearest[inside]].tolist()
    assert u.allclose(found["separation"].quantity, separation[inside], atol=1 * u.mas)


def test_bad_file_raises_after_the_rest_is_in_and_nothing_is_printed(catalogue, capfd, monkeypatch):
    monkeypatch.setattr(LOGGER, "handlers", LOGGER.handlers[:1])  # as before any command has run
    write_random_table(catalogue.folder / "t.fits", 3)
    (catalogue.folder / "broken.fits").write_text("SIMPLE")
    with catalogue.open() as opened, pytest.raises(fibrecat.IncompleteError) as raised:
        opened.ingest_spectra(catalogue.folder, jobs=1)
    assert "broken.fits" in raised.value.faults[0]
    assert catalogue.count("vac.spectra") == 3
    assert capfd.readouterr() == ("", "")


def test_notebook_can_show_the_signature_of_all_that_is_public():
    public = [getattr(fibrecat, name) for name in fibrecat.__all__]
    members = [vars(base).values() for kind in public for base in getattr(kind, "__mro__", ())]
    functions = filter(inspect.isfunction, chain(public, *members))
    shown = {f.__qualname__: str(inspect.signature(f)) for f in functions}
    assert shown["Querying.query"].endswith("-> 'Table'")
