"""Writing a release to files, with a manifest by which they can be checked."""

import json
import re
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from psycopg import sql

from core.checksums import file_checksum
from core.errors import FibrecatError
from core.spectrum import Frame
from db.bulk import array_cursor
from db.connection import Connection, scalar
from db.glossary import RELATIONS
from reports.formats import WRITERS, mrt
from reports.formats.fits import write_fits
from reports.formats.table import Table
from reports.manifest import GAIA_CREDIT, MANIFEST, manifest_for
from reports.releases import Release
from reports.spool import copy_out, spooled

OTHERS_DATA = {"labels", "spectrum_labels"}
SPECSYS = {
    Frame.TOPOCENTRIC: "TOPOCENT",
    Frame.HELIOCENTRIC: "HELIOCEN",
    Frame.BARYCENTRIC: "BARYCENT",
}


def export(
    connection: Connection,
    release: Release,
    out: Path,
    suffixes: Collection[str],
    *,
    with_spectra: bool = False,
    with_labels: bool = False,
) -> int:
    """Returns the number of files. They are made aside, and moved into place at the end."""
    manifest = manifest_for(release, out)
    beside = out if out.is_dir() else out.absolute().parent
    beside.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=beside, prefix=".export-") as scratch:
        draft = Path(scratch) / "files"
        draft.mkdir()
        rows: dict[str, int] = {}
        entries = []
        for table in _tables(connection, release, draft, with_labels):
            for suffix in suffixes:
                WRITERS[suffix](table, draft / f"{table.name}{suffix}")
                rows[f"{table.name}{suffix}"] = table.rows
            manifest["columns"][table.name] = {n: vars(table.term(n)) for n in table.schema.names}
            entries += [mrt.ReadMeEntry.of(table)] if ".mrt" in suffixes else []
        for table in _spectrum_tables(connection, release, draft) if with_spectra else ():
            write_fits(table, draft / f"{table.description}.fits")
            rows[f"{table.description}.fits"] = table.rows
        if entries:
            text = mrt.readme(
                release.title, release.authors, release.abstract, GAIA_CREDIT, entries
            )
            (draft / "ReadMe").write_text(text, encoding="ascii")
        names = sorted(path.name for path in draft.iterdir())
        for name in names:
            if (out / name).exists() and name not in manifest["files"]:
                raise FibrecatError(f"{out / name} is not from an export. Choose another folder.")
            size = (draft / name).stat().st_size
            manifest["files"][name] = {
                "sha256": file_checksum(draft / name),
                "bytes": size,
                "rows": rows.get(name),
            }
        versions = sql.SQL("SELECT coalesce(jsonb_agg(v ORDER BY version), '[]') FROM {} AS v")
        manifest["versions"] = scalar(
            connection, versions.format(sql.Identifier(release.name, "versions"))
        )
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1, sort_keys=True) + "\n")
        if out.is_dir():
            for name in (*names, MANIFEST):
                (draft / name).replace(out / name)
        else:
            draft.rename(out)
    return len(names)


def _tables(
    connection: Connection, release: Release, folder: Path, with_labels: bool
) -> Iterator[Table]:
    for name, relation in RELATIONS.items():
        exists = scalar(
            connection,
            "SELECT to_regclass(format('%%I.%%I', %s::text, %s::text))",
            release.name,
            name,
        )
        if not (relation.key and exists) or (name in OTHERS_DATA and not with_labels):
            continue
        source, key = sql.Identifier(release.name, name), map(sql.Identifier, relation.key)
        keywords = {"RELEASE": release.name}
        if name == "stars" and (
            epoch := scalar(connection, sql.SQL("SELECT ref_epoch FROM {} LIMIT 1").format(source))
        ):
            keywords |= {"RADESYS": "ICRS", "EPOCH_YR": str(epoch)}
        schema, batches = copy_out(
            connection,
            sql.SQL("SELECT * FROM {} ORDER BY {}").format(source, sql.SQL(", ").join(key)),
        )
        if name == "candidates" and not with_labels:
            schema = schema.remove(schema.get_field_index("neighbour_feh"))
            batches = (batch.drop_columns("neighbour_feh") for batch in batches)
        with spooled(schema, batches, folder) as replay:
            yield Table(
                name, schema, replay, relation.description, release.title, release.authors, keywords
            )


def _spectrum_tables(connection: Connection, release: Release, folder: Path) -> Iterator[Table]:
    """In the form that `ingest spectra` reads. Each table's `description` is its file's stem."""
    spectra, data = (sql.Identifier(release.name, name) for name in ("spectra", "spectrum_data"))
    groups = sql.SQL("SELECT DISTINCT instrument, frame, resolution FROM {} ORDER BY 1, 2, 3")
    fields = {
        "spectrum_id": pa.int64(),
        "name": pa.string(),
        "object": pa.string(),
        "source_id": pa.int64(),
    }
    fields |= dict.fromkeys(("ra", "dec", "mjd", "barycorr", "resolving_power"), pa.float64())
    fields |= dict.fromkeys(("wavelength", "flux", "flux_err"), pa.list_(pa.float32()))
    schema = pa.schema(fields)
    query = sql.SQL(
        """SELECT {} FROM {} JOIN {} USING (spectrum_id)
           WHERE (instrument, frame, resolution) = (%s, %s, %s) AND spectrum_id > %s
           ORDER BY spectrum_id LIMIT %s"""
    ).format(sql.SQL(", ").join(map(sql.Identifier, fields)), spectra, data)

    def batches(group: Any) -> Iterator[Any]:
        last, size = 0, 500 if group[2] == "low" else 10
        while rows := array_cursor(connection).execute(query, [*group, last, size]).fetchall():
            last = rows[-1][0]
            yield pa.record_batch(
                [list(column) for column in zip(*rows, strict=True)], schema=schema
            )

    stems: set[str] = set()
    for group in connection.execute(groups.format(spectra)).fetchall():
        instrument, frame, resolution = group
        stem = f"spectra_{re.sub('[^a-z0-9]+', '-', instrument.lower())[:40]}_{frame}"
        stems.add(stem := f"{stem}_{len(stems)}" if stem in stems else stem)
        keywords = {
            "RELEASE": release.name,
            "MEDIUM": "air",
            "INSTRUME": instrument,
            "RESCLASS": resolution,
        }
        keywords |= {"SPECSYS": SPECSYS[frame]} if frame in SPECSYS else {}
        with spooled(schema, batches(group), folder) as replay:
            yield Table("spectra", schema, replay, stem, keywords=keywords)
