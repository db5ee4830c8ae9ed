"""Storing, superseding and loading spectra."""

import hashlib
from collections.abc import Sequence

import numpy as np

from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Frame, Resolution, Spectrum
from fibrecat.db import queue
from fibrecat.db.bulk import array_cursor, copy_in, new_ids
from fibrecat.db.connection import Connection

_ARRAYS = ("flux", "flux_err", "coverage", "continuum")
_SCALARS = ["name", "object", "exposure", "instrument", "resolving_power", "barycorr"]
_SCALARS += ["shot_id", "ra", "dec", "mjd", "contamination", "flags"]


def add_spectra(
    connection: Connection,
    spectra: Sequence[Spectrum],
    resolution: Resolution,
    input_id: int,
    second_input_id: int | None = None,
) -> list[int]:
    """Store spectra, link those that name a Gaia source, and queue them. Needs a transaction."""
    ids = new_ids(connection, "store.spectra", "spectrum_id", len(spectra))
    described = {name: [getattr(s, name) for s in spectra] for name in (*_SCALARS, "snr")}
    described["frame"] = [s.frame.value for s in spectra]
    described["coverage"] = [None if s.coverage is None else np.median(s.coverage) for s in spectra]
    copy_in(
        connection,
        "store.spectra",
        {"spectrum_id": ids, **described},
        resolution=resolution.value,
        input_id=input_id,
        second_input_id=second_input_id,
    )
    arrays = {name: [getattr(s, name) for s in spectra] for name in _ARRAYS}
    grids = _grid_ids(connection, [s.wavelength for s in spectra])
    copy_in(connection, "store.spectrum_data", {"spectrum_id": ids, "grid_id": grids, **arrays})
    connection.execute(
        """INSERT INTO store.spectrum_links (spectrum_id, source_id, gaia_release)
           SELECT id, source, gaia_release
           FROM unnest(%s::bigint[], %s::bigint[]) AS given (id, source), store.gaia_releases
           WHERE source IS NOT NULL AND is_active""",
        [ids, [s.source_id for s in spectra]],
    )
    tally = "INSERT INTO store.tallies (resolution, change) VALUES (%s, %s)"
    connection.execute(tally, [resolution.value, len(ids)])
    queue.add(connection, ids, resolution)
    return ids


def _grid_ids(connection: Connection, grids: list[Floats]) -> list[int]:
    checksums = [hashlib.sha256(grid.astype("<f4").data).hexdigest() for grid in grids]
    distinct = dict(zip(checksums, grids, strict=True))
    query = "SELECT checksum, grid_id FROM store.grids WHERE checksum = ANY(%s)"
    known = dict(connection.execute(query, [list(distinct)]).fetchall())
    if new := [checksum for checksum in distinct if checksum not in known]:
        ids = new_ids(connection, "store.grids", "grid_id", len(new))
        rows = {"grid_id": ids, "checksum": new, "wavelength": [distinct[c] for c in new]}
        copy_in(connection, "store.grids", rows)
        known.update(zip(new, ids, strict=True))
    return [known[checksum] for checksum in checksums]


def supersede(connection: Connection, spectrum_ids: Sequence[int]) -> None:
    """Take spectra out of the catalogue. Their rows stay, for releases and old versions."""
    if not spectrum_ids:
        return
    connection.execute(
        """WITH gone AS (
               INSERT INTO store.superseded SELECT unnest(%s::bigint[])
               ON CONFLICT DO NOTHING RETURNING spectrum_id)
           INSERT INTO store.tallies (resolution, change)
           SELECT resolution, -count(*) FROM gone JOIN store.spectra USING (spectrum_id)
           GROUP BY resolution""",
        [list(spectrum_ids)],
    )
    queue.remove(connection, spectrum_ids)


def load_spectra(
    connection: Connection, spectrum_ids: Sequence[int], *, with_coverage: bool = False
) -> list[Spectrum]:
    """In the order asked for. Spectra on one grid share one wavelength array."""
    cursor = array_cursor(connection)
    rows = cursor.execute(
        f"""SELECT grid_id, flux, flux_err, CASE WHEN %s THEN d.coverage END, frame,
                   {", ".join(f"s.{name}" for name in _SCALARS)}
            FROM unnest(%s::bigint[]) WITH ORDINALITY AS wanted (spectrum_id, place)
            JOIN store.spectra AS s USING (spectrum_id)
            JOIN store.spectrum_data AS d USING (spectrum_id)
            ORDER BY place""",
        [with_coverage, list(spectrum_ids)],
    ).fetchall()
    query = "SELECT grid_id, wavelength FROM store.grids WHERE grid_id = ANY(%s)"
    stored = cursor.execute(query, [list({row[0] for row in rows})]).fetchall()
    grids = {grid_id: wavelength.astype(float) for grid_id, wavelength in stored}
    return [
        Spectrum(
            wavelength=grids[grid_id],
            flux=flux,
            flux_err=flux_err,
            coverage=coverage,
            frame=Frame(frame),
            **dict(zip(_SCALARS, scalars, strict=True)),
        )
        for grid_id, flux, flux_err, coverage, frame, *scalars in rows
    ]
