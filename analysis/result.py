"""What every fit of a spectrum gives."""

from dataclasses import dataclass

from core.wavelengths import add_velocities


@dataclass(frozen=True)
class Measurement:
    """`shift` is the velocity in the spectrum's own frame, and `rv` in the barycentre's."""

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


def barycentric(shift: float, barycorr: float | None) -> float | None:
    return None if barycorr is None else add_velocities(shift, barycorr)
