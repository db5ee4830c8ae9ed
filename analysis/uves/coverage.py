"""Whether a spectrum can be fitted at all. Ingest asks that of each, so this module is light."""

from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from fibrecat.analysis import modelfile
from fibrecat.analysis.uves.segments import FLAT, GAP_PIXELS, STEP_KMS, Segments
from fibrecat.core.errors import BadInputError
from fibrecat.core.spectrum import Spectrum, quick_median
from fibrecat.core.wavelengths import C_KMS

MIN_SEGMENTS = 10
MAX_PIXEL_KMS = 10.0
RED_ENOUGH, BLUE_ARM_ENDS = 5000.0, 5100.0  # Å
SAMPLED = 20  # one pixel in so many gives the typical width


@cache
def segments_of(model: Path) -> Segments:
    return Segments(modelfile.read_array(model, "wavelength"))


def check_coverage(spectrum: Spectrum, segments: Segments) -> None:
    """Refuse a spectrum that no fit could make anything of."""
    wavelength, good = spectrum.wavelength, spectrum.good
    first, last = wavelength[good.argmax()], wavelength[-1 - good[::-1].argmax()]
    pixel_kms = quick_median(np.log(wavelength[1::SAMPLED] / wavelength[:-1:SAMPLED])) * C_KMS
    if pixel_kms > MAX_PIXEL_KMS:
        raise BadInputError(
            f"has pixels of {pixel_kms:.0f} km/s, too coarse. Is it for `ingest spectra`?"
        )

    def is_covered(segment: int) -> bool:
        ends = segments.wavelength[[segments.bounds[segment], segments.bounds[segment + 1] - 1]]
        part = slice(*np.searchsorted(wavelength, ends))
        widths = np.diff(np.log(wavelength[part.start : part.stop + 1]), append=np.inf) * C_KMS
        widths = widths[: part.stop - part.start]
        seen = good[part] & (widths < GAP_PIXELS * pixel_kms)
        if widths[seen].sum() <= segments.fewest_pixels[segment] * STEP_KMS:
            return False
        level = (flux := spectrum.flux[part][seen]).mean()
        return bool(np.abs(flux - level).mean() > FLAT * level > 0)

    covered = filter(is_covered, range(len(segments)))
    if (count := len([*islice(covered, MIN_SEGMENTS)])) < MIN_SEGMENTS or last < RED_ENOUGH:
        hint = " Is it the blue arm?" if last < BLUE_ARM_ENDS else ""
        raise BadInputError(
            f"covers {first:.0f}-{last:.0f} Å, which holds {count + len([*covered])} of the "
            f"{len(segments)} fitted segments.{hint}"
        )
