"""The Gaia rows that the database holds."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from psycopg import sql

from fibrecat.core.arrays import Floats
from fibrecat.core.sky import moved
from fibrecat.db.bulk import copy_in, read_frame
from fibrecat.db.changes import Subject, unsettle
from fibrecat.db.connection import Connection, lock
from fibrecat.db.statements import statement

FASTEST_STAR = 10.4  # arcsec/yr, Barnard's
# Joins `c`, with columns ra, dec and radius, to the sources `g` in that cone.
IN_CONE = """vac.cone_ranges(c.ra, c.dec, c.radius) AS r, LATERAL (
    SELECT * FROM store.gaia_sources AS g
    WHERE floor(g.dec * 60)::integer = r.zone AND g.ra BETWEEN r.ra_min AND r.ra_max
      AND g.gaia_release = (SELECT gaia_release FROM store.gaia_releases WHERE is_active)
      AND vac.separation(g.ra, g.dec, c.ra, c.dec) <= c.radius
    OFFSET 0) AS g"""
# Changes when a source is added, or any value that extraction uses is mended.
DIGEST = """hashtext((g.gaia_release, g.source_id, g.ra, g.dec, g.pmra, g.pmdec, g.ref_epoch,
                      g.phot_g_mean_mag)::text)"""
_LISTS = {
    "columns": "{0}",
    "held": "held.{0}",
    "excluded": "excluded.{0}",
    "newest": """(array_agg({0} ORDER BY modified_ns DESC NULLS LAST, path)
                  FILTER (WHERE {0} IS NOT NULL))[1]""",
}


@dataclass(frozen=True)
class Cone:
    ra: float
    dec: float
    radius: float  # arcsec


def add_sources(
    connection: Connection, release: str, sources: pd.DataFrame, input_id: int | None = None
) -> None:
    """Keep an input's rows or, without one, the archive's, which a shot needs merged at once."""
    query = "INSERT INTO store.gaia_releases VALUES (%s, false) ON CONFLICT DO NOTHING"
    connection.execute(query, [release])
    sources = sources.drop_duplicates("source_id", keep="last").assign(ra=lambda s: s["ra"] % 360)
    rows = dict(sources.sort_values("source_id").items())
    copy_in(connection, "store.gaia_rows", rows, gaia_release=release, input_id=input_id)
    if input_id is None:
        merged = merge_sources(connection, source_ids=sources["source_id"].tolist())
        unsettle(connection, Subject.SOURCES, merged)


def merge_sources(
    connection: Connection, *, input_ids: Collection[int] = (), source_ids: Collection[int] = ()
) -> list[int]:
    """Derive these sources, and those of these inputs, anew. Returns the ones that changed.

    Each value comes from the newest current file that gives it, or else from the archive.
    """
    inputs = connection.execute(
        """SELECT input_id, is_current FROM store.inputs
           WHERE input_id = ANY(%b::bigint[]) AND starts_with(kind, 'gaia ') ORDER BY input_id""",
        [list(input_ids)],
    ).fetchall()
    if not (source_ids or inputs):
        return []
    lock(connection, "gaia sources")
    changed, contested = [], []
    for input_id, is_current in inputs:
        added = _derive(connection, "add_sources", input=input_id) if is_current else []
        changed += added
        contested += [] if added else [input_id]
    if contested or source_ids:
        changed += _derive(connection, "merge_sources", inputs=contested, sources=[*source_ids])
    return changed


def _derive(connection: Connection, name: str, **values: object) -> list[int]:
    described = connection.execute("TABLE store.gaia_sources LIMIT 0", prepare=False).description
    names = [c.name for c in described or () if c.name not in ("source_id", "gaia_release")]
    lists = {
        key: sql.SQL(", ").join(sql.SQL(form).format(sql.Identifier(name)) for name in names)
        for key, form in _LISTS.items()
    }
    query = sql.SQL(statement(name).as_string()).format(**lists)
    ((ids,),) = connection.execute(query, values, prepare=False, binary=True)
    return list(ids)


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
