"""Ingest of spectra that are already extracted, at any resolution."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from fibrecat import ingest
from fibrecat.core.checksums import file_checksum, fingerprint
from fibrecat.core.errors import BadInputError
from fibrecat.core.identity import observation_key
from fibrecat.core.parallel import ahead
from fibrecat.core.spectrum import Frame, Medium, Resolution, Spectrum
from fibrecat.db.connection import Connection
from fibrecat.db.spectra import Keyed, Origin, record_sightings, store_spectra
from fibrecat.ingest import hetdex
from fibrecat.ingest.loader import Content, Loader, Options, Stored
from fibrecat.ingest.options import stated
from fibrecat.ingest.readers.spectra import Spectra, Stated, holds_spectra, open_file

AIR_OVER_VACUUM = 1 / 1.00028


@dataclass(frozen=True)
class SpectraLoader(Loader):
    """`check` refuses a high-resolution spectrum that the analysis could do nothing with."""

    command: str
    check: Callable[[Spectrum], None]
    kind = "spectra"
    noun = "spectra"

    @property
    def input_kind(self) -> str:
        return self.command

    @property
    def settings(self) -> dict[str, object]:
        # The extraction's revision also covers S/N and barycentric corrections.
        return {"reader": ingest.REVISION, "extraction": hetdex.REVISION}

    def belongs(self, path: Path) -> bool:
        return holds_spectra(path)

    def recalled(self, path: Path, stored: Options) -> Options:
        if "as_read" not in stored:
            return stored
        return _options_behind(stored["as_read"], path)

    @contextmanager
    def read(self, connection: Connection, path: Path, options: Options) -> Iterator[Content]:
        with open_file(path, stated(options)) as file:
            faults: list[str] = []
            batches = filter(None, file.batches(faults.append))
            if (first := next(batches, None)) is None:
                raise BadInputError("; ".join(["holds no spectrum of a star", *faults[:3]]))
            if file.count == 1:
                named = {key: options[key] for key in ("object", "source_id") if key in options}
                first = [replace(first[0], **named)]

            def store(input_id: int) -> Stored:
                return self._store(connection, input_id, file, chain([first], batches), faults)

            # A file's path can show in its spectrum's name and exposure, and nowhere else.
            place = {"place": fingerprint(first[0].name, first[0].exposure)[:12]}
            signature = observation_key(first[0]).hex()
            yield Content(file_checksum(path), signature, store, place, is_export=file.is_export)

    def _store(
        self,
        connection: Connection,
        input_id: int,
        file: Spectra,
        batches: Iterable[list[Spectrum]],
        faults: list[str],
    ) -> Stored:
        added, rows, origin = 0, _Rows(), Origin(input_id, is_export=file.is_export)

        def prepared(batch: list[Spectrum]) -> tuple[list[Keyed], str | None]:
            usable, unfit = self._usable(batch, file, faults)
            return rows.distinct(usable), unfit

        parts = map(prepared, batches)
        with ahead(parts) if file.count > 1 else nullcontext(parts) as ready:
            for keyed, unfit in ready:
                if keyed:
                    ids, new = store_spectra(connection, keyed, origin)
                    record_sightings(connection, input_id, [k.spectrum for k in keyed], ids, unfit)
                    added += new
        repeats = [f"{rows.repeats} rows repeat others, and count once"] if rows.repeats else []
        return Stored(added, faults, [*file.notes, *repeats])

    def _usable(
        self, batch: list[Spectrum], file: Spectra, faults: list[str]
    ) -> tuple[list[Spectrum], str | None]:
        """Those that can be fitted. A lone chip that cannot is kept, with why it needs the rest."""
        usable = []
        for spectrum in batch:
            try:
                if spectrum.resolution is Resolution.HIGH and not file.is_export:
                    self.check(spectrum)
                usable.append(spectrum)
            except BadInputError as error:
                if file.count > 1:
                    faults.append(f"{spectrum.name}, which {error}")
                elif spectrum.exposure:
                    return batch, str(error)
                else:
                    raise
        return usable, None


class _Rows:
    """The observations in one file. Rows that share only their fluxes are taken at their word."""

    def __init__(self) -> None:
        self.observations: set[bytes] = set()
        self.pixels: set[bytes] = set()
        self.repeats = 0

    def distinct(self, batch: list[Spectrum]) -> list[Keyed]:
        """The spectra that are new."""
        found = []
        for keyed in map(Keyed.of, batch):
            if keyed.pixels in self.pixels:
                self.repeats += 1
                continue
            is_shared = keyed.observation in self.observations
            found.append(replace(keyed, observation=keyed.pixels) if is_shared else keyed)
            self.pixels.add(keyed.pixels)
            self.observations.add(keyed.observation)
        return found


def _options_behind(as_read: Options, path: Path) -> Options:
    """Schema 0001 kept no options, but how a file had been read. They are what made that differ."""
    with open_file(path, Stated()) as file:
        plain = next(chain.from_iterable(file.batches(lambda _: None)), None)
    if plain is None:
        return {}
    options = {}
    if plain.resolving_power is None and as_read["resolving_power"]:
        options["resolving_power"] = as_read["resolving_power"]
    if plain.frame is Frame.UNKNOWN and as_read["frame"] != Frame.UNKNOWN:
        options["frame"] = as_read["frame"]
    if abs(as_read["first_wavelength"] / plain.wavelength[0] - AIR_OVER_VACUUM) < 2e-5:
        options["medium"] = Medium.VACUUM.value
    names = [name for name in as_read["objects"] if name not in (None, plain.object)]
    if names and (plain.object is None or as_read["checksum"] == file_checksum(path)):
        options["object"] = names[0]
    return options
