"""One spectrum beside its best model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fibrecat.analysis.result import Measurement
from fibrecat.analysis.star import LABELS
from fibrecat.analysis.uves import job
from fibrecat.analysis.uves.model import HighResolutionModel, load_model
from fibrecat.analysis.uves.profiles import spectroscopic
from fibrecat.analysis.uves.solution import Solution
from fibrecat.core.arrays import Floats
from fibrecat.core.flags import MEANINGS
from fibrecat.core.settings import Settings
from fibrecat.core.spectrum import Spectrum
from fibrecat.reports.figures.style import BLUE, GREY, RED

# Each quantity's name in a heading, its decimals and its unit.
SHOWN = {
    "teff": ("Teff", 0, " K"),
    "logg": ("log g", 2, ""),
    "feh": ("[Fe/H]", 2, ""),
    "vmic": ("vmic", 2, " km/s"),
    "vsini": ("v sin i", 1, " km/s"),
    "mg_fe": ("[Mg/Fe]", 2, ""),
    "ca_fe": ("[Ca/Fe]", 2, ""),
    "rv": ("rv", 1, " km/s"),
}
STRIPS, GAP_ANGSTROM = 9, 0.35
RESIDUAL_LEVEL = -0.15  # where zero lies, under the normalised flux
IRON_COLOURS = {"Fe I": "black", "Fe II": RED}


def plot_low(spectrum: Spectrum, model_flux: Floats, fitted: Measurement) -> Figure:
    """The whole spectrum with its model, over the residuals in units of the error."""
    figure = Figure((14, 6), layout="constrained")
    figure.suptitle(_heading(spectrum, fitted), parse_math=False)
    above, below = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    wavelength = spectrum.wavelength
    above.plot(wavelength, spectrum.flux, color="black", linewidth=0.5, label="data")
    above.plot(wavelength, model_flux, color=RED, linewidth=0.7, label="model")
    above.set(ylabel="Flux")
    above.legend()
    below.axhline(0, color=GREY)
    below.plot(
        wavelength, (spectrum.flux - model_flux) / spectrum.flux_err, color=BLUE, linewidth=0.5
    )
    below.set(xlabel="Wavelength (Å)", ylabel="Residual (σ)")
    modelled = np.isfinite(model_flux)
    if modelled.any():
        above.set(xlim=wavelength[modelled][[0, -1]], ylim=(0, 1.5 * model_flux[modelled].max()))
    return figure


def plot_high(
    spectrum: Spectrum, model_flux: Floats, fitted: Measurement, settings: Settings
) -> Figure:
    """Parameters and flags, every segment with its residuals, and the balance of iron's lines."""
    if fitted.solution is None:
        return plot_low(spectrum, model_flux, fitted)
    model = load_model(job.model_of(settings))
    solution = Solution.unpacked(fitted.solution, model)
    figure = Figure((20, 17))
    figure.suptitle(_heading(spectrum, fitted), y=0.99, fontsize=13, parse_math=False)
    margins: dict[str, Any] = {"left": 0.04, "right": 0.99, "top": 0.93, "bottom": 0.04}
    grid = figure.add_gridspec(
        STRIPS + 1, 2, hspace=0.3, wspace=0.08, height_ratios=[1] * STRIPS + [2], **margins
    )
    continuum = solution.continuum(model, spectrum.wavelength)
    curves = np.array(
        [solution.at_rest(spectrum.wavelength), spectrum.flux / continuum, model_flux / continuum]
    )
    for row, pieces in enumerate(_strips(curves)):
        _draw_strip(figure.add_subplot(grid[row, :]), pieces, model)
    panels = [figure.add_subplot(grid[-1, column]) for column in (0, 1)]
    _draw_iron(panels, fitted, solution, model)
    return figure


