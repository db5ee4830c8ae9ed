"""From a fit to a catalogue row: values, errors and flags."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fibrecat.analysis.compiling import combinations
from fibrecat.analysis.result import Measurement, barycentric
from fibrecat.analysis.star import LABELS, macroturbulence
from fibrecat.analysis.uves import lumba
from fibrecat.analysis.uves.abundance_rows import Abundance, LineAbundance
from fibrecat.analysis.uves.abundances import composition
from fibrecat.analysis.uves.default import weighed
from fibrecat.analysis.uves.fit import Fit
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.optimiser import Linearised
from fibrecat.analysis.uves.quality import USED_WEIGHT, Misfit, flags
from fibrecat.analysis.uves.solution import Solution
from fibrecat.analysis.uves.state import State
from fibrecat.analysis.uves.unknowns import INDEX, named, vector
from fibrecat.core.arrays import Floats
from fibrecat.core.flags import Flag
from fibrecat.core.settings import UvesSettings
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import FWHM_PER_SIGMA

# The scatter of real stars about their reference values.
FLOORS = {
    "dwarf": {"teff": 55, "logg": 0.08, "feh": 0.05, "vmic": 0.1, "mg_fe": 0.04, "ca_fe": 0.04},
    "hot": {"teff": 70, "logg": 0.14, "feh": 0.07, "vmic": 0.2, "mg_fe": 0.05, "ca_fe": 0.05},
    "cool": {"teff": 90, "logg": 0.15, "feh": 0.15, "vmic": 0.25, "mg_fe": 0.08, "ca_fe": 0.08},
    "giant": {"teff": 60, "logg": 0.18, "feh": 0.07, "vmic": 0.15, "mg_fe": 0.08, "ca_fe": 0.08},
    "halo": {"teff": 110, "logg": 0.22, "feh": 0.1, "vmic": 0.25, "mg_fe": 0.08, "ca_fe": 0.08},
    "extreme": {"teff": 200, "logg": 0.35, "feh": 0.16, "vmic": 0.3, "mg_fe": 0.1, "ca_fe": 0.1},
}
CORRELATED_PIXELS = 1.2  # the model's errors are shared by neighbours, which widens the formal ones
VELOCITY_FLOOR = 0.35  # convective and gravitational shifts
VMAC_ERROR = 0.8  # the scatter of its relation with Teff


@dataclass(frozen=True)
class Parameters(Measurement):
    vmic: float | None = None
    vmic_err: float | None = None
    vsini: float | None = None
    vsini_err: float | None = None
    vsini_is_limit: bool | None = None
    broadening: float | None = None
    mg_fe: float | None = None
    mg_fe_err: float | None = None
    ca_fe: float | None = None
    ca_fe_err: float | None = None
    teff_stat_err: float | None = None
    logg_stat_err: float | None = None
    feh_stat_err: float | None = None
    teff_per_logg: float | None = None
    feh_per_logg: float | None = None
    n_segments: int | None = None
    feh_lte: float | None = None
    veiling: float | None = None
    abundances: tuple[Abundance, ...] = ()
    line_abundances: tuple[LineAbundance, ...] = ()


def summarise(
    fit: Fit | None, spectrum: Spectrum, model: HighResolutionModel, settings: UvesSettings
) -> Parameters:
    if fit is None or fit.problem.weight.max() <= USED_WEIGHT:
        return Parameters(Flag.FEW_PIXELS)
    problem, state = fit.problem, fit.state
    step = Linearised.of(problem, state)
    residual, covariance = step.residual, step.covariance
    used = problem.weight > USED_WEIGHT
    segments = int((model.segments.total(used) > 0).sum())
    # The noise's own part of the error, as if the model were exact.
    spread = np.where(used, problem.weight, 0) / np.sqrt(np.where(used, problem.observed.ivar, 1))
    noise = np.linalg.norm(
        combinations(covariance.astype(np.float32), step.jacobian * spread), axis=1
    )
    if settings.recipe == "lumba":
        total = np.fmax(lumba.heuristic_errors(problem, state), noise)
    else:
        floors = _floors(state, covered=segments / len(model.segments))
        floors *= problem.priors.lowest < problem.priors.highest
        total = np.hypot(CORRELATED_PIXELS * np.sqrt(np.diag(covariance)), floors)
    errors, statistical = _of_free(total, fit), _of_free(noise, fit)
    labels: dict[str, Any] = {name: state[name] for name in LABELS}
    labels |= {f"{name}_err": errors[name] for name in LABELS}
    per_logg = _of_free(covariance[INDEX["logg"]] / covariance[INDEX["logg"], INDEX["logg"]], fit)
    misfit, rotation = _misfit(fit, step, model), _rotation(fit, spectrum, covariance)
    doubts = spectrum.flags | flags(fit, spectrum, model, misfit, segments)
    if settings.recipe == "lumba":
        doubts |= Flag.UNRELIABLE_REGION.when(state["feh"] < lumba.LOWEST_FEH)
    elements = composition(fit, model, _of_labels(covariance, total), doubts)
    return Parameters(
        flags=doubts,
        shift=fit.shift,
        rv=barycentric(fit.shift, spectrum.barycorr),
        rv_err=statistical["shift"] and float(np.hypot(statistical["shift"], VELOCITY_FLOOR)),
        rv_stat_err=statistical["shift"],
        chi2=float(problem.weight @ residual**2 / used.sum()),
        solution=Solution.of(fit).packed(),
        vsini=rotation.vsini,
        vsini_err=rotation.error,
        vsini_is_limit=rotation.is_limit,
        broadening=FWHM_PER_SIGMA * fit.line_sigma(problem.observed.sigma_kms),
        teff_stat_err=statistical["teff"],
        logg_stat_err=statistical["logg"],
        feh_stat_err=statistical["feh"],
        teff_per_logg=per_logg["logg"] and per_logg["teff"],
        feh_per_logg=per_logg["logg"] and per_logg["feh"],
        n_segments=segments,
        feh_lte=elements.feh_lte,
        veiling=misfit.veiling,
        abundances=elements.abundances,
        line_abundances=elements.line_abundances,
        **labels,
    )


def _misfit(fit: Fit, step: Linearised, model: HighResolutionModel) -> Misfit:
    """Under the default recipe's weights and continuum, whichever recipe made the fit."""
    if fit.problem.continuum is None:
        return Misfit.of(fit.problem, fit.state, step)
    problem = weighed(fit.problem, fit.state, model)
    return Misfit.of(problem, fit.state, Linearised.of(problem, fit.state))


