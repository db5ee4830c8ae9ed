"""Whatever a file holds, it gives a result or a clear error."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st

from fibrecat.core import virus
from fibrecat.core.errors import BadInputError
from fibrecat.ingest.hetdex.corrections import read_wd_correction
from fibrecat.ingest.labels import read_labels
from fibrecat.ingest.readers.highres import read_high_resolution
from fibrecat.ingest.readers.lowres import open_spectra
from fibrecat.ingest.readers.references import read_isochrones, read_objects
from tests.surveys import virus_spectra, write_random_table, write_table

pytestmark = pytest.mark.filterwarnings("ignore")
NAMES = ["wave", "flux", "err", "teff", "ra", "dec", "source_id", "name", "object", "logTe", "logg"]
CELLS = st.floats().map(str) | st.integers().map(str) | st.text(max_size=4)
CELLS |= st.sampled_from(["5000", "3.7", "1,5", "12:30:00", '"', "nan"])
ROWS = st.lists(st.lists(CELLS, max_size=5), max_size=25)
SUN = pd.DataFrame({"teff": [5772.0], "logg": 4.44, "feh": 0.0, "rv": 0.0})
DAMAGE = st.tuples(st.integers(0, 6000), st.sampled_from(b" 09-'=TEx\0"))


def read_in_every_way(path):
    with suppress(BadInputError):
        assert not (read_labels(path, "dr3").teff < 1000).any()
    with suppress(BadInputError):
        assert (np.diff(read_high_resolution(path).wavelength) > 0).all()
    with suppress(BadInputError), open_spectra(path) as file:
        for batch in file.batches(lambda _: None):
            assert all((np.diff(spectrum.wavelength) > 0).all() for spectrum in batch)
    with suppress(BadInputError):
        assert all(read_objects(path).values())
    with suppress(BadInputError):
        assert all((isochrone.teff > 3000).all() for isochrone in read_isochrones(path))
    with suppress(BadInputError):
        assert np.isfinite(read_wd_correction(path)).all()


@given(st.lists(st.sampled_from([*NAMES, "#"]), max_size=5), ROWS, st.sampled_from(",; \t|"))
def test_any_text(tmp_path, names, rows, separator):
    (path := tmp_path / "t.txt").write_text("\n".join(map(separator.join, [names, *rows])))
    read_in_every_way(path)


@given(st.sampled_from([b"", b"SIMPLE  =", b"PAR1", b"<VOTABLE", b"\x1f\x8b", b"BZh"]), st.binary())
def test_any_bytes(tmp_path, magic, rest):
    (path := tmp_path / "t").write_bytes(magic + rest)
    read_in_every_way(path)


@pytest.fixture(scope="module")
def fits_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    write_random_table(folder / "table.fits", 1, ra=[1.0], dec=[2.0], teff=[5000.0])
    cards = {"CRVAL1": 5000, "CDELT1": 0.02, "RA": 1.0, "DEC": 2.0, "MJD-OBS": 59000.0}
    cards |= {"SPEC_RES": 47_000, "SPECSYS": "HELIOCEN", "EXPTIME": 60}
    fits.writeto(folder / "image.fits", np.linspace(1, 2, 300), fits.Header(cards))
    return [path.read_bytes() for path in sorted(folder.iterdir())]


@given(st.integers(0, 1), st.lists(DAMAGE, min_size=1, max_size=30))
def test_any_damaged_fits(tmp_path, fits_files, which, damage):
    content = bytearray(fits_files[which])
    for place, byte in damage:
        content[(place // 80 * 80 + place % 30) % len(content)] = byte
    (path := tmp_path / "t.fits").write_bytes(content)
    read_in_every_way(path)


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
