"""The `uves` analysis, as the worker sees it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fibrecat.analysis import modelfile
from fibrecat.core.settings import Settings
from fibrecat.core.spectrum import Spectrum

if TYPE_CHECKING:
    from fibrecat.analysis.uves.fit import Fit
    from fibrecat.analysis.uves.parameters import Parameters


def model_of(settings: Settings) -> Path:
    return settings.uves.model or modelfile.HIGH_RESOLUTION


def batch_size(settings: Settings) -> int:
    return 1 if settings.uves.engine == "sme" else 8


def fitter(settings: Settings) -> Callable[[Spectrum], tuple["Fit | None", "Parameters"]]:
    from fibrecat.analysis.uves.fit import fit_spectrum
    from fibrecat.analysis.uves.model import load_model
    from fibrecat.analysis.uves.parameters import summarise

    model, polish = load_model(model_of(settings)), None
    if settings.uves.engine == "sme":
        from fibrecat.analysis.synthesis.engine import sme_engine

        polish = sme_engine(model_of(settings), settings.uves)

    def fit(spectrum: Spectrum) -> tuple["Fit | None", "Parameters"]:
        found = fit_spectrum(spectrum, model, settings.uves, polish)
        return found, summarise(found, spectrum, model, settings.uves)

    return fit


def analyser(settings: Settings) -> Callable[[Sequence[Spectrum]], list["Parameters"]]:
    fit = fitter(settings)
    return lambda spectra: [fit(spectrum)[1] for spectrum in spectra]


def check(settings: Settings, spectrum: Spectrum) -> None:
    """Refuse, at ingest, a spectrum that could not be fitted."""
    from fibrecat.analysis.uves.model import load_model
    from fibrecat.analysis.uves.quality import check_coverage

    check_coverage(spectrum, load_model(model_of(settings)))
