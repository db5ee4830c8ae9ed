"""`fibrecat report`: the papers' figures from a release, and the candidate browser."""

import json
import shutil
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from core.errors import FibrecatError
from db.connection import Connection
from reports import cluster
from reports.catalogue import Catalogue
from reports.figures import parameters, survey, velocities
from reports.figures.style import LABELS, NoDataError
from reports.manifest import GAIA_CREDIT
from reports.offsets import Estimate, Offset, offsets_by_group
from reports.releases import Release
from reports.site.browser import MOST_POINTS, write_browser
from reports.site.page import Section, cells, illustrated, write_page

NUMBERS = "validation.json"
NO_CLUSTER = (
    f"Ingest UVES spectra of {cluster.MIN_MEMBERS} or more members and a label table that gives "
    "them a `group`, then add `--cluster GROUP --isochrone FILE`."
)


def write_report(
    connection: Connection,
    release: Release,
    out: Path,
    model: Path,
    group: str | None,
    isochrone: Path | None,
) -> None:
    """The site is made aside and then moved in, with its index last."""
    if (out / "index.html").exists() and not (out / NUMBERS).exists():
        raise FibrecatError(f"{out / 'index.html'} is not from a report. Choose another folder.")
    isochrones = cluster.read_isochrones(isochrone) if isochrone else []
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".report-") as scratch:
        draft = Path(scratch)
        _write(Catalogue(connection, release.name), release, draft, model, group, isochrones)
        shutil.rmtree(out / "browser-data", ignore_errors=True)
        for path in sorted(draft.iterdir(), key=lambda path: path.name == "index.html"):
            path.replace(out / path.name)


def _write(
    catalogue: Catalogue,
    release: Release,
    folder: Path,
    model: Path,
    group: str | None,
    isochrones: list[cluster.Isochrone],
) -> None:
    mapped, labelled = catalogue.mapped(MOST_POINTS), catalogue.benchmarks
    in_cluster = labelled["group"].astype(str).str.lower() == (group or "").lower()
    members = labelled[in_cluster]
    pairs = labelled[~in_cluster].dropna(subset=["ref_teff", "ref_logg"], how="all")
    offsets = offsets_by_group(pairs)
    check = (
        cluster.check_cluster(members, isochrones) if len(members) >= cluster.MIN_MEMBERS else None
    )

    def draw_cluster() -> Figure:
        if check is None:
            raise NoDataError(NO_CLUSTER)
        return parameters.cluster(members, isochrones, check)

    show = partial(illustrated, folder)
    sections = [
        show(
            "sky", "Sky map", "Every spectrum with a position.", partial(survey.sky_map, catalogue)
        ),
        show(
            "snr",
            "S/N against G",
            "The dashed line marks S/N 5.",
            partial(survey.snr_against_magnitude, catalogue),
        ),
        show(
            "distributions",
            "Parallax, magnitude and colour",
            "Stars above S/N 5.",
            partial(survey.distributions, catalogue),
        ),
        show(
            "cmd",
            "Colour-magnitude diagram",
            "Stars with parallaxes good to 30%, and stacks of so many spectra by colour.",
            partial(survey.colour_magnitude, catalogue),
        ),
        show(
            "references",
            "Velocities against other surveys",
            "Unflagged spectra that pass the cuts of Hawkins et al. (2021), as measured.",
            partial(velocities.against_references, catalogue),
        ),
        Section(
            "Velocity zero points",
            "In km/s, from reference stars and repeat visits. The table of stars applies them.",
            missing=None
            if len(catalogue.zero_points)
            else "Ingest reference velocities or repeat visits.",
            table=cells(catalogue.zero_points),
        ),
        show(
            "repeats",
            "Repeat visits",
            "Precision against S/N, from pairs of visits.",
            partial(velocities.repeat_visits, catalogue),
        ),
        show(
            "tsne",
            "The t-SNE map",
            "Similar spectra lie together.",
            partial(parameters.tsne_map, mapped),
        ),
        show(
            "kiel", "Kiel diagram", "Unflagged fits.", partial(parameters.kiel_diagram, catalogue)
        ),
        show(
            "benchmarks",
            "Benchmark offsets",
            "Each star's mean offset, and the error model of Gavel et al. (2019, appendix F).",
            partial(parameters.benchmark_offsets, pairs),
            _offset_table(offsets),
        ),
        show(
            "cluster",
            "Cluster check",
            "Members against the isochrone, and a Deming regression of [Fe/H] on log g.",
            draw_cluster,
        ),
        Section(
            "Versions", GAIA_CREDIT, table=cells(catalogue.versions.drop(columns="model_checksum"))
        ),
    ]
    numbers = {
        "offsets": {
            g: {name: asdict(o) for name, o in found.items()} for g, found in offsets.items()
        },
        "cluster": check and asdict(check),
    }
    (folder / NUMBERS).write_text(json.dumps(numbers, indent=1))
    links = {NUMBERS: "Validation figures as JSON"}
    if len(mapped):
        write_browser(catalogue, mapped, release, model, folder)
        links = {"browser.html": "Candidate browser", **links}
    summary = ", ".join(f"{count:,} {name}" for name, count in catalogue.counts.items())
    paragraphs = [release.authors, release.abstract, f"Release {release.name} holds {summary}."]
    write_page(folder / "index.html", release.title, paragraphs, links, sections)


def _offset_table(offsets: dict[str, dict[str, Offset]]) -> pd.DataFrame:
    def text(estimate: Estimate, name: str) -> str:
        digits = 0 if name == "teff" else 3
        return f"{estimate.value:.{digits}f} ± {estimate.error:.{digits}f}"

    rows = [
        [
            group,
            LABELS[name],
            o.n_stars,
            o.n_spectra,
            *(text(e, name) for e in (o.pipeline, o.star_scatter, o.spectrum_scatter)),
        ]
        for group, found in offsets.items()
        for name, o in found.items()
    ]
    columns = [
        "group",
        "parameter",
        "stars",
        "spectra",
        "pipeline offset",
        "star scatter",
        "spectrum scatter",
    ]
    return pd.DataFrame(rows, columns=columns)
