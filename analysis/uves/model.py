"""The high-resolution model: emulators of normalised flux on the segments, and of single lines."""

from dataclasses import dataclass, fields, is_dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from fibrecat.analysis import modelfile
from fibrecat.analysis.compiling import combinations
from fibrecat.analysis.emulator import Emulator
from fibrecat.analysis.star import LABELS, Star
from fibrecat.analysis.uves.logit import CEILING, from_logit
from fibrecat.analysis.uves.nlte import Corrections
from fibrecat.analysis.uves.profiles import LineModel
from fibrecat.analysis.uves.segments import Segments
from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.errors import naming, parsing

HALF_PRECISION = ("basis", "misfits")  # it moves no flux by more than 1e-4
# Where the corrections of Amarsi et al. (2022) hold.
PUBLISHED_IRON = {"teff": (5000.0, 6500.0), "logg": (4.0, 4.5), "feh": (-2.96, 0.04)}


@dataclass(frozen=True, eq=False)
class HighResolutionModel:
    """`lines` has the fields species, wlcent and half_width, and `ranges` a row for each label.

    `foreign` is the share of each pixel's depth that other elements than the labels' leave unsure.
    `misfits` are squared residuals of real stars, a row for each of `misfit_labels`.
    `iron` says how iron's lines were formed: "LTE", "3D NLTE" or, from departures, "NLTE".
    """

    wavelength: Floats
    emulator: Emulator
    ranges: Floats
    lines: Any
    profiles: LineModel
    nlte: Corrections
    iron: Any
    foreign: Floats
    misfit_labels: Floats
    misfits: Floats

    @cached_property
    def segments(self) -> Segments:
        return Segments(self.wavelength)

    @cached_property
    def limits(self) -> dict[str, tuple[float, float]]:
        return {
            name: (low, high)
            for name, (low, high) in zip(LABELS, self.ranges.tolist(), strict=True)
        }

    def flux(self, labels: Floats) -> Floats:
        return from_logit(self.emulator(labels))

    def with_derivatives(self, labels: Floats) -> Floats:
        """The flux, then its derivative by each label."""
        rows = combinations(self.emulator.coefficients(labels), self.emulator.basis)
        rows[0] = from_logit(rows[0] + self.emulator.mean)
        rows[1:] *= rows[0] * (1 - rows[0] / CEILING)
        return np.asarray(rows)

    def iron_source(self, star: Star) -> str | None:
        """The name of the correction that this star's iron lines have."""
        if self.iron != "3D NLTE":
            return None if self.iron == "LTE" else "departure coefficients"
        holds = all(
            low <= getattr(star, name) <= high for name, (low, high) in PUBLISHED_IRON.items()
        )
        return "Amarsi+2022 3D NLTE" if holds else "Amarsi+2022 3D NLTE, extended"

    @cached_property
    def line_mask(self) -> Mask:
        lines = self.lines[self.lines["species"] != "H 1"]
        return self.segments.near(lines["wlcent"], lines["half_width"])

    @cached_property
    def balmer(self) -> Floats:
        """Each pixel's distance in Å from the nearer Balmer line."""
        centres = self.lines["wlcent"][self.lines["species"] == "H 1"]
        return np.asarray(np.abs(self.wavelength[:, None] - centres).min(axis=1))

    def arrays(self) -> dict[str, Any]:
        return _flattened(self)


def _flattened(whole: Any, prefix: str = "") -> dict[str, Any]:
    """The arrays of nested dataclasses, under names such as "profiles.blends.basis"."""
    arrays: dict[str, Any] = {}
    for name in (field.name for field in fields(whole)):
        value = getattr(whole, name)
        if is_dataclass(value):
            arrays |= _flattened(value, f"{prefix}{name}.")
        else:
            arrays[prefix + name] = np.asarray(
                value, np.float16 if name in HALF_PRECISION else None
            )
    return arrays


def _nested(kind: Any, arrays: dict[str, Any], prefix: str = "") -> Any:
    values = {}
    for name, hint in get_type_hints(kind).items():
        if is_dataclass(hint):
            values[name] = _nested(hint, arrays, f"{prefix}{name}.")
        else:
            values[name] = np.asarray(
                arrays[prefix + name], np.float32 if name in HALF_PRECISION else None
            )
    return kind(**values)


@cache
def load_model(path: Path = modelfile.HIGH_RESOLUTION) -> HighResolutionModel:
    arrays = modelfile.read_arrays(path)
    with naming(path), parsing("a high-resolution model of this version of fibrecat"):
        model: HighResolutionModel = _nested(HighResolutionModel, arrays)
    return model
