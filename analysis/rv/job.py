"""The `rv` analysis, as the worker sees it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from fibrecat.analysis import modelfile
from fibrecat.analysis.result import Measurement
from fibrecat.core.settings import Settings
from fibrecat.core.spectrum import Spectrum


def model_of(settings: Settings) -> Path:
    return settings.rv.model or modelfile.LOW_RESOLUTION


def batch_size(_: Settings) -> int:
    return 512


def analyser(settings: Settings) -> Callable[[Sequence[Spectrum]], list[Measurement]]:
    from fibrecat.analysis.rv.model import load_model

    if settings.rv.method == "ccf":
        from fibrecat.analysis.rv.ccf import cross_correlate

        return partial(cross_correlate, model=load_model(model_of(settings)))
    from fibrecat.analysis.rv.fit import fit_spectra

    return partial(fit_spectra, model=load_model(model_of(settings)))
