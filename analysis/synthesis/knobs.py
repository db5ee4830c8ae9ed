"""The line data that a calibration may change."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fibrecat.analysis.star import Star
from fibrecat.analysis.synthesis.sme import Synthesiser
from fibrecat.analysis.uves.segments import Segments
from fibrecat.core.arrays import Floats, Ints

STRONG_REACH = 0.55  # Å; a line with wings this wide is assumed to have a laboratory log gf


@dataclass(frozen=True)
class Knobs:
    """What may change. Each row of `table` scales the gf or damping of one feature's lines.

    Knobs of one `colour` act on different pixels, so one synthesis gives all their derivatives.
    """

    synthesiser: Synthesiser
    feature: Ints
    table: pd.DataFrame

    @classmethod
    def choose(cls, synthesiser: Synthesiser, stars: list[Star], segments: Segments) -> "Knobs":
        reaches = [synthesiser.reach(star, 0.05) for star in stars]
        lines = synthesiser.lines.assign(
            strength=np.max([reach.strength for reach in reaches], axis=0),
            half=np.max([(reach.last - reach.first) / 2 for reach in reaches], axis=0),
            solar_half=(reaches[0].last - reaches[0].first) / 2,
        )
        # Hyperfine and isotopic components share a lower level. A molecule is scaled as a whole.
        molecular = lines["species"].str.fullmatch(r"([A-Z][a-z]?[A-Z]|C2) 1")
        level = lines["excit"].round(2).mask(molecular, 0)
        apart = lines.groupby(["species", level])["wlcent"].diff().gt(0.2) & ~molecular
        run = apart.groupby([lines["species"], level]).cumsum()
        lines["feature"] = lines.groupby(["species", level, run]).ngroup()
        table = lines.assign(first=lines.wlcent - lines.half, last=lines.wlcent + lines.half)
        table = table.groupby("feature", as_index=False).agg(
            species=("species", "first"),
            first=("first", "min"),
            last=("last", "max"),
            strength=("strength", "sum"),
            solar_half=("solar_half", "max"),
            gamvw=("gamvw", "max"),
        )
        spans = np.searchsorted(segments.wavelength, table[["first", "last"]].T)
        table["start"], table["stop"] = spans
        table = table.query("species != 'H 1' and strength > 0.15 and stop > start + 6")
        strong = (table["solar_half"] > STRONG_REACH) & (table["gamvw"] > 20)
        table = pd.concat(
            [
                table.assign(damping=False, prior=np.where(strong, 0.06, 0.3)),
                table[strong].assign(damping=True, prior=0.1),
            ]
        ).sort_values("start", ignore_index=True)
        ends: list[int] = []
        for index, start, stop in table[["start", "stop"]].itertuples():
            colour = next((c for c, end in enumerate(ends) if end <= start), len(ends))
            ends[colour : colour + 1] = [stop]
            table.loc[index, "colour"] = colour
        return cls(synthesiser, lines["feature"].to_numpy(), table)

    def turned(self, dex: Floats) -> Synthesiser:
        lines, size = self.synthesiser.lines, int(self.feature.max()) + 1
        is_damping = self.table["damping"]
        gf = np.bincount(self.table["feature"], dex * ~is_damping, size)[self.feature]
        damping = np.bincount(self.table["feature"], dex * is_damping, size)[self.feature]
        # ABO data are written as cross-section plus exponent, σ.α.
        section, exponent = np.divmod(lines["gamvw"], 1)
        gamvw = lines["gamvw"].mask(section > 20, (section * 10**damping).round() + exponent)
        changed = lines.assign(gflog=(lines["gflog"] + gf).round(3), gamvw=gamvw)
        return replace(self.synthesiser, lines=changed)
