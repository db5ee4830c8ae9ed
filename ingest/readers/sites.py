"""Where a spectrum was taken."""

import re

import erfa
import numpy as np

from fibrecat.ingest.barycentric import Site
from fibrecat.ingest.readers import headers
from fibrecat.ingest.readers.headers import Header

# By words in OBSERVAT, SITENAME or TELESCOP, since Astropy's list of sites needs the network.
# A tenth of a degree moves a correction by under 1 m/s.
OBSERVATORIES = {
    "PARANAL|VLT": Site(-24.63, -70.40, 2640),
    "LA ?SILLA|3P6|NTT": Site(-29.26, -70.73, 2400),
    "CAMPANAS|MAGELLAN|CLAY|BAADE": Site(-29.01, -70.69, 2400),
    "CTIO|TOLOLO|PACHON|SOAR": Site(-30.17, -70.81, 2200),
    "KECK|SUBARU|CFHT|MAUNA ?KEA": Site(19.83, -155.47, 4160),
    "KPNO|KITT PEAK|WIYN": Site(31.96, -111.60, 2100),
    "FLWO1?|MMTO?|WHIPPLE": Site(31.68, -110.88, 2320),
    "APO|APACHE POINT": Site(32.78, -105.82, 2790),
    "MCDONALD|HET": Site(30.68, -104.02, 2050),
    "LICK": Site(37.34, -121.64, 1280),
    r"LA ?PALMA|ORM|NOT(?! \w)|TNG|WHT|INT|MERCATOR": Site(28.76, -17.88, 2380),
    "CAHA|CALAR ALTO": Site(37.22, -2.55, 2170),
    "OHP": Site(43.93, 5.71, 650),
    "AAT|SSO|ANGLO-AUSTRALIAN|SIDING SPRING": Site(-31.28, 149.07, 1160),
    "SAAO|SALT|SUTHERLAND": Site(-32.38, 20.81, 1800),
}
# Latitude, longitude east and height.
KEYWORDS = [("OBSGEO-B", "OBSGEO-L", "OBSGEO-H"), ("LAT_OBS", "LONG_OBS", "ALT_OBS")]
KEYWORDS += [
    (f"ESO TEL{unit} GEOLAT", f"ESO TEL{unit} GEOLON", f"ESO TEL{unit} GEOELEV")
    for unit in ("", 1, 2, 3, 4)
]


def site(header: Header) -> Site | None:
    """SITELONG and its like are passed over, because writers disagree on their sign."""
    given, named = _given(header), _named(header)
    if given and named and abs((given.longitude + named.longitude + 180) % 360 - 180) < 1:
        return named  # the longitude was counted westwards
    return given or named


def _given(header: Header) -> Site | None:
    for keys in KEYWORDS:
        latitude, longitude = (headers.number(header, key) for key in keys[:2])
        if latitude and longitude is not None and abs(latitude) <= 90:
            return Site(latitude, longitude, headers.number(header, keys[2]) or 0.0)
    xyz = [headers.number(header, f"OBSGEO-{axis}") or 0.0 for axis in "XYZ"]
    if 6.3e6 < np.linalg.norm(xyz) < 6.4e6:
        east, north, height = erfa.gc2gd(erfa.WGS84, xyz)
        return Site(float(np.degrees(north)), float(np.degrees(east)), float(height))
    return None


def _named(header: Header) -> Site | None:
    names = " ".join(headers.text(header, k) or "" for k in ("OBSERVAT", "SITENAME", "TELESCOP"))
    known = OBSERVATORIES.items() if names.strip() else ()
    return next((place for words, place in known if re.search(rf"(?i)\b({words})\b", names)), None)
