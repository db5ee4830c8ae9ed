"""From a fit to a catalogue row: values, errors and flags."""

from dataclasses import dataclass

import numpy as np

from fibrecat.analysis.result import Measurement, barycentric
from fibrecat.analysis.star import LABELS, macroturbulence
from fibrecat.analysis.uves import lumba
from fibrecat.analysis.uves.fit import Fit
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.optimiser import SHIFT, SIGMA2, VMAC2, VSINI2
from fibrecat.analysis.uves.quality import Misfit, flags
from fibrecat.core.arrays import Floats
from fibrecat.core.flags import Flag
from fibrecat.core.settings import UvesSettings
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import FWHM_PER_SIGMA

# The scatter of real stars left out of every calibration, for the six labels.
DWARF_FLOORS = np.array([55.0, 0.08, 0.04, 0.1, 0.04, 0.04])
HOT_FLOORS = np.array([70.0, 0.14, 0.07, 0.2, 0.05, 0.05])
GIANT_FLOORS = np.array([60.0, 0.18, 0.07, 0.15, 0.08, 0.08])
HALO_FLOORS = np.array([110.0, 0.22, 0.1, 0.25, 0.08, 0.08])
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


def summarise(
    fit: Fit | None, spectrum: Spectrum, model: HighResolutionModel, settings: UvesSettings
) -> Parameters:
    if fit is None or not fit.problem.weight.any():
        return Parameters(Flag.FEW_PIXELS)
    problem, values = fit.problem, fit.state.parameters
    residual, jacobian = problem.linearised(fit.state)
    used = problem.weight > 1e-3
    covariance = np.linalg.inv(problem.information(jacobian))
    # The noise's own part of the error, as if the model were exact.
    response = covariance @ (jacobian[:, used] * problem.weight[used])
    statistical = np.sqrt(response**2 @ (1 / problem.observed.ivar[used]))
    segments = int((model.segments.total(used) > 0).sum())
    if settings.recipe == "lumba":
        errors = np.fmax(lumba.heuristic_errors(problem, fit.state), statistical)
    else:
        errors = 1.2 * np.sqrt(np.diag(covariance))
        errors[:SIGMA2] = np.hypot(errors[:SIGMA2], _floors(values, segments / len(model.segments)))
    labels = dict(zip(LABELS, values.tolist(), strict=False))
    labels |= {f"{name}_err": error for name, error in zip(LABELS, errors.tolist(), strict=False)}
    misfit = Misfit.of(fit, residual, used)
    rotation = _rotation(values, covariance) if spectrum.resolving_power else (None, None, None)
    vsini, vsini_err, is_limit = rotation
    return Parameters(
        flags=spectrum.flags | flags(fit, spectrum, misfit, segments),
        shift=fit.shift,
        rv=barycentric(fit.shift, spectrum.barycorr),
        rv_err=float(np.hypot(statistical[SHIFT], VELOCITY_FLOOR)),
        rv_stat_err=float(statistical[SHIFT]),
        chi2=misfit.chi2,
        vsini=vsini,
        vsini_err=vsini_err,
        vsini_is_limit=is_limit,
        broadening=FWHM_PER_SIGMA * fit.line_sigma(problem.observed.sigma_kms),
        teff_stat_err=float(statistical[0]),
        logg_stat_err=float(statistical[1]),
        feh_stat_err=float(statistical[2]),
        teff_per_logg=float(covariance[0, 1] / covariance[1, 1]),
        feh_per_logg=float(covariance[2, 1] / covariance[1, 1]),
        n_segments=segments,
        **labels,
    )


def _floors(values: Floats, covered: float) -> Floats:
    hot = np.interp(values[0], [5900, 6500], [0, 1]) * HOT_FLOORS
    giant = np.interp(values[1], [3.0, 3.7], [1, 0]) * GIANT_FLOORS
    halo = np.interp(values[2], [-1.5, -0.4], [1, 0]) * HALO_FLOORS
    return np.asarray(np.max([DWARF_FLOORS, hot, giant, halo], axis=0) * max(covered, 0.05) ** -0.2)


def _rotation(values: Floats, covariance: Floats) -> tuple[float, float | None, bool]:
    """Macroturbulence is taken out in quadrature (Gavel et al. 2019, appendix A).

    If that leaves nothing, the whole width is given, as an upper limit.
    """
    both = slice(VMAC2, VSINI2 + 1)
    total, vmac = values[both].sum(), macroturbulence(values[0], values[1])
    square_error = np.hypot(np.sqrt(covariance[both, both].sum()), 2 * vmac * VMAC_ERROR)
    if total <= vmac**2:
        return float(np.sqrt(total)), None, True
    vsini = np.sqrt(total - vmac**2)
    return float(vsini), float(np.sqrt(vsini**2 + square_error) - vsini), False
