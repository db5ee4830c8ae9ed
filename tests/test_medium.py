"""Air or vacuum: 83 km/s."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Column, Table

from fibrecat.core.spectrum import Frame, Medium
from fibrecat.ingest.readers.chips import exposures, join
from fibrecat.ingest.readers.medium import settle_medium
from tests.files import (
    BARYCENTRIC,
    FLUX,
    LINEAR,
    WAVELENGTH,
    assert_pixels,
    in_vacuum,
    read_all,
    read_one,
    write_fits,
)

VACUUM = in_vacuum(WAVELENGTH)


def write_columns(path, wavelength, cards=None, flux=FLUX):
    column = wavelength if isinstance(wavelength, Column) else Column(wavelength, "wave")
    table = fits.table_to_hdu(Table([column, Column(flux, "flux")]))
    if ucd := column.meta.get("ucd"):
        table.header["TUCD1"] = ucd
    if column.description:
        table.header.comments["TTYPE1"] = column.description
    return write_fits(path, None, BARYCENTRIC | (cards or {}), table)


def test_hydrogen_alpha_in_vacuum_comes_to_its_place_in_air(tmp_path):
    path = write_columns(tmp_path / "s.fits", WAVELENGTH + 1564.614, {"MEDIUM": "vacuum"})
    assert read_one(path).wavelength[0] == pytest.approx(6562.801, abs=0.002)


def test_spectrum_that_reaches_the_far_ultraviolet_stays_in_order(tmp_path):
    path = write_columns(tmp_path / "s.fits", np.linspace(800, 7000, 3000), {"MEDIUM": "vacuum"})
    assert (np.diff(read_one(path).wavelength) > 2).all()


@pytest.mark.parametrize(
    ("column", "cards"),
    [
        (Column(VACUUM, "wave_vac"), {}),
        (Column(VACUUM, "VacuumWavelength"), {"INSTRUME": "UVES"}),
        (Column(VACUUM, "wave", description="Vacuum wavelength"), {}),
        (Column(VACUUM, "wave", meta={"ucd": "em.wl"}), {"PRODCATG": "SCIENCE.SPECTRUM"}),
        (Column(1e8 / VACUUM, "wavenumber", unit="1/cm"), {}),
        (VACUUM, {"VACUUM": True}),
        (VACUUM, {"AIRORVAC": "vac"}),
        (VACUUM, {"INSTRUME": "HARPS", "ESO PRO CATG": "S1D_A"}),
        (VACUUM, {"INSTRUME": "CARMENES"}),
        (VACUUM, {"PYPELINE": "Echelle", "INSTRUME": "XSHOOTER"}),
        (VACUUM, {"INSTRUME": "UVES", "HISTORY": "Converted from air to vacuum"}),
        (Column(WAVELENGTH, "WAVE_AIR"), {"INSTRUME": "ESPRESSO"}),
        (Column(WAVELENGTH, "wave", meta={"ucd": "em.wl;obs.atmos"}), {}),
        (WAVELENGTH, {"INSTRUME": "HARPS"}),
        (WAVELENGTH, {"IRAF-TLM": "2019-02-14"}),
        (WAVELENGTH, {"HISTORY": "Wavelengths converted from vacuum to air"}),
        (WAVELENGTH, {"INSTRUME": "FEROS", "COMMENT": "Not converted to vacuum wavelengths"}),
    ],
)
def test_any_sign_in_a_file_settles_its_medium(tmp_path, column, cards):
    spectrum = read_one(write_columns(tmp_path / "s.fits", column, cards))
    assert_pixels(spectrum)
    assert spectrum.barycorr == 0


@pytest.mark.parametrize(
    "above", ["# wavelengths are in vacuum", "# MEDIUM = vacuum", "wl_vac flux"]
)
def test_text_says_its_medium_above_its_rows(tmp_path, above):
    np.savetxt(tmp_path / "s.txt", np.c_[VACUUM, FLUX], header=above, comments="")
    assert_pixels(read_one(tmp_path / "s.txt"))


@pytest.mark.parametrize("cards", [{}, {"CDELT1": 1.0}, {"CTYPE1": "WAVE", "INSTRUME": "UVES"}])
def test_where_nothing_settles_it_there_is_no_correction_and_the_option_is_named(tmp_path, cards):
    path = write_fits(tmp_path / "s.fits", FLUX, LINEAR | BARYCENTRIC | cards)
    (spectrum,), notes = read_all(path)
    assert spectrum.barycorr is None
    assert "--medium" in notes
    (stated,), notes = read_all(path, medium=Medium.VACUUM)
    assert (stated.barycorr, notes) == (0, "")
    np.testing.assert_allclose(in_vacuum(stated.wavelength), spectrum.wavelength, atol=1e-3)
    assert np.array_equal(stated.flux, spectrum.flux)


def test_option_overrules_a_custom_but_not_a_statement(tmp_path):
    custom = write_columns(tmp_path / "a.fits", VACUUM, {"INSTRUME": "UVES"})
    said = write_columns(tmp_path / "b.fits", WAVELENGTH, {"MEDIUM": "air"})
    for path in (custom, said):
        assert_pixels(read_one(path, medium=Medium.VACUUM))


def test_real_spectra_show_their_own_medium_and_never_the_wrong_one(data):
    """None of these was used to choose the lines or the thresholds."""
    verdicts = []
    for path in sorted(data.glob("highres/*/*.fits.gz")):
        spectrum = read_one(path, medium=Medium.AIR)
        air, flux = spectrum.wavelength[spectrum.good], spectrum.flux[spectrum.good]
        for wavelength, truth in ((air, Medium.AIR), (in_vacuum(air), Medium.VACUUM)):
            verdict = settle_medium(wavelength, flux, Frame.BARYCENTRIC, None)
            assert verdict in (truth, None), path
            verdicts += [verdict] if air[-1] > 6400 else []
    assert np.mean([verdict is not None for verdict in verdicts]) > 0.9


@pytest.fixture(scope="module")
def delta_eri(data):
    spectrum = read_one(data / "uves/uves_phase3/delEri_UVES_phase3.fits")
    return spectrum.wavelength[spectrum.good], spectrum.flux[spectrum.good]


def test_real_spectrum_in_vacuum_overrules_its_instruments_custom(tmp_path, delta_eri):
    air, flux = delta_eri
    path = write_columns(tmp_path / "s.fits", in_vacuum(air), {"INSTRUME": "UVES"}, flux)
    assert_pixels(read_one(path), air, flux)


@pytest.mark.parametrize("scale", [np.asarray, in_vacuum])
@pytest.mark.parametrize(
    "arms", [[(4800, 5750), (5850, 6800)], [(4790, 4902), (5649, 5873), (6477, 6736)]]
)
def test_arms_too_short_to_show_their_medium_are_joined_in_air(tmp_path, delta_eri, arms, scale):
    (air, flux), parts = delta_eri, []
    inside = [(air > low) & (air < high) for low, high in arms]
    for i, arm in enumerate(inside):
        cards = {"OBJECT": "del Eri", "MJD-OBS": 52242.03}
        parts += [
            read_one(write_columns(tmp_path / f"{i}.fits", scale(air[arm]), cards, flux[arm]))
        ]
    assert exposures(parts) == [[*range(len(arms))]]
    whole = join(parts)
    assert_pixels(whole, air[np.any(inside, axis=0)], flux[np.any(inside, axis=0)])
    assert whole.barycorr == 0
