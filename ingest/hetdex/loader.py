"""Ingest of shot files and cubes."""

import hashlib
import re
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from core.checksums import file_checksum
from core.errors import BadInputError
from core.settings import GaiaSettings, HetdexSettings
from core.sky import ARCSEC, coordinates, east_and_north, julian_year, unit_vectors
from core.spectrum import Resolution
from db.bulk import copy_in
from db.connection import Connection, lock
from db.spectra import add_spectra
from ingest.driver import Content, Loader, NotYetError, Stored, retire
from ingest.gaia import catalogue, links
from ingest.gaia.archive import Archive, missing_tiles, tiles_around
from ingest.gaia.catalogue import Cone
from ingest.hetdex.cube import open_cube
from ingest.hetdex.profile import Profile
from ingest.hetdex.shot import Light, Shot
from ingest.hetdex.shotfile import mask_file, open_shot_file
from ingest.hetdex.stars import MIN_COVERAGE, SEARCH_RADIUS, Field, Match, Sources

MAX_FIELD_RADIUS = 3600.0  # arcsec; VIRUS's is 660
FILE_NAMES = re.compile(r"(?i)(?!m\d{8}v|survey).*\.h(df)?5|dex_cube_.*\.fits(\.gz)?")


@dataclass(frozen=True)
class _Patch:
    """The sky that was searched for a shot, and what the Gaia cache held there."""

    cone: Cone
    release: str
    digest: int
    complete: bool


@dataclass(frozen=True)
class HetdexLoader(Loader):
    options: HetdexSettings
    gaia: GaiaSettings
    offline: bool
    run: str = field(default_factory=secrets.token_hex)
    kind = "hetdex"
    noun = "spectra"

    @property
    def settings(self) -> dict[str, object]:
        curve = self.options.wd_correction
        return self.options.model_dump() | {"wd_correction": curve and _checksum(curve, self.run)}

    def belongs(self, path: Path) -> bool:
        return FILE_NAMES.fullmatch(path.name) is not None

    def companions(self, path: Path) -> list[Path]:
        return [mask for mask in [mask_file(path)] if mask.exists()]

    def outdated(self, connection: Connection) -> set[int]:
        """Shots that may have stars which they were not searched for."""
        rows = connection.execute(
            f"""SELECT input_id FROM store.shots AS s JOIN store.inputs USING (input_id),
                LATERAL (SELECT search_ra, search_dec, search_radius) AS c (ra, "dec", radius)
                WHERE is_current AND (
                    s.gaia_release <> (SELECT gaia_release FROM store.gaia_releases WHERE is_active)
                    OR NOT gaia_complete AND (NOT %s OR gaia_digest <> (
                        SELECT coalesce(sum({catalogue.DIGEST}), 0) FROM {catalogue.IN_CONE})))""",
            [self.offline],
        )
        return {row[0] for row in rows}

    def _open(self, path: Path) -> AbstractContextManager[Shot]:
        if ".fits" in path.name.lower():
            return open_cube(path, self.options.data_release)
        return open_shot_file(path, self.options)

    @contextmanager
    def read(self, connection: Connection, path: Path) -> Iterator[Content]:
        with self._open(path) as shot:
            patch, sources = self._sources(connection, shot)
            stars = Field(shot, sources, self.options)
            light = shot.read(stars.rows) if stars.targets else Light(np.empty(0), np.empty(0))

            def store(input_id: int) -> Stored:
                profile = stars.refined_profile(light)
                matches = stars.extract(light, profile)
                if catalogue.hold_release(connection) != patch.release:
                    raise NotYetError("the Gaia release was switched while it was read")
                _store_shot(connection, input_id, shot, profile, patch, self.options.sky)
                return Stored(_store_matches(connection, input_id, shot, matches))

            digest = hashlib.sha256(repr((shot.shot_id, shot.mjd, shot.seeing, shot.axes)).encode())
            for array in (shot.vectors, light.flux, light.ivar):
                digest.update(np.ascontiguousarray(array).data)
            used = np.unique([star for target in stars.targets for star in target.stars]).astype(
                int
            )
            context = {
                "gaia_release": patch.release,
                "gaia_sources": hashlib.sha256(stars.stars[used].round(3).data).hexdigest()[:16],
                "data_release": shot.data_release,
            }
            yield Content(
                digest.hexdigest(), store, context, partial(_note_patch, connection, patch)
            )

    def _sources(self, connection: Connection, shot: Shot) -> tuple[_Patch, Sources]:
        """Every source that can have moved onto the fibres by the date of the shot."""
        with connection.transaction():
            release = catalogue.hold_release(connection)
        year = float(julian_year(shot.mjd))
        area = _footprint(shot)
        drift = catalogue.FASTEST_STAR * (abs(year - 2016) + 2)
        cone = Cone(area.ra, area.dec, area.radius + 2 * SEARCH_RADIUS + drift)
        tiles = tiles_around(np.array([cone.ra]), np.array([cone.dec]), cone.radius)
        missing = missing_tiles(connection, release, tiles)
        for tile in () if self.offline else missing:
            _archive(self.gaia, release, self.run).fetch(connection, tile)
        complete = not (self.offline and missing)
        found = catalogue.sources_in(connection, cone)
        vectors = catalogue.at_epoch(found, year)
        distance = np.linalg.norm(vectors - unit_vectors(area.ra, area.dec), axis=1) / ARCSEC
        if not complete and not (distance < max(area.radius, 120)).any():
            raise NotYetError(f"no Gaia {release} rows are loaded for its field")
        sources = Sources(
            found["source_id"].to_numpy(np.int64), vectors, found["phot_g_mean_mag"].to_numpy()
        )
        return _Patch(cone, release, int(found["digest"].sum()), complete), sources


