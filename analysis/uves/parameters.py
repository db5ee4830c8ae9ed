"""From a fit to a catalogue row: values, errors and flags."""

from dataclasses import dataclass

import numpy as np

from analysis.result import Measurement, barycentric
from analysis.star import LABELS, macroturbulence
from analysis.uves import lumba
from analysis.uves.fit import Fit
from analysis.uves.model import HIGH, LOW, HighResolutionModel
from analysis.uves.optimiser import SHIFT, SIGMA2, VMAC2, VSINI2
from analysis.uves.segments import observe
from core.arrays import Floats, Mask
from core.errors import BadInputError
from core.flags import Flag
from core.settings import UvesSettings
from core.spectrum import Spectrum
from core.wavelengths import C_KMS, FWHM_PER_SIGMA

MIN_SEGMENTS, ENOUGH_SEGMENTS = 10, 40
MAX_PIXEL_KMS = 10.0
MIN_SNR, MAX_VSINI, MAX_VELOCITY = 8.0, 25.0, 600.0
# The scatter of real stars left out of every calibration, for the six labels.
DWARF_FLOORS = np.array([55.0, 0.08, 0.04, 0.1, 0.04, 0.04])
HOT_FLOORS = np.array([70.0, 0.14, 0.07, 0.2, 0.05, 0.05])
GIANT_FLOORS = np.array([60.0, 0.18, 0.07, 0.15, 0.08, 0.08])
HALO_FLOORS = np.array([110.0, 0.22, 0.1, 0.25, 0.08, 0.08])
VELOCITY_FLOOR, VMAC_ERROR = (
    0.35,
    0.8,
)  # convective and gravitational shifts; the relation's scatter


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


def check_coverage(spectrum: Spectrum, model: HighResolutionModel) -> None:
    """Refuse a spectrum that no fit could make anything of."""
    first, last = spectrum.wavelength[spectrum.good][[0, -1]]
    pixel = np.median(np.diff(np.log(spectrum.wavelength))) * C_KMS
    if pixel > MAX_PIXEL_KMS:
        raise BadInputError(
            f"has pixels of {pixel:.0f} km/s, too coarse. Is it for `ingest spectra`?"
        )
    covered = int((model.segments.total(observe(spectrum, 0, model.segments).ivar > 0) > 0).sum())
    if covered < MIN_SEGMENTS or last < 5000:
        hint = " Is it the blue arm?" if last < 5100 else ""
        raise BadInputError(
            f"covers {first:.0f}-{last:.0f} Å, which holds {covered} of the "
            f"{len(model.segments)} fitted segments.{hint}"
        )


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
    misfit = _Misfit.of(fit, residual, used)
    vsini, vsini_err, is_limit = (
        _rotation(values, covariance) if spectrum.resolving_power else (None,) * 3
    )
    return Parameters(
        flags=spectrum.flags | _flags(fit, spectrum, errors, misfit, segments),
        shift=fit.shift,
        rv=barycentric(fit.shift, spectrum.barycorr),
        rv_err=float(np.hypot(statistical[SHIFT], VELOCITY_FLOOR)),
        rv_stat_err=float(statistical[SHIFT]),
        chi2=misfit.chi2,
        vsini=vsini,
        vsini_err=vsini_err,
        vsini_is_limit=is_limit,
        broadening=FWHM_PER_SIGMA * _total_sigma(values, problem.observed.sigma_kms),
        teff_stat_err=float(statistical[0]),
        logg_stat_err=float(statistical[1]),
        feh_stat_err=float(statistical[2]),
        teff_per_logg=float(covariance[0, 1] / covariance[1, 1]),
        feh_per_logg=float(covariance[2, 1] / covariance[1, 1]),
        n_segments=segments,
        **labels,
    )


def _floors(values: Floats, covered: float) -> Floats:
    giant, halo = (
        np.interp(values[1], [3.0, 3.7], [1, 0]),
        np.interp(values[2], [-1.5, -0.4], [1, 0]),
    )
    hot = np.interp(values[0], [5900, 6500], [0, 1])
    floors = np.max(
        [DWARF_FLOORS, hot * HOT_FLOORS, giant * GIANT_FLOORS, halo * HALO_FLOORS], axis=0
    )
    return np.asarray(floors * max(covered, 0.05) ** -0.2)


def _total_sigma(values: Floats, rebinning: float) -> float:
    variance = values[SIGMA2] - rebinning**2 + 0.25 * values[VMAC2] + 0.225 * values[VSINI2]
    return float(np.sqrt(max(variance, 0)))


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


@dataclass(frozen=True)
class _Misfit:
    """`chi2` is per pixel. `excess` is the rms residual beyond the noise, over the lines'."""

    chi2: float
    excess: float
    detection: float

    @classmethod
    def of(cls, fit: Fit, residual: Floats, used: Mask) -> "_Misfit":
        problem, segments = fit.problem, fit.problem.segments
        lines = fit.state.flux - segments.straight_lines(
            fit.state.flux, np.ones_like(residual), used.astype(np.float32)
        )
        # Blocks of four pixels average noise away, and leave a wrong line standing.
        blocks = len(residual) // 4 * 4
        whole = used[:blocks].reshape(-1, 4).all(axis=1)
        if not whole.any():
            return cls(np.nan, np.inf, 0.0)
        misses, depths = (v[:blocks].reshape(-1, 4)[whole] for v in (residual, lines))
        noise = np.mean(np.diff(misses.clip(-0.5, 0.5), 2) ** 2) / 6 / 4
        excess = max(np.mean(misses.mean(axis=1).clip(-0.3, 0.3) ** 2) - 1.5 * noise, 0)
        return cls(
            float(problem.weight @ residual**2 / used.sum()),
            float(np.sqrt(excess) / (np.sqrt(np.mean(depths.mean(axis=1) ** 2)) + 0.01)),
            float(np.sqrt(problem.weight @ lines**2)),
        )


def _flags(fit: Fit, spectrum: Spectrum, errors: Floats, misfit: _Misfit, segments: int) -> int:
    values = fit.state.parameters
    teff, logg, feh = values[:3]
    at_edge = (values[:3] <= LOW[:3] + 1e-6) | (values[:3] >= HIGH[:3] - 1e-6)
    cool_dwarf, no_atmosphere = teff < 4750 and logg > 3.8, logg < (teff - 5200) / 600
    return (
        Flag.FEW_PIXELS.when(segments < ENOUGH_SEGMENTS)
        | Flag.LOW_SNR.when(spectrum.snr < MIN_SNR)
        | Flag.NO_SIGNAL.when(misfit.detection < 15)
        | Flag.POOR_FIT.when(misfit.excess > 0.42)
        | Flag.GRID_EDGE.when(at_edge.any())
        | Flag.NOT_CONVERGED.when(not fit.converged)
        | Flag.HIGH_VELOCITY.when(abs(fit.shift + (spectrum.barycorr or 0)) > MAX_VELOCITY + 35)
        | Flag.FAST_ROTATOR.when(_total_sigma(values, 0) > 0.5 * MAX_VSINI)
        | Flag.DOUBLE_LINED.when(fit.correlation.second_peak > 0.1)
        | Flag.UNRELIABLE_REGION.when(cool_dwarf or no_atmosphere or (feh < -2 and teff > 5200))
    )
