"""The broadened model at one point of a fit, with its derivatives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fibrecat.analysis.compiling import add_correlation, compiled
from fibrecat.analysis.star import LABELS
from fibrecat.analysis.uves import broadening
from fibrecat.analysis.uves.unknowns import INDEX
from fibrecat.core.arrays import Floats

Engine = Callable[[Floats], Floats]
"""From labels to normalised flux on the segments, followed by its derivative by each label."""

# So near, the flux follows from its derivatives to better than the emulator knows it.
LINEAR_WITHIN = {"teff": 15, "logg": 0.03, "feh": 0.025, "vmic": 0.05, "mg_fe": 0.03, "ca_fe": 0.03}
_REACH = np.array([LINEAR_WITHIN[name] for name in LABELS])


@dataclass(frozen=True, eq=False)
class Tangent:
    """An engine's `rows` at some `labels`."""

    engine: Engine
    labels: Floats
    rows: Floats

    @classmethod
    def at(cls, labels: Floats, engine: Engine) -> Tangent:
        return cls(engine, labels, engine(labels))

    def reaching(self, labels: Floats) -> Tangent:
        """This one if the labels are near enough, or else a new one."""
        is_near = (np.abs(labels - self.labels) < _REACH).all()
        return self if is_near else Tangent.at(labels, self.engine)

    def flux(self, labels: Floats) -> Floats:
        return np.asarray(self.rows[0] + (labels - self.labels).astype(np.float32) @ self.rows[1:])


@dataclass(frozen=True, eq=False)
class State:
    """`derivatives` has a row for each of the `parameters`."""

    parameters: Floats
    tangent: Tangent
    flux: Floats
    derivatives: Floats

    def __getitem__(self, name: str) -> float:
        return float(self.parameters[INDEX[name]])

    @property
    def labels(self) -> Floats:
        return self.parameters[: len(LABELS)]

    @classmethod
    def at(cls, parameters: Floats, tangent: Tangent) -> State:
        labels, motions = parameters[: len(LABELS)], parameters[len(LABELS) :]
        tangent = tangent.reaching(labels)
        kernels = broadening.kernel_and_derivatives(*motions)
        broad = _broadened(tangent.flux(labels) - 1, tangent.rows[1:], kernels[:, ::-1].copy())
        return cls(parameters, tangent, 1 + broad[0], broad[1:])


@compiled
def _broadened(lines: Floats, by_label: Floats, reversed_kernels: Floats) -> Floats:
    """The lines and `by_label` under the first kernel, and then the lines under each other."""
    kinds, width = reversed_kernels.shape
    broad = np.zeros((len(by_label) + kinds, len(lines)), np.float32)
    padded = np.zeros(len(lines) + width, np.float32)
    centred = padded[width // 2 - 1 :]
    for i in range(len(broad)):
        sharp = by_label[i - 1] if 0 < i <= len(by_label) else lines
        for p in range(len(sharp)):
            centred[p] = sharp[p]
        add_correlation(padded, reversed_kernels[max(i - len(by_label), 0)], broad[i])
    return broad
