"""Linking spectra and labels to Gaia sources, by position and epoch."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fibrecat.core.sky import ARCSEC, unit_vectors
from fibrecat.db.bulk import copy_in, read_frame
from fibrecat.db.connection import Connection, lock
from fibrecat.db.spectra import supersede
from fibrecat.ingest.gaia.catalogue import FASTEST_STAR, IN_CONE, active_release, at_epoch

SLOW_SEARCH = 12.0  # arcsec; faster stars than this allows for are all tried
FASTEST_DRIFT = 20 * FASTEST_STAR  # between any two epochs of position
CHUNK = 50_000


@dataclass(frozen=True)
class _Kind:
    """`unlinked` gives id, ra, dec, the years between which the position was true, a radius in
    arcsec, a group within which no two rows may share a source, and input_id."""

    links: str
    id_column: str
    unlinked: str


# Only an extraction's position is known to be of the date. Others are often copied from
# catalogues of about 2000, and a telescope's own pointing is a little rougher.
SPECTRA = _Kind(
    "store.spectrum_links",
    "spectrum_id",
    """SELECT spectrum_id AS id, ra, "dec", input_id, coalesce(year, 2016) AS until,
              CASE WHEN shot_id IS NULL THEN 2000 ELSE coalesce(year, 2016) END AS since,
              CASE resolution WHEN 'high' THEN 3.0 ELSE 1.5 END::float8 AS radius,
              coalesce(shot_id, -spectrum_id) AS visit
       FROM vac.spectra, LATERAL (SELECT 2000 + (mjd - 51544.5) / 365.25 AS year) AS epoch
       WHERE source_id IS NULL""",
)
LABELS = _Kind(
    "store.label_links",
    "label_id",
    """SELECT label_id AS id, ra, "dec", input_id, 2016::float8 AS until, 2000::float8 AS since,
              1.5::float8 AS radius, label_id AS visit
       FROM vac.labels WHERE source_id IS NULL""",
)


def link(connection: Connection, kind: _Kind, input_id: int | None = None) -> int:
    """Link what has no source in the active release, and say how many. Needs a transaction."""
    if (release := active_release(connection)) is None:
        return 0
    # What came with only an id takes its position from that id's row in another release.
    targets = read_frame(
        connection,
        f"""SELECT id, input_id, visit, radius, coalesce(t.ra, old.ra) AS ra,
                   coalesce(t.dec, old.dec) AS "dec",
                   coalesce(old.ref_epoch, since) AS since, coalesce(old.ref_epoch, until) AS until
            FROM ({kind.unlinked}) AS t LEFT JOIN LATERAL (
                SELECT ra, "dec", ref_epoch FROM {kind.links} AS k
                JOIN store.gaia_sources USING (source_id, gaia_release)
                WHERE k.{kind.id_column} = t.id AND t.ra IS NULL LIMIT 1) AS old ON true
            WHERE coalesce(t.ra, old.ra) IS NOT NULL AND (input_id = %s OR %s)""",
        *(input_id, input_id is None),
    )
    if targets.empty:
        return 0
    fast = read_frame(
        connection,
        """SELECT source_id, ra, "dec", pmra, pmdec, ref_epoch FROM store.gaia_sources
           WHERE gaia_release = %s AND abs(pmra) + abs(pmdec) > 300""",
        release,
    )
    chunks = (targets.iloc[i : i + CHUNK] for i in range(0, len(targets), CHUNK))
    pairs = pd.concat([_nearest(connection, chunk, fast) for chunk in chunks]).sort_values("gap")
    pairs = pairs.drop_duplicates(["input_id", "visit", "source_id"])
    pairs = pairs[~pairs["id"].isin(_taken(connection, kind, pairs))]
    links = {kind.id_column: pairs["id"], "source_id": pairs["source_id"]}
    copy_in(connection, kind.links, links, gaia_release=release)
    if kind is SPECTRA:
        supersede_earlier_reductions(connection, pairs["visit"][pairs["visit"] > 0].tolist())
    return len(pairs)


def _taken(connection: Connection, kind: _Kind, pairs: pd.DataFrame) -> list[int]:
    """Spectra whose source already has another spectrum from the same shot and file."""
    if kind is not SPECTRA:
        return []
    rows = connection.execute(
        """SELECT id FROM unnest(%s::bigint[], %s::bigint[], %s::bigint[], %s::integer[])
               AS p (id, shot_id, source_id, input_id)
           JOIN vac.spectra USING (shot_id, source_id, input_id)""",
        [pairs[name].tolist() for name in ("id", "visit", "source_id", "input_id")],
    )
    return [row[0] for row in rows]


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
    return pairs[pairs["gap"] <= pairs["radius"]].sort_values("gap").drop_duplicates("id")


def _tree(table: pd.DataFrame) -> KDTree:
    return KDTree(unit_vectors(table["ra"].to_numpy(), table["dec"].to_numpy()))


def lock_shots(connection: Connection, shot_ids: list[int]) -> None:
    """One shot, or else all: a server has room for too few locks to take one for each."""
    lock(connection, "shots", shared=len(shot_ids) == 1)
    if len(shot_ids) == 1:
        lock(connection, f"shot {shot_ids[0]}")


def supersede_earlier_reductions(connection: Connection, shot_ids: Iterable[int]) -> None:
    """A star has one spectrum in a shot, whichever products of that shot were ingested."""
    if not (shots := sorted(set(shot_ids))):
        return
    lock_shots(connection, shots)
    rows = connection.execute(
        """SELECT spectrum_id FROM (
               SELECT spectrum_id, max(spectrum_id) OVER (
                   PARTITION BY shot_id, coalesce(source_id::text, name)) AS latest
               FROM vac.spectra WHERE shot_id = ANY(%s::bigint[])) AS ranked
           WHERE spectrum_id < latest""",
        [shots],
    )
    supersede(connection, [row[0] for row in rows])


def link_everything(connection: Connection) -> int:
    with connection.transaction():
        lock(connection, "gaia")
        return link(connection, SPECTRA) + link(connection, LABELS)


def activate(connection: Connection, release: str) -> str | None:
    """Make a release the active one. Returns the one that it replaces, if any."""
    if active_release(connection) == release:
        return None
    with connection.transaction():
        lock(connection, "gaia")
        before = active_release(connection)
        connection.execute("UPDATE store.gaia_releases SET is_active = false")
        connection.execute(
            """INSERT INTO store.gaia_releases VALUES (%s, true)
               ON CONFLICT (gaia_release) DO UPDATE SET is_active = true""",
            [release],
        )
        link_everything(connection)
    return before if before != release else None


def unlinked_positions(connection: Connection) -> pd.DataFrame:
    query = f'SELECT DISTINCT ra, "dec" FROM ({SPECTRA.unlinked}) AS t WHERE ra IS NOT NULL'
    return read_frame(connection, query)
