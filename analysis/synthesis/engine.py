"""SME itself as the fit's engine."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from fibrecat.analysis import modelfile
from fibrecat.analysis.star import Star
from fibrecat.analysis.synthesis import adjustments, highres
from fibrecat.analysis.synthesis.atmospheres import read_atmospheres
from fibrecat.analysis.synthesis.departures import Departures
from fibrecat.analysis.synthesis.linelists import read_line_lists
from fibrecat.analysis.synthesis.sme import require_pysme
from fibrecat.analysis.uves.model import load_model
from fibrecat.analysis.uves.optimiser import Engine
from fibrecat.core.arrays import Floats
from fibrecat.core.errors import UsageError
from fibrecat.core.settings import UvesSettings


def sme_engine(model_path: Path, settings: UvesSettings) -> Engine:
    """Fluxes come from SME, with the model's segments and line calibration.

    Derivatives only steer the fit, so the emulator's will do, and each step costs one synthesis.
    """
    require_pysme()
    if settings.atmospheres is None or not settings.line_lists:
        raise UsageError('engine = "sme" needs the settings uves.atmospheres and uves.line_lists.')
    model = load_model(model_path)
    grid, lines = read_atmospheres(settings.atmospheres), read_line_lists(settings.line_lists)
    synthesiser = replace(
        adjustments.apply(
            highres.make_synthesiser(grid, lines, pd.DataFrame(model.lines)),
            modelfile.read_arrays(model_path)["adjustments"],
        ),
        departures=Departures(settings.nlte) if settings.nlte else None,
    )

    def engine(labels: Floats) -> Floats:
        rows = model.with_derivatives(labels)
        rows[0] = highres.on_segments(synthesiser(Star(*labels)).normalised, synthesiser)
        return rows

    return engine
