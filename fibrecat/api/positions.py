"""Finding stars by position."""

from typing import Any

import numpy as np
from astropy import units
from astropy.table import Table
from psycopg import sql

from fibrecat.api.arguments import in_unit
from fibrecat.api.tables import table_from
from fibrecat.core.arrays import Floats
from fibrecat.core.errors import UsageError
from fibrecat.db.connection import Connection
from fibrecat.db.statements import statement


def degrees(positions: Any) -> tuple[Floats, Floats]:
    """ICRS, from a `SkyCoord` in any frame, a table with ra and dec, or the pair (ra, dec)."""
    if hasattr(positions, "icrs"):
        icrs = positions.icrs.spherical
        pair = icrs.lon, icrs.lat
    elif hasattr(positions, "keys"):
        names = {str(name).lower(): name for name in positions.keys()}  # noqa: SIM118
        if not {"ra", "dec"} <= set(names):
            raise UsageError("A table of targets needs columns ra and dec. Or give a SkyCoord.")
        pair = positions[names["ra"]], positions[names["dec"]]
    else:
        pair = positions
    try:
        ra, dec = np.array([*map(_in_degrees, pair)]).reshape(2, -1)
    except TypeError, ValueError:
        raise UsageError("Give positions as a SkyCoord, or as ra and dec in degrees.") from None
    if (np.abs(dec) > 90).any():
        raise UsageError(f"{dec[np.abs(dec) > 90][0]} is not a declination in degrees.")
    return ra, dec


def _in_degrees(angles: Any) -> Floats:
    """NaN where masked."""
    factor = (getattr(angles, "unit", None) or units.deg).to(units.deg)
    return np.asarray(
        factor * np.where(np.ma.getmaskarray(angles), np.nan, np.asarray(angles, float))
    )


def stars_around(
    connection: Connection, schema: str, ra: Floats, dec: Floats, radius: Any
) -> Table:
    """Each position's stars, nearest first. A position that is NaN has none."""
    arcsec = in_unit(radius, "arcsec", "The radius")
    if not 0 <= arcsec <= 180 * 3600:
        raise UsageError(f"A radius of {arcsec} arcsec is not from 0 to 180 degrees.")
    rows = np.flatnonzero(np.isfinite(ra + dec))
    values = {"target": rows.tolist(), "ra": ra[rows].tolist(), "dec": dec[rows].tolist()}
    query: sql.Composed = statement("crossmatch", schema)
    found = table_from(connection.cursor(binary=True).execute(query, values | {"radius": arcsec}))
    found["separation"].description = "Distance from the position to the star at Gaia's epoch"
    return found[np.lexsort([found["separation"], found["target"]])]
