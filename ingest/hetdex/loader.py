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

from fibrecat.core.checksums import file_checksum, fingerprint
from fibrecat.core.settings import GaiaSettings, HetdexSettings
from fibrecat.db.connection import Connection
from fibrecat.ingest.gaia import catalogue
from fibrecat.ingest.gaia.active import ensure_release
from fibrecat.ingest.gaia.archive import Archive
from fibrecat.ingest.hetdex import REVISION
from fibrecat.ingest.hetdex.cube import open_cube
from fibrecat.ingest.hetdex.patch import search_patch
from fibrecat.ingest.hetdex.shot import Light, Shot
from fibrecat.ingest.hetdex.shotfile import mask_file, open_shot_file
from fibrecat.ingest.hetdex.stars import Field
from fibrecat.ingest.hetdex.storage import note_patch, store_matches, store_shot
from fibrecat.ingest.loader import Content, Loader, Options, Stored

FILE_NAMES = re.compile(r"(?i)(?!m\d{8}v|survey).*\.h(df)?5|dex_cube_.*\.fits(\.gz)?")


@dataclass(frozen=True)
class HetdexLoader(Loader):
    """`run` keys what a process may remember from one file to the next."""

    options: HetdexSettings
    gaia: GaiaSettings
    offline: bool
    run: str = field(default_factory=secrets.token_hex)
    kind = "hetdex"
    noun = "spectra"

    @property
    def settings(self) -> dict[str, object]:
        curve = self.options.wd_correction
        portable = {"wd_correction": curve and _checksum(curve, self.run), "extraction": REVISION}
        return self.options.model_dump(exclude={"masks"}) | portable

    def belongs(self, path: Path) -> bool:
        return FILE_NAMES.fullmatch(path.name) is not None

    def companions(self, path: Path) -> list[Path]:
        return [mask] if (mask := mask_file(path, self.options)) else []

    def outdated(self, connection: Connection) -> set[int]:
        """Shots that may have stars which they were not searched for."""
        rows = connection.execute(
            f"""SELECT input_id FROM store.shots AS s,
                LATERAL (SELECT search_ra, search_dec, search_radius) AS c (ra, "dec", radius)
                WHERE input_id IN (SELECT input_id FROM store.files) AND CASE
                    WHEN gaia_release NOT IN (
                        SELECT gaia_release FROM store.gaia_releases WHERE is_active) THEN true
                    WHEN NOT (gaia_complete OR %s) THEN true
                    WHEN gaia_complete AND 'gaia ' || gaia_release NOT IN (
                        SELECT kind FROM store.inputs) THEN false
                    ELSE gaia_digest <> (
                        SELECT coalesce(sum({catalogue.DIGEST}), 0) FROM {catalogue.IN_CONE})
                END""",
            [self.offline],
        )
        return {row[0] for row in rows}

    @contextmanager
    def read(self, connection: Connection, path: Path, options: Options) -> Iterator[Content]:
        settings = self.options.model_copy(update=options)
        with _open(path, settings) as shot:
            release = ensure_release(connection)
            archive = None if self.offline else _archive(self.gaia, release, self.run)
            patch = search_patch(connection, shot, release, archive)
            stars = Field(shot, patch.sources, settings)
            light = shot.read(stars.rows) if stars.targets else Light(np.empty(0), np.empty(0))

            def store(input_id: int) -> Stored:
                profile = stars.refined_profile(light)
                matches = stars.extract(light, profile)
                store_shot(connection, input_id, shot, profile, patch, settings.sky)
                added = store_matches(connection, input_id, shot, matches, release)
                return Stored(
                    added, notes=[f"not corrected: {m}" for m in shot.missing_corrections]
                )

            context = {
                "gaia_release": release,
                "gaia_sources": _checksum_of_sources(stars),
                "data_release": shot.data_release,
            }
            # Copies of a shot may be of different releases, so only a moved file is the same one.
            status = path.stat()
            signature = fingerprint(status.st_ino, status.st_size, status.st_mtime_ns)
            if_known = partial(note_patch, connection, patch)
            yield Content(_checksum_of_parts_read(shot, light), signature, store, context, if_known)


def _open(path: Path, settings: HetdexSettings) -> AbstractContextManager[Shot]:
    if ".fits" in path.name.lower():
        return open_cube(path, settings.data_release)
    return open_shot_file(path, settings)


def _checksum_of_parts_read(shot: Shot, light: Light) -> str:
    digest = hashlib.sha256(repr((shot.shot_id, shot.mjd, shot.seeing, shot.axes)).encode())
    for array in (shot.vectors, light.flux, light.ivar):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _checksum_of_sources(stars: Field) -> str:
    used = sorted({star for target in stars.targets for star in target.stars})
    sources = stars.sources
    arrays = stars.stars[used].round(3), sources.source_id[used], sources.magnitude[used]
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


@lru_cache(1)
def _archive(settings: GaiaSettings, release: str, _run: str) -> Archive:
    return Archive(settings, release)


@lru_cache(1)
def _checksum(path: Path, _run: str) -> str:
    return file_checksum(path)
