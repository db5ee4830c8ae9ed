"""What the loaders of tables share. Their options map our column names to the file's."""

from pathlib import Path

from fibrecat.core.checksums import file_checksum
from fibrecat.ingest import REVISION
from fibrecat.ingest.loader import Loader
from fibrecat.ingest.readers.files import MAX_TABLE_BYTES, uncompressed
from fibrecat.ingest.readers.tables import holds_table


class TableLoader(Loader):
    @property
    def settings(self) -> dict[str, object]:
        return {"reader": REVISION}

    def belongs(self, path: Path) -> bool:
        return holds_table(path)


def content_checksum(path: Path) -> str:
    """Compressing a table leaves it the same input."""
    with uncompressed(path, MAX_TABLE_BYTES) as plain:
        return file_checksum(plain)
