"""Choosing the lines to fit, by how clean they are in syntheses and in the observed Sun."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from fibrecat.analysis.star import SUN, Star
from fibrecat.analysis.synthesis.atmospheres import AtmosphereGrid
from fibrecat.analysis.synthesis.grid import Workshop, smoothed
from fibrecat.analysis.synthesis.sme import Synthesiser
from fibrecat.analysis.uves.broadening import broaden
from fibrecat.analysis.uves.segments import SIGMA_KMS, STEP_KMS, Rebinner, Segments
from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import velocity_grid

STARS = {"sun": SUN, "giant": Star.typical(4700, 2.4, 0.0), "halo": Star.typical(5500, 3.2, -2.0)}
SPECIES = ("Fe 1", "Fe 2", "Ca 1", "Mg 1")
WAVELENGTH = velocity_grid(4800, 6790, STEP_KMS)
# The gap between UVES's chips, then telluric water, oxygen and water again.
AVOIDED = ((5745, 5845), (5875, 6000), (6274, 6315), (6468, 6492))
BALMER_WINGS = {4861.32: 9.0, 6562.80: 20.0}  # half-widths in Å
PER_CLASS, FOR_HALO_STARS = 8, 32


def select_lines(
    workshop: Workshop, atmospheres: AtmosphereGrid, lines: pd.DataFrame, sun: Spectrum | None
) -> pd.DataFrame:
    """Species, wavelength and half-width of each line mask. `sun` must be at rest."""
    everything = Synthesiser(atmospheres, lines, [WAVELENGTH], 2e-3)
    everything = everything.pruned(list(STARS.values()), threshold=0.05)
    depths = _depths(workshop, everything)
    misfit = _misfit(sun, 1 - depths[0]) if sun else np.zeros(len(WAVELENGTH))
    present = [name for name in SPECIES if (everything.lines["species"] == name).any()]
    found = pd.concat(_measure(workshop, everything, name, depths, misfit) for name in present)
    avoided = np.any([found["wlcent"].between(*span) for span in AVOIDED], axis=0)
    found = found[~avoided & found["wlcent"].between(4803, 6787)].sort_values("misfit")

    iron = found.query("species == 'Fe 1' and sun > 0.1 and sun_share > 0.9 and giant_share > 0.85")
    classes = [np.digitize(iron["excit"], [1.7, 2.8, 3.9]), np.digitize(iron["sun"], [0.3, 0.55])]
    halo = found.query("species == 'Fe 1' and halo_share > 0.95 and sun_share > 0.85")
    chosen = [
        iron.groupby(classes).head(PER_CLASS),
        halo.nlargest(FOR_HALO_STARS, "halo"),
        found.query("species == 'Fe 2' and sun > 0.08 and sun_share > 0.7"),
        found.query("species == 'Ca 1' and sun > 0.1 and sun_share > 0.85 and misfit < 0.035"),
        found.query("species == 'Mg 1' and sun > 0.12 and sun_share > 0.8 and misfit < 0.06"),
        pd.DataFrame(BALMER_WINGS.items(), columns=["wlcent", "half_width"]).assign(species="H 1"),
    ]
    masks = pd.concat(chosen)[["species", "wlcent", "half_width"]].drop_duplicates()
    return masks.sort_values("wlcent", ignore_index=True)


def _misfit(sun: Spectrum, synthetic: Floats) -> Floats:
    """The rms difference around each pixel."""
    flux, ivar = Rebinner(sun).bins(0.0, Segments(WAVELENGTH))
    model = broaden(synthetic, sigma=2.7, vmac=3.5, vsini=1.6)
    scale = uniform_filter1d(model, 301) / np.maximum(uniform_filter1d(flux, 301), 1e-3)
    squares = np.where(ivar > 0, flux * scale - model, 1) ** 2
    return np.asarray(np.sqrt(uniform_filter1d(squares, 41).clip(0)))


def _depths(workshop: Workshop, synthesiser: Synthesiser) -> Floats:
    flux, continuum = workshop.synthesise(synthesiser, list(STARS.values()))
    return 1 - smoothed(flux / continuum, WAVELENGTH, SIGMA_KMS, every=1)


def _measure(
    workshop: Workshop, everything: Synthesiser, species: str, depths: Floats, misfit: Floats
) -> pd.DataFrame:
    """Each line's depth in each star, and its species' share of the absorption around it."""
    lines = everything.lines[everything.lines["species"] == species]
    alone = _depths(workshop, replace(everything, lines=lines))
    shares = uniform_filter1d(alone, 9) / np.maximum(uniform_filter1d(depths, 9), 1e-4)
    pixel = np.searchsorted(WAVELENGTH, lines["wlcent"]).clip(0, len(WAVELENGTH) - 1)
    # The mask follows the wings for as long as both stay 3% deep in the Sun.
    steps = np.arange(1, 150)
    sides = [alone[0].take(pixel[:, None] + side * steps, mode="clip") for side in (-1, 1)]
    wings = np.cumprod(np.minimum(*sides) > 0.03, axis=1).sum(axis=1)
    measured = lines.assign(
        **dict(zip(STARS, alone[:, pixel], strict=True)),
        **{f"{star}_share": share for star, share in zip(STARS, shares[:, pixel], strict=True)},
        misfit=misfit[pixel],
        half_width=np.maximum(wings * np.gradient(WAVELENGTH)[pixel], 0.25).round(2),
    )
    # Keep only the strongest line of each feature.
    strength = (lines["gflog"] - lines["excit"]).to_numpy()
    wavelength, width = measured[["wlcent", "half_width"]].to_numpy().T
    reach = np.abs(wavelength[:, None] - wavelength) < np.maximum(width[:, None], width)
    return measured[strength >= np.where(reach, strength, -np.inf).max(axis=1)]
