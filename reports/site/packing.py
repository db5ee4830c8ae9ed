"""Tables and arrays as JavaScript, with numbers in binary: exact, and quick to write and read."""

import base64
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

TYPED_ARRAYS = {"<f4": b"Float32Array", "<f8": b"Float64Array", "<i2": b"Int16Array"}


@dataclass(frozen=True)
class Columns:
    """A table as arrays. NULL is NaN among numbers and booleans, and "" among texts."""

    arrays: dict[str, Any]

    @classmethod
    def of(cls, table: pd.DataFrame) -> Columns:
        return cls({str(name): _array(values) for name, values in table.items()})

    def of_stars(self, stars: slice) -> dict[str, Any]:
        """The rows of these stars, from a table that is in order of its column `star`."""
        edges = np.array([stars.start, stars.stop], self.arrays["star"].dtype)
        rows = slice(*np.searchsorted(self.arrays["star"], edges))
        return {name: values[rows] for name, values in self.arrays.items()}


def _array(values: pd.Series) -> Any:
    """Numbers are in single precision where that loses nothing."""
    if not pd.api.types.is_numeric_dtype(values):
        return values.to_numpy(object, na_value="").tolist()
    double = values.to_numpy("<f8", na_value=np.nan)
    single = double.astype("<f4")
    return single if np.array_equal(single, double, equal_nan=True) else double


def literal(value: object) -> bytes:
    """As JSON, but a NumPy array is a call of `unpacked` in packing.js."""
    if isinstance(value, np.ndarray):
        packed = base64.b64encode(value.tobytes())
        return b'unpacked(%b,"%b")' % (TYPED_ARRAYS[value.dtype.str], packed)
    if isinstance(value, dict):
        return b"{%b}" % b",".join(literal(key) + b":" + literal(v) for key, v in value.items())
    if isinstance(value, list):  # as code, 100,000 consecutive ids would take Chromium a second
        return b"JSON.parse(%b)" % literal(json.dumps(value))
    return json.dumps(value).encode()