def _heading(spectrum: Spectrum, fitted: Measurement) -> str:
    parts = []
    for name, (label, decimals, unit) in SHOWN.items():
        value, error = getattr(fitted, name, None), getattr(fitted, f"{name}_err", None)
        if value is not None:
            relation = "<" if getattr(fitted, f"{name}_is_limit", False) else "="
            spread = "" if error is None else f" ± {error:.{decimals}f}"
            parts.append(f"{label} {relation} {value:.{decimals}f}{spread}{unit}")
    doubts = [f"{flag.name}: {text}" for flag, text in MEANINGS.items() if fitted.flags & flag]
    title = f"{spectrum.name}, S/N {spectrum.snr:.0f}"
    return "\n".join([title, ",   ".join(parts), ".  ".join(doubts) or "No flags"])


def _strips(curves: Floats) -> list[list[Floats]]:
    """The modelled stretches of rest wavelength, data and model, dealt into equal rows."""
    modelled = np.flatnonzero(np.isfinite(curves[2]))
    pieces = np.split(curves[:, modelled], np.flatnonzero(np.diff(modelled) > 1) + 1, axis=1)
    pieces = [piece for piece in pieces if np.isfinite(piece[1]).any()]
    lengths = np.array([np.ptp(piece[0]) + GAP_ANGSTROM for piece in pieces])
    rows = ((np.cumsum(lengths) - lengths / 2) / lengths.sum() * STRIPS).astype(int)
    return [[p for p, at in zip(pieces, rows, strict=True) if at == row] for row in np.unique(rows)]


def _draw_strip(axes: Axes, pieces: Sequence[Floats], model: HighResolutionModel) -> None:
    """Segments side by side: data in black, the model in red, their difference in blue."""
    start, places, names = 0.0, [], []
    for rest, data, fit in pieces:
        x = rest - rest[0] + start
        axes.plot(x, data, color="black", linewidth=0.7)
        axes.plot(x, fit, color=RED, linewidth=0.7)
        axes.fill_between(x, RESIDUAL_LEVEL, RESIDUAL_LEVEL + data - fit, color=BLUE, linewidth=0.3)
        lines = model.lines[(model.lines["wlcent"] > rest[0]) & (model.lines["wlcent"] < rest[-1])]
        species = dict.fromkeys(spectroscopic(name) for name in lines["species"])
        places.append(x.mean())
        names.append(
            f"{', '.join(species)}\n{(lines['wlcent'] if len(lines) else rest).mean():.1f}"
        )
        start = x[-1] + GAP_ANGSTROM
    axes.set(xlim=(0, start), ylim=(2 * RESIDUAL_LEVEL, 1.15), yticks=[0, 0.5, 1])
    axes.set_xticks(places, names, fontsize=8)


def _draw_iron(
    panels: Sequence[Axes], fitted: Measurement, solution: Solution, model: HighResolutionModel
) -> None:
    """A slope with excitation faults Teff, one with strength vmic, and a gap between ions log g."""
    labels = np.array([solution.values[name] for name in LABELS])
    profiles, wavelengths = model.profiles.at(labels), model.profiles.lines["wlcent"]
    for species, colour in IRON_COLOURS.items():
        rows = [
            r
            for r in getattr(fitted, "line_abundances", ())
            if r.species == species and not r.is_limit
        ]
        places = [np.abs(wavelengths - row.wavelength).argmin() for row in rows]
        excess = np.zeros(len(wavelengths))
        excess[places] = [row.x_fe for row in rows]
        strength = (profiles.growth(excess)[0] - np.log10(wavelengths))[places]
        for axes, x in zip(panels, ([row.excitation for row in rows], strength), strict=True):
            axes.plot(
                x,
                solution.values["feh"] + excess[places],
                "o",
                color=colour,
                label=species,
                markersize=4,
            )
    for axes, label in zip(panels, ("Excitation (eV)", "log (equivalent width / λ)"), strict=True):
        axes.axhline(solution.values["feh"], color=GREY, zorder=0)
        axes.set(xlabel=label, ylabel="[Fe/H]")
    panels[0].legend()
