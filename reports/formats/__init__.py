"""Table formats. Every writer streams, and gives the same bytes for the same table."""

from collections.abc import Callable
from pathlib import Path

from fibrecat.reports.formats.arrow import write_csv, write_parquet
from fibrecat.reports.formats.fits import write_fits
from fibrecat.reports.formats.mrt import write_mrt
from fibrecat.reports.formats.table import Table
from fibrecat.reports.formats.votable import write_votable

WRITERS: dict[str, Callable[[Table, Path], None]] = {
    ".fits": write_fits,
    ".parquet": write_parquet,
    ".vot": write_votable,
    ".csv": write_csv,
    ".mrt": write_mrt,
}
