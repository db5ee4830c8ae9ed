"""The syntheses behind the low-resolution model."""

from dataclasses import astuple, replace

import numpy as np
import pandas as pd

from fibrecat.analysis.rv import labels as known
from fibrecat.analysis.rv.labels import LABELS, RANGES
from fibrecat.analysis.rv.model import BASE_SIGMA_KMS
from fibrecat.analysis.star import Star
from fibrecat.analysis.synthesis.atmospheres import AtmosphereGrid, Structure
from fibrecat.analysis.synthesis.grid import Workshop, smoothed, spread
from fibrecat.analysis.synthesis.sme import Synthesiser
from fibrecat.core.arrays import Floats
from fibrecat.core.wavelengths import velocity_grid

FINE_GRID = velocity_grid(3450, 5700, step_kms=3.0)
EVERY = 10
WAVELENGTH = FINE_GRID[::EVERY]
NEGLIGIBLE_OPACITY, WEAKEST_LINE = 3e-3, 0.1  # as shares of the continuum's opacity
WIDELY_SPREAD = 400  # the first training stars; of the later ones, every second is a common star


def star_with(teff: float, logg: float, feh: float, alpha_fe: float, c_fe: float) -> Star:
    """Nitrogen and oxygen rise with carbon, if more slowly, as they do in carbon-rich stars."""
    usual_oxygen = 0.5 / (1 + np.exp((feh + 0.55) / 0.25))
    others = {
        "C": c_fe,
        "N": 0.4 * known.dredged_up(logg) + 0.6 * _excess(c_fe, over=0.3),
        "O": usual_oxygen + 0.5 * _excess(c_fe, over=usual_oxygen),
    }
    rounded = tuple((element, round(float(dex), 3)) for element, dex in others.items())
    return replace(Star.typical(teff, logg, feh), mg_fe=alpha_fe, ca_fe=alpha_fe, others=rounded)


def _excess(value: float, over: float, softness_dex: float = 0.15) -> float:
    return float(softness_dex * np.logaddexp(0, (value - over) / softness_dex))


def training_labels(count: int) -> Floats:
    """Rows of LABELS. A longer run begins with a shorter one."""
    corners = np.zeros(len(LABELS)), np.ones(len(LABELS))
    anywhere = (_any_star(*point) for point in spread(*corners, count, seed=0))
    common = (_common_star(*point) for point in spread(*corners, count, seed=100))
    sources = [common if i >= WIDELY_SPREAD and i % 2 == 0 else anywhere for i in range(count)]
    return np.array([next(source) for source in sources]).round(3)


def _temperature(share: float) -> float:
    """Even in 1/Teff, because cool stars' spectra change fastest."""
    return float(1 / np.interp(share, [0, 1], 1 / np.array(RANGES["teff"])))


def _any_star(heat: float, gravity: float, iron: float, alpha: float, carbon: float) -> list[float]:
    """The star at these shares of each label's range."""
    teff = _temperature(heat)
    logg = np.interp(gravity, [0, 1], [known.least_logg(teff), RANGES["logg"][1]])
    feh = np.interp(iron, [0, 0.25, 1], [RANGES["feh"][0], -2.5, RANGES["feh"][1]])
    carbons = [RANGES["c_fe"][0], -0.5, 0.4, known.most_carbon(feh)]
    c_fe = np.interp(carbon, [0, 0.15, 0.55, 1], carbons)
    return [teff, logg, feh, np.interp(alpha, [0, 1], RANGES["alpha_fe"]), c_fe]


def _common_star(
    heat: float, gravity: float, iron: float, alpha: float, carbon: float
) -> list[float]:
    """A dwarf or a giant with nearly the usual abundances, where accuracy matters most."""
    teff = _temperature(0.93 * heat)
    feh = np.interp(iron, [0, 0.35, 1], [-3.2, -1.2, 0.5])
    giant = min(1.2 + (teff - 4000) / 550 + 0.4 * feh, 2.9) + 0.3
    dwarf = np.interp(teff, [4500, 6500], [4.65, 4.2])
    logg = np.interp(
        gravity, [0, 0.45, 0.55, 1], [giant - 0.6, giant + 0.6, dwarf - 0.4, dwarf + 0.35]
    )
    alpha_fe = known.usual_alpha(feh) + 0.45 * (alpha - 0.5)
    return [teff, max(logg, 0), feh, alpha_fe, known.usual_carbon(logg) + 0.8 * (carbon - 0.5)]


class EveryOtherLayer(AtmosphereGrid):
    """Atmospheres that halve the time of a synthesis, and move a blurred one by about 0.2%."""

    def __init__(self, grid: AtmosphereGrid) -> None:
        vars(self).update(vars(grid))

    def at(self, star: Star) -> Structure:
        return Structure(*(column[1::2].copy() for column in astuple(super().at(star))))


def make_synthesiser(atmospheres: AtmosphereGrid, lines: pd.DataFrame) -> Synthesiser:
    line_rich = (
        Star(teff=4000, logg=1.0, feh=0.3, vmic=2.0),
        Star(teff=5500, logg=2.0, feh=0.5, vmic=2.0),
        star_with(teff=4500, logg=2.0, feh=-2.0, alpha_fe=0.4, c_fe=2.4),
    )
    whole = Synthesiser(EveryOtherLayer(atmospheres), lines, [FINE_GRID], NEGLIGIBLE_OPACITY)
    return whole.pruned(line_rich, WEAKEST_LINE)


def blurred_flux(workshop: Workshop, synthesiser: Synthesiser, labels: Floats) -> Floats:
    """Each star's spectrum on WAVELENGTH."""
    flux, _ = workshop.synthesise(synthesiser, [star_with(*row) for row in labels.tolist()])
    return smoothed(flux, FINE_GRID, BASE_SIGMA_KMS, EVERY)
