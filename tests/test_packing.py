"""Long arrays are stored packed, and come back bit for bit by every way out."""

import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from psycopg.conninfo import make_conninfo

import fibrecat
from fibrecat.db.bulk import array_bytes
from fibrecat.db.packing import LONG, pack_errors, pack_grid, unpack_errors, unpack_grid
from fibrecat.db.spectra import load_spectra
from tests.files import write_fits

PIXELS = np.arange(30_000)
GRIDS = {"even": 4780.3 + 0.0732 * PIXELS, "logarithmic": 4780.3 * np.exp(1.2e-5 * PIXELS)}
FLUX = np.random.default_rng(0).normal(100, 2, len(PIXELS))
ERRORS = {"runs": 2 + PIXELS // 7000 / 3, "varied": np.sqrt(FLUX) / 5}
CARDS = {"MEDIUM": "air", "SPECSYS": "BARYCENT", "SPEC_RES": 5000}


def sent(array):
    return None if array is None else bytes(array_bytes(array))


@given(st.floats(3000, 9000), st.floats(0.005, 0.5), st.integers(20, 3 * LONG), st.booleans())
def test_any_grid_unpacks_to_its_single_precision_values(start, step, count, has_a_slip):
    wavelength = start + step * np.arange(count)
    wavelength[count // 2] += 0.002 * has_a_slip
    grid = pack_grid(wavelength)
    found = unpack_grid(sent(grid.wavelength), grid.start, grid.step, grid.n_pixels)
    assert np.array_equal(found, wavelength.astype("f4"))


@given(st.lists(st.tuples(st.floats(width=32), st.integers(1, LONG)), min_size=1))
def test_any_errors_unpack_to_the_same_bits(runs):
    errors = np.concatenate([np.full(length, value, "f4") for value, length in runs])
    packed = pack_errors(errors)
    found = unpack_errors(sent(packed.flux_err), packed.err_runs)
    assert found.astype("f4").tobytes() == errors.tobytes()


@pytest.mark.parametrize(
    ("grid", "errors", "arrays_of_room"),
    [("even", "runs", 1), ("even", "varied", 2), ("logarithmic", "runs", 2)],
)
def test_long_spectrum_takes_the_room_it_needs_and_is_whole_in_sql_workers_and_exports(
    catalogue, grid, errors, arrays_of_room
):
    is_bad = (PIXELS > 100) & (PIXELS < 110)
    arrays = {"wavelength": GRIDS[grid], "flux": FLUX, "flux_err": ERRORS[errors]}
    arrays |= {name: np.where(is_bad, np.nan, arrays[name]) for name in ("flux", "flux_err")}
    write_fits(catalogue.folder / "star.fits", None, CARDS, arrays)
    catalogue.run("ingest", "spectra", "star.fits")
    catalogue.run("release", "create", "dr1", "--allow-pending")
    catalogue.run("release", "export", "dr1", "--out", "out", "--format", "csv", "--spectra")

    room = """SELECT coalesce(pg_column_size(wavelength), 0) + pg_column_size(flux)
                     + pg_column_size(flux_err) FROM store.spectrum_data, store.grids"""
    assert catalogue.value(room) / (4 * len(PIXELS)) == pytest.approx(arrays_of_room, abs=0.01)
    with catalogue.database.connect() as connection:
        loaded = load_spectra(connection, [1])[0]
    (exported,) = fits.getdata(next(catalogue.folder.glob("out/spectra_*")))
    in_sql = [catalogue.table(f"TABLE {schema}.spectrum_data").iloc[0] for schema in ("vac", "dr1")]
    for found in (vars(loaded), exported, *in_sql):
        for name, values in arrays.items():
            np.testing.assert_array_equal(found[name], values.astype("f4"))


def test_owner_who_is_no_superuser_stores_the_same_arrays(catalogue):
    arrays = {"wavelength": GRIDS["even"], "flux": FLUX, "flux_err": ERRORS["runs"]}
    path, role = write_fits(catalogue.folder / "star.fits", None, CARDS, arrays), catalogue.name
    with catalogue.database.connect() as connection:
        connection.execute(f"CREATE ROLE {role} IN ROLE pg_read_all_data, pg_write_all_data")
        try:
            url = make_conninfo(catalogue.url, options=f"-c role={role}")
            with fibrecat.Catalogue(url) as opened:
                opened.ingest_spectra(path)
        finally:
            connection.execute(f"DROP ROLE {role}")
    found = catalogue.table("TABLE vac.spectrum_data").iloc[0]
    for name, values in arrays.items():
        np.testing.assert_array_equal(found[name], values.astype("f4"))
