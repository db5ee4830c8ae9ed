"""One spectrum, saved in every layout, is read as the same spectrum."""

import gzip

import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from hypothesis import given
from hypothesis import strategies as st

from fibrecat.core.errors import BadInputError
from fibrecat.core.spectrum import Resolution
from fibrecat.ingest.readers.multispec import multispec_wavelengths
from fibrecat.ingest.readers.spectra import Stated, from_specutils, holds_spectra
from tests.files import (
    ERROR,
    FLUX,
    LINEAR,
    WAVELENGTH,
    assert_pixels,
    header,
    in_vacuum,
    read_all,
    read_one,
    write_fits,
)

PIXEL = np.arange(len(FLUX))
LOGARITHMIC = 5000 * np.exp(4e-6 * PIXEL)
LOG10 = {"CRVAL1": np.log10(5000), "CDELT1": 4e-6 / np.log(10)}
ORDERS = np.s_[:1600], np.s_[1400:]


def wat(*specs):
    text = "wtype=multispec" + "".join(f' spec{i} = "{s}"' for i, s in enumerate(specs, 1))
    cards = {f"WAT2_{i // 68 + 1:03d}": text[i : i + 68] for i in range(0, len(text), 68)}
    return cards | {"CTYPE1": "MULTISPE", "CTYPE2": "MULTISPE"}


def in_orders(array):
    return np.array([array[order] for order in ORDERS])


@pytest.mark.parametrize(
    ("cards", "expected"),
    [
        ({"CRVAL1": 5000, "CDELT1": 1.0, "PC1_1": 0.02}, WAVELENGTH),
        ({"CRVAL1": 5000, "CDELT1": 0.01, "PC1_1": 2.0}, WAVELENGTH),
        ({"CRVAL1": 5000, "CDELT1": 1.0, "CD1_1": 0.02}, WAVELENGTH),
        (LINEAR | {"CD1_1": 7e-5}, WAVELENGTH),
        (LINEAR | {"CD1_1": 1.0}, WAVELENGTH),
        ({"CRVAL1": 502.0, "CDELT1": 0.002, "CRPIX1": 1001, "CUNIT1": "nm"}, WAVELENGTH),
        ({"CRVAL1": 5e-7, "CDELT1": 2e-12, "CUNIT1": "m", "CTYPE1": "AWAV"}, WAVELENGTH),
        (LOG10, LOGARITHMIC),
        (LOG10 | {"DC-FLAG": 1}, LOGARITHMIC),
        (LOG10 | {"CTYPE1": "AWAV-LOG"}, LOGARITHMIC),
        ({"CRVAL1": np.log(5000), "CDELT1": 4e-6, "CTYPE1": "log(wavelength)"}, LOGARITHMIC),
        ({"CRVAL1": 5000, "CDELT1": 0.02, "CTYPE1": "AWAV-LOG"}, LOGARITHMIC),
        ({"CRVAL1": 5e-7, "CDELT1": 2e-12, "CTYPE1": "AWAV-LOG"}, LOGARITHMIC),
    ],
)
def test_axis_of_an_image(tmp_path, cards, expected):
    assert_pixels(read_one(write_fits(tmp_path / "s.fits", FLUX, cards)), expected)


def test_axis_of_frequencies_is_in_vacuum(tmp_path):
    cards = {"CTYPE1": "FREQ", "CUNIT1": "Hz", "CRVAL1": 6e14, "CDELT1": -2e9, "CRPIX1": 1}
    spectrum = read_one(write_fits(tmp_path / "s.fits", FLUX, cards))
    vacuum = 2.99792458e18 / (6e14 - 2e9 * PIXEL)
    np.testing.assert_allclose(in_vacuum(spectrum.wavelength), vacuum, atol=1e-3)


