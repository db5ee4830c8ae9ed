"""The sample: Hawkins et al. (2021), figures 1, 2, 4 and 5."""

import math
import warnings
from itertools import pairwise

import erfa
import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from fibrecat.analysis.candidates.features import WINDOW, rest_frame
from fibrecat.core.arrays import Floats
from fibrecat.core.settings import CandidatesSettings
from fibrecat.db.connection import Connection
from fibrecat.db.spectra import load_spectra
from fibrecat.reports.figures.style import (
    BLUE,
    GREY,
    LABELS,
    MOST_POINTS,
    RED,
    legend_above,
    logarithmic,
    need,
    panels,
    points,
)
from fibrecat.reports.sample import Sample

NO_GAIA = (
    "Ingest Gaia rows and spectra of those stars: `fibrecat ingest gaia`, then `ingest hetdex`."
)
LEAST_SNR = 5
COLOUR_EDGES = (-1.0, 0.5, 0.7, 0.9, 1.1, 1.4, 1.8, 2.3, 6.0)
PER_STACK = 200
PARALLAX_PRECISION = 0.3
# Where an extract has no parallax errors, parallaxes above this many mas stand in for good ones.
LARGE_PARALLAX = 0.3


def sky_map(stars: pd.DataFrame) -> Figure:
    need(placed := stars[["ra", "dec"]].dropna(), "Ingest spectra that have positions.")
    longitude, latitude = erfa.icrs2g(*np.radians(placed.to_numpy()).T)
    figure, (axes,) = panels(width=8, subplot_kw={"projection": "aitoff"})
    leftwards = np.pi - (longitude + np.pi) % (2 * np.pi)
    axes.scatter(leftwards, latitude, 16 if len(placed) < MOST_POINTS else 4, RED, linewidths=0)
    ticks = np.arange(-120, 121, 60)
    axes.set_xticks(np.radians(ticks), [f"{-tick % 360}°" for tick in ticks])
    axes.set_yticks(np.radians(ticks / 2), [f"{tick:.0f}°".replace("-", "−") for tick in ticks / 2])
    axes.grid(color=GREY, linewidth=0.4)
    axes.set(xlabel="Galactic longitude (deg)", ylabel="Galactic latitude (deg)")
    return figure


def snr_against_magnitude(sample: Sample) -> Figure:
    visits = sample.visits[["star", "instrument", "snr"]]
    rows = visits.join(sample.stars["phot_g_mean_mag"], on="star").dropna()
    need(rows := rows[rows["snr"] > 0], NO_GAIA)
    figure, (axes,) = panels()
    for instrument, part in rows.groupby("instrument"):
        points(axes, part["phot_g_mean_mag"], part["snr"], len(rows), label=instrument)
    axes.axhline(LEAST_SNR, color="black", linestyle="--", linewidth=0.8)
    logarithmic(axes.yaxis)
    axes.set(xlabel=LABELS["phot_g_mean_mag"], ylabel="Median S/N per pixel")
    legend_above(figure, axes)
    return figure


def distributions(stars: pd.DataFrame) -> Figure:
    names = ["parallax", "phot_g_mean_mag", "bp_rp"]
    need(good := stars.loc[stars["snr"] > LEAST_SNR, names].dropna(how="all"), NO_GAIA)
    figure, axes = panels(3, width=3.6)
    for panel, name in zip(axes, names, strict=True):
        if len(values := good[name].dropna()):
            least, most = np.percentile(values, [0.5, 97 if name == "parallax" else 99.5])
            bins = int(np.clip(len(values) ** 0.5, 8, 60))
            panel.stairs(*np.histogram(values, bins, (least, most)), fill=True, color=BLUE)
        panel.set(xlabel=LABELS[name], ylabel="Number of stars")
        panel.locator_params("y", integer=True)
    return figure


def colour_magnitude(sample: Sample, connection: Connection) -> Figure:
    """Stars with good parallaxes are placed by those alone, and stacked by colour."""
    columns = ["bp_rp", "phot_g_mean_mag", "parallax", "parallax_err", "distance"]
    stars = sample.stars[columns].dropna(subset=["bp_rp", "phot_g_mean_mag"])
    least = (stars["parallax_err"] / PARALLAX_PRECISION).fillna(LARGE_PARALLAX).clip(lower=1e-3)
    is_good = stars["parallax"] > least
    parsecs = (1000 / stars["parallax"]).where(is_good, stars["distance"])
    stars = stars.assign(absolute=stars["phot_g_mean_mag"] - 5 * np.log10(parsecs / 10))
    need(stars.dropna(subset="absolute"), f"{NO_GAIA} They need colours and parallaxes.")
    figure, (diagram, stacks) = panels(2, width=5.6, width_ratios=(2, 3))
    figure.set_figheight(5.5)
    points(diagram, stars["bp_rp"][~is_good], stars["absolute"][~is_good], len(stars), color=GREY)
    spectra = _best_spectra(sample.visits)
    for number, (blue, red) in enumerate(pairwise(COLOUR_EDGES)):
        part = stars[is_good & stars["bp_rp"].between(blue, red, inclusive="left")]
        colour = colormaps["turbo"](0.08 + 0.9 * number / (len(COLOUR_EDGES) - 2))
        points(diagram, part["bp_rp"], part["absolute"], len(stars), color=_darker(colour))
        if len(own := spectra[spectra.index.isin(part.index)]):
            chosen, place = own.iloc[:: math.ceil(len(own) / PER_STACK)], len(stacks.lines)
            stacks.plot(WINDOW, _stack(connection, chosen) - place, color=_darker(colour), lw=0.7)
            about = f"{blue:g} to {red:g} mag\n{len(chosen)} star{'s' * (len(chosen) > 1)}"
            stacks.text(WINDOW[-1] + 15, 1 - place, about, va="center", fontsize=8)
    diagram.invert_yaxis()
    diagram.set(xlabel=LABELS["bp_rp"], ylabel="Absolute G (mag)")
    stacks.set(xlabel="Rest wavelength (Å)", ylabel="Median normalised flux, in steps of −1")
    stacks.set_visible(bool(stacks.lines))
    return figure


def _darker(colour: tuple[float, ...]) -> Floats:
    """So that yellow shows on white."""
    return np.multiply(0.85, colour[:3])


def _best_spectra(visits: pd.DataFrame) -> pd.DataFrame:
    """Each star's best low-resolution visit, if that is good enough to stack."""
    is_good = ~visits["is_high"] & (visits["snr"] > LEAST_SNR) & visits["shift"].notna()
    good = visits.loc[is_good, ["star", "spectrum_id", "snr", "shift"]]
    return good.loc[good.groupby("star")["snr"].idxmax()].set_index("star")


def _stack(connection: Connection, visits: pd.DataFrame) -> Floats:
    spectra = load_spectra(connection, visits["spectrum_id"].tolist())
    rest = rest_frame(spectra, visits["shift"].to_numpy(), CandidatesSettings())
    with warnings.catch_warnings(action="ignore"):  # pixels that no spectrum covers
        median = np.nanmedian(np.where(rest.weight > 0, rest.flux, np.nan), axis=0)
    return np.asarray(median.clip(0, 1.9))
