"""The report's sections, in the order of the papers."""

from collections.abc import Iterator
from functools import partial

from fibrecat.reports.catalogue import Catalogue
from fibrecat.reports.figures import benchmarks, parameters, survey, velocities
from fibrecat.reports.figures.style import MOST_POINTS
from fibrecat.reports.manifest import GAIA_CREDIT
from fibrecat.reports.offsets import MIN_REPEATS, MIN_STARS
from fibrecat.reports.repeats import repeat_pairs
from fibrecat.reports.site import tables
from fibrecat.reports.site.page import Section
from fibrecat.reports.validation import Validation

SCATTER = "Scatter is 1.48 times the median absolute deviation."


def sections(catalogue: Catalogue, validation: Validation) -> Iterator[Section]:
    yield _counts(catalogue)
    yield from _of_the_sample(catalogue)
    yield from _of_velocities(catalogue)
    yield from _of_parameters(catalogue)
    yield from _of_benchmarks(validation)
    yield Section(
        "versions",
        "Versions",
        "The version of each analysis. A dash means that a column does not apply to it.",
        table=tables.versions(catalogue.versions),
        note=GAIA_CREDIT,
    )


def _counts(catalogue: Catalogue) -> Section:
    stars, share = catalogue.sample.stars, catalogue.sample.share
    notes = {
        "The figures and the browser also show stars with no Gaia source, by the values of their "
        "best spectrum.": stars["source_id"].isna().any(),
        f"Where a figure has over {MOST_POINTS:,} stars, its colours are the means or counts in "
        "small cells.": len(stars) > MOST_POINTS,
        f"The figures show an even {share:.0%} of the stars.": share < 1,
    }
    return Section(
        "counts",
        "Counts",
        "A star is a row of `stars`: a Gaia source, with all its visits combined.",
        table=tables.counts(catalogue),
        note=" ".join(note for note, applies in notes.items() if applies),
    )


def _of_the_sample(catalogue: Catalogue) -> Iterator[Section]:
    sample = catalogue.sample.even
    yield Section(
        "sky",
        "Sky map",
        "Every star with a position. The stars of one field merge into one dot.",
        partial(survey.sky_map, sample.stars),
    )
    yield Section(
        "snr",
        "S/N against G",
        f"A point for each visit. The dashed line marks S/N {survey.LEAST_SNR}.",
        partial(survey.snr_against_magnitude, sample),
    )
    yield Section(
        "distributions",
        "Parallax, magnitude and colour",
        f"Stars whose best visit is above S/N {survey.LEAST_SNR}, without the extreme tails.",
        partial(survey.distributions, sample.stars),
    )
    yield Section(
        "cmd",
        "Colour–magnitude diagram",
        f"Coloured stars are placed by parallaxes good to {survey.PARALLAX_PRECISION:.0%}. Grey "
        "ones have a poorer parallax or none, and are placed by their `distance`, which rests on "
        "isochrones. Extinction is not removed. Beside them are the median spectra of up to "
        f"{survey.PER_STACK} of the coloured stars in each range of BP − RP.",
        partial(survey.colour_magnitude, sample, catalogue.connection),
    )


def _of_velocities(catalogue: Catalogue) -> Iterator[Section]:
    yield Section(
        "references",
        "Velocities against other surveys",
        "Unflagged low-resolution visits that pass the cuts of Hawkins et al. (2021), before any "
        f"zero point is applied. {SCATTER}",
        partial(velocities.references, catalogue.references),
    )
    has_rows = not catalogue.zero_points.empty
    yield Section(
        "zero-points",
        "Velocity zero points",
        "The zero point is our velocity less the reference surveys', and `stars` subtracts it. "
        "The error floor is the scatter of repeat visits beyond their quoted errors.",
        table=tables.zero_points(catalogue.zero_points),
        note="A dash means that there are too few references, fields or pairs to measure it, "
        "so that nothing is applied. An instrument with neither references nor pairs has no row.",
        missing="" if has_rows else "Ingest reference velocities or repeat visits.",
    )
    pairs = repeat_pairs(catalogue.sample.even.visits)
    yield Section(
        "repeats",
        "Repeat visits",
        "The precision of one visit is the scatter of the differences between two unflagged visits "
        f"to a star, over √2. {SCATTER}",
        partial(velocities.repeat_visits, pairs),
        tables.repeat_precision(pairs),
        "An instrument's first row has all its pairs. Where its quoted statistical errors are "
        "right, the last column is near 1.",
    )


def _of_parameters(catalogue: Catalogue) -> Iterator[Section]:
    stars = catalogue.sample.even.stars
    yield Section(
        "tsne",
        "The t-SNE map",
        "Stars with similar spectra lie together, each at the place of its best visit. Colours are "
        "other surveys' values if there are any. Grey stars have no such value.",
        partial(parameters.tsne_map, stars, catalogue.labels),
    )
    yield Section(
        "kiel",
        "Kiel diagram",
        "Unflagged stars, by the resolution of the spectra that lead in their parameters.",
        partial(parameters.kiel_diagram, stars),
    )
    yield Section(
        "abundances",
        "[α/Fe] and [C/Fe]",
        "Unflagged stars, without upper limits. Those above the dashed line, at [C/Fe] = "
        f"+{parameters.CARBON_RICH} dex, are carbon-rich. At low resolution a prior draws weak "
        "measurements towards the Milky Way's usual values, which narrows the sequences.",
        partial(parameters.abundance_planes, stars),
    )
    yield Section(
        "orbits",
        "Energy and angular momentum",
        "Unflagged stars with orbits. The disc lies along the lower right edge, and the halo about "
        "Lz = 0. Stars above an energy of 0 would be unbound.",
        partial(parameters.energy_diagram, stars),
    )


def _of_benchmarks(validation: Validation) -> Iterator[Section]:
    yield Section(
        "benchmarks",
        "Benchmark offsets",
        "A point is the mean of a star's unflagged high-resolution fits, less its reference value. "
        "Its bar joins the error of that mean with the reference's, where either is known.",
        partial(benchmarks.offsets, validation),
        tables.offsets(validation.offsets),
        "The mean and the rms about zero are those of the points. The terms of Gavel et al. (2019, "
        "appendix F) are given, as the posterior's median and half its central 68%, only where "
        f"there are stars enough. The pipeline offset takes {MIN_STARS} stars. The scatters "
        f"between stars and between spectra also take {MIN_REPEATS} repeated spectra.",
    )
    yield Section(
        "cluster",
        "Cluster check",
        "Members' unflagged fits against the isochrone, with 1σ errors in grey, and a Deming "
        "regression of [Fe/H] on log g. A cluster has one [Fe/H], so the slope should be about 0. "
        "Its error is by jackknife. That of the mean takes the fits' errors to be independent.",
        partial(benchmarks.cluster, validation),
    )
