"""What a fit solves for, by name, and what it assumes about each beforehand."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fibrecat.analysis.star import LABELS
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.velocity import SEARCH_KMS
from fibrecat.core.arrays import Floats
from fibrecat.core.errors import UsageError

MAX_VSINI_KMS = 70.0
# After the labels, with their limits in km/s: the squares of the Gaussian σ, the macroturbulence
# and v sin i, whose derivatives stay finite at zero, and what the first velocity left over.
MOTIONS = {
    "sigma2": (0.5, 12.0**2),
    "vmac2": (0.0, 15.0**2),
    "vsini2": (0.0, MAX_VSINI_KMS**2),
    "shift": (-12.0, 12.0),
}
NAMES = (*LABELS, *MOTIONS)
INDEX = {name: place for place, name in enumerate(NAMES)}
LARGEST_STEP = {"teff": 500.0, "logg": 0.8, "feh": 0.5, "vmic": 0.7, "mg_fe": 0.4, "ca_fe": 0.4}
FLAT, HELD = 1e5, 1e-4  # widths of priors


def vector(values: Mapping[str, float], otherwise: float = np.nan) -> Floats:
    return np.array([values.get(name, otherwise) for name in NAMES], float)


def named(values: Floats) -> dict[str, float]:
    return dict(zip(NAMES, values.tolist(), strict=True))


@dataclass(frozen=True)
class Prior:
    """A Gaussian."""

    centre: float = 0.0
    width: float = FLAT


@dataclass(frozen=True)
class Priors:
    """Gaussians between hard limits, in the order of NAMES."""

    centre: Floats
    width: Floats
    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, priors: Mapping[str, Prior], model: HighResolutionModel) -> Priors:
        """What `priors` does not name is free."""
        each, limits = [priors.get(name, Prior()) for name in NAMES], {**model.limits, **MOTIONS}
        lowest, highest = np.transpose([limits[name] for name in NAMES])
        return cls(
            np.array([p.centre for p in each]), np.array([p.width for p in each]), lowest, highest
        )

    def holding(self, values: Mapping[str, float]) -> Priors:
        """The same, with these unknowns unable to move."""
        held = vector(values)
        free = np.isnan(held)
        return replace(
            self,
            centre=np.where(free, self.centre, held),
            width=np.where(free, self.width, HELD),
            lowest=np.where(free, self.lowest, held),
            highest=np.where(free, self.highest, held),
        )


def checked(fix: Mapping[str, float], model: HighResolutionModel) -> dict[str, float]:
    """The values that a user wants held, if the model has them."""
    limits = {**model.limits, "vsini": (0, MAX_VSINI_KMS), "shift": (-SEARCH_KMS, SEARCH_KMS)}
    for name, value in fix.items():
        if name not in limits:
            raise UsageError(
                f"Cannot fix {name!r} at high resolution. Choose from {', '.join(limits)}."
            )
        low, high = limits[name]
        if not low <= value <= high:
            raise UsageError(
                f"Cannot fix {name} at {value:g}: the model covers {low:g} to {high:g}."
            )
    return {name: float(value) for name, value in fix.items()}
