"""Spectra from direct calls to SMElib, which are ten times faster than PySME's own driver."""

import importlib.util
import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any
from warnings import catch_warnings, filterwarnings

import numpy as np
import pandas as pd
from scipy.integrate import cumulative_trapezoid

from fibrecat.analysis.star import SUN, Star
from fibrecat.analysis.synthesis.atmospheres import AtmosphereGrid
from fibrecat.analysis.synthesis.departures import Departures
from fibrecat.analysis.synthesis.linelists import COLUMNS
from fibrecat.core.arrays import Floats
from fibrecat.core.checksums import file_checksum, fingerprint
from fibrecat.core.errors import UsageError

REFERENCE_WAVELENGTH = 5000.0  # Å, of optical depths
# In Å: how far a metal line may reach, and a Balmer line times its upper level.
METAL_REACH, BALMER_REACH = 150.0, 420.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(3)
MU = (_NODES[::-1] + 1) / 2
MU_WEIGHTS = _WEIGHTS[::-1] * MU


@dataclass(frozen=True)
class Synthesis:
    """Unbroadened flux per unit wavelength, with the pieces of the grid joined end to end."""

    flux: Floats
    continuum: Floats

    @property
    def normalised(self) -> Floats:
        return self.flux / self.continuum


@dataclass(frozen=True)
class Reach:
    """For each line: its peak opacity over the continuum's, and where it starts and ends."""

    strength: Floats
    first: Floats
    last: Floats


@dataclass(frozen=True)
class Synthesiser:
    """SMElib keeps one state for each process, so run these in processes, never threads."""

    atmospheres: AtmosphereGrid
    lines: pd.DataFrame
    pieces: Sequence[Floats]
    negligible_opacity: float = 3e-4  # of the continuum's
    departures: Departures | None = None
    thicker: float = 1.0  # a factor on every column mass
    damping: float = 1.0  # and one on van der Waals damping

    def __call__(self, star: Star) -> Synthesis:
        flux, continuum = [], []
        with self.loaded(star) as library:
            strength, span = library.ALMAXRange(self.negligible_opacity)
            span = np.clip(span.T, *self._widest_spans())
            library.InputLinePrecomputedInfo(*span, strength > self.negligible_opacity)
            for number, wavelength in enumerate(self.pieces):
                library.InputWaveRange(wavelength[0] - 2, wavelength[-1] + 2)
                library.Opacity()
                *_, lined, bare = library.Transf(MU, wave=wavelength, keep_lineop=number > 0)
                flux.append(MU_WEIGHTS @ lined)
                continuum.append(MU_WEIGHTS @ bare)
        return Synthesis(np.concatenate(flux), np.concatenate(continuum))

    def reach(self, star: Star, threshold: float) -> Reach:
        """How far each line's opacity stays above `threshold` times the continuum's."""
        with self.loaded(star) as library:
            strength, span = library.ALMAXRange(threshold)
        return Reach(np.array(strength), *np.array(span).T)

    def pruned(self, stars: Sequence[Star], threshold: float) -> Synthesiser:
        """Without the lines that none of these stars shows within the pieces."""
        starts, ends = (np.array([piece[i] for piece in self.pieces]) for i in (0, -1))
        near = self.lines[
            self.lines["wlcent"].between(starts[0] - METAL_REACH, ends[-1] + METAL_REACH)
        ]
        keep = (near["species"] == "H 1").to_numpy()
        for star in stars:
            reach = replace(self, lines=near).reach(star, threshold)
            overlaps = np.searchsorted(ends, reach.first) < np.searchsorted(starts, reach.last)
            keep = keep | (overlaps & (reach.strength > threshold))
        return replace(self, lines=near[keep].reset_index(drop=True))

    def fingerprint(self) -> str:
        lines = int(pd.util.hash_pandas_object(self.lines[COLUMNS]).sum())
        pieces = [(piece[0].round(5), len(piece)) for piece in self.pieces]
        sun = self.atmospheres.at(SUN).temp.round(1).tolist()
        nlte = [file_checksum(self.departures.path)] if self.departures else []
        nodes = len(self.atmospheres.nodes)
        return fingerprint(lines, pieces, sun, nodes, self.negligible_opacity, *nlte)

    def _widest_spans(self) -> Floats:
        """Left alone, SME carries each Balmer line across the whole spectrum, at great cost."""
        upper_level = self.lines["gamvw"].clip(lower=3)
        half = np.where(self.lines["species"] == "H 1", BALMER_REACH / upper_level, METAL_REACH)
        return np.array([self.lines["wlcent"] - half, self.lines["wlcent"] + half])

    @contextmanager
    def loaded(self, star: Star) -> Iterator[Any]:
        from pysme.atmosphere.atmosphere import Atmosphere
        from pysme.linelist.linelist import LineList
        from pysme.sme_synth import SME_DLL

        logging.getLogger("pysme").setLevel(logging.ERROR)
        structure = self.atmospheres.at(star)
        atmosphere = Atmosphere(
            depth="RHOX", geom="PP", **asdict(structure) | {"rhox": structure.rhox * self.thicker}
        )
        # SMElib writes a log to the working folder.
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch), catch_warnings():
            # SME's own electron density replaces the model's, as it must for changed abundances.
            filterwarnings("ignore", ".*EOS-computed electron density")
            library = SME_DLL()
            library.SetContinuumOpacityGrid(20.0)
            library.InputLineList(LineList(self.lines[COLUMNS].copy()))
            library.InputModel(star.teff, star.logg, star.vmic, atmosphere)
            library.InputAbund(abundances(star))
            library.ResetDepartureCoefficients()
            library.Ionization(0)
            library.SetVWscale(self.damping)
            library.SetH2broad(True)
            library.SetLineInfoMode(1)
            library.InputWaveRange(self.pieces[0][0] - 2, self.pieces[-1][-1] + 2)
            library.Opacity()
            if self.departures:
                opacity = library.GetContinuumOpacityComponents(REFERENCE_WAVELENGTH)[-1]
                mass = structure.rhox
                tau = opacity[0] * mass[0] + cumulative_trapezoid(opacity, mass, initial=0)
                for line, pair in self.departures.for_lines(self.lines, star, mass, tau).items():
                    library.InputDepartureCoefficients(pair, line)
            yield library


def require_pysme() -> None:
    if importlib.util.find_spec("pysme") is None:
        raise UsageError("This needs PySME: install fibrecat with its synthesis extra.")


def abundances(star: Star) -> Any:
    """The solar mixture of Grevesse et al. (2007), which MARCS uses, scaled to the star."""
    from pysme.abund import Abund

    mixture = Abund(monh=star.feh, pattern="grevesse2007")
    for element, dex in star.mixture.items():
        mixture.set_xm(element, dex)
    return mixture
