"""The analyses, in the order in which they run. This module imports nothing heavy."""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from fibrecat.core.checksums import file_checksum, fingerprint
from fibrecat.core.errors import FibrecatError
from fibrecat.core.settings import AnalysisSettings, Settings
from fibrecat.core.spectrum import Resolution
from fibrecat.db import versions
from fibrecat.db.connection import Connection
from fibrecat.db.versions import Identity

ROOT = Path(__file__).parents[1]
SHARED_SCIENCE = (
    "analysis/emulator.py",
    "analysis/result.py",
    "analysis/star.py",
    "core/continuum.py",
    "core/virus.py",
    "core/wavelengths.py",
)
_FIRST_SEEN: dict[Path, str] = {}


@dataclass(frozen=True)
class Analysis:
    """The science is the package `analysis.NAME`, and its settings are the section NAME.

    Its module `job` gives `model_of(settings)`, its model's path or None. An analysis of single
    spectra has a `table`, and gives `batch_size(settings)` and `analyser(settings)`, which turns
    spectra into dataclasses with that table's columns. One of the whole survey gives `run`.
    Modules in `derived` give `update(connection, table, version)`, for rows that follow from
    its results together with the rest of the catalogue.
    """

    name: str
    resolution: Resolution
    table: str | None = None
    derived: tuple[str, ...] = ()

    @property
    def job(self) -> Any:
        return import_module(f"fibrecat.analysis.{self.name}.job")

    def section(self, settings: Settings) -> AnalysisSettings:
        chosen: AnalysisSettings = getattr(settings, self.name)
        return chosen

    def update_derived(self, connection: Connection, version: int) -> None:
        for module in self.derived:
            import_module(f"fibrecat.analysis.{module}").update(connection, self.table, version)

    def identity(self, settings: Settings) -> Identity:
        """Files count by content, so that machines with different paths agree."""
        from fibrecat.analysis.modelfile import read_about

        own = sorted((ROOT / "analysis" / self.name).glob("*.py"))
        sources = [_checksum(path) for path in (*own, *(ROOT / p for p in SHARED_SCIENCE))]
        chosen = self.section(settings).model_dump(exclude={"model"})
        model = self.job.model_of(settings)
        checksum, physics = (_checksum(model), read_about(model)["physics"]) if model else ("", "")
        if chosen.get("engine") == "sme":
            physics = "NLTE" if chosen["nlte"] else "LTE"
        chosen = {key: _portable(value) for key, value in chosen.items()}
        revision = fingerprint(sources)[:12]
        return Identity(self.name, self.resolution, revision, chosen, checksum, physics)

    def confirm(self, connection: Connection, settings: Settings, version: int) -> None:
        """Refuse to write under a version that is not what this process would compute."""
        if versions.find(connection, self.identity(settings)) != version:
            raise FibrecatError(
                f"A worker on {os.uname().nodename} has other code, settings or models than "
                f"{self.name} version {version}, and so wrote nothing."
            )


def _checksum(path: Path) -> str:
    """A process keeps the code and models that it has loaded, whatever becomes of their files."""
    if _FIRST_SEEN.setdefault(path, checksum := file_checksum(path)) != checksum:
        raise FibrecatError(f"{path} has changed. Restart the workers on {os.uname().nodename}.")
    return checksum


def _portable(value: object) -> object:
    if isinstance(value, tuple):
        return [_portable(each) for each in value]
    return f"sha256:{_checksum(value)}" if isinstance(value, Path) else value


ANALYSES = {
    analysis.name: analysis
    for analysis in (
        Analysis("rv", Resolution.LOW, "store.radial_velocities", ("zero_points",)),
        Analysis("candidates", Resolution.LOW),
        Analysis(
            "uves", Resolution.HIGH, "store.uves_parameters", ("zero_points", "uves.gravities")
        ),
    )
}
