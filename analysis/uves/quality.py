"""Whether a spectrum can be fitted at all, and why its fit may not be trusted."""

from dataclasses import dataclass

import numpy as np

from fibrecat.analysis.uves.fit import Fit
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.segments import Rebinner
from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.errors import BadInputError
from fibrecat.core.flags import Flag
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import C_KMS, add_velocities

MIN_SEGMENTS, ENOUGH_SEGMENTS = 10, 40
MAX_PIXEL_KMS = 10.0
ATMOSPHERE = ("teff", "logg", "feh")
MIN_SNR, MAX_VSINI, MAX_VELOCITY = 8.0, 25.0, 600.0


def check_coverage(spectrum: Spectrum, model: HighResolutionModel) -> None:
    """Refuse a spectrum that no fit could make anything of."""
    first, last = spectrum.wavelength[spectrum.good][[0, -1]]
    pixel = np.median(np.diff(np.log(spectrum.wavelength))) * C_KMS
    if pixel > MAX_PIXEL_KMS:
        raise BadInputError(
            f"has pixels of {pixel:.0f} km/s, too coarse. Is it for `ingest spectra`?"
        )
    observed = Rebinner(spectrum).observe(0.0, model.segments)
    covered = int((model.segments.total(observed.ivar > 0) > 0).sum())
    if covered < MIN_SEGMENTS or last < 5000:
        hint = " Is it the blue arm?" if last < 5100 else ""
        raise BadInputError(
            f"covers {first:.0f}-{last:.0f} Å, which holds {covered} of the "
            f"{len(model.segments)} fitted segments.{hint}"
        )


@dataclass(frozen=True)
class Misfit:
    """`chi2` is per pixel. `excess` is the rms residual beyond the noise, over the lines'."""

    chi2: float
    excess: float
    detection: float

    @classmethod
    def of(cls, fit: Fit, residual: Floats, used: Mask) -> "Misfit":
        problem, segments = fit.problem, fit.problem.segments
        flux, weight = fit.state.flux, used.astype(np.float32)
        lines = flux - segments.straight_lines(flux, np.ones_like(residual), weight)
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


def flags(
    fit: Fit, spectrum: Spectrum, model: HighResolutionModel, misfit: Misfit, segments: int
) -> int:
    teff, logg, feh = (fit.state[name] for name in ATMOSPHERE)
    at_edge = any(
        fit.state[name] in model.limits[name] for name in ATMOSPHERE if name not in fit.fixed
    )
    velocity = add_velocities(fit.shift, spectrum.barycorr or 0.0)
    cool_dwarf, no_atmosphere = teff < 4750 and logg > 3.8, logg < (teff - 5200) / 600
    return (
        Flag.FEW_PIXELS.when(segments < ENOUGH_SEGMENTS)
        | Flag.LOW_SNR.when(spectrum.snr < MIN_SNR)
        | Flag.NO_SIGNAL.when(misfit.detection < 15)
        | Flag.POOR_FIT.when(misfit.excess > 0.42)
        | Flag.GRID_EDGE.when(at_edge)
        | Flag.NOT_CONVERGED.when(not fit.converged)
        | Flag.HIGH_VELOCITY.when(abs(velocity) > MAX_VELOCITY)
        | Flag.FAST_ROTATOR.when(fit.line_sigma(0) > 0.5 * MAX_VSINI)
        | Flag.DOUBLE_LINED.when(fit.correlation.second_peak > 0.1)
        | Flag.UNRELIABLE_REGION.when(cool_dwarf or no_atmosphere or (feh < -2 and teff > 5200))
    )
