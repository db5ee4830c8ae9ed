"""Statistics that outliers do not move."""

import numpy as np
from numpy.typing import ArrayLike


def scatter(values: ArrayLike) -> float:
    """1.48 times the median absolute deviation, which is σ for a Gaussian."""
    array = np.asarray(values, float)
    return float(1.4826 * np.median(np.abs(array - np.median(array))))