TWO_ORDERS = wat("1 1 0 5000. 0.02 1600 0. 1. 2.", "2 2 0 5028. 0.02 1600 0. 1. 2.")
BANDS = {"BANDID1": "spectrum - x", "BANDID2": "raw", "BANDID3": "sky", "BANDID4": "sigma - x"}
MIKE = {"BANDID1": "sky spectrum", "BANDID2": "object spectrum", "BANDID3": "noise spectrum"}
E2DS = {f"ESO DRS CAL TH COEFF LL{i}": c for i, c in enumerate([5000, 0.02, 5028, 0.02])}
E2DS |= {"ESO DRS CAL TH DEG LL": 1, "CRVAL1": 0, "CDELT1": 1}
COLUMNS = {"wave": WAVELENGTH, "flux": FLUX}
LAYOUTS = {
    "IRAF's bands": (np.array([FLUX, 2 * FLUX, 0 * FLUX, ERROR])[:, None], LINEAR | BANDS),
    "bands of orders": (np.array([*map(in_orders, (0 * FLUX, FLUX, ERROR))]), TWO_ORDERS | MIKE),
    "e2ds": (in_orders(FLUX), E2DS, ("ERR", in_orders(ERROR))),
    "a column": (FLUX[:, None], LINEAR, ("ERR", ERROR[:, None])),
    "rows with names": (np.array([FLUX, ERROR]), LINEAR | {"ARRAY1": "FLUX", "ARRAY2": "ERROR"}),
    "rows": (np.array([WAVELENGTH, FLUX, ERROR]), {}),
    "columns": (np.c_[WAVELENGTH, FLUX, ERROR], {}),
    "variance extension": (FLUX, LINEAR, ("VAR", ERROR**2)),
    "wavelength extension": (FLUX, {}, ("WAVELENGTH", WAVELENGTH), ("IVAR", ERROR**-2)),
    "wavelengths first": (None, {}, ("WAVE", WAVELENGTH), ("FLUX", FLUX), ("SIG", ERROR)),
    "HIRES": (in_orders(FLUX), {}, ("", in_orders(ERROR / FLUX)), ("", in_orders(WAVELENGTH))),
    "S2D": (
        None,
        {},
        ("SCIDATA", in_orders(FLUX)),
        ("ERRDATA", in_orders(ERROR)),
        ("WAVEDATA_VAC_BARY", in_orders(in_vacuum(WAVELENGTH))),
        ("WAVEDATA_AIR_BARY", in_orders(WAVELENGTH)),
    ),
    "TOPCAT": (np.zeros(400, "u1"), {"VOTMETA": True}, COLUMNS | {"error": ERROR}),
    "logarithms": (None, {}, {"loglam": np.log10(WAVELENGTH), "flux": FLUX, "ivar": ERROR**-2}),
    "an order to a row": (
        None,
        {},
        {"WAVE": in_orders(WAVELENGTH), "FLUX": in_orders(FLUX), "ERROR": in_orders(ERROR)},
    ),
    "an arm to a table": (
        None,
        {},
        *({"wave": WAVELENGTH[o], "flux": FLUX[o], "err": ERROR[o]} for o in ORDERS),
    ),
    "PypeIt": (
        None,
        {"PYPELINE": "MultiSlit"},
        {"OPT_WAVE": in_vacuum(WAVELENGTH), "OPT_COUNTS": FLUX, "OPT_COUNTS_IVAR": ERROR**-2}
        | {"OPT_MASK": PIXEL >= 0},
    ),
    "after another table": (None, {}, {"x": [1]}, COLUMNS | {"variance": ERROR**2}),
    "weights called errors": (None, {}, COLUMNS | {"err": ERROR**-2}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_of_a_fits_file(tmp_path, layout):
    spectrum = read_one(write_fits(tmp_path / "s.fits", *LAYOUTS[layout]))
    assert_pixels(spectrum, error=ERROR)
    assert spectrum.resolution is Resolution.HIGH


@pytest.mark.parametrize("name", ["s.vot", "s.ecsv", "s.parquet", "s.tbl", "s.csv"])
def test_table_in_any_format_with_masked_pixels(tmp_path, name):
    flux = MaskedColumn(FLUX, mask=PIXEL == 7)
    table = Table({"wavelength": WAVELENGTH / 10 * units.nm, "flux": flux, "uncertainty": ERROR})
    table.write(tmp_path / name, format={"s.vot": "votable", "s.tbl": "ascii.ipac"}.get(name))
    assert holds_spectra(tmp_path / name)
    assert_pixels(read_one(tmp_path / name), flux=flux.filled(np.nan))


def test_votable_columns_are_known_by_their_ucds(tmp_path):
    table = Table({"c1": WAVELENGTH, "c2": FLUX})
    table["c1"].meta["ucd"], table["c2"].meta["ucd"] = "em.wl;obs.atmos", "phot.flux.density"
    table.write(tmp_path / "s.xml", format="votable")
    assert_pixels(read_one(tmp_path / "s.xml"))


NOISE = np.random.default_rng(1).normal(0, ERROR)


@pytest.mark.parametrize(
    ("columns", "error"),
    [
        ((WAVELENGTH, FLUX, ERROR), ERROR),
        ((WAVELENGTH, FLUX, ERROR**-2), ERROR),
        ((WAVELENGTH, FLUX, ERROR / FLUX), ERROR),
        ((WAVELENGTH, FLUX, NOISE, NOISE, NOISE, ERROR), ERROR),
        ((PIXEL // 1000 + 40, WAVELENGTH, FLUX, ERROR), ERROR),
        ((PIXEL + 3000, WAVELENGTH, FLUX), None),
        ((FLUX, WAVELENGTH), None),
        ((WAVELENGTH, FLUX, 4e4 + 0 * FLUX), None),
    ],
)
def test_columns_without_names(tmp_path, columns, error):
    np.savetxt(tmp_path / "s.s", np.transpose(columns), header="***A star\n 3000", comments="")
    spectrum = read_one(tmp_path / "s.s")
    assert_pixels(spectrum, error=error)
    assert spectrum.snr == pytest.approx(200, rel=0.1)


def test_data_frame_saved_with_its_index(tmp_path):
    pd.DataFrame(np.c_[WAVELENGTH, FLUX]).to_csv(tmp_path / "s.csv")
    assert_pixels(read_one(tmp_path / "s.csv"))


BAD = (PIXEL >= 100) & (PIXEL < 110)


@pytest.mark.parametrize(
    ("name", "values"), [("QUAL", 512 * BAD), ("mask", BAD), ("mask", ~BAD), ("STATUS", 1 - BAD)]
)
def test_quality_marks_bad_pixels_in_either_sense(tmp_path, name, values):
    pd.DataFrame(COLUMNS | {name: values}).to_csv(tmp_path / "t.csv", index=False)
    write_fits(tmp_path / "t.fits", None, {}, COLUMNS | {name: values})
    write_fits(tmp_path / "image.fits", FLUX, LINEAR, (name, values.astype("i2")))
    for path in tmp_path.iterdir():
        assert np.array_equal(~read_one(path).good, BAD)


def test_apertures_of_several_stars_are_several_spectra_and_a_frame_is_none(tmp_path):
    stars = {"APNUM1": "1 1", "APNUM2": "2 2", "APID1": "a", "APID2": "b"}
    spectra, _ = read_all(write_fits(tmp_path / "s.fits", np.array([FLUX, -FLUX]), LINEAR | stars))
    assert [(s.object, np.sign(s.flux[0])) for s in spectra] == [("a", 1), ("b", -1)]
    with pytest.raises(BadInputError, match=r"image of shape \(30, 3000\)"):
        read_all(write_fits(tmp_path / "s.fits", np.tile(FLUX, (30, 1)), LINEAR))


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("0 5000. 2. 21 0.001 0 0", lambda p: (4998 + 2 * p) / 1.001),
        ("1 3.7 1.D-4 21 0. 0 0", lambda p: 10 ** (3.7 + 1e-4 * (p - 1))),
        ("2 0 0 21 0. 0 0 1. 3. 1 3 1 21 5000 10 1", lambda p: 4991 + p + (p - 11) ** 2 / 50),
        (
            "2 0 0 21 0. 0 0 .25 0. 2 2 1 21 5000 10 .75 0. 2 2 1 21 5004 10",
            lambda p: 4992 + p,
        ),
        ("2 0 0 21 0. 0 0 1. 0. 3 2 1 21 830 831 832 833 834", lambda p: 4986 + 0.6 * (p - 1)),
        ("2 0 0 21 0. 0 0 1. 0. 4 2 1 21 5000 5010 5030", lambda p: 4999 + p + (p - 11).clip(0)),
        ("2 0 0 21 0. 0 0 1. 0. 6 2 0 1 5000 21 5040", lambda p: 4998 + 2 * p),
    ],
)
def test_multispec_functions(function, expected):
    (found,) = multispec_wavelengths(header(wat(f"1 1 {function}")), 21)
    np.testing.assert_allclose(found, expected(np.arange(1.0, 22)), rtol=1e-9)


@pytest.mark.filterwarnings("ignore")
def test_real_multispec_scale_agrees_with_specutils(data):
    from specutils import SpectrumCollection

    theirs = SpectrumCollection.read(data / "formats/TRES.fits", format="iraf").spectral_axis
    ours = multispec_wavelengths(fits.getheader(data / "formats/TRES.fits"), theirs.shape[1])
    np.testing.assert_allclose(ours, theirs.value, rtol=1e-12)


@pytest.mark.filterwarnings("ignore")
def test_survey_that_only_specutils_knows(tmp_path):
    cards = {"TELESCOP": "SDSS 2.5-M", "FIBERID": 1, "PLATEID": 266, "MJD": 51602, "BUNIT": ""}
    cards |= LOG10 | {"COEFF0": LOG10["CRVAL1"], "COEFF1": LOG10["CDELT1"], "CRPIX1": 1}
    cards |= {"DC-FLAG": 1, "CD1_1": cards.pop("CDELT1")}
    rows = np.array([FLUX, FLUX, ERROR, 0 * FLUX, 0 * FLUX])
    spectrum = read_one(write_fits(tmp_path / "spSpec.fit", rows, cards))
    assert_pixels(spectrum, LOGARITHMIC, error=ERROR)


@given(st.binary(min_size=1, max_size=3000).filter(lambda tail: not tail.startswith(b"X")))
def test_bytes_after_the_end_are_no_truncation(tmp_path, tail):
    content = write_fits(tmp_path / "s.fits", FLUX, LINEAR).read_bytes()
    (tmp_path / "s.fits.gz").write_bytes(gzip.compress(content + tail, 1))
    assert_pixels(read_one(tmp_path / "s.fits.gz"))


@pytest.mark.parametrize("lost", [2000, 26_000, 28_700])
def test_file_cut_in_its_data_or_in_a_later_header_is_truncated(tmp_path, lost):
    path = write_fits(tmp_path / "s.fits", FLUX, LINEAR, ("ERR", ERROR))
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(BadInputError, match="truncated"):
        read_all(path)


@pytest.mark.parametrize(
    ("step", "cards", "stated", "resolution", "power"),
    [
        (0.02, {}, None, "high", None),
        (1.0, {}, None, "low", None),
        (0.02, {"SPEC_RES": 5400}, 80_000, "low", 5400),
        (0.02, {}, 7000, "low", 7000),
        (0.15, {}, 20_000, "high", 20_000),
        (1.0, {}, 47_000, "low", None),
    ],
)
def test_spectrum_goes_to_the_analysis_that_suits_it(
    tmp_path, step, cards, stated, resolution, power
):
    path = write_fits(tmp_path / "s.fits", FLUX, LINEAR | {"CDELT1": step} | cards)
    spectrum = read_one(path, resolving_power=stated)
    assert (spectrum.resolution, spectrum.resolving_power) == (resolution, power)


@pytest.mark.filterwarnings("ignore")
def test_spectrum_survives_the_way_to_specutils_and_back(tmp_path):
    cards = LINEAR | {"SPECSYS": "HELIOCEN", "MEDIUM": "vacuum", "OBJECT": "Sun", "SPEC_RES": 5e4}
    ours = read_one(write_fits(tmp_path / "s.fits", np.where(BAD, 0, FLUX), cards))
    back, notes = from_specutils(ours.to_specutils(), Stated())
    np.testing.assert_equal(vars(back), vars(ours))
    assert not notes


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("cut", [slice(None), slice(100, 2000)])
def test_what_specutils_has_read_in_air_stays_in_air(tmp_path, cut):
    import specutils

    cards = LINEAR | {"CTYPE1": "AWAV", "CUNIT1": "Angstrom", "BUNIT": "adu", "SPECSYS": "BARYCENT"}
    theirs = specutils.Spectrum.read(
        write_fits(tmp_path / "s.fits", FLUX, cards), format="wcs1d-fits"
    )
    spectrum, _ = from_specutils(theirs[cut], Stated())
    assert_pixels(spectrum, WAVELENGTH[cut], FLUX[cut])
    assert spectrum.barycorr == 0


def test_specutils_spectrum_keeps_its_unit_mask_and_kind_of_uncertainty():
    import specutils
    from astropy.nddata import InverseVariance

    axis = (in_vacuum(WAVELENGTH) * units.AA).to(units.THz, units.spectral())
    theirs = specutils.Spectrum(
        FLUX * units.Jy, axis, uncertainty=InverseVariance(ERROR**-2), mask=BAD
    )
    spectrum, _ = from_specutils(theirs, Stated())
    assert_pixels(spectrum, flux=np.where(BAD, np.nan, FLUX), error=np.where(BAD, np.nan, ERROR))


def test_negative_size_is_refused_at_once(tmp_path):
    path = write_fits(tmp_path / "s.fits", None, {}, ("FLUX", FLUX[:720]))
    card = b"NAXIS1  =                  720"
    path.write_bytes(path.read_bytes().replace(card, card[:-4] + b"-720"))
    with pytest.raises(BadInputError, match="negative size"):
        read_all(path)
