"""What an analysis gives the framework. Each is a module named `job`, which is light to import."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from fibrecat.core.arrays import Floats
from fibrecat.core.settings import Settings
from fibrecat.core.spectrum import Spectrum
from fibrecat.db.connection import Connection


class Job(Protocol):
    REVISION: int
    """Raised whenever the same inputs, settings and model come to give other numbers."""

    def model_of(self, settings: Settings, /) -> Path | None: ...

    def physics(self, settings: Settings, /) -> str: ...


class BatchJob(Job, Protocol):
    """Analyses each spectrum, or each `Star`, apart from all the others."""

    def batch_size(self, settings: Settings, /) -> int: ...

    def analyser(self, settings: Settings, /) -> Callable[[Sequence[Any]], Sequence[Any]]:
        """Gives a dataclass for each unit, whose fields are the columns of the analysis's table.

        A field that is a tuple of dataclasses holds the rows of the table of that field's name.
        """


class FitJob(BatchJob, Protocol):
    """Fits a model to a spectrum, and so can also serve `fibrecat.fit`."""

    def analyser(
        self, settings: Settings, fix: Mapping[str, float] | None = None, /
    ) -> Callable[[Sequence[Spectrum]], Sequence[Any]]: ...

    def model_flux(self, settings: Settings, spectrum: Spectrum, fitted: Any, /) -> Floats: ...


class SurveyJob(Job, Protocol):
    """Analyses the whole survey at once."""

    def run(self, connection: Connection, settings: Settings, version: int, anew: bool, /) -> int:
        """Empty the version's queue as far as it can, and say how many spectra were done."""

    def is_outdated(self, connection: Connection, version: int, /) -> bool:
        """Whether its rows need another run even though nothing is queued."""