def _of_free(values: Floats, fit: Fit) -> dict[str, float | None]:
    """By name, with None for what the user fixed."""
    return {name: None if name in fit.fixed else value for name, value in named(values).items()}


def _of_labels(covariance: Floats, errors: Floats) -> Floats:
    """The labels' covariance: the fit's own correlations, with the quoted errors."""
    widening = (errors / np.sqrt(np.diag(covariance)))[: len(LABELS)]
    return np.asarray(covariance[: len(LABELS), : len(LABELS)] * np.outer(widening, widening))


def _floors(state: State, covered: float) -> Floats:
    """The largest that apply to this star, and more if it covers only a share of the segments."""
    shares = {
        "dwarf": 1.0,
        "hot": np.interp(state["teff"], [5900, 6500], [0, 1]),
        "cool": np.interp(state["teff"], [4200, 5000], [1, 0]) * (state["logg"] > 3.7),
        "giant": np.interp(state["logg"], [3.0, 3.7], [1, 0]),
        "halo": np.interp(state["feh"], [-1.5, -0.4], [1, 0]),
        "extreme": np.interp(state["feh"], [-3.0, -2.4], [1, 0]),
    }
    floors = [share * vector(FLOORS[kind], otherwise=0) for kind, share in shares.items()]
    return np.asarray(np.max(floors, axis=0) * max(covered, 0.05) ** -0.2)


@dataclass(frozen=True)
class _Rotation:
    vsini: float | None = None
    error: float | None = None
    is_limit: bool | None = None


def _rotation(fit: Fit, spectrum: Spectrum, covariance: Floats) -> _Rotation:
    """Macroturbulence is taken out in quadrature (Gavel et al. 2019, appendix A).

    If that leaves nothing, the whole width is given, as an upper limit.
    """
    if "vsini" in fit.fixed:
        return _Rotation(fit.fixed["vsini"], is_limit=False)
    if not spectrum.resolving_power:
        return _Rotation()
    state, both = fit.state, vector({"vmac2": 1, "vsini2": 1}, otherwise=0)
    total, vmac = both @ state.parameters, macroturbulence(state["teff"], state["logg"])
    if total <= vmac**2:
        return _Rotation(float(np.sqrt(total)), is_limit=True)
    square_error = np.hypot(np.sqrt(both @ covariance @ both), 2 * vmac * VMAC_ERROR)
    vsini = np.sqrt(total - vmac**2)
    return _Rotation(float(vsini), float(np.sqrt(vsini**2 + square_error) - vsini), False)
