"""Whatever a file holds, it gives a result or a clear error."""

import bz2
import gzip
import lzma
import re
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from fibrecat.core import virus
from fibrecat.core.errors import BadInputError
from fibrecat.ingest.hetdex.corrections import read_wd_correction
from fibrecat.ingest.readers.gaia import read_gaia
from fibrecat.ingest.readers.labels import read_labels
from fibrecat.ingest.readers.references import read_isochrones
from fibrecat.ingest.readers.spectra import Stated, open_file
from tests.surveys import virus_spectra, write_random_table, write_table

pytestmark = pytest.mark.filterwarnings("ignore")
# A table that every reader can use.
STEP = np.linspace(0, 1, 30)
VALID = {"wave": 3400 + 2200 * STEP, "flux": 1 + STEP / 10, "err": 0.01 + STEP / 100}
VALID |= {"source_id": 10**18 + np.arange(30), "ra": 300 * STEP, "dec": 80 * STEP}
VALID |= {"teff": 4000 + 3000 * STEP, "logTe": 3.6 + STEP / 5, "logg": 1 + 3 * STEP}
CELLS = st.floats().map(str) | st.integers().map(str) | st.text(max_size=4)
CELLS |= st.sampled_from(["", "5000", "3.7", "1,5", "12:30:00", '"', "nan", "#", "Total"])
SUN = pd.DataFrame({"teff": [5772.0], "logg": 4.44, "feh": 0.0, "rv": 0.0})
DAMAGE = st.tuples(st.integers(0, 20_000), st.sampled_from(b" 09-'=TEx\0"))


def check_spectra(path):
    with open_file(path, Stated()) as file:
        for spectrum in (one for batch in file.batches(lambda _: None) for one in batch):
            assert (np.diff(spectrum.wavelength) > 0).all()
            assert (spectrum.flux_err[spectrum.good] > 0).all()


def check_labels(path):
    assert not (read_labels(path, {}).table.teff < 1000).any()


def check_gaia(path):
    sources = read_gaia(path, "dr3", False, None, {}).table
    assert ((sources.source_id > 0) & (sources.dec.abs() <= 90)).all()


def check_isochrones(path):
    assert all((isochrone.teff > 3000).all() for isochrone in read_isochrones(path))


def check_correction(path):
    assert np.isfinite(read_wd_correction(path)).all()


CHECKS = check_spectra, check_labels, check_gaia, check_isochrones, check_correction


@contextmanager
def mostly_read(share, checks=CHECKS):
    """Yields a function that reads a file in every way. Each way must mostly get to its end."""
    passed = {check: [] for check in checks}

    def read(path):
        for check in checks:
            try:
                check(path)
                refusal = None
            except BadInputError as error:
                refusal = str(error)
            assert not re.search(r"[A-Z]\w+Error", refusal or "")
            passed[check].append(refusal is None)

    yield read
    assert min(map(np.mean, passed.values())) >= share


def test_any_text(tmp_path):
    places = st.tuples(st.integers(0, 30), st.integers(0, len(VALID) - 1))

    @given(
        st.permutations(list(VALID)),
        st.sampled_from(",; \t|"),
        st.dictionaries(places, CELLS, max_size=2),
    )
    def spoil_and_read(names, separator, spoilt):
        rows = [list(names), *pd.DataFrame(VALID)[names].astype(str).to_numpy().tolist()]
        for (row, column), cell in spoilt.items():
            rows[row][column] = cell
        (path := tmp_path / "t.txt").write_text("\n".join(map(separator.join, rows)))
        read(path)

    with mostly_read(0.6) as read:
        spoil_and_read()


def test_any_bytes(tmp_path):
    for name in ("t.fits", "t.parquet", "t.ecsv", "t.vot"):
        Table(VALID).write(tmp_path / name, format="votable" if name == "t.vot" else None)
    contents = st.sampled_from([path.read_bytes() for path in sorted(tmp_path.iterdir())])
    packers = st.sampled_from([bytes, gzip.compress, bz2.compress, lzma.compress])

    @given(contents, packers, st.lists(DAMAGE, max_size=1), st.sampled_from([None] * 7 + [-9, 40]))
    def spoil_and_read(content, pack, damage, end):
        content = bytearray(content)
        for place, byte in damage:
            content[place % len(content)] = byte
        (path := tmp_path / "t").write_bytes(pack(content)[:end])
        read(path)

    with mostly_read(0.5) as read:
        spoil_and_read()


def test_any_damaged_header(tmp_path):
    write_random_table(tmp_path / "table.fits", 2, ra=[1.0, 2.0], dec=[2.0, 3.0])
    cards = {"CRVAL1": 5000, "CDELT1": 0.02, "RA": 1.0, "DEC": 2.0, "MJD-OBS": 59000.4}
    cards |= {"SPEC_RES": 47_000, "SPECSYS": "TOPOCENT", "EXPTIME": 60, "TELESCOP": "VLT"}
    fits.writeto(tmp_path / "image.fits", np.linspace(1, 2, 300), fits.Header(cards))
    contents = st.sampled_from([path.read_bytes() for path in sorted(tmp_path.iterdir())])

    @given(contents, st.lists(DAMAGE, min_size=1, max_size=3))
    def spoil_and_read(content, damage):
        content = bytearray(content)
        for place, byte in damage:
            content[place % 5760 // 80 * 80 + place % 30] = byte
        (path := tmp_path / "t").write_bytes(content)
        read(path)

    with mostly_read(0.4, [check_spectra]) as read:
        spoil_and_read()


def test_spectra_of_no_star_are_flagged_and_stop_no_analysis(catalogue):
    stars = virus_spectra(pd.concat([SUN] * 30), 30)
    pixel, noise = np.arange(len(virus.WAVELENGTH)), np.random.default_rng(0).normal(size=1036)
    flux, error = stars[0].flux, stars[0].flux_err
    odd = {
        "flat": (1 + 0.01 * noise, 0.01 + 0 * error),
        "negative": (-flux, error),
        "noise": (noise, 1 + 0 * error),
        "one spike": (np.where(pixel == 500, 1e30, noise), 1 + 0 * error),
        "few pixels": (np.where(pixel % 40 == 5, flux, np.nan), error),
        "only errors": (flux, 1e30 * error),
        "back to front": (flux[::-1], error),
    }
    others = [replace(stars[0], name=n, flux=f, flux_err=e) for n, (f, e) in odd.items()]
    write_table(catalogue.folder / "t.fits", stars + others)
    catalogue.run("ingest", "spectra", "t.fits")
    catalogue.run("work", "--jobs", 1)
    rows = catalogue.table("SELECT name, flags FROM vac.radial_velocities").set_index("name")
    assert len(rows) == len(stars) + len(odd)
    assert set(rows.index[rows["flags"] != 0]) == set(odd)
    assert not set(catalogue.table("TABLE vac.candidates").query("is_candidate").name)


def test_errors_stated_far_too_small_do_not_shrink_the_velocity_error(catalogue):
    (star,) = virus_spectra(SUN, 30)
    boastful = replace(star, name="boastful", flux_err=1e-6 * star.flux_err)
    write_table(catalogue.folder / "t.fits", [star, boastful])
    catalogue.run("ingest", "spectra", "t.fits")
    catalogue.run("work", "rv")
    rows = catalogue.table("SELECT rv, rv_err FROM vac.radial_velocities ORDER BY spectrum_id")
    assert rows.rv_err[1] == pytest.approx(rows.rv_err[0], rel=0.2)
    assert (rows.rv.abs() < 2 * rows.rv_err).all()
