"""From a star's visits and its Gaia row to its own row."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from fibrecat.analysis.rv.result import Result
from fibrecat.analysis.stars import visits
from fibrecat.analysis.stars.galaxy import Galaxy
from fibrecat.analysis.stars.orbits import with_orbits
from fibrecat.analysis.stars.result import StarResult
from fibrecat.analysis.stars.with_gaia import with_gaia
from fibrecat.core.spectrum import Spectrum
from fibrecat.db.stars import Star


def analyse(
    stars: Sequence[Star],
    fit: Callable[[Sequence[Spectrum]], Sequence[Result]],
    galaxy: Galaxy,
    threshold: float,
) -> list[StarResult]:
    groups = [(i, group) for i, star in enumerate(stars) for group in visits.groups(star)]
    spectra, sums = [visits.added(stars[i], group) for i, group in groups], defaultdict(list)
    for (i, group), spectrum, fitted in zip(groups, spectra, fit(spectra), strict=True):
        sums[i].append(visits.as_visit(group, spectrum, fitted))
    results = [visits.combined(star, sums[i], threshold) for i, star in enumerate(stars)]
    rows = [star.gaia for star in stars]
    return with_orbits(with_gaia(results, rows, galaxy), rows)
