"""The velocity and a starting point, found with no help."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fibrecat.analysis.star import Star
from fibrecat.analysis.uves.broadening import broaden
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.segments import Observed
from fibrecat.analysis.uves.velocity import Correlation, Correlator
from fibrecat.core.arrays import Floats

KIEL = [(4100, 1.3), (4200, 4.6), (4500, 1.5), (4600, 2.5), (4800, 4.5), (5000, 2.2), (5000, 3.4)]
KIEL += [(5400, 4.4), (5600, 3.6), (5900, 4.3), (6400, 4.1), (7000, 4.1)]
STARS = [Star.typical(*place, feh) for place in KIEL for feh in (-2.5, -1.6, -0.8, -0.2, 0.25)]
PROBES = (Star.typical(5200, 4.0, 0.0), Star.typical(5800, 3.8, -1.8))


@dataclass(frozen=True)
class _Templates:
    labels: Floats
    shapes: Floats
    squares: Floats
    probes: Floats


@cache
def _templates(model: HighResolutionModel) -> _Templates:
    labels = np.array([star.labels for star in (*STARS, *PROBES)])
    flux = broaden(model.flux(labels), sigma=2.7, vmac=4.0, vsini=2.0).astype(np.float32)
    segments = model.segments
    shapes = (flux / segments.spread(segments.total(flux) / segments.sizes)).astype(np.float32)
    count = len(STARS)
    return _Templates(labels[:count], shapes[:count], shapes[:count] ** 2, probes=flux[count:])


def find_velocity(correlator: Correlator, model: HighResolutionModel) -> Correlation:
    return max(map(correlator.against, _templates(model).probes), key=lambda c: c.value.max())


def starting_labels(observed: Observed, model: HighResolutionModel) -> Floats:
    templates = _templates(model)
    weight = (observed.ivar / (1 + observed.ivar * 0.05**2)).astype(np.float32)
    flux = (observed.flux / 0.9).clip(0, 2)
    chi2 = templates.squares @ weight - 2 * templates.shapes @ (weight * flux)
    return np.asarray(templates.labels[chi2.argmin()])
