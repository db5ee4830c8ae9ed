"""Storing and loading spectra."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fibrecat.core.identity import description_key, observation_key, pixel_key
from fibrecat.core.names import star_key
from fibrecat.core.spectrum import Frame, Resolution, Spectrum
from fibrecat.db.bulk import copy_in, new_ids
from fibrecat.db.connection import Connection
from fibrecat.db.grids import load_grids, store_grids
from fibrecat.db.packing import pack_errors, unpack_errors
from fibrecat.db.pixels import add_rows
from fibrecat.db.sent_pixels import pixels_in, sender

MANY = 8  # spectra, for which it pays to read pixels as the server stores them
_ARRAYS = ("flux", "coverage", "continuum")
_SCALARS = ["object", "instrument", "resolving_power", "barycorr", "shot_id", "ra", "dec", "mjd"]
_SCALARS += ["contamination", "flags"]


@dataclass(frozen=True)
class Origin:
    """The input that spectra come from, and a second one if they join two chips."""

    input_id: int
    second_input_id: int | None = None
    is_export: bool = False


@dataclass(frozen=True)
class Keyed:
    """A spectrum with its S/N and the keys of `core.identity`."""

    spectrum: Spectrum
    observation: bytes
    pixels: bytes
    snr: float

    @classmethod
    def of(cls, spectrum: Spectrum) -> Keyed:
        return cls(spectrum, observation_key(spectrum), pixel_key(spectrum), spectrum.snr)


def store_spectra(
    connection: Connection, keyed: Sequence[Keyed], origin: Origin
) -> tuple[list[int], int]:
    """Each spectrum's id, and how many were new. One that is stored already keeps its results."""
    descriptions = [description_key(k.spectrum, k.snr, origin.is_export, k.pixels) for k in keyed]
    stored = connection.execute(
        # LATERAL keeps to the index while a long file fills a table that has no statistics yet.
        """SELECT description, spectrum_id FROM unnest(%b::bytea[]) AS wanted, LATERAL (
               SELECT description, spectrum_id FROM store.spectra AS s WHERE observation = wanted
               ORDER BY (SELECT is_current FROM store.chosen WHERE spectrum_id = s.spectrum_id)
                        NULLS FIRST, spectrum_id) AS found""",
        [[k.observation for k in keyed]],
        prepare=len(keyed) == 1,
    )
    known: dict[bytes, int] = dict(stored.fetchall())
    if new := {key: k for key, k in zip(descriptions, keyed, strict=True) if key not in known}:
        ids = new_ids(connection, "store.spectra", "spectrum_id", len(new))
        known.update(zip(new, ids, strict=True))
        columns = {
            "spectrum_id": ids,
            "observation": [k.observation for k in new.values()],
            "description": list(new),
            "snr": [k.snr for k in new.values()],
        }
        _insert(connection, [k.spectrum for k in new.values()], columns, origin)
    return [known[key] for key in descriptions], len(new)


def _insert(
    connection: Connection, spectra: list[Spectrum], columns: dict[str, Any], origin: Origin
) -> None:
    columns = columns | {name: [getattr(s, name) for s in spectra] for name in (*_SCALARS, "name")}
    columns["frame"] = [s.frame.value for s in spectra]
    columns["resolution"] = [s.resolution.value for s in spectra]
    columns["object_key"] = [s.object and star_key(s.object) for s in spectra]
    columns["coverage"] = [None if s.coverage is None else np.median(s.coverage) for s in spectra]
    inputs = {"input_id": origin.input_id, "second_input_id": origin.second_input_id}
    copy_in(connection, "store.spectra", columns, **inputs)
    arrays: dict[str, Any] = {name: [getattr(s, name) for s in spectra] for name in _ARRAYS}
    errors = [pack_errors(s.flux_err) for s in spectra]
    arrays |= {"flux_err": [e.flux_err for e in errors], "err_runs": [e.err_runs for e in errors]}
    arrays["grid_id"] = store_grids(connection, [s.wavelength for s in spectra])
    add_rows(connection, "store.spectrum_data", {"spectrum_id": columns["spectrum_id"], **arrays})


def record_sightings(
    connection: Connection,
    input_id: int,
    spectra: Sequence[Spectrum],
    spectrum_ids: Sequence[int],
    unfit: str | None = None,
) -> None:
    """Note that an input holds these spectra. They show once the catalogue has been settled."""
    rows = {
        "spectrum_id": spectrum_ids,
        "name": [s.name for s in spectra],
        "exposure": [s.exposure for s in spectra],
        "given_id": [s.source_id for s in spectra],
        "given_release": [s.gaia_release for s in spectra],
    }
    copy_in(connection, "store.sightings", rows, input_id=input_id, unfit=unfit)


def load_spectra(
    connection: Connection, spectrum_ids: Sequence[int], *, with_coverage: bool = False
) -> list[Spectrum]:
    """In the order asked for. Spectra on one grid share one wavelength array."""
    cursor, pixels = connection.cursor(binary=True), sender(connection, len(spectrum_ids) >= MANY)
    rows = cursor.execute(
        f"""SELECT grid_id, {pixels("flux")}, {pixels("flux_err")}, err_runs,
                   CASE WHEN %s THEN {pixels("d.coverage")} END, frame, resolution,
                   coalesce(c.name, s.name), c.source_id,
                   {", ".join(f"s.{name}" for name in _SCALARS)}
            FROM unnest(%s::bigint[]) WITH ORDINALITY AS wanted (spectrum_id, place)
            JOIN store.spectra AS s USING (spectrum_id)
            JOIN store.spectrum_data AS d USING (spectrum_id)
            LEFT JOIN store.chosen AS c USING (spectrum_id)
            ORDER BY place""",
        [with_coverage, list(spectrum_ids)],
    ).fetchall()
    grids = load_grids(connection, {row[0] for row in rows}, pixels)
    return [
        Spectrum(
            name,
            grids[grid],
            pixels_in(flux).astype(np.float32),
            unpack_errors(error, runs).astype(np.float32),
            coverage and pixels_in(coverage).astype(np.float32),
            frame=Frame(frame),
            resolution=Resolution(resolution),
            source_id=source_id,
            **dict(zip(_SCALARS, scalars, strict=True)),
        )
        for grid, flux, error, runs, coverage, frame, resolution, name, source_id, *scalars in rows
    ]
