"""Gaia rows from local files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fibrecat.core.errors import BadInputError
from fibrecat.core.settings import GaiaSettings
from fibrecat.db.connection import Connection
from fibrecat.ingest.folders import search_folders
from fibrecat.ingest.gaia.catalogue import add_sources
from fibrecat.ingest.loader import Content, Options, Stored
from fibrecat.ingest.readers.gaia import read_gaia
from fibrecat.ingest.tables import TableLoader, content_checksum


@dataclass(frozen=True)
class GaiaLoader(TableLoader):
    """`is_stated` says that the user named the release, and so knows best."""

    release: str
    is_stated: bool
    epoch: float | None
    noun = "sources"

    @property
    def kind(self) -> str:
        return f"gaia {self.release}"

    @property
    def settings(self) -> dict[str, object]:
        return {**super().settings, "epoch": self.epoch}

    @contextmanager
    def read(self, connection: Connection, path: Path, options: Options) -> Iterator[Content]:
        def store(input_id: int) -> Stored:
            extract = read_gaia(path, self.release, self.is_stated, self.epoch, options)
            add_sources(connection, self.release, extract.table, input_id)
            return Stored(len(extract.table), extract.faults, extract.notes)

        checksum = content_checksum(path)
        yield Content(checksum, checksum, store)


def by_release(
    connection: Connection, paths: Sequence[Path], settings: GaiaSettings, default: str
) -> dict[GaiaLoader, list[Path]]:
    """A file stays of the release that it was loaded as, unless a release is named."""
    usual = GaiaLoader(default, settings.release is not None, settings.epoch)
    rows = connection.execute(
        """SELECT path, signature, substr(kind, length('gaia ') + 1) FROM store.files
           WHERE starts_with(kind, 'gaia ') AND input_id IS NOT NULL AND %s ORDER BY input_id""",
        [settings.release is None],
    ).fetchall()
    known = {key: release for path, signature, release in rows for key in (path, signature)}
    groups: dict[GaiaLoader, list[Path]] = {}
    for path in search_folders(paths, usual.belongs):
        release = known.get(str(path), default)
        if str(path) not in known and set(known.values()) - {default}:  # it may be a copy
            with suppress(BadInputError, OSError):
                release = known.get(content_checksum(path), default)
        loader = usual if release == default else GaiaLoader(release, True, None)
        groups.setdefault(loader, []).append(path)
    return groups or ({usual: []} if paths else {})
