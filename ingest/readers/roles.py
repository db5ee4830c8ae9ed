"""Which column or extension holds what, by its name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fibrecat.ingest.readers.fields import Field

# Patterns for names without case or punctuation, best first.
_NOT_A_VALUE = "(?!.*(err|sig|unc|var|mask|qual|flag))"
WAVELENGTH = (
    f"(air(wave|lam).*|(wave|lam|wl).*air.*|awav){_NOT_A_VALUE}",
    f"(air|vac|vacuum|obs)?(wave|lambda){_NOT_A_VALUE}(?!.*rest).*",
    "(wl|wvl|wav|lam)(vac|vacuum|obs|nm|a|aa)?|angstroms?|nm",
    "(log|ln)(10)?(lam|wav).*",
    "(opt|box|sci|bary|helio|rest)?(wave|lambda).*|spectral(axis|coord)|disp(ersion)?|freq(uency)?",
    "wavenumber|arg",
)
# ESO's FLUX_REDUCED has no response curve's ripples in it.
FLUX = (
    "fluxreduced",
    "flux",
    f"(norm[a-z]*)?(flux|intensity|counts){_NOT_A_VALUE}.*",
    "(final)?spec(trum)?(flux)?|sci(data|flux)?|optcounts|boxcounts|f?lam(bda)?flux|flam(bda)?",
    "data|signal|nflux|fnorm|f|norm(ali[sz]ed)?|fun",
)
INVERSE_VARIANCE = "(flux|final|optcounts|boxcounts)?(ivar|invvar|inversevariance)"
VARIANCE = "(flux|sci|spec)?var(iance)?|stat"
RELATIVE_ERROR = "rel(ative)?err(or)?"
SIGNAL_TO_NOISE = "snr?"
ERROR = (
    "errreduced",
    "err",
    "(flux)?(err|sig(?!nal)|unc|noise).*|eflux",
    INVERSE_VARIANCE,
    "(spec|spectrum|stat|f|flam|norm|normflux)(err|error|sigma)|e(spec|flam)|dflux|std(dev)?",
    VARIANCE,
    RELATIVE_ERROR,
    SIGNAL_TO_NOISE,
)
BAD_PIXELS = "qual(ity|data|flags?)?|dq|bad(pix|pixels?|mask)?|bpm|andmask"
EITHER_SENSE = "(pix|pixel|opt|box|flux)?(mask|flags?)|status|good|gpm|valid"
QUALITY = (BAD_PIXELS, EITHER_SENSE)
UCDS = {WAVELENGTH: r"em\.(wl|freq)", FLUX: r"phot\.(flux|count)", ERROR: r"stat\.error;phot"}


@dataclass(frozen=True)
class Roles:
    """Places in a list of columns."""

    wavelength: int
    flux: int
    error: int | None
    quality: int | None


def key_of(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def is_one_of(name: str, patterns: Sequence[str]) -> bool:
    return any(re.fullmatch(pattern, key_of(name)) for pattern in patterns)


def find(fields: Sequence[Field], patterns: tuple[str, ...]) -> int | None:
    """The place of the best match, by name or else by UCD."""
    keys, ucd = [key_of(field.name) for field in fields], UCDS.get(patterns)
    named = (i for p in patterns for i, key in enumerate(keys) if re.fullmatch(p, key))
    described = (i for i, field in enumerate(fields) if ucd and re.match(ucd, field.ucd))
    return next(named, next(described, None))


def find_roles(fields: Sequence[Field]) -> Roles | None:
    wavelength, flux = find(fields, WAVELENGTH), find(fields, FLUX)
    if wavelength is None or flux is None or wavelength == flux:
        return None
    return Roles(wavelength, flux, find(fields, ERROR), find(fields, QUALITY))
