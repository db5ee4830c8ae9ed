"""What every fit of a spectrum gives."""

from dataclasses import dataclass, field

from fibrecat.core.arrays import Floats
from fibrecat.core.wavelengths import add_velocities


@dataclass(frozen=True)
class Measurement:
    """`shift` is the velocity in the spectrum's own frame, and `rv` in the barycentre's.

    `solution` holds whatever its analysis needs to draw the model again, continuum included.
    """

    flags: int
    shift: float | None = None
    rv: float | None = None
    rv_err: float | None = None
    rv_stat_err: float | None = None
    teff: float | None = None
    teff_err: float | None = None
    logg: float | None = None
    logg_err: float | None = None
    feh: float | None = None
    feh_err: float | None = None
    chi2: float | None = None
    solution: Floats | None = field(default=None, compare=False, repr=False)


def barycentric(shift: float, barycorr: float | None) -> float | None:
    return None if barycorr is None else add_velocities(shift, barycorr)
