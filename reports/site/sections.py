"""The report's sections, in the order of the papers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from fibrecat.reports.catalogue import Catalogue
from fibrecat.reports.figures import parameters, survey, velocities
from fibrecat.reports.figures.style import LABELS
from fibrecat.reports.manifest import GAIA_CREDIT
from fibrecat.reports.offsets import Offset
from fibrecat.reports.site.page import Section
from fibrecat.reports.validation import Validation

OFFSET_COLUMNS = ["pipeline offset", "star scatter", "spectrum scatter"]


def sections(
    catalogue: Catalogue, mapped: pd.DataFrame, validation: Validation, folder: Path
) -> Iterator[Section]:
    """Their figures are drawn into `folder`."""
    section = Section("Sky map", "Every spectrum with a position.")
    yield section.drawn(folder / "sky.png", partial(survey.sky_map, catalogue))

    section = Section("S/N against G", "The dashed line marks S/N 5.")
    yield section.drawn(folder / "snr.png", partial(survey.snr_against_magnitude, catalogue))

    section = Section("Parallax, magnitude and colour", "Stars above S/N 5.")
    yield section.drawn(folder / "distributions.png", partial(survey.distributions, catalogue))

    caption = "Stars with parallaxes good to 30%, and stacks of so many spectra by colour."
    section = Section("Colour-magnitude diagram", caption)
    yield section.drawn(folder / "cmd.png", partial(survey.colour_magnitude, catalogue))

    caption = "Unflagged spectra that pass the cuts of Hawkins et al. (2021), as measured."
    section = Section("Velocities against other surveys", caption)
    yield section.drawn(folder / "references.png", partial(velocities.references, catalogue))

    caption = "In km/s, from reference stars and repeat visits. The table of stars applies them."
    advice = None if len(catalogue.zero_points) else "Ingest reference velocities or repeat visits."
    yield Section("Velocity zero points", caption, catalogue.zero_points, missing=advice)

    section = Section("Repeat visits", "Precision against S/N, from pairs of visits.")
    yield section.drawn(folder / "repeats.png", partial(velocities.repeat_visits, catalogue))

    section = Section("The t-SNE map", "Similar spectra lie together.")
    yield section.drawn(folder / "tsne.png", partial(parameters.tsne_map, mapped))

    section = Section("Kiel diagram", "Unflagged fits.")
    yield section.drawn(folder / "kiel.png", partial(parameters.kiel_diagram, catalogue))

    caption = "Each star's mean offset, and the error model of Gavel et al. (2019, appendix F)."
    section = Section("Benchmark offsets", caption, _offset_table(validation.offsets))
    yield section.drawn(folder / "benchmarks.png", partial(parameters.offsets, validation))

    caption = "Members against the isochrone, and a Deming regression of [Fe/H] on log g."
    section = Section("Cluster check", caption)
    yield section.drawn(folder / "cluster.png", partial(parameters.cluster, validation))

    yield Section("Versions", GAIA_CREDIT, catalogue.versions.drop(columns="model_checksum"))


def _offset_table(offsets: dict[str, dict[str, Offset]]) -> pd.DataFrame:
    rows = []
    for group, found in offsets.items():
        for name, offset in found.items():
            digits = 0 if name == "teff" else 3
            estimates = offset.pipeline, offset.star_scatter, offset.spectrum_scatter
            texts = [f"{each.value:.{digits}f} ± {each.error:.{digits}f}" for each in estimates]
            rows.append([group, LABELS[name], offset.n_stars, offset.n_spectra, *texts])
    return pd.DataFrame(rows, columns=["group", "parameter", "stars", "spectra", *OFFSET_COLUMNS])
