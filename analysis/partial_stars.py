"""Stars of which a limited release has only some spectra, analysed on just those."""

from collections.abc import Sequence
from itertools import batched

from fibrecat.analysis.registry import ANALYSES
from fibrecat.analysis.rows import copy_results
from fibrecat.analysis.stars import job
from fibrecat.core.progress import warn
from fibrecat.core.settings import Settings
from fibrecat.db import versions
from fibrecat.db.connection import Connection
from fibrecat.db.stars import load_stars


def analyse_partial_stars(
    settings: Settings, connection: Connection, release: str, source_ids: Sequence[int]
) -> None:
    """Their rows go to the temporary tables from which the release is made."""
    analysis, version = ANALYSES["stars"], versions.current(connection, "stars")
    if version is None or versions.find(connection, analysis.identity(settings)) != version:
        warn(
            f"{len(source_ids)} stars that have other spectra too are PROVISIONAL, "
            f"because these are not the code and settings of stars version {version}."
        )
        return
    analyse, size = job.analyser(settings), job.batch_size(settings)
    for batch in map(list, batched(source_ids, size, strict=False)):
        stars = [star for star in load_stars(connection, batch, schema=release) if star]
        results = dict(zip(batch, analyse(stars), strict=True))
        copy_results(connection, "pg_temp", analysis, version, results)
