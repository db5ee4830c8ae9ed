"""A row of `radial_velocities`."""

from dataclasses import dataclass
from enum import StrEnum

from fibrecat.analysis.result import Measurement


class SpectralClass(StrEnum):
    FGK = "FGK"
    CARBON = "carbon"
    HOT = "hot"
    WHITE_DWARF = "white dwarf"
    M = "M"
    EXTRAGALACTIC = "extragalactic"


@dataclass(frozen=True)
class Result(Measurement):
    """An abundance that `is_limit` is an upper limit, and has no error."""

    feh_is_limit: bool | None = None
    alpha_fe: float | None = None
    alpha_fe_err: float | None = None
    c_fe: float | None = None
    c_fe_err: float | None = None
    c_fe_is_limit: bool | None = None
    spectral_class: str | None = None