@lru_cache(1)
def _archive(settings: GaiaSettings, release: str, _run: str) -> Archive:
    return Archive(settings, release)


@lru_cache(1)
def _checksum(path: Path, _run: str) -> str:
    return file_checksum(path)


def _footprint(shot: Shot) -> Cone:
    """Fibres far from the shot's centre have placeholder positions, and do not count."""
    vectors = shot.vectors[
        shot.vectors @ unit_vectors(shot.ra, shot.dec) > np.cos(MAX_FIELD_RADIUS * ARCSEC)
    ]
    if not len(vectors):
        raise BadInputError("has no fibre with a position near the shot's centre")
    ra, dec = map(float, coordinates(np.ones(len(vectors)) @ vectors))
    return Cone(ra, dec, float(np.arccos(min((vectors @ unit_vectors(ra, dec)).min(), 1)) / ARCSEC))


def _note_patch(connection: Connection, patch: _Patch, input_id: int) -> None:
    connection.execute(
        "UPDATE store.shots SET gaia_digest = %s, gaia_complete = %s WHERE input_id = %s",
        [patch.digest, patch.complete, input_id],
    )


def _store_shot(
    connection: Connection, input_id: int, shot: Shot, profile: Profile, patch: _Patch, sky: str
) -> None:
    cube_ifu = None if shot.spaxel_area is None else shot.ifu_names[0]
    lock(connection, f"shot {shot.shot_id}")
    retire(
        connection,
        "input_id IN (SELECT input_id FROM store.shots "
        "WHERE shot_id = %s AND (%s OR cube_ifu = %s))",
        *(shot.shot_id, cube_ifu is None, cube_ifu),
    )
    plane = shot.to_plane(shot.vectors)
    placed = np.flatnonzero(np.hypot(*plane.T) < MAX_FIELD_RADIUS)
    east, north = (
        np.array(east_and_north(shot.ra, shot.dec)) @ shot.axes.T @ [profile.dx, profile.dy]
    )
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


def _store_matches(connection: Connection, input_id: int, shot: Shot, matches: list[Match]) -> int:
    spectra = [match.spectrum for match in matches if match.spectrum]
    ids = iter(add_spectra(connection, spectra, Resolution.LOW, input_id))
    rows = {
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
    links.supersede_earlier_reductions(connection, [shot.shot_id])
    return len(spectra)
