"""What a catalogue keeps of a fit, so that its model can be drawn again."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from fibrecat.analysis.star import LABELS
from fibrecat.analysis.uves.broadening import broaden, reach_kms
from fibrecat.analysis.uves.fit import Fit
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.segments import BIN_VARIANCE, Segments
from fibrecat.analysis.uves.unknowns import NAMES, named
from fibrecat.core.arrays import Floats
from fibrecat.core.errors import UsageError
from fibrecat.core.wavelengths import C_KMS


@dataclass(frozen=True)
class Solution:
    """The frame's velocity in km/s, the unknowns, and the continuum at each segment's two ends."""

    frame_kms: float
    values: dict[str, float]
    continuum_ends: Floats

    @classmethod
    def of(cls, fit: Fit) -> Solution:
        """A segment that took no part borrows the continuum of its neighbours."""
        problem, segments = fit.problem, fit.problem.segments
        ends = _ends(segments)
        continuum = (problem.continuum_for(fit.state) * problem.observed.scale)[ends]
        known = np.repeat(segments.total(problem.observed.ivar) > 0, 2) & (continuum > 0)
        filled = np.interp(ends, ends[known], continuum[known]) if known.any() else continuum
        return cls(fit.frame_kms, named(fit.state.parameters), filled)

    def packed(self) -> Floats:
        """The continuum goes as its logarithm, so that any unit of flux fits single precision."""
        logs = np.log(np.maximum(self.continuum_ends, np.finfo(float).tiny))
        return np.array([self.frame_kms, *self.values.values(), *logs], np.float32)

    @classmethod
    def unpacked(cls, packed: Floats, model: HighResolutionModel) -> Solution:
        frame, values, logs = np.split(np.asarray(packed, float), [1, 1 + len(NAMES)])
        if len(logs) != 2 * len(model.segments):
            raise UsageError(
                "This fit was made with another model. Name that in uves.model, or fit again."
            )
        return cls(float(frame[0]), named(values), np.exp(logs))

    def at_rest(self, wavelength: Floats) -> Floats:
        return wavelength / (1 + self.frame_kms / C_KMS)

    def continuum(self, model: HighResolutionModel, wavelength: Floats) -> Floats:
        knots = model.segments.wavelength[_ends(model.segments)]
        return np.asarray(np.interp(self.at_rest(wavelength), knots, self.continuum_ends))

    def flux(self, model: HighResolutionModel, wavelength: Floats) -> Floats:
        """At observed wavelengths. NaN outside the segments, and at their unmodelled ends."""
        values, segments, rest = self.values, model.segments, self.at_rest(wavelength)
        normalised = broaden(
            model.flux(np.array([values[name] for name in LABELS])),
            sigma=np.sqrt(values["sigma2"] - BIN_VARIANCE),
            vmac=np.sqrt(values["vmac2"]),
            vsini=np.sqrt(values["vsini2"]),
            shift=values["shift"],
        )
        margin = np.interp(rest, segments.wavelength, segments.margin_kms, left=0, right=0)
        inside = margin >= reach_kms(values["sigma2"], values["vmac2"], values["vsini2"])
        place = np.interp(rest, segments.wavelength, np.arange(len(normalised)))
        lines = map_coordinates(normalised, [place], mode="nearest")
        return np.where(inside, lines * self.continuum(model, wavelength), np.nan)


def _ends(segments: Segments) -> np.ndarray:
    """The first and the last pixel of each segment, in turn."""
    return np.column_stack([segments.starts, segments.starts + segments.sizes - 1]).ravel()
