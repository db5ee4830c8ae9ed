"""The velocity and a starting point, found with no help."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from fibrecat.analysis.compiling import compiled
from fibrecat.analysis.star import LABELS, Star
from fibrecat.analysis.uves.broadening import broaden
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.rebinning import MEAN_FLUX, Observed, Rebinner
from fibrecat.analysis.uves.velocity import Correlation, Search
from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import resolution_sigma_kms

KIEL = [(4100, 1.3), (4200, 4.6), (4500, 1.5), (4600, 2.5), (4800, 4.5), (5000, 2.2), (5000, 3.4)]
KIEL += [(5400, 4.4), (5600, 3.6), (5900, 4.3), (6400, 4.1), (7000, 4.1)]
STARS = [Star.typical(*place, feh) for place in KIEL for feh in (-2.5, -1.6, -0.8, -0.2, 0.25)]
PROBES = (Star.typical(5200, 4.0, 0.0), Star.typical(5800, 3.8, -1.8))
TYPICAL_RESOLVING_POWER = 55_000
TEMPLATE_ERROR = 0.05  # of the continuum, for a star between the templates
# The correlation's width for a slow rotator, and the v sin i that each further km/s stands for.
SLOW_WIDTH_KMS, SLOW_VSINI_KMS, VSINI_PER_WIDTH = 18.0, 2.0, 0.75


@dataclass(frozen=True)
class Guess:
    """`sigma2` is the square of the instrument's blur and the rebinning's, in km/s."""

    labels: dict[str, float]
    vsini: float
    sigma2: float
    resolution_is_known: bool


@dataclass(frozen=True)
class _Templates:
    labels: Floats
    shapes: Floats
    search: Search
    probes: list[Floats]


@cache
def _templates(model: HighResolutionModel) -> _Templates:
    labels = np.array([star.labels for star in (*STARS, *PROBES)])
    flux = broaden(model.flux(labels), sigma=2.7, vmac=4.0, vsini=2.0).astype(np.float32)
    segments, count = model.segments, len(STARS)
    shapes = (flux / segments.spread(segments.total(flux) / segments.sizes)).astype(np.float32)
    search = Search(segments)
    probes = [search.template(probe) for probe in flux[count:]]
    return _Templates(labels[:count], shapes[:count], search, probes)


def find_velocity(rebinner: Rebinner, model: HighResolutionModel) -> Correlation:
    search, probes = _templates(model).search, _templates(model).probes
    spectrum = search.spectrum(rebinner)
    return max((search.correlate(spectrum, probe) for probe in probes), key=lambda c: c.value.max())


@compiled
def _chi2(shapes: Floats, flux: Floats, weight: Floats) -> Floats:
    chi2 = np.empty(len(shapes))
    for i in range(len(shapes)):
        total = np.float32(0)
        for p in range(len(flux)):
            total += weight[p] * (shapes[i, p] - flux[p]) ** 2
        chi2[i] = total
    return chi2


def first_guess(
    spectrum: Spectrum,
    observed: Observed,
    correlation: Correlation,
    model: HighResolutionModel,
    given: Mapping[str, float],
) -> Guess:
    """The best of a few templates, except where the user has `given` a value."""
    templates = _templates(model)
    weight = (observed.ivar / (1 + observed.ivar * TEMPLATE_ERROR**2)).astype(np.float32)
    flux = (observed.flux / MEAN_FLUX).clip(0, 2)
    chi2 = _chi2(templates.shapes, flux, weight)
    best = zip(LABELS, templates.labels[chi2.argmin()].tolist(), strict=True)
    widening = np.sqrt(max(correlation.width_kms**2 - SLOW_WIDTH_KMS**2, 0))
    instrument = resolution_sigma_kms(spectrum.resolving_power or TYPICAL_RESOLVING_POWER)
    return Guess(
        labels={name: given.get(name, value) for name, value in best},
        vsini=given.get("vsini", SLOW_VSINI_KMS + VSINI_PER_WIDTH * widening),
        sigma2=instrument**2 + observed.sigma_kms**2,
        resolution_is_known=bool(spectrum.resolving_power),
    )
