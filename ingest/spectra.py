"""Ingest of spectra that are already extracted."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from core.checksums import file_checksum
from db.connection import Connection
from db.spectra import add_spectra
from ingest.driver import Content, Loader, Stored
from ingest.gaia import links
from ingest.gaia.catalogue import hold_release
from ingest.readers.files import FITS_SUFFIXES, has_suffix
from ingest.readers.lowres import open_spectra

PIXELS_AT_A_TIME = 3_000_000


class SpectraLoader(Loader):
    kind = "spectra"
    noun = "spectra"

    def belongs(self, path: Path) -> bool:
        return has_suffix(path, FITS_SUFFIXES)

    @contextmanager
    def read(self, connection: Connection, path: Path) -> Iterator[Content]:
        with open_spectra(path) as file:

            def store(input_id: int) -> Stored:
                hold_release(connection)
                faults: list[str] = []
                step = 1 + PIXELS_AT_A_TIME // (1 + len(file.flux[0])) if len(file) else 1
                for start in range(0, len(file), step):
                    spectra = file.spectra(start, start + step, faults.append)
                    add_spectra(connection, spectra, file.resolution, input_id)
                links.link(connection, links.SPECTRA, input_id)
                if "shot_id" in file.rows:
                    shots = file.rows["shot_id"].dropna().tolist()
                    links.supersede_earlier_reductions(connection, shots)
                return Stored(len(file) - len(faults), faults)

            yield Content(file_checksum(path), store)
