"""Published non-LTE corrections to the abundances from single lines, other than iron's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.ndimage import map_coordinates

from fibrecat.analysis.star import Star
from fibrecat.core.arrays import Floats, Ints

AXES = {
    "teff": np.arange(4000, 7001, 250.0),
    "logg": np.arange(1.5, 5.1, 0.5),
    "feh": np.arange(-4.0, 0.6, 0.5),
    "x_h": np.arange(-3.0, 3.1, 0.5),
}


@dataclass(frozen=True)
class Corrections:
    """For some of the measured `lines`: their `sources`, and `values` in dex over AXES.

    A value is NaN where its source does not reach.
    """

    lines: Ints
    sources: Any
    values: Floats

    def at(self, star: Star, x_fe: Floats) -> Floats:
        """What to add to each measured line's [X/Fe] in LTE; NaN where nothing is published."""
        place = {
            "teff": star.teff,
            "logg": star.logg,
            "feh": star.feh,
            "x_h": x_fe[self.lines] + star.feh,
        }
        steps = [(place[name] - axis[0]) / (axis[1] - axis[0]) for name, axis in AXES.items()]
        indices = np.broadcast_arrays(np.arange(len(self.lines)), *steps)
        found = np.full(len(x_fe), np.nan)
        for row, line in enumerate(self.lines):
            point = [[index[row]] for index in indices[1:]]
            (found[line],) = map_coordinates(self.values[row], point, order=1, cval=np.nan)
        return found
