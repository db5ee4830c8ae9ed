"""The Gaia rows that the database holds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fibrecat.core.arrays import Floats
from fibrecat.core.sky import moved
from fibrecat.db.bulk import copy_in, read_frame
from fibrecat.db.connection import Connection, lock, scalar
from fibrecat.ingest.readers.tables import Column

DEFAULT_RELEASE = "dr3"
EPOCHS = {"dr1": 2015.0, "dr2": 2015.5, "edr3": 2016.0, "dr3": 2016.0}
FASTEST_STAR = 10.4  # arcsec/yr, Barnard's
COLUMNS = {
    "source_id": Column("sourceid source gaiasourceid gaiaid designation", "id"),
    "ref_epoch": Column("refepoch epoch"),
    "ra": Column("ra raicrs radeg", "ra"),
    "ra_err": Column("raerror eraicrs raerr"),
    "dec": Column("dec deicrs dedeg decdeg", "dec"),
    "dec_err": Column("decerror edeicrs decerr"),
    "pmra": Column("pmra"),
    "pmra_err": Column("pmraerror epmra pmraerr"),
    "pmdec": Column("pmdec pmde"),
    "pmdec_err": Column("pmdecerror epmde pmdecerr"),
    "parallax": Column("parallax plx"),
    "parallax_err": Column("parallaxerror eplx parallaxerr"),
    "ruwe": Column("ruwe"),
    "phot_g_mean_mag": Column("photgmeanmag gmag"),
    "bp_rp": Column("bprp"),
}
# Joins `c`, with columns ra, dec and radius, to the sources `g` in that cone.
IN_CONE = """vac.cone_ranges(c.ra, c.dec, c.radius) AS r, LATERAL (
    SELECT * FROM store.gaia_sources AS g
    WHERE floor(g.dec * 60)::integer = r.zone AND g.ra BETWEEN r.ra_min AND r.ra_max
      AND g.gaia_release = (SELECT gaia_release FROM store.gaia_releases WHERE is_active)
      AND vac.separation(g.ra, g.dec, c.ra, c.dec) <= c.radius
    OFFSET 0) AS g"""
# Changes when a source is added or moved.
DIGEST = "hashtext(g.gaia_release) # hashfloat8(g.ra) # hashfloat8(coalesce(g.pmra, 0))"


@dataclass(frozen=True)
class Cone:
    ra: float
    dec: float
    radius: float  # arcsec


def active_release(connection: Connection) -> str | None:
    query = "SELECT gaia_release FROM store.gaia_releases WHERE is_active"
    found: str | None = scalar(connection, query)
    return found


def has_sources(connection: Connection, release: str) -> bool:
    query = "SELECT EXISTS (SELECT FROM store.gaia_sources WHERE gaia_release = %s)"
    return bool(scalar(connection, query, release))


def hold_release(connection: Connection) -> str:
    """The active release, which cannot now be switched until the transaction ends."""
    lock(connection, "gaia", shared=True)
    if (release := active_release(connection)) is None:
        query = "INSERT INTO store.gaia_releases VALUES (%s, true) ON CONFLICT DO NOTHING"
        connection.execute(query, [DEFAULT_RELEASE])
    return release or DEFAULT_RELEASE


def add_sources(connection: Connection, release: str, sources: pd.DataFrame) -> None:
    """Add or update rows. A value that the new row lacks is kept."""
    sources = sources.drop_duplicates("source_id", keep="last").assign(ra=lambda s: s["ra"] % 360)
    names = [f'"{name}"' for name in sources]
    updates = ", ".join(f"{n} = coalesce(excluded.{n}, gaia_sources.{n})" for n in names[1:])
    connection.execute("CREATE TEMP TABLE arriving (LIKE store.gaia_sources)")
    copy_in(connection, "pg_temp.arriving", dict(sources.items()), gaia_release=release)
    connection.execute(
        f"""INSERT INTO store.gaia_sources SELECT * FROM arriving ORDER BY source_id
            ON CONFLICT (source_id, gaia_release) DO UPDATE SET {updates};
            DROP TABLE arriving"""
    )


def sources_in(connection: Connection, cone: Cone) -> pd.DataFrame:
    return read_frame(
        connection,
        f"""SELECT g.source_id, g.ra, g.dec, g.pmra, g.pmdec, g.ref_epoch, g.phot_g_mean_mag,
                   {DIGEST} AS digest
            FROM (VALUES (%s::float8, %s::float8, %s::float8)) AS c (ra, "dec", radius), {IN_CONE}
            ORDER BY g.source_id""",
        *(cone.ra, cone.dec, cone.radius),
    )


def at_epoch(sources: pd.DataFrame, year: Floats | float) -> Floats:
    """Unit vectors of the sources in a given Julian year."""
    columns = sources[["ra", "dec", "pmra", "pmdec", "ref_epoch"]]
    ra, dec, pmra, pmdec, epoch = columns.to_numpy(np.float64).T
    return moved(ra, dec, pmra, pmdec, year - epoch)
