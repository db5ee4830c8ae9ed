"""Switching the Gaia release, which must never leave the catalogue without its stars."""

from fibrecat.core.errors import UsageError
from fibrecat.core.progress import progress_bar, say
from fibrecat.core.settings import GaiaSettings
from fibrecat.db.connection import Connection, lock, scalar
from fibrecat.db.versions import CATALOGUE_LOCK
from fibrecat.ingest.gaia.active import active_release, has_sources
from fibrecat.ingest.gaia.archive import Archive, missing_tiles, tiles_around
from fibrecat.ingest.gaia.links import FASTEST_DRIFT, positions_without_a_source
from fibrecat.ingest.readers.gaia import EPOCHS
from fibrecat.ingest.settling import settle

PUBLISHED = sorted({*EPOCHS, "dr4", "dr5"})


def check_name(connection: Connection, settings: GaiaSettings) -> None:
    """A name that Gaia does not use is a slip, unless settings describe it or it is in use."""
    name = settings.release
    if name and not (
        name in PUBLISHED or settings.table or settings.epoch or has_sources(connection, name)
    ):
        raise UsageError(
            f"{name!r} is not a Gaia release ({', '.join(PUBLISHED)}). For another, set gaia.epoch."
        )


def activate(connection: Connection, release: str) -> None:
    """Make a release the active one, and link everything anew."""
    if active_release(connection) == release:
        return
    with connection.transaction():
        lock(connection, CATALOGUE_LOCK)
        before = active_release(connection)
        has_stars = scalar(connection, "SELECT EXISTS (TABLE vac.stars)")
        if has_stars and not has_sources(connection, release):
            raise UsageError(
                f"No rows of Gaia {release} are loaded, so the catalogue stays with {before}. "
                "Give `ingest gaia` a file of them, or --missing."
            )
        connection.execute("UPDATE store.gaia_releases SET is_active = false")
        connection.execute(
            """INSERT INTO store.gaia_releases VALUES (%s, true)
               ON CONFLICT (gaia_release) DO UPDATE SET is_active = true""",
            [release],
        )
        settle(connection, relink=True)
        if has_stars and not scalar(connection, "SELECT EXISTS (TABLE vac.stars)"):
            raise UsageError(
                f"No spectrum has a source among the rows of Gaia {release} that are loaded, so "
                f"the catalogue stays with {before}. Load more, or use --missing."
            )
    if before not in (None, release):
        say(f"Switched from Gaia {before} to {release}; all links were made anew.")


def fetch_missing(connection: Connection, settings: GaiaSettings, release: str) -> None:
    """Ask the archive around every spectrum that has no source in this release."""
    ra, dec = positions_without_a_source(connection, release).to_numpy(float).T
    tiles = missing_tiles(connection, release, tiles_around(ra, dec, FASTEST_DRIFT))
    archive = Archive(settings, release)
    with progress_bar("Gaia", len(tiles)) as advance:
        for tile in tiles:
            archive.fetch(connection, tile)
            advance(1)
    say(f"Fetched {len(tiles)} patches of sky from the archive.")
