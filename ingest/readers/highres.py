"""The readers of one spectrum, by the names that the loaders import."""

from fibrecat.ingest.readers.spectra import Stated
from fibrecat.ingest.readers.spectra import read_spectrum as read_high_resolution

__all__ = ["Stated", "read_high_resolution"]
