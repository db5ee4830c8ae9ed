"""Spectrum tables, and the files of LAMOST, SDSS, DESI and HETDEX."""

import tracemalloc

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

from fibrecat.core import virus
from fibrecat.core.wavelengths import C_KMS
from fibrecat.ingest.barycentric import HET, barycentric_velocity
from tests.files import in_vacuum, read_all, read_one, write_fits
from tests.surveys import write_random_table

SDSS_GRID = 10 ** (3.5523 + 1e-4 * np.arange(4648))
LIGHT = np.random.default_rng(0).uniform(1, 2, len(SDSS_GRID))
GAIA_ID = 2535201753243058179  # at RA 20.08, declination 1.25


def named(name, columns, **cards):
    return fits.BinTableHDU(Table(columns), fits.Header(cards), name=name)


def test_one_bad_row_leaves_the_rest_of_a_table(catalogue):
    errors = np.float32([[1], [0], [1]]) * np.ones(1036, "f4")
    write_random_table(catalogue.folder / "t.fits", 3, flux_err=errors)
    result = catalogue.run("ingest", "spectra", "t.fits", status=1)
    assert "s0-1, which has no good pixel" in result.err
    assert catalogue.count("vac.spectra") == 2


def test_table_that_does_not_state_its_medium_gets_no_correction(tmp_path):
    write_random_table(
        tmp_path / "t.fits", 2, header={"MEDIUM": None, "INSTRUME": "LAMOST"}, barycorr=[1.0, 2.0]
    )
    spectra, notes = read_all(tmp_path / "t.fits")
    assert [spectrum.barycorr for spectrum in spectra] == [None, None]
    assert "--medium" in notes


def test_each_row_goes_to_the_analysis_of_its_own_resolving_power(tmp_path):
    fine = np.float32([5000 + 0.05 * np.arange(1036)] * 2)
    write_random_table(tmp_path / "t.fits", 2, wavelength=fine, resolving_power=[9e3, 4e4])
    assert [s.resolution for s in read_all(tmp_path / "t.fits")[0]] == ["low", "high"]


def test_export_gives_back_its_shots_flags_and_unknown_corrections(tmp_path):
    columns = {"shot_id": [20200101005, 0], "flags": [2, 0], "barycorr": [0, np.nan]}
    write_random_table(
        tmp_path / "t.fits", 2, header={"RELEASE": "a", "RESCLASS": "low"}, **columns
    )
    found = [(s.shot_id, s.flags, s.barycorr) for s in read_all(tmp_path / "t.fits")[0]]
    assert found == [(20200101005, 2, 0), (None, 0, None)]


def test_native_lamost_file_equals_its_row_in_the_spectrum_table(data):
    native = read_one(data / "lowres/native/spec-55859-F5902_sp03-232.fits.gz")
    row = read_all(data / "lowres/lamost_spectra.fits.gz")[0][0]
    assert np.allclose(native.wavelength[: len(row.flux)], row.wavelength, atol=0.002)
    assert (native.instrument, native.barycorr, native.ra) == ("LAMOST", 0, pytest.approx(row.ra))


@pytest.mark.parametrize(
    ("names", "count"),
    [(["COADD_B", "COADD_R", "B-1", "R-1"], 1), (["B-1", "B-2", "R-1", "R-2"], 2)],
)
def test_lamost_at_medium_resolution_joins_its_arms(tmp_path, names, count):
    def arm(name):
        loglam = np.log10(4950 if "B" in name else 6300) + 1e-5 * np.arange(3000)
        return named(name, {"FLUX": LIGHT[:3000], "IVAR": LIGHT[:3000], "LOGLAM": loglam})

    path = write_fits(tmp_path / "s.fits", None, {"TELESCOP": "LAMOST"}, *map(arm, names))
    spectra, _ = read_all(path)
    assert [(len(s.flux), s.resolving_power, s.barycorr) for s in spectra] == [
        (6000, 7500, 0)
    ] * count
    assert in_vacuum(spectra[0].wavelength[0]) == pytest.approx(4950, abs=1e-3)


def test_milky_way_mapper_gets_back_the_velocity_that_was_taken_out(tmp_path):
    rows = {"flux": [LIGHT] * 2, "ivar": [LIGHT] * 2, "xcsao_v_rad": [100.0] * 2}
    boss = named("BOSS/APO", rows | {"in_stack": [True, False]}, CRVAL=3.5523, CDELT=1e-4)
    cards = {"V_ASTRA": "0.6.0", "SDSS_ID": 7, "GAIA3_ID": GAIA_ID, "V_RAD": 5.0}
    path = write_fits(tmp_path / "v.fits", None, cards, boss, named("APOGEE/APO", rows))
    (stacked, other), _ = read_all(path)
    shifts = [(in_vacuum(s.wavelength[0]) / SDSS_GRID[0] - 1) * C_KMS for s in (stacked, other)]
    assert shifts == pytest.approx([100, 0], abs=0.1)
    assert (stacked.source_id, stacked.gaia_release, stacked.barycorr) == (GAIA_ID, "dr3", 0)


