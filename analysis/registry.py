"""The analyses, in the order in which they run. This module imports nothing heavy."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path

from fibrecat.analysis import zero_points
from fibrecat.analysis.candidates import job as candidates
from fibrecat.analysis.protocols import BatchJob, FitJob, Job, SurveyJob
from fibrecat.analysis.rv import job as rv
from fibrecat.analysis.stars import gravities
from fibrecat.analysis.stars import job as stars
from fibrecat.analysis.uves import job as uves
from fibrecat.core.checksums import file_checksum, fingerprint
from fibrecat.core.errors import FibrecatError
from fibrecat.core.settings import AnalysisSettings, Settings
from fibrecat.core.spectrum import Resolution
from fibrecat.db import versions
from fibrecat.db.connection import Connection
from fibrecat.db.queue import Unit
from fibrecat.db.versions import Identity

_FIRST_SEEN: dict[Path, str] = {}


@dataclass(frozen=True)
class Analysis:
    """Its settings are the section of its name, and its rows go to `table`, in schema `store`.

    It takes the spectra of one `resolution`, unless its `unit` is the star. Each of `derived`
    keeps rows up to date that follow from a version's results and the rest of the catalogue.
    `borrowed` are the settings of other sections that decide its numbers too.
    """

    name: str
    job: Job
    resolution: Resolution | None
    table: str | None = None
    derived: tuple[Callable[[Connection, str, int], None], ...] = ()
    unit: Unit = Unit.SPECTRUM
    borrowed: tuple[str, ...] = ()

    def section(self, settings: Settings) -> AnalysisSettings:
        chosen: AnalysisSettings = getattr(settings, self.name, AnalysisSettings())
        return chosen

    def is_outdated(self, connection: Connection, version: int) -> bool:
        return False

    def identity(self, settings: Settings) -> Identity:
        """Files count by content, so that machines with different paths agree."""
        chosen = self.section(settings).model_dump(exclude={"model"})
        chosen |= {name: attrgetter(name)(settings) for name in self.borrowed}
        model = self.job.model_of(settings)
        return Identity(
            self.name,
            self.job.REVISION,
            {key: _portable(value) for key, value in chosen.items()},
            _checksum(model) if model else "",
            self.job.physics(settings),
            _source_checksum(),
            self.unit,
            self.resolution,
            self.table,
        )

    def confirm(self, connection: Connection, settings: Settings, version: int) -> None:
        """Refuse to write under a version that is not what this process would compute."""
        if versions.find(connection, self.identity(settings)) != version:
            raise FibrecatError(
                f"A worker on {os.uname().nodename} has other code, settings or models than "
                f"{self.name} version {version}, and so wrote nothing."
            )


@dataclass(frozen=True)
class InBatches(Analysis):
    job: BatchJob


@dataclass(frozen=True)
class Fitter(InBatches):
    job: FitJob


@dataclass(frozen=True)
class WholeSurvey(Analysis):
    job: SurveyJob

    def is_outdated(self, connection: Connection, version: int) -> bool:
        return self.job.is_outdated(connection, version)


@cache
def _source_checksum() -> str:
    """Of the code that can affect numbers, as provenance only."""
    package = Path(__file__).parents[1]
    sources = sorted(
        path for part in ("analysis", "core") for path in (package / part).rglob("*.py")
    )
    return fingerprint([file_checksum(path) for path in sources])[:12]


def _checksum(path: Path) -> str:
    """A process keeps the models that it has loaded, whatever becomes of their files."""
    if _FIRST_SEEN.setdefault(path, checksum := file_checksum(path)) != checksum:
        raise FibrecatError(f"{path} has changed. Restart the workers on {os.uname().nodename}.")
    return checksum


def _portable(value: object) -> object:
    if isinstance(value, tuple):
        return [_portable(each) for each in value]
    return f"sha256:{_checksum(value)}" if isinstance(value, Path) else value


ANALYSES: dict[str, Analysis] = {
    analysis.name: analysis
    for analysis in (
        Fitter("rv", rv, Resolution.LOW, "radial_velocities", (zero_points.update,)),
        WholeSurvey("candidates", candidates, Resolution.LOW),
        Fitter(
            "uves", uves, Resolution.HIGH, "uves_parameters", (zero_points.update, gravities.update)
        ),
        InBatches(
            "stars",
            stars,
            None,
            "stars",
            unit=Unit.STAR,
            borrowed=("rv.model", "candidates.threshold"),
        ),
    )
}
FITTERS = {a.resolution: a for a in ANALYSES.values() if isinstance(a, Fitter)}
