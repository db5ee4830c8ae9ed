"""The high-resolution model: an emulator of normalised flux on the segments, and its masks."""

from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fibrecat.analysis import modelfile
from fibrecat.analysis.emulator import Emulator
from fibrecat.analysis.star import LABELS
from fibrecat.analysis.uves.segments import Segments
from fibrecat.core.arrays import Floats, Mask

LOW = np.array([3900.0, 0.5, -3.0, 0.3, -0.3, -0.3])
HIGH = np.array([7500.0, 5.0, 0.6, 3.5, 0.8, 0.7])
CEILING = np.float32(1.01)  # the emulator works on logit(flux / CEILING), which is nearly linear


def to_logit(flux: Floats) -> Floats:
    share = flux.clip(1e-3, 1) / CEILING
    return np.asarray(np.log(share / (1 - share)))


@dataclass(frozen=True, eq=False)
class HighResolutionModel:
    """`lines` has the fields species, wlcent and half_width.

    `low_excitation` marks the pixels of such Fe I lines.
    `misfits` are squared residuals of real stars, a row for each of `misfit_labels`.
    """

    segments: Segments
    emulator: Emulator
    lines: Any
    low_excitation: Mask
    misfit_labels: Floats
    misfits: Floats

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        return dict(zip(LABELS, zip(LOW.tolist(), HIGH.tolist(), strict=True), strict=True))

    def flux(self, labels: Floats) -> Floats:
        return np.asarray(CEILING / (1 + np.exp(-self.emulator(labels))))

    def with_derivatives(self, labels: Floats) -> Floats:
        """The flux, then its derivative by each label."""
        rows = self.emulator.coefficients(labels) @ self.emulator.basis
        share = 1 / (1 + np.exp(-(rows[0] + self.emulator.mean)))
        rows[0] = CEILING * share
        rows[1:] *= rows[0] * (1 - share)
        return np.asarray(rows)

    @cached_property
    def line_mask(self) -> Mask:
        lines = self.lines[self.lines["species"] != "H 1"]
        return self.segments.near(lines["wlcent"], lines["half_width"])

    @cached_property
    def balmer(self) -> Floats:
        """Each pixel's distance in Å from the nearer Balmer line."""
        centres = self.lines["wlcent"][self.lines["species"] == "H 1"]
        return np.asarray(np.abs(self.segments.wavelength[:, None] - centres).min(axis=1))

    def arrays(self) -> dict[str, Any]:
        """For the model file. Half precision moves no flux by more than 1e-4."""
        arrays = vars(self.emulator) | {"basis": self.emulator.basis.astype(np.float16)}
        arrays |= {"wavelength": self.segments.wavelength, "lines": self.lines}
        arrays |= {"low_excitation": self.low_excitation}
        return arrays | {"misfit_labels": self.misfit_labels, "misfits": self.misfits}


@cache
def load_model(path: Path = modelfile.HIGH_RESOLUTION) -> HighResolutionModel:
    arrays = modelfile.read_arrays(path)
    arrays["basis"] = arrays["basis"].astype(np.float32)
    return HighResolutionModel(
        Segments(arrays["wavelength"]),
        Emulator(**{field.name: arrays[field.name] for field in fields(Emulator)}),
        arrays["lines"],
        arrays["low_excitation"],
        arrays["misfit_labels"],
        arrays["misfits"],
    )
