"""Linking spectra and labels to the active release's sources: by id, or by position and epoch."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from psycopg import sql

from fibrecat.core.sky import ARCSEC, unit_vectors
from fibrecat.db.bulk import read_frame
from fibrecat.db.connection import Connection
from fibrecat.db.statements import statement
from fibrecat.ingest.gaia.catalogue import FASTEST_STAR, IN_CONE, at_epoch

SLOW_SEARCH = 12.0  # arcsec; faster stars than this allows for are all tried
FASTEST_DRIFT = 20 * FASTEST_STAR  # between any two epochs of position
CHUNK = 50_000
MANY_SOURCES = 30_000  # past this many changed sources, it is quicker to link everything anew

# Each gives `link_targets.sql` the years between which a position was true, a radius in arcsec,
# and a visit, within which no two rows of an input share a source. Only an extraction's position
# is known to be of the date. Others are often copied from catalogues of about 2000, and a
# telescope's own pointing is a little rougher.
_SPECTRA = """SELECT spectrum_id AS id, c.input_id, given_id, given_release, source_id AS linked,
        ra, "dec", coalesce(year, 2016) AS until,
        CASE WHEN shot_id IS NULL THEN 2000 ELSE coalesce(year, 2016) END AS since,
        CASE resolution WHEN 'high' THEN 3.0 ELSE 1.5 END::float8 AS radius,
        coalesce(shot_id, -spectrum_id) AS visit
    FROM store.chosen AS c JOIN store.spectra USING (spectrum_id),
         LATERAL (SELECT 2000 + (mjd - 51544.5) / 365.25 AS year) AS epoch"""
_LABELS = """SELECT label_id AS id, input_id, given_id, given_release, source_id AS linked,
        ra, "dec", 2016::float8 AS until, 2000::float8 AS since, 1.5::float8 AS radius,
        -label_id AS visit
    FROM store.labels JOIN store.inputs USING (input_id)
    LEFT JOIN store.label_links USING (label_id)
    WHERE is_current"""


@dataclass(frozen=True)
class Relink:
    spectrum_id: int
    resolution: str
    is_current: bool
    before: int | None
    after: int | None


def link_spectra(
    connection: Connection, spectrum_ids: Collection[int], around: Collection[int] | None
) -> list[Relink]:
    """Link anew these spectra, and all that the sources `around` may concern. None means all."""
    ids = _concerned(connection, _SPECTRA, around)
    if ids is not None:
        whole_shots = """SELECT unnest(%(ids)b::bigint[]) UNION
            SELECT spectrum_id FROM store.spectra WHERE shot_id IN (
                SELECT shot_id FROM store.spectra WHERE spectrum_id = ANY(%(ids)b::bigint[]))"""
        rows = connection.execute(whole_shots, {"ids": [*ids, *spectrum_ids]}, prepare=False)
        ids = [row[0] for row in rows]
    rows = connection.execute(
        """UPDATE store.chosen AS c SET source_id = k.after
           FROM unnest(%b::bigint[], %b::bigint[], %b::bigint[]) AS k (spectrum_id, before, after)
           JOIN store.spectra USING (spectrum_id)
           WHERE k.spectrum_id = c.spectrum_id
           RETURNING c.spectrum_id, resolution, is_current, before, after""",
        _changed_links(connection, _SPECTRA, ids),
        prepare=False,
    )
    return [Relink(*row) for row in rows]


def link_labels(
    connection: Connection, input_ids: Collection[int], around: Collection[int] | None
) -> int:
    """The same for the labels of these inputs. Says how many links changed."""
    ids = _concerned(connection, _LABELS, around)
    if ids is not None:
        query = "SELECT label_id FROM store.labels WHERE input_id = ANY(%b::bigint[])"
        ids += [row[0] for row in connection.execute(query, [list(input_ids)], prepare=False)]
    changed, _, sources = _changed_links(connection, _LABELS, ids)
    query = "DELETE FROM store.label_links WHERE label_id = ANY(%b::bigint[])"
    connection.execute(query, [changed], prepare=False)
    connection.execute(
        """INSERT INTO store.label_links (label_id, source_id)
           SELECT * FROM unnest(%b::bigint[], %b::bigint[]) AS k (id, source)
           WHERE source IS NOT NULL""",
        [changed, sources],
    )
    return len(changed)


def _concerned(
    connection: Connection, rows: str, sources: Collection[int] | None
) -> list[int] | None:
    if sources is None or len(sources) > MANY_SOURCES:
        return None
    if not sources:
        return []
    query = sql.SQL("WITH targets AS NOT MATERIALIZED ({}) {}").format(
        sql.SQL(rows), statement("near_sources")
    )
    values = {"ids": list(sources), "slow": SLOW_SEARCH, "fast": FASTEST_DRIFT}
    return [row[0] for row in connection.execute(query, values, prepare=False)]


def _changed_links(
    connection: Connection, rows: str, ids: list[int] | None
) -> list[list[int | None]]:
    """The ids whose links should change, their present sources, and their right ones."""
    if ids == []:
        return [[], [], []]
    query = sql.SQL("WITH targets AS ({}) {}").format(sql.SQL(rows), statement("link_targets"))
    targets = read_frame(connection, query, ids is None, ids or [])
    found = _sources(connection, targets).reindex(targets["id"]).set_axis(targets.index)
    differs = found.fillna(0) != targets["linked"].fillna(0)
    columns = targets["id"][differs], targets["linked"][differs], found[differs]
    return [column.to_numpy(object, na_value=None).tolist() for column in columns]


def _sources(connection: Connection, targets: pd.DataFrame) -> pd.Series[int]:
    """By target id. A known id comes first, then the nearest source, and last an unknown id."""
    claims = [targets.assign(source_id=targets["known_id"], gap=-1.0)]
    placed = targets[targets["known_id"].isna() & targets["ra"].notna()]
    if len(placed):
        fast = read_frame(
            connection,
            """SELECT source_id, ra, "dec", pmra, pmdec, ref_epoch FROM store.gaia_sources
               WHERE gaia_release = (SELECT gaia_release FROM store.gaia_releases WHERE is_active)
                 AND abs(pmra) + abs(pmdec) > 300""",
        )
        chunks = (placed.iloc[i : i + CHUNK] for i in range(0, len(placed), CHUNK))
        claims += [_nearest(connection, chunk, fast) for chunk in chunks]
    claims.append(targets.assign(source_id=targets["unknown_id"], gap=np.inf))
    pairs = pd.concat(
        c[["id", "input_id", "visit", "source_id", "gap"]]
        for c in claims
        if len(c) or c is claims[0]
    )
    pairs = pairs.dropna().sort_values("gap", kind="stable").drop_duplicates("id")
    return pairs.drop_duplicates(["input_id", "visit", "source_id"]).set_index("id")["source_id"]


def _nearest(connection: Connection, targets: pd.DataFrame, fast: pd.DataFrame) -> pd.DataFrame:
    """Each target with the source whose track passes closest to it, if that is close enough."""
    slow = read_frame(
        connection,
        f"""SELECT c.id, g.source_id, g.ra, g.dec, g.pmra, g.pmdec, g.ref_epoch
            FROM (SELECT *, %s::float8 AS radius
                  FROM unnest(%s::bigint[], %s::float8[], %s::float8[]) AS t (id, ra, "dec")) AS c,
            {IN_CONE}""",
        *(SLOW_SEARCH, targets["id"].tolist(), targets["ra"].tolist(), targets["dec"].tolist()),
    )
    near = _tree(targets).sparse_distance_matrix(
        _tree(fast), FASTEST_DRIFT * ARCSEC, output_type="ndarray"
    )
    passing = fast.iloc[near["j"]].assign(id=targets["id"].array[near["i"]])
    pairs = pd.concat([slow, passing]).merge(targets, on="id", suffixes=("", "_seen"))
    seen = unit_vectors(pairs["ra_seen"].to_numpy(), pairs["dec_seen"].to_numpy())
    start, end = (at_epoch(pairs, pairs[year].to_numpy()) for year in ("since", "until"))
    track = end - start
    along = ((seen - start) * track).sum(axis=1) / ((track**2).sum(axis=1) + 1e-30)
    closest = start + along.clip(0, 1)[:, None] * track
    pairs["gap"] = np.linalg.norm(seen - closest, axis=1) / ARCSEC
    close = pairs[pairs["gap"] <= pairs["radius"]]
    return close.sort_values(["gap", "source_id"]).drop_duplicates("id")


def _tree(table: pd.DataFrame) -> Any:
    from scipy.spatial import KDTree

    return KDTree(unit_vectors(table["ra"].to_numpy(), table["dec"].to_numpy()))


def positions_without_a_source(connection: Connection, release: str) -> pd.DataFrame:
    """Of current spectra, each taken from its source if it has none of its own."""
    return read_frame(
        connection,
        """SELECT DISTINCT coalesce(s.ra, g.ra) AS ra, coalesce(s.dec, g.dec) AS "dec"
           FROM vac.spectra AS s LEFT JOIN (
               store.gaia_sources AS g JOIN store.gaia_releases USING (gaia_release)
           ) ON g.source_id = s.source_id AND is_active
           WHERE gaia_release IS DISTINCT FROM %s AND coalesce(s.ra, g.ra) IS NOT NULL""",
        release,
    )
