"""A shot, whether it came as fibres or as a cube."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.sky import ARCSEC, east_and_north

IFU_X_ANGLE = 1.55  # degrees from the recorded position angle to the IFUs' +x axis


@dataclass(frozen=True)
class Light:
    """Rows of flux per Å and its inverse variance. Both are 0 at bad pixels."""

    flux: Floats
    ivar: Floats


@dataclass(frozen=True)
class Shot:
    """`vectors` has a row for each fibre or spaxel, NaN where its position is unknown.

    `read` gives the light of chosen rows; `names` their identifiers, which spaxels lack.
    """

    shot_id: int
    ra: float
    dec: float
    position_angle: float
    mjd: float
    seeing: float | None
    throughput: float | None
    data_release: str
    vectors: Floats
    ifu: Ints
    ifu_names: list[str]
    read: Callable[[Ints], Light]
    names: Callable[[Ints], list[str]] | None = None
    spaxel_area: float | None = None
    corrections: tuple[str, ...] = ()
    missing_corrections: tuple[str, ...] = ()

    @cached_property
    def axes(self) -> Floats:
        """The IFUs' x and y axes as unit vectors. Refraction acts along x."""
        east, north = east_and_north(self.ra, self.dec)
        angle = np.radians(self.position_angle + IFU_X_ANGLE)
        sin, cos = np.sin(angle), np.cos(angle)
        return np.array([cos * north + sin * east, cos * east - sin * north])

    def to_plane(self, vectors: Floats) -> Floats:
        """Arcseconds from the shot's centre."""
        return np.asarray(vectors @ self.axes.T / ARCSEC)


def mean_of_exposures(values: Floats | float) -> float | None:
    """A missing exposure is recorded as 0."""
    taken = np.array(values, float, ndmin=1)
    return float(taken[taken > 0].mean()) if (taken > 0).any() else None
