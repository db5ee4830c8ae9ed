"""The line data that a calibration may change, and how a spectrum responds to them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from fibrecat.analysis.synthesis import transfer
from fibrecat.analysis.synthesis.formation import Field, Formation
from fibrecat.analysis.synthesis.gas import Gas
from fibrecat.analysis.synthesis.opacity import ABO_ABOVE, central_depths, line_opacity
from fibrecat.core.arrays import Floats, Ints

COMPONENT_GAP = 0.2  # Å between hyperfine or isotopic components
# Unsaturated depths from which a feature's gf, its wavelength and its damping can be measured.
VISIBLE, SHARP, DAMPED = 0.006, 0.05, 8.0
PRIORS = {"gf": 0.3, "strong gf": 0.06, "damping": 0.1, "wavelength": 0.008}  # dex, and Å
DAMPING_STEP, WAVELENGTH_STEP = 0.05, 0.001  # dex and Å


@dataclass(frozen=True)
class Knobs:
    """Each row of `table` changes the gf, damping or wavelength of one feature's lines."""

    formation: Formation
    feature: Ints
    table: pd.DataFrame

    @classmethod
    def choose(cls, formation: Formation, gases: list[Gas]) -> Knobs:
        """For the features that show in these stars, of which the first is the Sun."""
        depths = [central_depths(formation.records, gas) for gas in gases]
        lines = formation.lines.assign(depth=np.max(depths, axis=0), solar_depth=depths[0])
        # Components share a lower level. A molecule is scaled as a whole.
        level = lines["excit"].round(2).mask(lines["molecular"], 0)
        apart = lines.groupby(["species", level])["wlcent"].diff().gt(COMPONENT_GAP)
        run = (apart & ~lines["molecular"]).groupby([lines["species"], level]).cumsum()
        lines["feature"] = lines.groupby(["species", level, run]).ngroup()
        features = lines.groupby("feature", as_index=False).agg(
            species=("species", "first"),
            molecular=("molecular", "first"),
            depth=("depth", "sum"),
            solar_depth=("solar_depth", "sum"),
        )
        features = features[features["species"] != "Li 1"]  # the Sun has burnt its lithium
        # A line with damping wings in the Sun is taken to have a laboratory log gf.
        damped = (features["solar_depth"] > DAMPED) & ~features["molecular"]
        gf_prior = np.where(damped, PRIORS["strong gf"], PRIORS["gf"])
        sharp = (features["solar_depth"] > SHARP) & ~features["molecular"]
        kinds = [
            features.assign(kind="gf", prior=gf_prior)[features["depth"] > VISIBLE],
            features[damped].assign(kind="damping", prior=PRIORS["damping"]),
            features[sharp].assign(kind="wavelength", prior=PRIORS["wavelength"]),
        ]
        return cls(formation, lines["feature"].to_numpy(), pd.concat(kinds, ignore_index=True))

    @cached_property
    def _members(self) -> dict[int, Ints]:
        return dict(pd.Series(self.feature).groupby(self.feature).indices)

    def turned(self, values: Floats) -> Formation:
        lines, size = self.formation.lines, int(self.feature.max()) + 1
        gf, damping, shift = (
            np.bincount(self.table["feature"], values * (self.table["kind"] == kind), size)[
                self.feature
            ]
            for kind in ("gf", "damping", "wavelength")
        )
        # ABO data are written as cross-section plus exponent, σ.α, and the rest as logarithms.
        section, exponent = np.divmod(lines["gamvw"], 1)
        abo = (section * 10**damping).round() + exponent
        changed = lines.assign(
            gflog=(lines["gflog"] + gf).round(3),
            gamvw=np.where(section > ABO_ABOVE, abo, lines["gamvw"] + damping).round(3),
            wlcent=(lines["wlcent"] + shift).round(4),
        )
        return replace(self.formation, lines=changed)

    def responses(self, here: Field, vmic: float) -> sparse.csc_array:
        """The derivatives of the normalised flux on the fine grid, with a column for each knob."""
        fine = self.formation.layout.fine
        by_opacity = transfer.response(here.gas, here.opacity, here.source) / here.continuum
        depths = central_depths(here.lines, here.gas)
        columns = []
        for feature, kind in zip(self.table["feature"], self.table["kind"], strict=True):
            members = self._members[feature]
            lines, reach = here.lines[members], 0.2 + 0.15 * np.sqrt(depths[members].max())
            ends = lines["wavelength"].min() - reach, lines["wavelength"].max() + reach
            span = slice(*np.searchsorted(fine, ends))
            change = _opacity_derivative(kind, lines, here.gas, vmic, fine[span])
            columns.append(
                (np.arange(span.start, span.stop), (by_opacity[:, span] * change).sum(axis=0))
            )
        pixels, values = map(np.concatenate, zip(*columns, strict=True))
        starts = np.cumsum([0, *(len(rows) for rows, _ in columns)])
        return sparse.csc_array((values, pixels, starts), shape=(len(fine), len(columns)))


def _opacity_derivative(
    kind: str, lines: np.ndarray, gas: Gas, vmic: float, wavelength: Floats
) -> Floats:
    own, moved = line_opacity(lines, gas, vmic, wavelength), lines.copy()
    if kind == "gf":
        return np.asarray(np.log(10) * own)
    if kind == "damping":
        moved["waals"] *= 10**DAMPING_STEP
        return (line_opacity(moved, gas, vmic, wavelength) - own) / DAMPING_STEP
    moved["wavelength"] += WAVELENGTH_STEP
    return (line_opacity(moved, gas, vmic, wavelength) - own) / WAVELENGTH_STEP
