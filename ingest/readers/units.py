"""The units that tables state for their columns."""

import re
import warnings
from functools import cache

# As people spell them, in lower case and without brackets.
SPELLINGS = {
    r"k|kelvins?": "K",
    r"km ?/? ?s(ec)?|km[ ._]?s(ec)?\W*1\W*|km_s|kmps": "km/s",
    r"m ?/ ?s(ec)?|m[ ._]?s(ec)?\W*1\W*|mps": "m/s",
    r"deg(rees?)?|°": "deg",
    r"h|hrs?|hours?": "hourangle",
    r"rad(ians?)?": "rad",
    r"mas ?/? ?y(ea)?r": "mas/yr",
    r"arcsec(onds?)?": "arcsec",
}


@cache
def factor(stated: str, wanted: str) -> float | None:
    """From a stated unit to ours: 1 if it is not understood, None if it measures something else."""
    bare = stated.strip().strip("[]()'\"")
    known = (unit for words, unit in SPELLINGS.items() if re.fullmatch(words, bare.lower()))
    if not wanted or not bare or (bare := next(known, bare)) == wanted:
        return 1.0
    from astropy import units

    with warnings.catch_warnings(action="ignore"):
        parsed = (units.Unit(bare, format=form, parse_strict="silent") for form in (None, "cds"))
        unit = next((u for u in parsed if not isinstance(u, units.UnrecognizedUnit)), None)
    if not isinstance(unit, units.UnitBase) or unit.is_equivalent(""):
        return 1.0
    return float(unit.to(wanted)) if unit.is_equivalent(wanted) else None
