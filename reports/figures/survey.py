"""The sample: Hawkins et al. (2021), figures 1, 2, 4 and 5."""

import warnings

import erfa
import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from fibrecat.analysis.candidates.features import WINDOW, rest_frame
from fibrecat.core.settings import CandidatesSettings
from fibrecat.db.spectra import load_spectra
from fibrecat.reports.catalogue import Catalogue
from fibrecat.reports.figures.style import BLUE, GREY, RED, dots, logarithmic, need, panels

NO_GAIA = (
    "Ingest Gaia rows and spectra of those stars: `fibrecat ingest gaia`, then `ingest hetdex`."
)
COLOUR_BINS = (-0.5, 0.5, 0.7, 0.9, 1.1, 1.4, 1.8, 2.3, 4.0)
PER_STACK = 200


def sky_map(catalogue: Catalogue) -> Figure:
    placed = catalogue.spectra.dropna(subset="ra")
    need(placed, "Ingest spectra that have positions.")
    longitude, latitude = erfa.icrs2g(*np.radians(placed[["ra", "dec"]].to_numpy()).T)
    figure, (axes,) = panels(width=8, subplot_kw={"projection": "aitoff"})
    axes.scatter(np.pi - (longitude + np.pi) % (2 * np.pi), latitude, c=RED, s=8, linewidths=0)
    ticks = np.arange(-120, 121, 60)
    axes.set_xticks(np.radians(ticks), [f"{-tick % 360}°" for tick in ticks])
    axes.grid(color=GREY, linewidth=0.4)
    axes.set(xlabel="Galactic longitude", ylabel="Galactic latitude")
    return figure


def snr_against_magnitude(catalogue: Catalogue) -> Figure:
    rows = catalogue.spectra.query("snr > 0 and phot_g_mean_mag > -5")
    need(rows, NO_GAIA)
    figure, (axes,) = panels()
    for instrument, part in rows.groupby("instrument"):
        axes.scatter(part["phot_g_mean_mag"], part["snr"], label=instrument, **dots(len(rows)))
    axes.axhline(5, color="black", linestyle="--", linewidth=0.8)
    logarithmic(axes.yaxis)
    axes.set(xlabel="G (mag)", ylabel="Median S/N per pixel")
    axes.legend()
    return figure


def distributions(catalogue: Catalogue) -> Figure:
    stars = catalogue.stars.query("snr > 5")
    need(stars, NO_GAIA)
    figure, axes = panels(3, width=3.6)
    titles = {"parallax": "Parallax (mas)", "phot_g_mean_mag": "G (mag)", "bp_rp": "BP − RP (mag)"}
    for panel, (name, title) in zip(axes, titles.items(), strict=True):
        if len(values := stars[name].dropna()):
            span = np.percentile(values, [0.5, 97 if name == "parallax" else 99.5])
            panel.hist(values, int(np.clip(len(values) ** 0.5, 8, 60)), range=span, color=BLUE)
        panel.set(xlabel=title, ylabel="Stars")
    return figure


def colour_magnitude(catalogue: Catalogue) -> Figure:
    """Where an extract has no parallax errors, parallaxes above 0.3 mas stand in for good ones."""
    stars = catalogue.stars.dropna(subset=["bp_rp", "phot_g_mean_mag"])
    stars = stars[stars["parallax"] > (stars["parallax_err"] / 0.3).fillna(0.3).clip(lower=1e-3)]
    need(stars, "Ingest Gaia rows with parallaxes and colours, and spectra of those stars.")
    stars = stars.assign(
        absolute=stars["phot_g_mean_mag"] + 5 * np.log10(stars["parallax"] / 100),
        bin=np.digitize(stars["bp_rp"], COLOUR_BINS),
    )
    figure, (diagram, stacks) = panels(2, width=5.6, width_ratios=(2, 3))
    figure.set_figheight(5.5)
    diagram.scatter(stars["bp_rp"], stars["absolute"], c=GREY, **dots(len(stars)))
    good = catalogue.spectra.query("snr > 5").dropna(subset="shift").merge(stars, on="source_id")
    for place, (number, part) in enumerate(good.groupby("bin")):
        colour = colormaps["plasma"](float(str(number)) / len(COLOUR_BINS))
        diagram.scatter(part["bp_rp"], part["absolute"], color=colour, **dots(len(stars)))
        chosen = part.iloc[:: 1 + len(part) // PER_STACK]
        spectra = load_spectra(catalogue.connection, chosen["spectrum_id"].tolist())
        rest = rest_frame(spectra, chosen["shift"].to_numpy(), CandidatesSettings())
        with warnings.catch_warnings(action="ignore"):  # pixels that no spectrum covers
            stack = np.nanmedian(np.where(rest.weight > 0, rest.flux, np.nan), axis=0)
        stacks.plot(WINDOW, stack.clip(0, 1.9) - place, color=colour, linewidth=0.7)
        stacks.text(WINDOW[-1] + 15, 1 - place, str(len(chosen)), va="center", fontsize=8)
    diagram.invert_yaxis()
    diagram.set(xlabel="BP − RP (mag)", ylabel="Absolute G (mag)")
    stacks.set(xlabel="Rest wavelength (Å)", ylabel="Median normalised flux, offset", yticks=[])
    return figure
