"""Writing a release to files, with a manifest by which they can be checked."""

import json
import tempfile
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from threading import Event
from typing import Any

from psycopg import sql

from fibrecat.core.checksums import file_checksum
from fibrecat.core.errors import FibrecatError
from fibrecat.core.parallel import usable_cores
from fibrecat.db.connection import Connection, Database, scalar
from fibrecat.db.releases import Release
from fibrecat.reports import vizier
from fibrecat.reports.credits import citation_file, credits_for
from fibrecat.reports.dachs.descriptor import descriptor
from fibrecat.reports.formats import WRITERS
from fibrecat.reports.formats.fits import write_fits
from fibrecat.reports.formats.fixed_width import Layout
from fibrecat.reports.formats.table import Table
from fibrecat.reports.manifest import MANIFEST, manifest_for
from fibrecat.reports.release_spectra import Group, groups_in, spectrum_table
from fibrecat.reports.release_tables import relation_table, relations_in

SUFFIXES = {"fits": ".fits", "parquet": ".parquet", "votable": ".vot", "csv": ".csv", "mrt": ".mrt"}
SUFFIXES["dachs"] = SUFFIXES["votable"]
MOST_THREADS = 4  # each holds a connection, and a batch of rows


@dataclass(frozen=True)
class Contents:
    """What an export holds. The formats are keys of `SUFFIXES`."""

    formats: Collection[str]
    with_spectra: bool = False
    with_labels: bool = False


def export(database: Database, release: Release, out: Path, contents: Contents) -> int:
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
        (folder := Path(scratch) / "files").mkdir()
        draft = _Draft(database, release, contents, folder)
        manifest |= draft.write()
        manifest["files"] |= draft.files
        for name in sorted(draft.files.keys() - earlier):
            if (out / name).exists():
                raise FibrecatError(f"{out / name} is not from an export. Choose another folder.")
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1, sort_keys=True) + "\n")
        if out.is_dir():
            for name in earlier - set(manifest["files"]):
                (out / Path(name).name).unlink(missing_ok=True)
            for name in (*draft.files, MANIFEST):
                (folder / name).replace(out / name)
        else:
            folder.rename(out)
    return len(draft.files)


@dataclass
class _Draft:
    """The files of one export. Arrow, NumPy and the server let threads write several at once."""

    database: Database
    release: Release
    contents: Contents
    folder: Path
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    _layouts: dict[str, Layout] = field(default_factory=dict)
    _spools: ExitStack = field(default_factory=ExitStack)
    _has_failed: Event = field(default_factory=Event)

    def write(self) -> dict[str, Any]:
        """Returns what the manifest says besides its list of files."""
        suffixes = sorted({SUFFIXES[word] for word in self.contents.formats})
        pool, tables = ThreadPoolExecutor(min(usable_cores() + 1, MOST_THREADS)), []
        with self.database.connect() as connection, self._spools:
            groups = groups_in(connection, self.release) if self.contents.with_spectra else []
            names = relations_in(connection, self.release, self.contents.with_labels)
            try:
                jobs = [pool.submit(self._write_spectra, group) for group in groups]
                for table in pool.map(self._read, names):
                    tables.append(table)
                    jobs += [pool.submit(self._write_table, table, suffix) for suffix in suffixes]
                for job in as_completed(jobs):
                    job.result()
            except BaseException:
                self._has_failed.set()
                raise
            finally:
                pool.shutdown(cancel_futures=True)
            return self._describe(connection, tables)

    def _write_spectra(self, group: Group) -> None:
        with (
            self.database.connect_as_is() as connection,
            spectrum_table(connection, self.release, group, self.folder) as table,
        ):
            write_fits(self._stoppable(table), path := self.folder / f"{group.stem}.fits")
        self._note([path], table.rows)

    def _read(self, name: str) -> Table:
        with self.database.connect_as_is() as connection:
            with_labels = self.contents.with_labels
            table = relation_table(connection, self.release, name, self.folder, with_labels)
            return self._stoppable(self._spools.enter_context(table))

    def _write_table(self, table: Table, suffix: str) -> None:
        if suffix == ".mrt":
            self._layouts[table.name] = layout = Layout.of(table)
            self._note(vizier.write_records(layout, self.folder), table.rows)
        else:
            WRITERS[suffix](table, path := self.folder / f"{table.name}{suffix}")
            self._note([path], table.rows)

    def _stoppable(self, table: Table) -> Table:
        """So that an error or Ctrl-C need not wait for every thread to finish its file."""

        def batches() -> Iterator[Any]:
            return takewhile(lambda _: not self._has_failed.is_set(), table.batches())

        return replace(table, batches=batches)

    def _describe(self, connection: Connection, tables: list[Table]) -> dict[str, Any]:
        """Write the files that describe the tables, and return the manifest's account of them."""
        credits = credits_for(connection, self.release, tables)
        texts = {"CITATION.cff": citation_file(self.release, credits)}
        if "mrt" in self.contents.formats:
            layouts = [self._layouts[table.name] for table in tables]
            texts["ReadMe"] = vizier.readme(self.release, credits, layouts)
        if "dachs" in self.contents.formats:
            texts["q.rd"] = descriptor(connection, self.release, credits, tables)
        for name, text in texts.items():
            (self.folder / name).write_text(text, encoding="utf-8")
            self._note([self.folder / name], rows=None)
        query = sql.SQL("SELECT coalesce(jsonb_agg(v ORDER BY version), '[]') FROM {} AS v")
        versions = sql.Identifier(self.release.name, "versions")
        return {
            "columns": {t.name: {n: vars(t.term(n)) for n in t.schema.names} for t in tables},
            "versions": scalar(connection, query.format(versions)),
            "credits": credits.text,
            "references": [reference.bibcode for reference in credits.references],
        }

    def _note(self, paths: Iterable[Path], rows: int | None) -> None:
        for path in paths:
            size = path.stat().st_size
            self.files[path.name] = {"sha256": file_checksum(path), "bytes": size, "rows": rows}
