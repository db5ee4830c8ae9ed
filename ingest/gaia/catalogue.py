"""The Gaia rows that the database holds."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fibrecat.core.arrays import Floats
from fibrecat.core.sky import moved
from fibrecat.db.bulk import copy_in, read_frame
from fibrecat.db.changes import Subject, unsettle
from fibrecat.db.connection import Connection, lock, scalar
from fibrecat.ingest.readers.gaia import COLUMNS

DEFAULT_RELEASE = "dr3"
FASTEST_STAR = 10.4  # arcsec/yr, Barnard's
VALUES = [name for name in COLUMNS if name != "source_id"]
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


def ensure_release(connection: Connection) -> str:
    """The active release. A catalogue that has none yet gets the default."""
    if (release := active_release(connection)) is None:
        query = "INSERT INTO store.gaia_releases VALUES (%s, true) ON CONFLICT DO NOTHING"
        connection.execute(query, [DEFAULT_RELEASE])
    return release or DEFAULT_RELEASE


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
    query = "SELECT EXISTS (SELECT FROM store.gaia_rows WHERE input_id = ANY(%b::bigint[]))"
    if not (source_ids or scalar(connection, query, list(input_ids))):
        return []
    lock(connection, "gaia sources")
    names = [f'"{name}"' for name in VALUES]
    columns, old, new = (", ".join(f"{t}{n}" for n in names) for t in ("", "g.", "excluded."))
    newest = "modified_ns DESC NULLS LAST, path"
    firsts = ", ".join(
        f"(array_agg({n} ORDER BY {newest}) FILTER (WHERE {n} IS NOT NULL))[1]" for n in names
    )
    rows = connection.execute(
        f"""WITH scope AS MATERIALIZED (
                SELECT source_id FROM store.gaia_rows WHERE input_id = ANY(%b::bigint[])
                UNION SELECT unnest(%b::bigint[])
            ), given AS MATERIALIZED (
                SELECT r.*, modified_ns, path,
                       count(*) OVER (PARTITION BY source_id, r.gaia_release) AS rivals
                FROM store.gaia_rows AS r JOIN scope USING (source_id)
                LEFT JOIN store.inputs USING (input_id) WHERE is_current IS NOT false
            ), removed AS (
                DELETE FROM store.gaia_sources WHERE (source_id, gaia_release) IN (
                    SELECT source_id, gaia_release FROM store.gaia_sources
                    JOIN scope USING (source_id)
                    EXCEPT SELECT source_id, gaia_release FROM given)
                RETURNING source_id
            ), merged AS (
                INSERT INTO store.gaia_sources AS g (source_id, gaia_release, {columns})
                SELECT source_id, gaia_release, {columns} FROM given WHERE rivals = 1
                UNION ALL
                SELECT source_id, gaia_release, {firsts} FROM given WHERE rivals > 1 GROUP BY 1, 2
                ON CONFLICT (source_id, gaia_release) DO UPDATE SET ({columns}) = ({new})
                WHERE ({old}) IS DISTINCT FROM ({new}) RETURNING source_id)
            TABLE removed UNION ALL TABLE merged""",
        [list(input_ids), list(source_ids)],
        prepare=False,
    )
    return [row[0] for row in rows]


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
