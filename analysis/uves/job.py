"""The `uves` analysis, as the worker sees it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fibrecat.analysis import modelfile
from fibrecat.analysis.result import Measurement
from fibrecat.core.arrays import Floats
from fibrecat.core.settings import Settings
from fibrecat.core.spectrum import Spectrum

if TYPE_CHECKING:
    from fibrecat.analysis.uves.fit import Fit
    from fibrecat.analysis.uves.parameters import Parameters

REVISION = 2


def model_of(settings: Settings) -> Path:
    return settings.uves.model or modelfile.HIGH_RESOLUTION


def physics(settings: Settings) -> str:
    """How iron's lines are formed."""
    if settings.uves.engine == "sme" and settings.uves.nlte:
        return "NLTE"
    return str(modelfile.read_about(model_of(settings))["physics"])


def batch_size(settings: Settings) -> int:
    return 1 if settings.uves.engine == "sme" else 16


def fitter(
    settings: Settings, fix: Mapping[str, float] | None = None
) -> Callable[[Spectrum], tuple[Fit | None, Parameters]]:
    from fibrecat.analysis.uves.fit import fit_spectrum
    from fibrecat.analysis.uves.model import load_model
    from fibrecat.analysis.uves.parameters import summarise
    from fibrecat.analysis.uves.unknowns import checked

    model, polish = load_model(model_of(settings)), None
    held = checked(fix or {}, model)
    if settings.uves.engine == "sme":
        from fibrecat.analysis.synthesis.engine import sme_engine

        polish = sme_engine(model_of(settings), settings.uves)

    def fit(spectrum: Spectrum) -> tuple[Fit | None, Parameters]:
        found = fit_spectrum(spectrum, model, settings.uves, held, polish)
        return found, summarise(found, spectrum, model, settings.uves)

    return fit


def analyser(
    settings: Settings, fix: Mapping[str, float] | None = None
) -> Callable[[Sequence[Spectrum]], list[Parameters]]:
    """A function that fits spectra, with the labels, `vsini` or `shift` in `fix` held there."""
    fit = fitter(settings, fix)
    return lambda spectra: [fit(spectrum)[1] for spectrum in spectra]


def model_flux(settings: Settings, spectrum: Spectrum, fitted: Measurement) -> Floats:
    """The fitted model at every pixel of the spectrum, in its units; NaN outside the segments."""
    from fibrecat.analysis.uves.model import load_model
    from fibrecat.analysis.uves.solution import Solution

    if fitted.solution is None:
        return np.full(len(spectrum.wavelength), np.nan)
    model = load_model(model_of(settings))
    return Solution.unpacked(fitted.solution, model).flux(model, spectrum.wavelength)


def check(settings: Settings, spectrum: Spectrum) -> None:
    """Refuse, at ingest, a spectrum that could not be fitted."""
    from fibrecat.analysis.uves.coverage import check_coverage, segments_of

    check_coverage(spectrum, segments_of(model_of(settings)))
