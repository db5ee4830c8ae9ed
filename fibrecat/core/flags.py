"""The bits of every `flags` column. Zero means "trust this row"."""

from enum import IntFlag


class Flag(IntFlag):
    """Values are stored in catalogues: add new ones, never renumber."""

    SATURATED = 1 << 0
    BLENDED = 1 << 1
    LOW_SNR = 1 << 2
    POOR_FIT = 1 << 3
    GRID_EDGE = 1 << 4
    HIGH_VELOCITY = 1 << 5
    MULTIPLE_PEAKS = 1 << 6
    NO_SIGNAL = 1 << 7
    FEW_PIXELS = 1 << 8
    NOT_CONVERGED = 1 << 9
    DOUBLE_LINED = 1 << 10
    FAST_ROTATOR = 1 << 11
    UNRELIABLE_REGION = 1 << 12
    TOO_HOT = 1 << 13
    TOO_COOL = 1 << 14
    VEILED = 1 << 15
    NORMALISED = 1 << 16
    PROVISIONAL = 1 << 17
    GAIA_DISAGREES = 1 << 18

    def when(self, condition: object) -> int:
        return self.value if condition else 0


MEANINGS = {
    Flag.SATURATED: "The star is bright enough to come near saturating the detector",
    Flag.BLENDED: "Light from a neighbour that could not be separated is over a tenth of the flux",
    Flag.LOW_SNR: "The signal-to-noise ratio is too low to trust the result",
    Flag.POOR_FIT: "The models do not describe the spectrum, as for a galaxy or a white dwarf",
    Flag.GRID_EDGE: "The best fit lies beyond the parameter range of the models",
    Flag.HIGH_VELOCITY: "The velocity is beyond 600 km/s, which usually means a galaxy",
    Flag.MULTIPLE_PEAKS: "Another velocity fits about as well",
    Flag.NO_SIGNAL: "No stellar lines were detected",
    Flag.FEW_PIXELS: "The spectrum covers too little of the fitted range",
    Flag.NOT_CONVERGED: "The fit was still moving when it was stopped",
    Flag.DOUBLE_LINED: "A second set of lines shows at another velocity",
    Flag.FAST_ROTATOR: "The lines are too broad for the fitted segments",
    Flag.UNRELIABLE_REGION: "Stars with these parameters are known to be fitted wrongly",
    Flag.TOO_HOT: "Hotter than the models: an A or B star or a white dwarf",
    Flag.TOO_COOL: "Cooler than the models: an M star",
    Flag.VEILED: "Light without the star's lines, as from a companion or the sky, weakens them all",
    Flag.NORMALISED: "Dividing out the continuum may have cut the line wings that give Teff",
    Flag.PROVISIONAL: "The star awaits its analysis; its best spectrum stands in",
    Flag.GAIA_DISAGREES: "No isochrone fits both spectra and Gaia, as for a binary or a mismatch",
}
# Doubts about parameters alone. A velocity that has no other flag counts towards its star's.
ONLY_PARAMETERS = Flag.GRID_EDGE | Flag.UNRELIABLE_REGION | Flag.VEILED | Flag.NORMALISED


def flag_names(bits: int) -> list[str]:
    return [str(flag.name) for flag in Flag if bits & flag]
