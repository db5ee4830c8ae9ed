"""Spectrum tables, and LAMOST and HETDEX files."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

from fibrecat.core import virus
from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers.lowres import open_spectra
from tests.surveys import write_random_table


def read_all(path):
    with open_spectra(path) as file:
        return [spectrum for batch in file.batches(pytest.fail) for spectrum in batch]


def test_one_bad_row_leaves_the_rest_of_a_table(catalogue):
    errors = np.float32([[1], [0], [1]]) * np.ones(1036, "f4")
    write_random_table(catalogue.folder / "t.fits", 3, flux_err=errors)
    result = catalogue.run("ingest", "spectra", "t.fits", status=1)
    assert "s0-1, which has no good pixel" in result.err
    assert catalogue.count("vac.spectra") == 2


def test_table_that_does_not_state_its_medium_is_refused(tmp_path):
    write_random_table(tmp_path / "t.fits", 1, header={"MEDIUM": None})
    with pytest.raises(BadInputError, match="MEDIUM"):
        read_all(tmp_path / "t.fits")


def test_native_lamost_file_equals_its_row_in_the_spectrum_table(data):
    (native,) = read_all(data / "lowres/native/spec-55859-F5902_sp03-232.fits.gz")
    row = read_all(data / "lowres/lamost_spectra.fits.gz")[0]
    assert np.allclose(native.wavelength[: len(row.flux)], row.wavelength, atol=0.002)
    assert (native.instrument, native.barycorr, native.ra) == ("LAMOST", 0, pytest.approx(row.ra))


@pytest.mark.parametrize("layout", ["catalogue 1", "catalogue 2", "get_spectra", "remedy"])
def test_hetdex_files_of_extracted_spectra(tmp_path, layout):
    flux = np.float32(np.random.default_rng(0).uniform(1, 2, (2, 1036)))
    flux[0, 5], error = -999, np.ones_like(flux)
    rows = Table(
        {"source_id": [7, 8], "RA": [1.0, 2.0], "DEC": [3.0, 4.0], "shotid": [20200101005] * 2}
    )
    images = {"SPEC": flux.T, "SPEC_ERR": error.T, "WAVELENGTH": virus.WAVELENGTH}
    if layout == "catalogue 1":
        images |= {"SPEC": 2 * flux, "SPEC_ERR": error, "SPEC_OBS": flux, "SPEC_OBS_ERR": error}
        rows["source_type"] = ["star", "lae"]
    elif layout == "get_spectra":
        rows["spec"], rows["spec_err"], images = flux, error, {}
    elif layout == "remedy":
        rows.remove_column("shotid")
        rows["obs_id"], images = ["20200101v005"] * 2, {"spectra": flux, "error": error}
    hdus = [
        fits.BinTableHDU(rows, name="catalog"),
        *(fits.ImageHDU(v, name=n) for n, v in images.items()),
    ]
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(tmp_path / "h.fits")
    first, *rest = read_all(tmp_path / "h.fits")
    assert len(rest) == (layout != "catalogue 1")
    assert (first.name, first.shot_id, first.source_id) == ("20200101005:7", 20200101005, None)
    assert np.array_equal(first.flux, np.where(flux[0] < 0, np.nan, flux[0]), equal_nan=True)
    assert -31 < first.barycorr < -28  # a star at RA 0 in January
