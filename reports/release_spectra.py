"""A release's spectra, as the tables that `ingest spectra` reads back."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from psycopg import sql

from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Frame
from fibrecat.db.connection import Connection, scalar
from fibrecat.db.packing import unpack_errors, unpack_grid
from fibrecat.db.releases import Release
from fibrecat.db.sent_pixels import pixels_in, sender
from fibrecat.reports.formats.table import Extent, Table
from fibrecat.reports.spool import copy_out, spooled

SPECSYS = {
    Frame.TOPOCENTRIC: "TOPOCENT",
    Frame.HELIOCENTRIC: "HELIOCEN",
    Frame.BARYCENTRIC: "BARYCENT",
}
ARRAYS = ("wavelength", "flux", "flux_err")
SCHEMA = pa.schema(
    dict.fromkeys(["spectrum_id"], pa.int64())
    | dict.fromkeys(["name", "object"], pa.string())
    | dict.fromkeys(["source_id", "shot_id", "flags"], pa.int64())
    | dict.fromkeys(["ra", "dec", "mjd", "barycorr", "resolving_power"], pa.float64())
    | dict.fromkeys(ARRAYS, pa.list_(pa.float32()))
)
PIXELS_AT_A_TIME = 100_000  # few enough to stay in the processor's cache
_OF_GROUP = (
    "{spectra} WHERE (instrument, frame, resolution) = ({instrument}, {frame}, {resolution})"
)
_ROWS = f"""SELECT spectrum_id, name, object, source_id, shot_id, flags::bigint, ra, "dec", mjd,
                   barycorr::float8, resolving_power::float8
            FROM {_OF_GROUP} ORDER BY spectrum_id"""
_PIXELS_OF_GROUP = f"""store.spectrum_data JOIN store.grids USING (grid_id)
    WHERE spectrum_id IN (SELECT spectrum_id FROM {_OF_GROUP})"""
_LONGEST = f"SELECT max(n_pixels) FROM {_PIXELS_OF_GROUP}"
# Wavelengths are sent only where they differ from those of the row before.
_PIXELS = f"""COPY (
    SELECT is_new, CASE WHEN is_new THEN {{wavelength}} END, start, step, n_pixels,
           {{flux}}, {{flux_err}}, err_runs
    FROM (SELECT grid_id IS DISTINCT FROM lag(grid_id) OVER (ORDER BY spectrum_id) AS is_new, *
          FROM {_PIXELS_OF_GROUP} ORDER BY spectrum_id) AS ordered
) TO STDOUT (FORMAT binary)"""
_PIXEL_TYPES = ("bool", "bytea", "float8", "float8", "int4", "bytea", "bytea", "int4[]")
Arrays = tuple[Floats, Floats, Floats]


@dataclass(frozen=True)
class Group:
    """The spectra that share a file."""

    stem: str
    instrument: str
    frame: str
    resolution: str


def groups_in(connection: Connection, release: Release) -> list[Group]:
    """One for each instrument and frame."""
    query = sql.SQL("SELECT DISTINCT instrument, frame, resolution FROM {} ORDER BY 1, 2, 3")
    groups: dict[str, Group] = {}
    for row in connection.execute(query.format(sql.Identifier(release.name, "spectra"))):
        stem = f"spectra_{re.sub('[^a-z0-9]+', '-', row[0].lower())[:40]}_{row[1]}"
        stem = f"{stem}_{len(groups)}" if stem in groups else stem
        groups[stem] = Group(stem, *row)
    return list(groups.values())


@contextmanager
def spectrum_table(
    connection: Connection, release: Release, group: Group, scratch: Path
) -> Iterator[Table]:
    """A group's spectra. Their pixels stream from the server, so its batches come only once."""
    keywords = {"RELEASE": release.name, "MEDIUM": "air"}
    keywords |= {"INSTRUME": group.instrument, "RESCLASS": group.resolution}
    keywords |= {"SPECSYS": SPECSYS[Frame(group.frame)]} if group.frame in SPECSYS else {}
    names = vars(group) | {"spectra": sql.Identifier(release.name, "spectra")}
    longest = scalar(connection, sql.SQL(_LONGEST).format(**names))
    with (
        copy_out(connection, sql.SQL(_ROWS).format(**names)) as (schema, batches),
        spooled(schema, batches, scratch) as replay,
        closing(_pixels(connection, names)) as pixels,
    ):
        rows = Table("spectra", schema, replay)
        yield Table(
            "spectra",
            SCHEMA,
            lambda: _joined(rows, pixels, max(PIXELS_AT_A_TIME // longest, 1)),
            keywords=keywords,
            known_rows=rows.rows,
            known_extents={**rows.extents, **dict.fromkeys(ARRAYS, Extent(False, 0, longest))},
        )


def _pixels(connection: Connection, names: dict[str, Any]) -> Generator[Arrays]:
    """Each spectrum's arrays, in the order of their ids."""
    sent = sender(connection)
    arrays = {name: sql.SQL(sent(name)) for name in ARRAYS}
    with connection.cursor().copy(sql.SQL(_PIXELS).format(**arrays, **names)) as copy:
        copy.set_types(_PIXEL_TYPES)
        for is_new, *grid, flux, flux_err, err_runs in copy.rows():
            if is_new:
                wavelength = unpack_grid(*grid)
            yield wavelength, pixels_in(flux), unpack_errors(flux_err, err_runs)


def _joined(rows: Table, pixels: Iterator[Arrays], size: int) -> Iterator[Any]:
    """Batches of `size` rows, each with its arrays."""
    for batch in rows.batches():
        for start in range(0, len(batch), size):
            part = batch.slice(start, size)
            arrays = zip(*islice(pixels, len(part)), strict=True)
            yield pa.record_batch([*part.columns, *map(_list_array, arrays)], schema=SCHEMA)


def _list_array(arrays: Sequence[Floats]) -> Any:
    offsets = np.cumsum([0, *map(len, arrays)], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, np.concatenate(arrays, dtype=np.float32))
