"""Dates, positions and sites. The star is δ Eri, for which ESO's pipeline gives -7.217 km/s."""

import numpy as np
import pytest
from astropy.coordinates import EarthLocation, SkyCoord
from astropy.table import Table
from astropy.time import Time
from astropy.utils import iers

from fibrecat.ingest.readers.chips import exposures
from tests.files import FLUX, LINEAR, read_all, read_one, write_fits

RA, DEC, MJD, CORRECTION = 55.812196, -9.76348, 52242.029217, -7.217
NO_SITE = {"OBSGEO-B": None, "OBSGEO-L": None}
CARDS = {"RA": RA, "DEC": DEC, "MJD-OBS": MJD, "OBSGEO-B": -24.6254, "OBSGEO-L": -70.403}
CARDS |= LINEAR | {"SPECSYS": "TOPOCENT", "MEDIUM": "air"}


@pytest.mark.parametrize(
    "cards",
    [
        {},
        {"MJD-OBS": MJD + 2_400_000.5},
        {"MJD-OBS": None, "MJD": MJD + 2_400_000.5},
        {"MJD-OBS": None, "JD": str(MJD + 2_400_000.5)},
        {"MJD-OBS": 0, "DATE-OBS": "2001-11-29T00:42:04"},
        {"MJD-OBS": None, "DATE-OBS": "2001-11-29", "UT": "0:42:04"},
        {"DATE-OBS": "2001-11-28"},
        {"RA": (RA / 15, "[h] right ascension")},
        {"RA": (RA / 15, "RA in decimal hours")},
        {"RA": RA / 15, "AIRMASS": 1.45},
        {"RA": RA / 15, "TELRA": "03:43:20", "TELDEC": "-09:45:00"},
        {"RA": RA / 15, "ESO QC VRAD BARYCOR": CORRECTION},
        {"RA": (np.radians(RA), "[rad]"), "DEC": (np.radians(DEC), "[rad]")},
        {"RA": "03:43:14.93", "DEC": "-09:45:48.5"},
        {"RA": "03 40 51.1", "DEC": "-09 55 15", "EQUINOX": 1950.0},
        NO_SITE | {"TELESCOP": "ESO-VLT-U2"},
        {"OBSGEO-L": 70.403, "OBSERVAT": "Paranal"},
        NO_SITE | {"OBSGEO-X": 1946470, "OBSGEO-Y": -5467590, "OBSGEO-Z": -2642720},
    ],
)
def test_header_in_any_dialect_gives_the_same_correction(tmp_path, cards):
    spectrum = read_one(write_fits(tmp_path / "s.fits", FLUX, CARDS | cards))
    assert spectrum.barycorr == pytest.approx(CORRECTION, abs=0.02)
    assert (spectrum.ra, spectrum.dec) == pytest.approx((RA, DEC), abs=0.002)


@pytest.mark.parametrize(
    ("cards", "cause"),
    [
        ({"MJD-OBS": MJD + 0.5}, "below the horizon"),
        ({"OBSGEO-L": 110.0}, "below the horizon"),
        ({"DATE-OBS": "2001-10-29T00:42:04"}, "31.0 days apart"),
        ({"AIRMASS": 1.01}, "airmass"),
        ({"ESO QC VRAD BARYCOR": 12.0}, "correction in its header"),
        ({"MJD-END": MJD + 30}, "spans 30 days"),
        ({"RA": RA / 15}, "hours or in degrees"),
        ({"RA": DEC, "DEC": RA}, "swapped"),
        ({"RA": DEC, "DEC": RA, "AIRMASS": 1.45}, "airmass"),
        ({"RA": 20.0, "DEC": 55.0}, "swapped"),
        ({"RA": 30.0, "OBJCTRA": "03 43 15", "OBJCTDEC": "-09 45 48"}, "two different positions"),
        ({"RA": 34314.93}, "no position"),
        ({"RA": 0.0, "DEC": 0.0}, "no position"),
        ({"MJD-OBS": 2001.91}, "no time"),
        (NO_SITE, "no observatory"),
    ],
)
def test_header_that_cannot_be_right_gives_no_correction_and_says_why(tmp_path, cards, cause):
    (spectrum,), notes = read_all(write_fits(tmp_path / "s.fits", FLUX, CARDS | cards))
    assert spectrum.barycorr is None
    assert cause in notes


def test_small_ra_is_in_degrees_unless_something_says_otherwise(tmp_path):
    assert read_one(write_fits(tmp_path / "s.fits", FLUX, CARDS | {"RA": 3.7})).ra == 3.7


@pytest.mark.parametrize(
    ("cards", "stated"),
    [({"RA": (3.7, "[deg]")}, {}), ({"INSTRUME": "UVES"}, {}), ({}, {"ra": 3.7, "dec": DEC})],
)
def test_small_ra_that_is_known_to_be_in_degrees_gets_its_correction(tmp_path, cards, stated):
    spectrum = read_one(
        write_fits(tmp_path / "s.fits", FLUX, CARDS | {"RA": 3.7} | cards), **stated
    )
    site = EarthLocation(CARDS["OBSGEO-L"], CARDS["OBSGEO-B"])
    with iers.conf.set_temp("auto_download", False):
        star = SkyCoord(3.7, DEC, unit="deg", obstime=Time(MJD, format="mjd"), location=site)
        expected = star.radial_velocity_correction().to_value("km/s")
    assert spectrum.barycorr == pytest.approx(expected, abs=0.02)


def test_small_ra_in_our_own_table_is_in_degrees(tmp_path):
    image = read_one(write_fits(tmp_path / "s.fits", FLUX, CARDS | {"RA": (3.7, "[deg]")}))
    table = Table({name: [getattr(image, name)] for name in ("wavelength", "flux", "flux_err")})
    table.meta |= {key: CARDS[key] for key in CARDS.keys() - LINEAR.keys()} | {"RA": 3.7}
    table.write(tmp_path / "t.fits")
    assert read_one(tmp_path / "t.fits").barycorr == image.barycorr is not None


def test_stated_position_replaces_the_headers(tmp_path):
    path = write_fits(tmp_path / "s.fits", FLUX, CARDS | {"RA": 10.0})
    spectrum = read_one(path, ra=RA, dec=DEC)
    assert (spectrum.ra, spectrum.barycorr) == (RA, pytest.approx(CORRECTION, abs=0.02))


def test_parts_are_grouped_by_exposure_star_and_copy(tmp_path):
    def part(name, start, **cards):
        cards = CARDS | {"OBJECT": "field", "CRVAL1": start} | cards
        return read_one(write_fits(tmp_path / name, FLUX, cards))

    unnamed = {"OBJECT": None}
    parts = [
        part("copy1_b.fits", 5000),
        part("copy2_b.fits", 5000),
        part("copy2_r.fits", 6000),
        part("copy1_r.fits", 6000),
        part("another_fibre.fits", 6500, DEC=DEC + 0.1),
        part("redl_x.fits.gz", 5000, **unnamed),
        part("redu_x.fits", 6000, **unnamed),
        part("whole.fits", 7000, CDELT1=0.5, SPEC_RES=20_000),
    ]
    assert sorted(exposures(parts)) == [[0, 3], [1, 2], [4], [5, 6], [7]]
    assert parts[5].exposure == str(tmp_path.resolve() / "*_x.fits")
    assert parts[7].exposure is None
