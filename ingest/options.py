"""From what the operator has stated to what the readers take."""

from fibrecat.core.spectrum import Frame, Medium
from fibrecat.ingest.loader import Options
from fibrecat.ingest.readers.spectra import Stated


def stated(options: Options) -> Stated:
    frame, medium = options.get("frame"), options.get("medium")
    numbers = {key: options[key] for key in ("resolving_power", "ra", "dec") if key in options}
    return Stated(frame=frame and Frame(frame), medium=medium and Medium(medium), **numbers)
