"""Gaia rows from local files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fibrecat.core.checksums import file_checksum
from fibrecat.core.errors import BadInputError
from fibrecat.db.connection import Connection
from fibrecat.ingest.gaia.catalogue import COLUMNS, DEFAULT_RELEASE, EPOCHS, add_sources
from fibrecat.ingest.loader import Content, Loader, Stored
from fibrecat.ingest.readers.files import has_suffix
from fibrecat.ingest.readers.tables import (
    TABLE_SUFFIXES,
    Column,
    off_the_sky,
    read_table,
    require_columns,
)

_PHOTOMETRY = {"bp": Column("photbpmeanmag bpmag"), "rp": Column("photrpmeanmag rpmag")}
# Columns that only one release has, for extracts that leave out ref_epoch.
_MARKS = {
    "dr2": Column("teffval agval radiusval lumval"),
    "dr3": Column("teffgspphot inqsocandidates"),
}


@dataclass(frozen=True)
class GaiaLoader(Loader):
    """`is_stated` says that the user named the release, and so knows best."""

    release: str = DEFAULT_RELEASE
    is_stated: bool = False
    epoch: float | None = None
    noun = "sources"

    @property
    def kind(self) -> str:
        return f"gaia {self.release}"

    @property
    def settings(self) -> dict[str, object]:
        return {"epoch": self.epoch}

    def belongs(self, path: Path) -> bool:
        return has_suffix(path, TABLE_SUFFIXES)

    @contextmanager
    def read(self, connection: Connection, path: Path) -> Iterator[Content]:
        table = read_table(path, COLUMNS | _PHOTOMETRY | _MARKS)
        require_columns(table, "source_id", "ra", "dec")
        if "bp_rp" not in table and "bp" in table and "rp" in table:
            table["bp_rp"] = table["bp"] - table["rp"]
        table["ref_epoch"] = self._epochs(table)
        bad = table["source_id"].isna() | off_the_sky(table)
        faults = [f"row {row}, which has no source_id or no position" for row in table.index[bad]]
        sources = table.loc[~bad, [name for name in COLUMNS if name in table]]

        def store(_: int) -> Stored:
            query = "INSERT INTO store.gaia_releases VALUES (%s, false) ON CONFLICT DO NOTHING"
            connection.execute(query, [self.release])
            add_sources(connection, self.release, sources)
            return Stored(len(sources), faults)

        yield Content(file_checksum(path), store)

    def _epochs(self, table: pd.DataFrame) -> "pd.Series[float]":
        """Rows filed under the wrong release would double stars, so contradictions are refused."""
        epochs = table.get("ref_epoch", pd.Series(float("nan"), table.index))
        usual = self.epoch or EPOCHS.get(self.release)
        if usual is None and epochs.isna().any():
            raise BadInputError(f"has no ref_epoch. Set gaia.epoch for release {self.release}.")
        if usual is not None and (other := epochs[(epochs - usual).abs() > 0.01]).size:
            raise BadInputError(
                f"has ref_epoch {other.iloc[0]}, but {self.release} has {usual}. "
                "Name its release with --release."
            )
        marked = [release for release in _MARKS if release in table and release != self.release]
        if marked and not self.is_stated:
            raise BadInputError(
                f"has columns of Gaia {marked[0]}, not {self.release}. "
                "Name its release with --release."
            )
        return epochs.fillna(usual or 0)
