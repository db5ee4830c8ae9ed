"""Ingest of high-resolution spectra."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from fibrecat.core.checksums import file_checksum, fingerprint
from fibrecat.core.spectrum import Resolution, Spectrum
from fibrecat.db.connection import Connection, lock
from fibrecat.db.spectra import add_spectra, load_spectra, supersede
from fibrecat.ingest.gaia import links
from fibrecat.ingest.gaia.catalogue import hold_release
from fibrecat.ingest.loader import Content, Loader, Stored
from fibrecat.ingest.readers.chips import are_two_chips, join_chips
from fibrecat.ingest.readers.files import SPECTRUM_SUFFIXES, has_suffix
from fibrecat.ingest.readers.highres import Stated, read_high_resolution

NOT_SPECTRA = re.compile(r"(?i)(readme|manifest|licen[cs]e)\b")


@dataclass(frozen=True)
class UvesLoader(Loader):
    """`check` refuses a spectrum that the analysis could do nothing with."""

    check: Callable[[Spectrum], None]
    stated: Stated = field(default_factory=Stated)
    objects: Mapping[str, str] = field(default_factory=dict)
    kind = "uves"
    noun = "spectra"

    def belongs(self, path: Path) -> bool:
        return has_suffix(path, SPECTRUM_SUFFIXES) and not NOT_SPECTRA.match(path.name)

    def stamp(self, path: Path) -> str:
        return fingerprint(super().stamp(path), asdict(self.stated), self.objects.get(path.name))

    @contextmanager
    def read(self, connection: Connection, path: Path) -> Iterator[Content]:
        spectrum = read_high_resolution(path, self.stated)
        spectrum = replace(spectrum, object=self.objects.get(path.name, spectrum.object))
        self.check(spectrum)

        def store(input_id: int) -> Stored:
            hold_release(connection)
            alone = add_spectra(connection, [spectrum], Resolution.HIGH, input_id)
            _join_other_chip(connection, spectrum, alone[0], input_id)
            if spectrum.ra is not None:
                links.link(connection, links.SPECTRA, input_id)
            return Stored(1)

        # Options count as settings only where they changed what was read.
        context = {
            "resolving_power": spectrum.resolving_power,
            "frame": spectrum.frame,
            "first_wavelength": round(float(spectrum.wavelength[0]), 3),
            "object": spectrum.object,
        }
        yield Content(file_checksum(path), store, context)


def _join_other_chip(
    connection: Connection, spectrum: Spectrum, spectrum_id: int, input_id: int
) -> None:
    """Each chip is also stored alone, so that either file can change without the other."""
    if spectrum.exposure is None:
        return
    lock(connection, f"exposure {spectrum.exposure}")
    others = connection.execute(
        """SELECT spectrum_id, input_id FROM store.spectra JOIN store.inputs USING (input_id)
           WHERE exposure = %s AND is_current AND second_input_id IS NULL AND input_id <> %s
           ORDER BY spectrum_id DESC""",
        [spectrum.exposure, input_id],
    ).fetchall()
    loaded = load_spectra(connection, [other_id for other_id, _ in others])
    for (other_id, other_input), other in zip(others, loaded, strict=True):
        if are_two_chips(spectrum, other):
            joined = join_chips(spectrum, other)
            add_spectra(connection, [joined], Resolution.HIGH, input_id, other_input)
            supersede(connection, [spectrum_id, other_id])
            return
