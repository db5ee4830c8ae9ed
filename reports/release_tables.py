"""A release's relations and spectra, as tables on their way out."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from psycopg import sql

from fibrecat.core.spectrum import Frame, Resolution
from fibrecat.db.bulk import array_cursor
from fibrecat.db.connection import Connection, scalar
from fibrecat.db.glossary import RELATIONS
from fibrecat.db.releases import Release
from fibrecat.reports.formats.table import Table
from fibrecat.reports.spool import copy_out, spooled

OTHERS_DATA = {"labels", "spectrum_labels", "survey_offsets"}
# A release made under schema 0001 holds whole paths.
_INPUTS = """SELECT input_id, kind, regexp_replace(path, '.*/', '') AS path, checksum, settings,
                    is_current, ingested_at
             FROM {0} WHERE {1} OR NOT starts_with(kind, 'labels ')"""
SPECSYS = {
    Frame.TOPOCENTRIC: "TOPOCENT",
    Frame.HELIOCENTRIC: "HELIOCEN",
    Frame.BARYCENTRIC: "BARYCENT",
}
SPECTRUM_TABLE = pa.schema(
    dict.fromkeys(["spectrum_id"], pa.int64())
    | dict.fromkeys(["name", "object"], pa.string())
    | dict.fromkeys(["source_id", "shot_id", "flags"], pa.int64())
    | dict.fromkeys(["ra", "dec", "mjd", "barycorr", "resolving_power"], pa.float64())
    | dict.fromkeys(["wavelength", "flux", "flux_err"], pa.list_(pa.float32()))
)
SPECTRA_AT_A_TIME = {Resolution.LOW: 500, Resolution.HIGH: 10}


def catalogue_tables(
    connection: Connection, release: Release, scratch: Path, with_labels: bool
) -> Iterator[Table]:
    query = "SELECT tablename FROM pg_tables WHERE schemaname = %s"
    present = {row[0] for row in connection.execute(query, [release.name])}
    for name, relation in RELATIONS.items():
        if name not in present or (name in OTHERS_DATA and not with_labels):
            continue
        source = sql.Identifier(release.name, name)
        key = sql.SQL(", ").join(map(sql.Identifier, relation.key))
        rows = sql.SQL(_INPUTS if name == "inputs" else "TABLE {0}").format(source, with_labels)
        keywords = {"RELEASE": release.name}
        if name == "stars":
            epoch = scalar(connection, sql.SQL("SELECT ref_epoch FROM {} LIMIT 1").format(source))
            keywords |= {"RADESYS": "ICRS", "EPOCH_YR": str(epoch)} if epoch else {}
        schema, batches = copy_out(connection, sql.SQL("{} ORDER BY {}").format(rows, key))
        if name == "candidates" and not with_labels:
            schema = schema.remove(schema.get_field_index("neighbour_feh"))
            batches = (batch.drop_columns("neighbour_feh") for batch in batches)
        with spooled(schema, batches, scratch) as replay:
            about = relation.description, release.title, release.authors
            yield Table(name, schema, replay, *about, keywords)


def spectrum_tables(
    connection: Connection, release: Release, scratch: Path
) -> Iterator[tuple[str, Table]]:
    """A file's stem and table for each instrument and frame, as `ingest spectra` reads them."""
    query = sql.SQL("SELECT DISTINCT instrument, frame, resolution FROM {} ORDER BY 1, 2, 3")
    groups = connection.execute(query.format(sql.Identifier(release.name, "spectra"))).fetchall()
    stems: set[str] = set()
    for instrument, frame, resolution in groups:
        stem = f"spectra_{re.sub('[^a-z0-9]+', '-', instrument.lower())[:40]}_{frame}"
        stems.add(stem := f"{stem}_{len(stems)}" if stem in stems else stem)
        keywords = {"RELEASE": release.name, "MEDIUM": "air"}
        keywords |= {"INSTRUME": instrument, "RESCLASS": resolution}
        keywords |= {"SPECSYS": SPECSYS[frame]} if frame in SPECSYS else {}
        batches = _spectra(connection, release, instrument, frame, resolution)
        with spooled(SPECTRUM_TABLE, batches, scratch) as replay:
            yield stem, Table("spectra", SPECTRUM_TABLE, replay, keywords=keywords)


def _spectra(
    connection: Connection, release: Release, instrument: str, frame: str, resolution: str
) -> Iterator[Any]:
    query = sql.SQL(
        """SELECT {columns} FROM {schema}.spectra JOIN {schema}.spectrum_data USING (spectrum_id)
           WHERE (instrument, frame, resolution) = (%s, %s, %s) AND spectrum_id > %s
           ORDER BY spectrum_id LIMIT %s"""
    ).format(
        columns=sql.SQL(", ").join(map(sql.Identifier, SPECTRUM_TABLE.names)),
        schema=sql.Identifier(release.name),
    )
    cursor, size, last = array_cursor(connection), SPECTRA_AT_A_TIME[Resolution(resolution)], 0
    while rows := cursor.execute(query, [instrument, frame, resolution, last, size]).fetchall():
        last = rows[-1][0]
        yield pa.record_batch([*map(list, zip(*rows, strict=True))], schema=SPECTRUM_TABLE)
