"""Ingest of spectra that are already extracted."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fibrecat.core.checksums import file_checksum
from fibrecat.db.connection import Connection
from fibrecat.db.spectra import add_spectra
from fibrecat.ingest.gaia import links
from fibrecat.ingest.gaia.catalogue import hold_release
from fibrecat.ingest.loader import Content, Loader, Stored
from fibrecat.ingest.readers.files import FITS_SUFFIXES, has_suffix
from fibrecat.ingest.readers.lowres import open_spectra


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
                shots: set[int] = set()
                count = 0
                for spectra in file.batches(faults.append):
                    count += len(add_spectra(connection, spectra, file.resolution, input_id))
                    shots |= {spectrum.shot_id for spectrum in spectra if spectrum.shot_id}
                links.supersede_earlier_reductions(connection, shots)
                links.link(connection, links.SPECTRA, input_id)
                return Stored(count, faults)

            yield Content(file_checksum(path), store)
