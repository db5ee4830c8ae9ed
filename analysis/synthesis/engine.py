"""SME itself as the fit's engine."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from fibrecat.analysis import modelfile
from fibrecat.analysis.star import Star
from fibrecat.analysis.synthesis import adjustments
from fibrecat.analysis.synthesis.atmospheres import read_atmospheres
from fibrecat.analysis.synthesis.departures import Departures
from fibrecat.analysis.synthesis.formation import Formation, classified
from fibrecat.analysis.synthesis.layout import Layout
from fibrecat.analysis.synthesis.linelists import read_line_lists
from fibrecat.analysis.synthesis.sme import require_pysme
from fibrecat.analysis.uves.model import load_model
from fibrecat.analysis.uves.profiles import LineModel
from fibrecat.analysis.uves.state import Engine
from fibrecat.core.arrays import Floats
from fibrecat.core.errors import UsageError
from fibrecat.core.settings import UvesSettings

# How unlike two lines are, for each unit by which they differ.
UNLIKE = {"neutral": 100.0, "iron": 100.0, "excit": 1.0, "wlcent": 1e-3}


@dataclass(frozen=True)
class RecordedCorrections:
    """The corrections that a model holds. Each line takes that of the likest measured line."""

    model: LineModel

    def gf_changes(self, star: Star, lines: pd.DataFrame) -> Floats:
        measured = classified(pd.DataFrame(self.model.lines))
        known, asked = (
            table[[*UNLIKE]].to_numpy(float) * [*UNLIKE.values()] for table in (measured, lines)
        )
        likest = KDTree(known).query(asked)[1]
        changes = -self.model.iron_corrections(np.array(star.labels))[likest]
        return np.where(lines["molecular"], 0, changes)


def sme_engine(model_path: Path, settings: UvesSettings) -> Engine:
    """Fluxes come from SME, with the model's segments, line calibration and corrections.

    Derivatives only steer the fit, so the emulator's will do, and each step costs one synthesis.
    """
    require_pysme()
    if settings.atmospheres is None or not settings.line_lists:
        raise UsageError('engine = "sme" needs the settings uves.atmospheres and uves.line_lists.')
    model, lines = load_model(model_path), read_line_lists(settings.line_lists)
    layout = Layout(pd.DataFrame(model.lines).assign(sets_parameters=True, excit=np.nan))
    published = Formation.of(read_atmospheres(settings.atmospheres), lines, layout)
    formation = replace(
        adjustments.apply(published, modelfile.read_arrays(model_path)["adjustments"]),
        corrections=None if settings.nlte else RecordedCorrections(model.profiles),
        departures=Departures(settings.nlte) if settings.nlte else None,
    )

    def engine(labels: Floats) -> Floats:
        rows = model.with_derivatives(labels)
        rows[0] = formation.by_sme(Star(*labels))[layout.fitted]
        return rows

    return engine
