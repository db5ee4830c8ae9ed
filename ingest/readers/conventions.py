"""The signs that a file gives of its medium and frame, and what its pipeline is known to do."""

import re

from fibrecat.core.errors import BadInputError
from fibrecat.core.spectrum import Frame, Medium
from fibrecat.ingest.readers import headers
from fibrecat.ingest.readers.axes import is_vacuum_unit, order_polynomials
from fibrecat.ingest.readers.fields import Field
from fibrecat.ingest.readers.headers import Header

FRAMES = {"TOPO": Frame.TOPOCENTRIC, "HELI": Frame.HELIOCENTRIC, "BARY": Frame.BARYCENTRIC}
# Words in INSTRUME. HARPS changed medium with its pipeline, and HIRES's pipelines differ.
INSTRUMENTS = {
    Medium.VACUUM: r"ESPRESSO|NIRPS|CARMENES|NEID|EXPRES|KPF|HPF|MAROON|STIS|COS|APOGEE|BOSS|SDSS"
    r"|DESI|LAMOST|MANGA",
    Medium.AIR: r"UVES|FLAMES|GIRAFFE|FEROS|HARPS-?N?|HARPN|SOPHIE|ELODIE|CORALIE|FIES|HERMES"
    r"|NARVAL|ESPADONS|MIKE|HDS|TRES|PEPSI|CHIRON|X-?SHOOTER|FORS\d?|EFOSC\d?",
}
_PHRASES = re.compile(
    r"(?:air|vac\w*) ?(?:to|2|->) ?(air|vac)|(air|vac)(?:uum)?\W+wave"
    r"|wave\w*(?:\W+(?:scale|is|are|given|in|converted|to|ang\w*|nm|a))*\W+(air|vac)"
)


def medium_in(words: str) -> Medium | None:
    """From a label such as `wave_vac`, `WavelengthAir` or "Air wavelength"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", words).lower()
    if _PHRASES.search(spaced):
        return _medium_in_prose(spaced)
    is_air = re.search(r"(?<![b-z])air(?!mass)|(wave|length|lambda|lam|wl)air|^awav", spaced)
    if bool(is_air) == ("vac" in spaced):
        return None
    return Medium.AIR if is_air else Medium.VACUUM


def _medium_in_prose(prose: str) -> Medium | None:
    """From the last line that speaks of it, for a history runs forwards."""
    lines = [line for line in prose.lower().splitlines() if "air" in line or "vac" in line]
    for line in reversed(lines):
        if (found := _PHRASES.search(line)) and not re.search(r"\b(no|not|if|use)\b", line):
            return Medium.AIR if "air" in found.groups() else Medium.VACUUM
    return None


def column_medium(field: Field) -> Medium | None:
    """What a column of wavelengths says of itself."""
    if "obs.atmos" in field.ucd:
        return Medium.AIR
    if is_vacuum_unit(field.unit):
        return Medium.VACUUM
    return medium_in(field.name) or medium_in(field.unit) or medium_in(field.description)


def axis_medium(header: Header, axis: int) -> Medium | None:
    """What an image's axis says of itself."""
    kind = headers.text(header, f"CTYPE{axis}") or ""
    if kind.startswith(("FREQ", "WAVN", "ENER")):
        return Medium.VACUUM
    labels = [headers.text(header, f"{key}{axis}") or "" for key in ("CTYPE", "CUNIT", "CNAME")]
    labels += [headers.comment(header, f"{key}{axis}") for key in ("CRVAL", "CDELT")]
    labels += [headers.text(header, f"WAT{axis}_001") or ""]
    return next(filter(None, map(medium_in, labels)), None)


def stated_medium(header: Header) -> Medium | None:
    """What a keyword says outright."""
    if stated := headers.text(header, "MEDIUM", "AIRORVAC"):
        if stated.lower()[:3] not in ("air", "vac"):
            raise BadInputError(f"has MEDIUM = {stated!r}, which is neither air nor vacuum")
        return Medium.AIR if stated.lower().startswith("air") else Medium.VACUUM
    answer = str(headers.value(header, "VACUUM")).strip().lower()
    if answer in ("true", "t", "yes", "1", "false", "f", "no", "0"):
        return Medium.VACUUM if answer[0] in "ty1" else Medium.AIR
    return medium_in(headers.text(header, "WAVETYPE", "WAVE_REF", "WAVEREF", "AIR_VAC") or "")


def pipeline_medium(header: Header) -> Medium | None:
    """Pipelines that write nothing but vacuum, and do not say so."""
    is_pypeit = headers.text(header, "PYPELINE", "PYP_SPEC") is not None
    return Medium.VACUUM if is_pypeit or _is_from_espresso_pipeline(header) else None


def customary_medium(header: Header) -> Medium | None:
    """What is usual for such a file. The user, or the spectrum itself, may say otherwise."""
    if remarked := _medium_in_prose(headers.remarks(header)):
        return remarked
    instrument = (headers.text(header, "INSTRUME") or "").upper()
    known = (m for m, names in INSTRUMENTS.items() if re.search(rf"\b({names})\b", instrument))
    by_iraf = headers.text(header, "WAT0_001", "IRAF-TLM") and Medium.AIR
    custom = next(known, by_iraf or None)
    # WAVE means vacuum in the standard, but is widely written for air, so it only casts doubt.
    is_wave = re.fullmatch(r"WAVE(-\w+)?", headers.text(header, "CTYPE1") or "")
    return None if is_wave and custom is Medium.AIR else custom


def stated_frame(header: Header) -> Frame | None:
    if stated := headers.text(header, "SPECSYS"):
        return FRAMES.get(stated.upper()[:4], Frame.UNKNOWN)
    return FRAMES.get((headers.text(header, "VEL_TYPE") or "").upper()[:4])  # PypeIt's


def column_frame(field: Field) -> Frame | None:
    named = re.search("TOPO|HELI|BARY|REST", field.name.upper())
    return FRAMES.get(named[0], Frame.UNKNOWN) if named else None


def customary_frame(header: Header) -> Frame | None:
    if order_polynomials(header) and headers.number(header, "NAXIS") == 2:  # e2ds, but not s1d
        return Frame.TOPOCENTRIC
    return Frame.BARYCENTRIC if _is_from_espresso_pipeline(header) else None


def _is_from_espresso_pipeline(header: Header) -> bool:
    """It also reduces HARPS, HARPS-N and NIRPS, whose older pipelines wrote air."""
    product = headers.text(header, "ESO PRO CATG", "TNG PRO CATG") or ""
    pipeline = headers.text(header, "ESO PRO REC1 PIPE ID") or ""
    return re.match(r"S[12]D(_|$)", product) is not None or pipeline.startswith("espdr")
