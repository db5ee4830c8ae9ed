"""The `rv` analysis, as the worker sees it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from fibrecat.analysis import modelfile
from fibrecat.analysis.result import Measurement
from fibrecat.analysis.rv.result import Result
from fibrecat.core.arrays import Floats
from fibrecat.core.errors import UsageError
from fibrecat.core.settings import Settings
from fibrecat.core.spectrum import Spectrum

REVISION = 3


def model_of(settings: Settings) -> Path:
    return settings.rv.model or modelfile.LOW_RESOLUTION


def physics(settings: Settings) -> str:
    return str(modelfile.read_about(model_of(settings))["physics"])


def batch_size(_: Settings) -> int:
    return 512


def analyser(
    settings: Settings, fix: Mapping[str, float] | None = None
) -> Callable[[Sequence[Spectrum]], list[Result]]:
    """A function that fits spectra, with the labels or the `shift` in `fix` held there."""
    from fibrecat.analysis.rv.model import load_model

    if settings.rv.method == "ccf":
        from fibrecat.analysis.rv.ccf import cross_correlate

        if fix:
            raise UsageError('The method "ccf" cannot fix a parameter. Use rv.method = "fit".')
        return partial(cross_correlate, model=load_model(model_of(settings)))
    from fibrecat.analysis.rv.fit import fit_spectra
    from fibrecat.analysis.rv.parameters import checked

    return partial(fit_spectra, model=load_model(model_of(settings)), fix=checked(fix or {}))


def model_flux(settings: Settings, spectrum: Spectrum, fitted: Measurement) -> Floats:
    """The fitted model at every pixel of the spectrum, in its units; NaN where there is none."""
    from fibrecat.analysis.rv.drawing import drawn
    from fibrecat.analysis.rv.model import load_model

    model = load_model(model_of(settings))
    return drawn(
        spectrum, fitted.solution, model.synthetic if settings.rv.method == "ccf" else model
    )
