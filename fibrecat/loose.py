"""Fitting files directly, with the readers of ingest and the science of the workers."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fibrecat.analysis.result import Measurement
from fibrecat.analysis.rv import job as rv_job
from fibrecat.analysis.uves import job as uves_job
from fibrecat.core.errors import BadInputError, describe
from fibrecat.core.flags import flag_names
from fibrecat.core.progress import progress_bar, say
from fibrecat.core.settings import Settings
from fibrecat.core.spectrum import Resolution, Spectrum
from fibrecat.ingest.readers.chips import are_two_chips, join_chips, may_be_one_chip
from fibrecat.ingest.readers.files import SPECTRUM_SUFFIXES, find_files, has_suffix
from fibrecat.ingest.readers.highres import Stated, read_high_resolution
from fibrecat.ingest.readers.lowres import UnknownLayoutError, open_spectra

if TYPE_CHECKING:
    from fibrecat.reports.formats.table import Table

Row = dict[str, Any]


@dataclass
class LooseFits:
    settings: Settings
    stated: Stated
    plots: Path | None
    failed: bool = False

    def run(self, paths: Sequence[Path]) -> list[Row]:
        files = find_files(paths, lambda path: has_suffix(path, SPECTRUM_SUFFIXES))
        rows: list[Row] = []
        chips: list[Spectrum] = []
        with progress_bar("Fitting", len(files)) as advance:
            for path in files:
                with self._reporting(str(path)):
                    rows += self._file(path, chips)
                advance(1)
        for lone in chips:
            with self._reporting(lone.name):
                rows.append(self._high(lone))
        return rows

    @contextmanager
    def _reporting(self, name: str) -> Iterator[None]:
        try:
            yield
        except (BadInputError, OSError, ArithmeticError, ValueError) as error:
            self._complain(f"{name}: {getattr(error, 'strerror', None) or describe(error)}")

    def _complain(self, message: str) -> None:
        say(message)
        self.failed = True

    def _file(self, path: Path, chips: list[Spectrum]) -> list[Row]:
        """A spectrum that may be one of two chips waits in `chips` for the other."""
        try:
            return self._table(path)
        except UnknownLayoutError:
            spectrum = read_high_resolution(path, self.stated)
        uves_job.check(self.settings, spectrum)
        for i, other in enumerate(chips):
            if are_two_chips(spectrum, other):
                return [self._high(join_chips(spectrum, chips.pop(i)))]
        if may_be_one_chip(spectrum):
            chips.append(spectrum)
            return []
        return [self._high(spectrum)]

    def _table(self, path: Path) -> list[Row]:
        rows: list[Row] = []
        with open_spectra(path) as file:
            is_low = file.resolution is Resolution.LOW
            for spectra in file.batches(lambda fault: self._complain(f"{path}: left out {fault}")):
                rows += self._low(spectra) if is_low else map(self._high, spectra)
        return rows

    @cached_property
    def _fit_high(self) -> Callable[[Spectrum], Any]:
        return uves_job.fitter(self.settings)

    def _high(self, spectrum: Spectrum) -> Row:
        fit, parameters = self._fit_high(spectrum)
        if self.plots and fit:
            from fibrecat.reports.figures.fits import plot_segments

            plot_segments(fit, spectrum.name, _stem(self.plots, spectrum))
        return _row(spectrum, parameters)

    def _low(self, spectra: list[Spectrum]) -> list[Row]:
        pairs = list(zip(spectra, rv_job.analyser(self.settings)(spectra), strict=True))
        if self.plots:
            from fibrecat.reports.figures.fits import plot_whole

            for spectrum, fitted in pairs:
                if fitted.shift is not None:
                    flux = rv_job.model_flux(self.settings, spectrum, fitted)
                    best = Spectrum("model", spectrum.wavelength, flux, 0 * flux)
                    plot_whole(spectrum, best, _stem(self.plots, spectrum))
        return [_row(*pair) for pair in pairs]


def _stem(folder: Path, spectrum: Spectrum) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder / re.sub(r"[^\w.+-]", "_", spectrum.name)[:200]


def _row(spectrum: Spectrum, result: Measurement) -> Row:
    row = {"name": spectrum.name, "object": spectrum.object, "snr": spectrum.snr, **vars(result)}
    del row["solution"]
    row |= {"barycorr": spectrum.barycorr, "flags": int(result.flags)}
    row["flag_names"] = " ".join(flag_names(result.flags))
    return {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()}


def as_table(rows: list[Row]) -> "Table":
    import pyarrow as pa

    from fibrecat.reports.formats.table import Table

    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: pa.array([row.get(name) for row in rows]) for name in names}
    for name, column in columns.items():
        if column.type == pa.null():
            columns[name] = column.cast(pa.string() if name == "object" else pa.float64())
    return Table.in_memory("fits", pa.table(columns))
