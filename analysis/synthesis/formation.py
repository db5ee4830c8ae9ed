"""How a star's high-resolution spectrum is formed, as a whole and line by line."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from fibrecat.analysis.star import SUN, Star
from fibrecat.analysis.synthesis import transfer, trends
from fibrecat.analysis.synthesis.atmospheres import AtmosphereGrid
from fibrecat.analysis.synthesis.departures import Departures
from fibrecat.analysis.synthesis.gas import BALMER, Gas
from fibrecat.analysis.synthesis.layout import Layout
from fibrecat.analysis.synthesis.opacity import (
    Transitions,
    central_depths,
    line_opacity,
    transitions,
    with_damping,
)
from fibrecat.analysis.synthesis.selection import components
from fibrecat.analysis.synthesis.sme import Synthesiser
from fibrecat.analysis.uves.profiles import KNOTS
from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.checksums import file_checksum, fingerprint

LINE_RICH = (Star(4000, 1.2, 0.3, 2.0), Star(4100, 4.7, 0.3, 1.0), Star(6000, 2.0, 0.5, 2.0), SUN)
WEAKEST_DEPTH = 4e-4  # a line that is weaker in all of those is left out
LEAST_REACH, WIDEST_REACH = 0.3, 60.0  # Å
# These stars tell one set of physics from another.
PROBES = (*LINE_RICH, Star.typical(4800, 2.0, -2.0), Star.typical(6500, 4.0, 0.0))
MOLECULE = r"([A-Z][a-z]?[A-Z]|C2) 1"
SME_NEGLIGIBLE = 1e-3  # of the continuous opacity
EVERYTHING = 1e-12  # as the share of the flux that is negligible


class Corrector(Protocol):
    def gf_changes(self, star: Star, lines: pd.DataFrame) -> Floats:
        """For each line, in dex: how much stronger than in 1D LTE it is here than in the Sun."""


@dataclass(frozen=True)
class Formed:
    """A star's flux and its lines' transmissions, end to end. `Formation.unpack` parts them."""

    values: Floats


@dataclass(frozen=True)
class Field:
    """What radiative transfer needs, by depth and fine pixel, and the flux of the continuum."""

    gas: Gas
    lines: Transitions
    background: Floats
    opacity: Floats
    source: Floats
    continuum: Floats

    @cached_property
    def flux(self) -> Floats:
        return transfer.emergent(self.gas, self.opacity, self.source) / self.continuum


@dataclass(frozen=True, eq=False)
class Formation:
    """`lines` holds no hydrogen, which SME supplies.

    With neither `corrections` nor `departures`, all lines are in LTE.
    """

    atmospheres: AtmosphereGrid
    lines: pd.DataFrame
    layout: Layout
    corrections: Corrector | None = None
    departures: Departures | None = None

    @classmethod
    def of(cls, atmospheres: AtmosphereGrid, lines: pd.DataFrame, layout: Layout) -> Formation:
        """With whichever of these lines show in the layout's pixels."""
        metals = lines[(lines["species"] != "H 1") & (_distance(lines, layout) < WIDEST_REACH)]
        whole = cls(atmospheres, classified(with_damping(metals)), layout)
        depths = [central_depths(whole.records, whole.gas(star)) for star in LINE_RICH]
        depth = np.max(depths, axis=0)
        reach = LEAST_REACH + 0.1 * np.sqrt(depth)  # damping wings fall with the square
        kept = (depth > WEAKEST_DEPTH) & (_distance(whole.lines, layout) < reach)
        kept[np.concatenate(whole.components)] = True
        return replace(whole, lines=whole.lines[kept].reset_index(drop=True))

    @cached_property
    def species(self) -> list[str]:
        return sorted(set(self.lines["species"]))

    @cached_property
    def records(self) -> Transitions:
        return transitions(self.lines, self.species)

    @cached_property
    def components(self) -> list[Ints]:
        return components(self.lines, self.layout.measured)

    def gas(self, star: Star) -> Gas:
        return Gas.of(star.with_usual_lithium(), self.atmospheres, self.species)

    def gf_changes(self, star: Star, lines: pd.DataFrame) -> Floats:
        return (
            self.corrections.gf_changes(star, lines) if self.corrections else np.zeros(len(lines))
        )

    def _factors(self, star: Star) -> tuple[float, float]:
        """On the continuous opacity, and on van der Waals damping."""
        return 1 + trends.haze(star), trends.damping(star) if self.corrections else 1.0

    def field(self, star: Star, gas: Gas) -> Field:
        lines, wavelength = self.records.copy(), self.layout.fine
        lines["gf"] *= 10 ** self.gf_changes(star, self.lines)
        hazier, damping = self._factors(star)
        gas = replace(gas, continuous=gas.continuous * hazier, perturbers=gas.perturbers * damping)
        source, background = transfer.planck(gas, wavelength), gas.background(wavelength)
        opacity = background + line_opacity(lines, gas, star.vmic, wavelength)
        continuum = transfer.emergent(gas, gas.continuum(wavelength), source)
        return Field(gas, lines, background, opacity, source, continuum)

    def by_sme(self, star: Star) -> Floats:
        """The same star's flux by SME's own transfer, which can take departure coefficients."""
        # SME takes no further opacity, but weaker lines in a thicker atmosphere come to the same.
        thicker, damping = self._factors(star)
        gflog = self.lines["gflog"] + self.gf_changes(star, self.lines)
        lines = pd.concat([self.lines.assign(gflog=gflog), BALMER])
        lines = lines.assign(gflog=lines["gflog"] - np.log10(thicker)).sort_values(
            "wlcent", ignore_index=True
        )
        sme = Synthesiser(
            self.atmospheres,
            lines,
            self.layout.pieces(),
            SME_NEGLIGIBLE,
            self.departures,
            thicker,
            damping,
        )
        return self.layout.coarse(sme(star.with_usual_lithium()).normalised)

    def __call__(self, star: Star) -> Formed:
        here = self.field(star, self.gas(star))
        transmissions = self._transmissions(here, star.vmic)
        flux = self.by_sme(star) if self.departures else self.layout.coarse(here.flux)
        return Formed(np.r_[flux, transmissions.ravel()])

    def _transmissions(self, here: Field, vmic: float) -> Floats:
        """The flux with each measured line over that without: as it is, then at each of KNOTS."""
        cores, fine = self.layout.fine_cores, self.layout.fine
        own = np.hstack(
            [
                line_opacity(here.lines[parts], here.gas, vmic, fine[core], EVERYTHING)
                for parts, core in zip(self.components, cores, strict=True)
            ]
        )
        pixels = cores.ravel()
        rest = np.maximum(here.opacity[:, pixels] - own, here.background[:, pixels])
        source = here.source[:, pixels]
        factors = np.array([0, 1, *10**KNOTS], np.float32)
        flux = [transfer.emergent(here.gas, rest + factor * own, source) for factor in factors]
        blurred = self.layout.coarse(np.reshape(flux, (len(factors), *cores.shape)))
        return np.asarray(blurred[1:] / blurred[0])

    def unpack(self, values: Floats) -> tuple[Floats, Floats]:
        """Flux by star and pixel, and transmissions by star, knot, line and pixel."""
        flux, rest = np.split(values, [len(self.layout.everything.wavelength)], axis=1)
        return flux, rest.reshape(len(values), len(KNOTS) + 1, len(self.components), -1)

    def fingerprint(self) -> str:
        tables = [
            int(pd.util.hash_pandas_object(t).sum()) for t in (self.lines, self.layout.chosen)
        ]
        changes = [
            round(self.gf_changes(star, self.lines).sum() + sum(self._factors(star)), 3)
            for star in PROBES
        ]
        temperatures = [self.atmospheres.at(star).temp.round(1).tolist() for star in PROBES]
        nlte = file_checksum(self.departures.path) if self.departures else None
        return fingerprint(tables, changes, temperatures, len(self.atmospheres.nodes), nlte)


def classified(lines: pd.DataFrame) -> pd.DataFrame:
    """With the further columns neutral, iron and molecular."""
    species = lines["species"].str
    kinds = {
        "neutral": species.endswith("1"),
        "iron": species.startswith("Fe "),
        "molecular": species.fullmatch(MOLECULE),
    }
    return lines.assign(**kinds).reset_index(drop=True)


def _distance(lines: pd.DataFrame, layout: Layout) -> Floats:
    """In Å, from the nearest pixel."""
    pixels, wavelength = layout.everything.wavelength, lines["wlcent"].to_numpy()
    after = np.searchsorted(pixels, wavelength)
    sides = pixels.take([after - 1, after], mode="clip")
    return np.asarray(np.abs(sides - wavelength).min(axis=0))
