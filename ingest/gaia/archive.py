"""The Gaia archive, asked once for each patch of sky.

A source's id begins with its HEALPix pixel, so a tile is a range of ids, which any TAP server
finds by index.
"""

import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any

import numpy as np
import pandas as pd
from tenacity import Retrying, stop_after_attempt, wait_exponential

from fibrecat.core.arrays import Floats
from fibrecat.core.settings import GaiaSettings
from fibrecat.core.sky import ARCSEC, east_and_north, unit_vectors
from fibrecat.db.connection import Connection, lock
from fibrecat.ingest.gaia.catalogue import add_sources
from fibrecat.ingest.loader import ArchiveError
from fibrecat.ingest.readers.gaia import COLUMNS, EPOCHS
from fibrecat.ingest.readers.tables import from_astropy

NSIDE, ID_SHIFT = 256, 43  # tiles are 14 arcmin wide
ID_MARGIN = 30.0  # arcsec; an id was fixed before its final position
SAMPLING = 30.0  # arcsec; a tile that slips between samples pokes in by less than the margin
PAGE_ROWS = 100_000
ARCHIVE_NAMES = {name: name.replace("_err", "_error") for name in COLUMNS}


def tiles_around(ra: Floats, dec: Floats, radius: float) -> list[int]:
    """The tiles that can hold a source within `radius` arcsec of any of these positions."""
    from astropy_healpix import xyz_to_healpix

    reach = radius + ID_MARGIN + SAMPLING
    axis = np.linspace(-reach, reach, 2 * int(reach / SAMPLING) + 3)
    x, y = (grid.ravel() for grid in np.meshgrid(axis, axis))
    offsets = np.array([x, y]).T[np.hypot(x, y) <= reach + SAMPLING / 2] * ARCSEC
    tiles: set[int] = set()
    for centre, *plane in zip(unit_vectors(ra, dec), *east_and_north(ra, dec), strict=True):
        points = centre + offsets @ np.array(plane)
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        tiles.update(xyz_to_healpix(*points.T, NSIDE, order="nested").tolist())
    return sorted(tiles)


def missing_tiles(connection: Connection, release: str, tiles: Iterable[int]) -> list[int]:
    rows = connection.execute(
        """SELECT unnest(%s::integer[]) EXCEPT
           SELECT tile FROM store.gaia_tiles WHERE gaia_release = %s AND tile = ANY(%s::integer[])
           ORDER BY 1""",
        [wanted := list(tiles), release, wanted],
    )
    return [row[0] for row in rows]


@dataclass
class Archive:
    """Once it has failed it is not asked again, so that an outage costs one wait for each run."""

    settings: GaiaSettings
    release: str
    _failure: str | None = None
    _columns: str | None = None

    @property
    def table(self) -> str:
        return self.settings.table or f"gaia{self.release}.gaia_source"

    def fetch(self, connection: Connection, tile: int) -> None:
        """Store a tile whole, unless another job has just done so."""
        with connection.transaction():
            lock(connection, f"tile {tile}")
            if missing_tiles(connection, self.release, [tile]):
                add_sources(connection, self.release, self._download(tile))
                query = "INSERT INTO store.gaia_tiles (gaia_release, tile) VALUES (%s, %s)"
                connection.execute(query, [self.release, tile])

    def _download(self, tile: int) -> pd.DataFrame:
        retrying = Retrying(
            stop=stop_after_attempt(self.settings.attempts),
            wait=wait_exponential(self.settings.backoff_s, max=120),
            sleep=time.sleep,
            reraise=True,
        )
        if self._failure is None:
            try:
                return retrying(self._sources, tile << ID_SHIFT, ((tile + 1) << ID_SHIFT) - 1)
            except Exception as error:  # pyvo, requests and Astropy share no base class
                self._failure = " ".join(str(error).split())[:300] or "no reason given"
        raise ArchiveError(f"the Gaia archive did not answer in full ({self._failure})")

    def _sources(self, first: int, last: int) -> pd.DataFrame:
        """Servers cut answers short without a word, so count first, then page up to the count."""
        where = f"FROM {self.table} WHERE source_id BETWEEN {{}} AND {last}"
        expected = int(self._ask(f"SELECT TOP 1 COUNT(*) AS n {where.format(first)}")[0][0])
        if self._columns is None:
            example = self._ask(f"SELECT TOP 1 * FROM {self.table}")
            present = {name.lower() for name in example.colnames}
            self._columns = ", ".join(name for name in ARCHIVE_NAMES.values() if name in present)
        select = f"SELECT TOP {PAGE_ROWS} {self._columns} {where} ORDER BY source_id"
        pages = [from_astropy(self._ask(select.format(first)), COLUMNS)]
        while len(pages[-1]) and sum(map(len, pages)) < expected:
            after = int(pages[-1]["source_id"].max()) + 1
            pages.append(from_astropy(self._ask(select.format(after)), COLUMNS))
        sources = pd.concat(pages, ignore_index=True)
        if (found := sources["source_id"].nunique()) != expected:
            raise ArchiveError(f"it sent {found} of {expected} rows")
        if "ref_epoch" not in sources:
            if (epoch := self.settings.epoch or EPOCHS.get(self.release)) is None:
                raise ArchiveError(f"{self.table} has no ref_epoch: set gaia.epoch")
            sources["ref_epoch"] = epoch
        return sources

    def _ask(self, adql: str) -> Any:
        # Not astroquery, whose TAP client ignores proxy variables, has no time-out and prints.
        import requests
        from pyvo.dal import TAPService

        with requests.Session() as session, warnings.catch_warnings(action="ignore"):
            session.send = partial(_send, session.send, self.settings.timeout_s)
            service = TAPService(self.settings.url, session=session)
            return service.run_sync(adql, FORMAT="votable").to_table()


def _send(send: Callable[..., Any], timeout_s: float, request: Any, **options: Any) -> Any:
    """pyvo sets no time-out of its own, and believes what a server sends while it is down."""
    response = send(request, **options | {"timeout": timeout_s})
    if response.status_code > HTTPStatus.INTERNAL_SERVER_ERROR:  # a 500 may explain a bad query
        response.raise_for_status()
    return response
