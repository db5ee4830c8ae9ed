"""A calibration as changes to published line data, which is how a model file records it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fibrecat.analysis.synthesis.sme import Synthesiser

KEY = ["species", "wlcent", "excit", "repeat"]
TYPES = {"species": "U5"}


def _keyed(lines: pd.DataFrame) -> pd.DataFrame:
    keys = lines[KEY[:3]].round(3)
    return keys.assign(repeat=keys.groupby(KEY[:3]).cumcount())


def between(published: Synthesiser, calibrated: Synthesiser) -> Any:
    """A record for each line that changed."""
    changes = (calibrated.lines[["gflog", "gamvw"]] - published.lines[["gflog", "gamvw"]]).round(6)
    table = pd.concat([_keyed(published.lines), changes], axis=1)[changes.any(axis=1)]
    return table.to_records(index=False, column_dtypes=TYPES)


def apply(published: Synthesiser, adjustments: Any) -> Synthesiser:
    lines = published.lines
    changes = _keyed(lines).merge(pd.DataFrame(adjustments), "left", KEY)
    moved = {
        name: (lines[name] + np.nan_to_num(changes[name])).round(3) for name in ("gflog", "gamvw")
    }
    return replace(published, lines=lines.assign(**moved))