def test_mastar_gets_back_its_velocity_too(tmp_path):
    rows = {"MANGAID": ["a", "b"], "HELIOV": [100.0, 0.0], "WAVE": [SDSS_GRID] * 2}
    rows |= {"FLUX": [LIGHT] * 2, "IVAR": [LIGHT] * 2}
    spectra, _ = read_all(write_fits(tmp_path / "m.fits", None, {}, rows))
    shifts = [(in_vacuum(s.wavelength[0]) / SDSS_GRID[0] - 1) * C_KMS for s in spectra]
    assert shifts == pytest.approx([100, 0], abs=0.1)


def test_desi_gives_its_targets_with_their_arms_joined_and_masks_honoured(tmp_path):
    targets = {"TARGETID": [1, 2, 3], "OBJTYPE": ["TGT", "SKY", "TGT"]}
    targets |= {"REF_ID": [GAIA_ID, 0, 77], "REF_CAT": ["G2", "", "T2"]}
    mask, images = np.zeros((3, 500), "i4"), []
    mask[2, 10] = 4
    for arm, start in (("B", 5400), ("R", 5760)):
        images += [(f"{arm}_WAVELENGTH", start + 0.8 * np.arange(500)), (f"{arm}_MASK", mask)]
        images += [(f"{arm}_{part}", LIGHT[:1500].reshape(3, 500)) for part in ("FLUX", "IVAR")]
    (first, last), _ = read_all(write_fits(tmp_path / "c.fits", None, {}, targets, *images))
    assert (first.name, first.source_id, first.gaia_release) == ("1", GAIA_ID, "dr2")
    assert (last.name, last.source_id, np.flatnonzero(~last.good).tolist()) == ("3", None, [10])
    np.testing.assert_allclose(in_vacuum(first.wavelength), 5400 + 0.8 * np.arange(950), atol=1e-3)


@pytest.mark.parametrize("layout", ["catalogue 1", "catalogue 2", "get_spectra", "remedy"])
def test_hetdex_files_of_extracted_spectra(tmp_path, layout):
    flux = np.float32(np.random.default_rng(0).uniform(1, 2, (2, 1036)))
    flux[0, 5], error = -999, np.ones_like(flux)
    rows = {"source_id": [7, 8], "RA": [1.0, 2.0], "DEC": [3.0, 4.0], "shotid": [20200101005] * 2}
    images = {"SPEC": flux.T, "SPEC_ERR": error.T, "WAVELENGTH": virus.WAVELENGTH}
    if layout == "catalogue 1":
        images |= {"SPEC": 2 * flux, "SPEC_ERR": error, "SPEC_OBS": flux, "SPEC_OBS_ERR": error}
        rows["source_type"] = ["star", "lae"]
    elif layout == "get_spectra":
        rows["spec"], rows["spec_err"], images = flux, error, {}
    elif layout == "remedy":
        del rows["shotid"]
        rows["obs_id"], images = ["20200101v005"] * 2, {"spectra": flux, "error": error}
    path = write_fits(tmp_path / "h.fits", None, {}, named("catalog", rows), *images.items())
    (first, *rest), _ = read_all(path)
    assert len(rest) == (layout != "catalogue 1")
    assert (first.name, first.shot_id, first.source_id) == ("20200101005:7", 20200101005, None)
    assert np.array_equal(first.flux, np.where(flux[0] < 0, np.nan, flux[0]), equal_nan=True)
    assert -31 < first.barycorr < -28  # a star at RA 0 in January


def test_gaia_id_places_every_row_of_its_shot_and_other_ids_get_a_word(tmp_path):
    sdss = 1237663543146381408
    rows = {"ID": [GAIA_ID, 3001234567, 5, sdss], "shotid": [20211203009] * 2 + [20211203010] * 2}
    rows |= {"spec": LIGHT[: 4 * 1036].reshape(4, -1), "spec_err": np.ones((4, 1036))}
    spectra, notes = read_all(write_fits(tmp_path / "g.fits", None, {}, rows))
    expected = pytest.approx(barycentric_velocity(20.08, 1.2476, 59551.09, HET), abs=0.6)
    assert [s.barycorr for s in spectra] == [expected, expected, None, None]
    assert [s.source_id for s in spectra] == [GAIA_ID, None, None, None]
    assert "no position" in notes


def test_source_catalogue_of_nine_gigabytes_is_read_in_parts(tmp_path):
    count, star = 1_084_831, 1_000_000
    kinds = np.full(count, "lae", "S4")
    kinds[star] = "star"
    rows = {"source_type": kinds, "shotid": np.full(count, 20200101005)}
    rows |= {"RA": np.ones(count, "f4"), "DEC": np.ones(count, "f4")}
    path = write_fits(tmp_path / "sc2.fits", None, {}, rows, ("WAVELENGTH", virus.WAVELENGTH))
    with path.open("r+b") as file:  # the arrays are holes, but for the star
        for name in ("SPEC", "SPEC_ERR"):
            header = fits.ImageHDU(np.zeros((1, 1036), "f4"), name=name).header
            header["NAXIS2"] = count
            start = file.seek(0, 2) + file.write(header.tostring().encode())
            file.seek(start + 4 * 1036 * star)
            file.write(LIGHT[:1036].astype(">f4").tobytes())
            file.truncate(start - (-4 * 1036 * count // 2880) * 2880)
    tracemalloc.start()
    spectrum = read_one(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert path.stat().st_size > 8.9e9 > 30 * peak
    np.testing.assert_allclose(spectrum.flux, LIGHT[:1036], rtol=1e-6)
    path.unlink()
