"""Writing a release to files, with a manifest by which they can be checked."""

import json
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from psycopg import sql

from fibrecat.core.checksums import file_checksum
from fibrecat.core.errors import FibrecatError
from fibrecat.db.connection import Connection, scalar
from fibrecat.db.releases import Release
from fibrecat.reports.formats import WRITERS, mrt
from fibrecat.reports.formats.fits import write_fits
from fibrecat.reports.manifest import GAIA_CREDIT, MANIFEST, manifest_for
from fibrecat.reports.release_tables import catalogue_tables, spectrum_tables


@dataclass(frozen=True)
class Contents:
    suffixes: Collection[str]
    with_spectra: bool = False
    with_labels: bool = False


def export(connection: Connection, release: Release, out: Path, contents: Contents) -> int:
    """Returns the number of files. They are made aside, and moved into place at the end."""
    manifest = manifest_for(release, out)
    earlier = set(manifest["files"])
    if manifest.get("has_labels") != contents.with_labels:
        # Other surveys' values are in several tables, so none from before can stay.
        kept = {
            name: about for name, about in manifest["files"].items() if name.startswith("spectra_")
        }
        manifest |= {"files": kept, "columns": {}, "has_labels": contents.with_labels}
    beside = out if out.is_dir() else out.absolute().parent
    beside.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=beside, prefix=".export-") as scratch:
        draft = Path(scratch) / "files"
        draft.mkdir()
        rows = _write(connection, release, contents, draft, manifest["columns"])
        for name, count in rows.items():
            if (out / name).exists() and name not in earlier:
                raise FibrecatError(f"{out / name} is not from an export. Choose another folder.")
            checksum, size = file_checksum(draft / name), (draft / name).stat().st_size
            manifest["files"][name] = {"sha256": checksum, "bytes": size, "rows": count}
        query = sql.SQL("SELECT coalesce(jsonb_agg(v ORDER BY version), '[]') FROM {} AS v")
        versions = sql.Identifier(release.name, "versions")
        manifest["versions"] = scalar(connection, query.format(versions))
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1, sort_keys=True) + "\n")
        if out.is_dir():
            for name in earlier - set(manifest["files"]):
                (out / Path(name).name).unlink(missing_ok=True)
            for name in (*rows, MANIFEST):
                (draft / name).replace(out / name)
        else:
            draft.rename(out)
    return len(rows)


def _write(
    connection: Connection,
    release: Release,
    contents: Contents,
    folder: Path,
    columns: dict[str, Any],
) -> dict[str, int | None]:
    """Each file's name and number of rows. `columns` receives their descriptions."""
    rows: dict[str, int | None] = {}
    entries = []
    for table in catalogue_tables(connection, release, folder, contents.with_labels):
        for suffix in contents.suffixes:
            WRITERS[suffix](table, folder / f"{table.name}{suffix}")
            rows[f"{table.name}{suffix}"] = table.rows
        columns[table.name] = {name: vars(table.term(name)) for name in table.schema.names}
        if ".mrt" in contents.suffixes:
            entries.append(mrt.ReadMeEntry.of(table))
    if contents.with_spectra:
        for stem, table in spectrum_tables(connection, release, folder):
            write_fits(table, folder / f"{stem}.fits")
            rows[f"{stem}.fits"] = table.rows
    if entries:
        text = mrt.readme(release.title, release.authors, release.abstract, GAIA_CREDIT, entries)
        (folder / "ReadMe").write_text(text, encoding="ascii")
        rows["ReadMe"] = None
    return rows
