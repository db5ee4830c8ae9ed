"""The glossary's units, as each standard spells them."""

from dataclasses import replace

from fibrecat.db.glossary import Term

_ANGSTROM = "0.1nm"  # CDS and VOUnits both deprecate the name


def for_fits(term: Term) -> Term:
    """FITS has no unit for a logarithmic ratio, so the description carries it."""
    if term.unit == "dex":
        return replace(term, unit="", description=term.comment)
    return term


def for_vo(term: Term) -> Term:
    """VOUnits has none either, but takes a unit that it does not know if that is in quotes."""
    return replace(term, unit={"dex": "'dex'", "Angstrom": _ANGSTROM}.get(term.unit, term.unit))


def for_cds(term: Term) -> Term:
    """Brackets mean a logarithm, and dashes no unit."""
    if term.unit == "dex":
        return replace(term, unit="[cm/s2]" if "phys.gravity" in term.ucd else "[-]")
    return replace(term, unit=term.unit.replace("Angstrom", _ANGSTROM).replace("**", "") or "---")
