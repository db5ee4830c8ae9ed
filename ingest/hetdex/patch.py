"""The Gaia sources that can lie on a shot's fibres."""

from dataclasses import dataclass

import numpy as np

from fibrecat.core.errors import BadInputError
from fibrecat.core.sky import ARCSEC, coordinates, julian_year, unit_vectors
from fibrecat.db.connection import Connection
from fibrecat.ingest.gaia import catalogue
from fibrecat.ingest.gaia.archive import Archive, missing_tiles, tiles_around
from fibrecat.ingest.gaia.catalogue import Cone
from fibrecat.ingest.hetdex.shot import Shot
from fibrecat.ingest.hetdex.stars import SEARCH_RADIUS, Sources
from fibrecat.ingest.loader import NotYetError

MAX_FIELD_RADIUS = 3600.0  # arcsec; VIRUS's is 660


@dataclass(frozen=True)
class Patch:
    """The sky that was searched for a shot, and what the Gaia cache held there."""

    cone: Cone
    release: str
    digest: int
    complete: bool
    sources: Sources


def search_patch(
    connection: Connection, shot: Shot, release: str, archive: Archive | None
) -> Patch:
    """With every source that can have moved onto the fibres by the date of the shot."""
    year = float(julian_year(shot.mjd))
    area = _footprint(shot)
    drift = catalogue.FASTEST_STAR * (abs(year - 2016) + 2)
    cone = Cone(area.ra, area.dec, area.radius + 2 * SEARCH_RADIUS + drift)
    tiles = tiles_around(np.array([cone.ra]), np.array([cone.dec]), cone.radius)
    missing = missing_tiles(connection, release, tiles)
    if archive:
        for tile in missing:
            archive.fetch(connection, tile)
    complete = archive is not None or not missing
    found = catalogue.sources_in(connection, cone)
    vectors = catalogue.at_epoch(found, year)
    distance = np.linalg.norm(vectors - unit_vectors(area.ra, area.dec), axis=1) / ARCSEC
    if not complete and not (distance < max(area.radius, 120)).any():
        raise NotYetError(f"no Gaia {release} rows are loaded for its field")
    ids, magnitudes = found["source_id"].to_numpy(np.int64), found["phot_g_mean_mag"].to_numpy()
    sources = Sources(ids, vectors, magnitudes)
    return Patch(cone, release, int(found["digest"].sum()), complete, sources)


def _footprint(shot: Shot) -> Cone:
    """Fibres far from the shot's centre have placeholder positions, and do not count."""
    near = shot.vectors @ unit_vectors(shot.ra, shot.dec) > np.cos(MAX_FIELD_RADIUS * ARCSEC)
    if not len(vectors := shot.vectors[near]):
        raise BadInputError("has no fibre with a position near the shot's centre")
    ra, dec = map(float, coordinates(np.ones(len(vectors)) @ vectors))
    return Cone(ra, dec, float(np.arccos(min((vectors @ unit_vectors(ra, dec)).min(), 1)) / ARCSEC))
