"""From a star's visits and its Gaia row to its own row."""

from collections.abc import Sequence

from fibrecat.analysis.stars.galaxy import Galaxy
from fibrecat.analysis.stars.orbits import with_orbits
from fibrecat.analysis.stars.result import StarResult
from fibrecat.analysis.stars.sums import Fit, fitted_sums
from fibrecat.analysis.stars.visits import combined
from fibrecat.analysis.stars.with_gaia import with_gaia
from fibrecat.db.stars import Star


def analyse(stars: Sequence[Star], fit: Fit, galaxy: Galaxy, threshold: float) -> list[StarResult]:
    pairs = zip(stars, fitted_sums(stars, fit), strict=True)
    results = [combined(star, sums, threshold) for star, sums in pairs]
    rows = [star.gaia for star in stars]
    return with_orbits(with_gaia(results, rows, galaxy), rows)
