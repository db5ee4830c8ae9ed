"""From a spectrum to its best-fitting model, by either recipe."""

from dataclasses import dataclass

import numpy as np

from fibrecat.analysis.star import LABELS, macroturbulence, microturbulence
from fibrecat.analysis.uves import default, lumba
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.optimiser import (
    HIGHEST,
    LOWEST,
    SHIFT,
    SIGMA2,
    VMAC2,
    VSINI2,
    Engine,
    Problem,
    State,
)
from fibrecat.analysis.uves.segments import Observed, observe
from fibrecat.analysis.uves.start import find_velocity, starting_labels
from fibrecat.analysis.uves.velocity import Correlation, Correlator
from fibrecat.core.arrays import Floats
from fibrecat.core.settings import UvesSettings
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import add_velocities, resolution_sigma_kms

FIXED, FREE = 1e-4, 1e5
TYPICAL_RESOLVING_POWER = 55_000


@dataclass(frozen=True)
class Fit:
    problem: Problem
    state: State
    converged: bool
    correlation: Correlation

    @property
    def shift(self) -> float:
        return add_velocities(self.correlation.peak_kms, float(self.state.parameters[SHIFT]))

    def line_sigma(self, known: float) -> float:
        """All broadening as one Gaussian σ in km/s, less a `known` part."""
        values = self.state.parameters
        variance = values[SIGMA2] - known**2 + 0.25 * values[VMAC2] + 0.225 * values[VSINI2]
        return float(np.sqrt(max(variance, 0)))


def fit_spectrum(
    spectrum: Spectrum,
    model: HighResolutionModel,
    settings: UvesSettings,
    polish: Engine | None = None,
) -> Fit | None:
    """None if the spectrum covers no segment. `polish` takes over from the emulator's result."""
    correlation = find_velocity(Correlator(spectrum, model.segments), model)
    observed = observe(spectrum, correlation.peak_kms, model.segments)
    if not observed.ivar.any():
        return None
    first, centre, width = _start(spectrum, observed, correlation, model, settings)
    solve = lumba.solve if settings.recipe == "lumba" else default.solve
    for engine in filter(None, (model.with_derivatives, polish)):
        problem = Problem(observed, model.segments, engine, centre, width, observed.ivar)
        problem, state, converged = solve(problem, State.at(first, engine), model)
        first = state.parameters
    return Fit(problem, state, converged, correlation)


def _start(
    spectrum: Spectrum,
    observed: Observed,
    correlation: Correlation,
    model: HighResolutionModel,
    settings: UvesSettings,
) -> tuple[Floats, Floats, Floats]:
    """The first guess, and the centres and widths of the priors."""
    guess = dict(zip(LABELS, starting_labels(observed, model).tolist(), strict=True))
    guess |= {str(name): value for name, value in settings.start.items()}
    sigma = resolution_sigma_kms(spectrum.resolving_power or TYPICAL_RESOLVING_POWER)
    sigma2 = sigma**2 + observed.sigma_kms**2
    vsini2 = guess.get("vsini", 0.75 * np.sqrt(max(correlation.width_kms**2 - 18**2, 0)) + 2) ** 2
    if settings.recipe == "lumba":
        # Appendices A and E: macroturbulence is folded into v sin i, and abundances start solar.
        guess |= {"vmic": microturbulence(guess["teff"], guess["logg"]), "mg_fe": 0, "ca_fe": 0}
        widths = [sigma2, 0, vsini2 + macroturbulence(guess["teff"], guess["logg"]) ** 2]
        width = np.array([FREE] * 6 + [FIXED, FIXED, FREE, FREE])
    else:
        widths = [sigma2, 3.5**2, vsini2]
        unsure = FIXED if spectrum.resolving_power else 10
        width = np.array([FREE, 3, 3, 0.7, 0.3, 0.3, unsure, 20, FREE, FREE])
    first = np.array([*(guess[name] for name in LABELS), *widths, 0]).clip(LOWEST, HIGHEST)
    centre = first.copy()
    centre[3:6] = 1.3, 0.15, 0.1
    centre[VSINI2] = 0
    return first, centre, width
