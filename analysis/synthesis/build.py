"""What the builds of both models share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fibrecat.analysis import modelfile
from fibrecat.analysis.synthesis.departures import Departures
from fibrecat.analysis.synthesis.grid import Workshop
from fibrecat.analysis.synthesis.sme import Synthesiser
from fibrecat.core.arrays import Floats
from fibrecat.core.checksums import file_checksum
from fibrecat.core.progress import say

Limits = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Build:
    """What both models are made from. `stars` overrides the number of syntheses."""

    workshop: Workshop
    lines: pd.DataFrame
    line_lists: Sequence[Path]
    nlte: Path | None
    stars: int | None

    @property
    def departures(self) -> Departures | None:
        return Departures(self.nlte.absolute()) if self.nlte else None

    def physics(self, synthesiser: Synthesiser) -> Synthesiser:
        return replace(synthesiser, departures=self.departures)

    def save(
        self,
        path: Path,
        arrays: Any,
        inputs: list[Path],
        limits: Limits,
        count: int,
        misses: Floats,
        physics: str | None = None,
    ) -> None:
        files = [*self.line_lists, *inputs, *([self.nlte] if self.nlte else [])]
        rms = np.sqrt((misses**2).mean(axis=1))
        median = float(np.median(rms))
        about = {
            "physics": physics or ("NLTE" if self.nlte else "LTE"),
            "pysme": metadata.version("pysme-astro"),
            "inputs": {file.name: file_checksum(file) for file in files},
            "range": limits,
            "syntheses": count,
            "rms_error": {"checks": len(rms), "median": median, "worst": float(rms.max())},
        }
        modelfile.save(path, about, arrays)
        say(f"Wrote {path}; its median rms error against fresh syntheses is {median:.4f}.")
