"""Line lists in their published formats, merged and mended into what SME reads."""

import re
from collections.abc import Sequence
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd

from fibrecat.analysis.synthesis.text import read_text
from fibrecat.core.errors import naming, parsing
from fibrecat.core.wavelengths import vacuum_to_air

# SME's names: air wavelength, lower level in eV, log gf, then radiative, Stark and van der
# Waals damping, where 0 asks SME for its own estimate.
COLUMNS = ["species", "wlcent", "excit", "gflog", "gamrad", "gamqst", "gamvw"]
LEVELS = ["lower_level", "upper_level"]  # configuration and term, where a list names them
MOLECULES = {106: "CH", 107: "NH", 108: "OH", 112: "MgH", 114: "SiH", 606: "C2", 607: "CN"}
MOLECULES |= {608: "CO", 822: "TiO"}
IRON = 26
EV_PER_WAVENUMBER = 1.239842e-4
EV_ANGSTROM = 12394.97  # hc, for wavelengths in air

# Solar shares (Asplund et al. 2009, table 3), by species code and mass number.
ISOTOPE_SHARES = {
    3: {6: 0.076, 7: 0.924},
    29: {63: 0.692, 65: 0.308},
    56: {134: 0.024, 135: 0.066, 136: 0.079, 137: 0.112, 138: 0.717},
    60: {142: 0.27, 143: 0.12, 144: 0.237, 145: 0.088, 146: 0.171, 148: 0.057, 150: 0.056},
    62: {144: 0.031, 147: 0.15, 148: 0.112, 149: 0.138, 150: 0.074, 152: 0.268, 154: 0.228},
    63: {151: 0.478, 153: 0.522},
    106: {13: 0.011},
    112: {24: 0.79, 25: 0.10, 26: 0.11},
}


def read_line_lists(paths: Sequence[Path]) -> pd.DataFrame:
    """Merge lists. Within its own wavelength range, each replaces earlier ones' same species."""
    merged = balmer_lines()
    for path in paths:
        with naming(path), parsing("a MOOG, Turbospectrum or Kurucz line list"):
            lines = _mend(_parse(read_text(path)))
        overlap = merged["wlcent"].between(lines["wlcent"].min(), lines["wlcent"].max())
        merged = pd.concat([merged[~(overlap & merged["species"].isin(lines["species"]))], lines])
    merged[LEVELS] = merged[LEVELS].fillna("")
    return merged.sort_values("wlcent", kind="stable", ignore_index=True)


def _parse(text: str) -> pd.DataFrame:
    if text.startswith("'"):
        return _turbospectrum(text)
    return _kurucz_molecules(text) if re.match(r" *\d+\.\d{4}", text) else _moog(text)


def _turbospectrum(text: str) -> pd.DataFrame:
    rows = []
    blocks = re.split(r"(?m)^' *(\d+)\.(\d+) *' +(\d+) +\d+.*\n'.*\n", text)[1:]
    for code, isotope, ion, block in zip(*[iter(blocks)] * 4, strict=True):
        for line in block.splitlines() if int(code) > 1 else ():
            wlcent, excit, gflog, gamvw, _, gamrad, *stark = map(float, line.split("'")[0].split())
            gamrad = np.log10(gamrad) if gamrad > 1e5 else 0.0  # 1e5 is a placeholder
            kind = int(code), int(ion), int(isotope[-3:])
            levels = re.findall(r"[A-Z]{2}:([^ ']+ [^ ']+)", line) if int(code) == IRON else []
            names = levels if len(levels) == len(LEVELS) else ["", ""]
            rows.append(
                (*kind, wlcent, excit, gflog, gamrad, min([*stark[:1], 0.0]), gamvw, *names)
            )
    return pd.DataFrame(rows, columns=["code", "ion", "mass", *COLUMNS[1:], *LEVELS])


def _moog(text: str) -> pd.DataFrame:
    names = ["wlcent", "species", "excit", "gflog", "gamvw"]
    lines = pd.read_fwf(StringIO(text), widths=[10] * 5, skiprows=1, names=names)
    lines = lines[lines["wlcent"] > 0].copy()  # linemake heads components with their negated total
    code, decimals = np.divmod((lines.pop("species") * 1e5).round().astype(int), 100_000)
    mass = np.where(code < 100, decimals % 10_000 // 10, decimals % 100)
    mass[code == 112] = 0  # VALD's MgH values already hold the isotope's share
    return lines.assign(code=code, ion=decimals // 10_000 + 1, mass=mass, gamrad=0.0, gamqst=0.0)


def _kurucz_molecules(text: str) -> pd.DataFrame:
    spans = [(0, 10), (10, 17), (22, 32), (37, 48), (48, 52), (68, 70)]
    names = ["nm", "gflog", "first", "second", "code", "mass"]
    lines = pd.read_fwf(StringIO(text), colspecs=spans, names=names)
    excit = lines[["first", "second"]].abs().min(axis=1) * EV_PER_WAVENUMBER
    return lines.assign(wlcent=10 * lines["nm"], excit=excit, ion=1, gamrad=0, gamqst=0, gamvw=0)


def _mend(lines: pd.DataFrame) -> pd.DataFrame:
    from pysme.abund import elements

    names = dict(enumerate(elements, 1)) | MOLECULES
    lines = lines[lines["code"].isin(names) & (lines["code"] > 2) & (lines["ion"] <= 2)]
    isotopes = zip(lines["code"], lines["mass"], strict=True)
    share = [ISOTOPE_SHARES.get(code, {}).get(mass, 1.0) for code, mass in isotopes]
    return lines.assign(
        species=lines["code"].map(names) + " " + lines["ion"].astype(str),
        gflog=lines["gflog"] + np.log10(share),
        # From 0 to 20 these are Unsöld factors, which SME would take for damping constants.
        gamvw=lines["gamvw"].fillna(0).mask(lines["gamvw"].between(0, 20), 0.0),
    ).reindex(columns=[*COLUMNS, *LEVELS], fill_value="")


def balmer_lines() -> pd.DataFrame:
    """From the exact hydrogenic formulae. A series that stops early leaves a spike at the limit."""
    n = np.arange(3.0, 81.0)
    # The sum of 2s-np, 2p-nd and 2p-ns (Bethe & Salpeter 1957, section 63).
    decay = ((n - 2) / (n + 2)) ** (2 * n) / (n**2 - 4) ** 6
    gf = 2**14 / 3 * n**5 * (3 * n**2 - 4) * (5 * n**2 - 4) * decay
    vacuum = 1e8 / (109679.0 * (1 / 4 - 1 / n**2))
    return pd.DataFrame(
        {
            "species": "H 1",
            "wlcent": vacuum_to_air(vacuum),
            "excit": 10.199,
            "gflog": np.log10(gf),
            "gamrad": 8.8,
            "gamqst": 2.0,  # for hydrogen SME reads the two quantum numbers here
            "gamvw": n,
        }
    )
