"""Why a low-resolution result may not be trusted."""

from fibrecat.analysis.rv.model import HIGH, LOW, Templates
from fibrecat.analysis.rv.quality import Quality
from fibrecat.core.arrays import Floats
from fibrecat.core.flags import Flag
from fibrecat.core.spectrum import Spectrum

MIN_PIXELS, MIN_RANGE = 60, 600.0  # the latter in Å
MIN_SNR, MAX_VELOCITY = 5.0, 600.0


def common_flags(spectrum: Spectrum, shift: float, snr: float) -> int:
    """Those that do not depend on the method."""
    velocity = shift + (spectrum.barycorr or 0)
    return (
        spectrum.flags
        | Flag.LOW_SNR.when(snr < MIN_SNR)
        | Flag.HIGH_VELOCITY.when(abs(velocity) > MAX_VELOCITY)
    )


def label_flags(teff: float, feh: float) -> int:
    return (
        Flag.TOO_HOT.when(teff > HIGH[0] - 300)
        | Flag.TOO_COOL.when(teff < LOW[0] + 80)
        | Flag.GRID_EDGE.when(not (LOW[0] < teff < HIGH[0] and LOW[2] < feh < HIGH[2]))
    )


def quality_flags(quality: Quality, noise: float) -> int:
    """`noise` is the factor by which the stated errors were raised."""
    is_poor = quality.broad_chi2 > 1.8 * noise**2 and quality.misfit > 0.035
    return Flag.POOR_FIT.when(is_poor) | Flag.NO_SIGNAL.when(quality.detection < 6)


def coverage_flags(pixels: Floats, templates: Templates) -> int:
    """`pixels` are the good ones' positions on the templates' grid."""
    typical_step = float(pixels[len(pixels) // 2 + 20] - pixels[len(pixels) // 2]) / 20
    covered = min(len(pixels) * typical_step, float(pixels[-1] - pixels[0]))
    grid = templates.wavelength
    return Flag.FEW_PIXELS.when(covered * (grid[-1] - grid[0]) / len(grid) < MIN_RANGE)
