"""Numbers that may move only when their revision, or the model behind them, does."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from fibrecat.core.checksums import file_checksum

FOLDER = Path(__file__).with_name("recorded")


def assert_golden(name, revision, numbers, tolerances, model=None):
    """`numbers` and their absolute `tolerances` go by name. None and NaN equal each other.

    Under a new revision or model, `RECORD=1 pytest` records the numbers anew.
    """
    path = FOLDER / f"{name}.json"
    version = {"revision": revision, "model": model and file_checksum(model)[:12]}
    found = {key: np.array(values, float).ravel() for key, values in numbers.items()}
    recorded = json.loads(path.read_text()) if path.exists() else {}
    if recorded.get("version") != version:
        assert os.environ.get("RECORD"), f"{name} has a new version. Run its test with RECORD=1."
        rows = {
            k: [None if np.isnan(x) else float(f"{x:.9g}") for x in v] for k, v in found.items()
        }
        lines = [
            f" {json.dumps(k)}: {json.dumps(v)}" for k, v in {"version": version, **rows}.items()
        ]
        FOLDER.mkdir(exist_ok=True)
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        return
    assert set(found) == set(recorded) - {"version"}
    for key, values in found.items():
        expected = pytest.approx(np.array(recorded[key], float), abs=tolerances[key], nan_ok=True)
        assert values == expected, f"{name}'s {key} has moved: raise its REVISION"
