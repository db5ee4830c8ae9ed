"""Fitting spectra with no database, by the same analyses as the workers."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fibrecat.analysis.registry import FITTERS
from fibrecat.analysis.uves.job import check
from fibrecat.api.arguments import Paths, as_paths, in_unit, spectrum_options
from fibrecat.api.fits import Fit
from fibrecat.api.spectra import batches, read
from fibrecat.core.errors import BadInputError, IncompleteError, UsageError, describe
from fibrecat.core.progress import warn
from fibrecat.core.settings import Settings, load_settings
from fibrecat.core.spectrum import Resolution, Spectrum
from fibrecat.core.threads import one_blas_thread
from fibrecat.core.wavelengths import C_KMS
from fibrecat.ingest import options
from fibrecat.ingest.readers.spectra import from_specutils

__all__ = ["Fit", "fit", "fit_all", "fit_files"]
Fixed = Mapping[str, Any] | None
Ranges = Iterable[Sequence[Any]]
UNITS = {"teff": "K"} | dict.fromkeys(("rv", "shift", "vmic", "vsini"), "km/s")


def fit(
    spectrum: Any,
    *,
    fix: Fixed = None,
    mask: Ranges = (),
    resolving_power: float | None = None,
    frame: str | None = None,
    medium: str | None = None,
    **settings: Any,
) -> Fit:
    """Fit one spectrum: one of ours, one of specutils, or a path (or the paths of its chips).

    `fix` holds parameters at values, and `mask` leaves out ranges of observed wavelength, in Å in
    air. `settings` override the usual ones, as in `uves={"recipe": "lumba"}`.
    """
    given = spectrum_options(resolving_power, frame, medium)
    if isinstance(spectrum, str | os.PathLike | list | tuple):
        if len(found := read(spectrum, **given)) != 1:
            raise UsageError(f"{spectrum}: holds {len(found)} spectra. Use `fit_all(read(...))`.")
        spectrum = found[0]
    elif hasattr(spectrum, "spectral_axis"):
        spectrum, notes = from_specutils(spectrum, options.stated(given))
        for note in notes:
            warn(f"{spectrum.name}: {note}")
    elif not isinstance(spectrum, Spectrum):
        raise UsageError(f"A {type(spectrum).__name__} is not a spectrum or a path.")
    elif given:
        raise UsageError(f"Give {' and '.join(given)} to `read`: this spectrum is read already.")
    return _Fitting(load_settings(**settings), fix, mask).together([spectrum])[0]


def fit_all(
    spectra: Iterable[Spectrum], *, fix: Fixed = None, mask: Ranges = (), **settings: Any
) -> list[Fit]:
    """Many at once, which is faster. If some fail, the `IncompleteError` holds the others' fits."""
    faults: list[str] = []
    fits = list(_Fitting(load_settings(**settings), fix, mask).each(list(spectra), faults))
    if faults:
        raise IncompleteError(faults, fits)
    return fits


def fit_files(
    paths: Paths,
    *,
    fix: Fixed = None,
    mask: Ranges = (),
    resolving_power: float | None = None,
    frame: str | None = None,
    medium: str | None = None,
    **settings: Any,
) -> Iterator[Fit]:
    """The fits of files of any size, as they come. An `IncompleteError` follows if any failed."""
    faults: list[str] = []

    def complain(fault: str) -> None:
        warn(fault)
        faults.append(fault)

    fitting = _Fitting(load_settings(**settings), fix, mask)
    stated = options.stated(spectrum_options(resolving_power, frame, medium))
    for batch in batches(as_paths(paths), stated, complain):
        yield from fitting.each(batch, faults)
    if faults:
        raise IncompleteError(faults, None)


class _Fitting:
    def __init__(self, settings: Settings, fix: Fixed, mask: Ranges) -> None:
        self.settings, self.ranges = settings, [_range(pair) for pair in mask]
        named = {name.lower(): value for name, value in (fix or {}).items()}
        self.fix = {
            name: in_unit(value, UNITS.get(name, ""), name) for name, value in named.items()
        }
        if bad := [name for name, value in self.fix.items() if not math.isfinite(value)]:
            raise UsageError(f"{bad[0]} cannot be fixed at {self.fix[bad[0]]}.")

    def each(self, spectra: list[Spectrum], faults: list[str]) -> Iterator[Fit]:
        """One that fails never stops the rest."""
        try:
            yield from self.together(spectra)
        except (BadInputError, ArithmeticError, ValueError) as error:
            if len(spectra) == 1:
                named = isinstance(error, BadInputError)
                warn(fault := describe(error) if named else f"{spectra[0].name}: {describe(error)}")
                faults.append(fault)
                return
            for half in (spectra[: len(spectra) // 2], spectra[len(spectra) // 2 :]):
                yield from self.each(half, faults)

    def together(self, spectra: list[Spectrum]) -> list[Fit]:
        alike: dict[tuple[Resolution, float | None], list[int]] = {}
        for i, spectrum in enumerate(spectra):
            alike.setdefault((spectrum.resolution, self._shift(spectrum)), []).append(i)
        fits = {}
        for (resolution, shift), places in alike.items():
            fix = {name: value for name, value in self.fix.items() if name != "rv"}
            fix |= {} if shift is None else {"shift": shift}
            masked = [self._masked(spectra[i]) for i in places]
            with one_blas_thread():
                results = FITTERS[resolution].job.analyser(self.settings, fix)(masked)
            for i, fitted, result in zip(places, masked, results, strict=True):
                fits[i] = Fit(spectra[i], result, self.settings, fitted.good)
        return [fits[i] for i in range(len(spectra))]

    def _shift(self, spectrum: Spectrum) -> float | None:
        """The velocity in the spectrum's own frame that a fixed `rv` means."""
        if "rv" not in self.fix:
            return None
        if spectrum.barycorr is None:
            raise BadInputError(f"{spectrum.name}: has no known frame, so fix `shift` and not `rv`")
        return (self.fix["rv"] - spectrum.barycorr) / (1 + spectrum.barycorr / C_KMS)

    def _masked(self, spectrum: Spectrum) -> Spectrum:
        out = np.zeros(len(spectrum.flux), bool)
        for low, high in self.ranges:
            out |= (spectrum.wavelength >= low) & (spectrum.wavelength <= high)
        if out.any():
            flux, error = (np.where(out, np.nan, v) for v in (spectrum.flux, spectrum.flux_err))
            spectrum = replace(spectrum, flux=flux, flux_err=error)
        try:
            if not spectrum.good.any():
                raise BadInputError("has no good pixel left")
            if spectrum.resolution is Resolution.HIGH:
                check(self.settings, spectrum)
        except BadInputError as fault:
            raise BadInputError(f"{spectrum.name}: {fault}") from None
        return spectrum


def _range(pair: Sequence[Any]) -> tuple[float, float]:
    is_listed = isinstance(pair, tuple | list) or getattr(pair, "ndim", None) == 1
    if not is_listed or len(pair) != 2:
        raise UsageError(f"A mask is a list of pairs of wavelengths, and {pair!r} is no such pair.")
    low, high = sorted(in_unit(end, "Angstrom", "A mask's wavelength") for end in pair)
    if not high > 2500:
        raise UsageError(f"The mask {low:g}-{high:g} is not optical. Give it in Å.")
    return low, high
