"""Wavelength grids, each stored once for all the spectra that share it."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from itertools import groupby

from fibrecat.core.arrays import Floats
from fibrecat.db.bulk import new_ids
from fibrecat.db.connection import Connection
from fibrecat.db.packing import PackedGrid, pack_grid, unpack_grid
from fibrecat.db.pixels import add_rows


def store_grids(connection: Connection, grids: Sequence[Floats]) -> list[int]:
    """Each grid's id."""
    packed = [*map(pack_grid, grids)]
    alike = groupby(packed, PackedGrid.to_bytes)
    runs = [(hashlib.sha256(content).hexdigest(), len([*run])) for content, run in alike]
    checksums = [checksum for checksum, count in runs for _ in range(count)]
    distinct = dict(zip(checksums, packed, strict=True))
    query = "SELECT checksum, grid_id FROM store.grids WHERE checksum = ANY(%s)"
    known = dict(connection.execute(query, [list(distinct)]).fetchall())
    if new := [checksum for checksum in distinct if checksum not in known]:
        ids = new_ids(connection, "store.grids", "grid_id", len(new))
        rows = [vars(distinct[checksum]) for checksum in new]
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        add_rows(connection, "store.grids", {"grid_id": ids, "checksum": new, **columns})
        known.update(zip(new, ids, strict=True))
    return [known[checksum] for checksum in checksums]


def load_grids(
    connection: Connection, grid_ids: Collection[int], sent: Callable[[str], str]
) -> dict[int, Floats]:
    """Wavelengths by their grid's id. `sent` is a `sent_pixels.sender`."""
    query = f"""SELECT grid_id, {sent("wavelength")}, start, step, n_pixels
                FROM store.grids WHERE grid_id = ANY(%s)"""
    rows = connection.execute(query, [list(grid_ids)], binary=True)
    return {grid_id: unpack_grid(*packed).astype(float) for grid_id, *packed in rows}
