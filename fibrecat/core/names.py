"""Names of stars, as people spell them."""

import re
import unicodedata

# SIMBAD's abbreviations, in the order of the alphabet, with final sigma before sigma.
ABBREVIATIONS = """alf bet gam del eps zet eta tet iot kap lam mu nu ksi omi pi rho sig sig tau ups
                   phi chi psi ome"""
_LETTERS = dict(zip(map(chr, range(ord("α"), ord("ω") + 1)), ABBREVIATIONS.split(), strict=True))
_SPELT_OUT = {unicodedata.name(c).split()[-1].lower(): short for c, short in _LETTERS.items()}
_SPELT_OUT |= {"lambda": "lam", "alp": "alf", "the": "tet", "khi": "chi"}


def star_key(name: str | None) -> str | None:
    """What all spellings of a name share: `δ Eri`, `* del Eri` and `Delta_Eri` give `deleri`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name or ""))
    words = re.findall(r"[α-ω]|[^\W\d_α-ω]+|\d+|\+", spaced.lower())
    if words and words[0] in (greek := _LETTERS | _SPELT_OUT):
        words[0] = greek[words[0]]
    if len(words) > 1 and words[0].isalpha():  # HD 010700, and SIMBAD's del01 Tau
        words[1] = words[1].lstrip("0") or words[1]
    return "".join(_LETTERS.get(word, word) for word in words) or None
