"""Storing a shot, its matches and their spectra."""

from dataclasses import replace
from typing import Any

import numpy as np

from fibrecat.core.sky import coordinates, east_and_north
from fibrecat.db.bulk import copy_in
from fibrecat.db.connection import Connection
from fibrecat.db.spectra import Keyed, Origin, record_sightings, store_spectra
from fibrecat.ingest.hetdex.patch import MAX_FIELD_RADIUS, Patch
from fibrecat.ingest.hetdex.profile import Profile
from fibrecat.ingest.hetdex.shot import Shot
from fibrecat.ingest.hetdex.stars import MIN_COVERAGE, Match


def note_patch(connection: Connection, patch: Patch, input_id: int) -> None:
    connection.execute(
        "UPDATE store.shots SET gaia_digest = %s, gaia_complete = %s WHERE input_id = %s",
        [patch.digest, patch.complete, input_id],
    )


def store_shot(
    connection: Connection, input_id: int, shot: Shot, profile: Profile, patch: Patch, sky: str
) -> None:
    cube_ifu = None if shot.spaxel_area is None else shot.ifu_names[0]
    plane = shot.to_plane(shot.vectors)
    placed = np.flatnonzero(np.hypot(*plane.T) < MAX_FIELD_RADIUS)
    to_sky = np.array(east_and_north(shot.ra, shot.dec)) @ shot.axes.T
    east, north = to_sky @ [profile.dx, profile.dy]
    copy_in(
        connection,
        "store.shots",
        {"input_id": [input_id]},
        shot_id=shot.shot_id,
        cube_ifu=cube_ifu,
        ra=shot.ra % 360,
        dec=shot.dec,
        radius=np.hypot(*plane[placed].T).max(),
        search_ra=patch.cone.ra,
        search_dec=patch.cone.dec,
        search_radius=patch.cone.radius,
        position_angle=shot.position_angle,
        mjd=shot.mjd,
        throughput=shot.throughput,
        recorded_seeing=shot.seeing,
        seeing=profile.fwhm,
        offset_east=east,
        offset_north=north,
        data_release=shot.data_release,
        sky=sky if cube_ifu is None else "local",
        corrections="; ".join(shot.corrections) or None,
        missing_corrections="; ".join(shot.missing_corrections) or None,
        gaia_release=patch.release,
        gaia_digest=patch.digest,
        gaia_complete=patch.complete,
    )
    sums = np.array([np.bincount(shot.ifu[placed], axis) for axis in shot.vectors[placed].T]).T
    slots = np.flatnonzero(sums.any(axis=1))
    ra, dec = coordinates(sums[slots].astype(float))
    centres = {"ifu": [shot.ifu_names[slot] for slot in slots], "ra": ra, "dec": dec}
    copy_in(connection, "store.footprints", centres, input_id=input_id)


def store_matches(
    connection: Connection, input_id: int, shot: Shot, matches: list[Match], release: str
) -> int:
    """Says how many spectra were new."""
    spectra = [replace(m.spectrum, gaia_release=release) for m in matches if m.spectrum]
    stored, added = store_spectra(connection, [*map(Keyed.of, spectra)], Origin(input_id))
    record_sightings(connection, input_id, spectra, stored)
    ids = iter(stored)
    rows: dict[str, list[Any]] = {
        "source_id": [match.source_id for match in matches],
        "n_fibres": [len(match.fibres) for match in matches],
        "separation": [match.separations.min() for match in matches],
        "coverage": [match.coverage for match in matches],
        "spectrum_id": [next(ids) if match.spectrum else None for match in matches],
        "dropped": [None if m.spectrum else f"coverage under {MIN_COVERAGE:.0%}" for m in matches],
    }
    copy_in(connection, "store.matches", rows, input_id=input_id)
    if shot.names and matches:
        fibres, place = np.unique(np.concatenate([m.fibres for m in matches]), return_inverse=True)
        pairs = {
            "source_id": np.repeat(rows["source_id"], rows["n_fibres"]),
            "fibre_id": np.array(shot.names(fibres))[place],
            "separation": np.concatenate([match.separations for match in matches]),
        }
        copy_in(connection, "store.matched_fibres", pairs, input_id=input_id)
    return added
