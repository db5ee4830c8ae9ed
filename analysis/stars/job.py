"""The `stars` analysis, as the worker sees it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fibrecat.analysis import modelfile
from fibrecat.core.settings import Settings

if TYPE_CHECKING:
    from fibrecat.analysis.stars.result import StarResult
    from fibrecat.db.stars import Star

REVISION = 2


def model_of(settings: Settings) -> Path:
    return settings.stars.model or modelfile.GALAXY


def physics(settings: Settings) -> str:
    return str(modelfile.read_about(model_of(settings))["physics"])


def batch_size(_: Settings) -> int:
    return 1000


def analyser(settings: Settings) -> Callable[[Sequence[Star]], list[StarResult]]:
    from fibrecat.analysis.rv import job as rv
    from fibrecat.analysis.stars.analyse import analyse
    from fibrecat.analysis.stars.galaxy import load_galaxy

    galaxy, threshold = load_galaxy(model_of(settings)), settings.candidates.threshold
    # The paper's method has no errors for its labels, so sums always get the default one.
    fitting = settings.model_copy(update={"rv": settings.rv.model_copy(update={"method": "fit"})})
    return partial(analyse, fit=rv.analyser(fitting), galaxy=galaxy, threshold=threshold)
