"""A calibration as changes to published line data, which is how a model file records it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fibrecat.analysis.synthesis.formation import Formation

DECIMALS = {"gflog": 3, "gamvw": 3, "wlcent": 4}  # of the columns that may change
TYPES = {"line": "u8"} | dict.fromkeys(DECIMALS, "f4")


def _keys(lines: pd.DataFrame) -> pd.Series:
    """A number that tells a line from all others, whatever else the lists hold."""
    keys = lines[["species", "wlcent", "excit"]].round(3)
    return pd.util.hash_pandas_object(
        keys.assign(repeat=keys.groupby([*keys]).cumcount()), index=False
    )


def between(published: Formation, calibrated: Formation) -> Any:
    """A record for each line that changed."""
    changes = (calibrated.lines[[*DECIMALS]] - published.lines[[*DECIMALS]]).round(6)
    table = changes.assign(line=_keys(published.lines))[changes.any(axis=1)]
    return table.to_records(index=False, column_dtypes=TYPES)


def apply(published: Formation, adjustments: Any) -> Formation:
    lines = published.lines
    changes = pd.DataFrame(adjustments).set_index("line").reindex(_keys(lines))
    moved = {
        name: (lines[name] + np.nan_to_num(changes[name])).round(n) for name, n in DECIMALS.items()
    }
    return replace(published, lines=lines.assign(**moved))
