"""Reference values from other surveys, under their own column names and null markers."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers.cells import release_in
from fibrecat.ingest.readers.conversion import to_ids
from fibrecat.ingest.readers.desi import RELEASES
from fibrecat.ingest.readers.tables import (
    Column,
    Matched,
    check_mapping,
    match_table,
    off_the_sky,
    releases_in,
)

# Ours first; then LAMOST's, SEGUE's, APOGEE's, VizieR's, GALAH's, DESI's and SDSS-V's.
RV = "rv elodiervfinal rvadop vhelioavg vhelio hrv radialvelocity rvcomp1 rvgalah vrad xcsaovrad"
RV += " rvel vhel vbary radvel rvlasp"
TEFF, LOGG, FEH = "teff teffadop tefflasp", "logg loggadop logglasp", "feh fehadop fehlasp mh mhatm"


def _errors_of(names: str, *others: str) -> str:
    forms = ("{}err", "{}error", "e{}", "{}unc", "err{}", "sigma{}", "{}uncertainty")
    return " ".join([*(form.format(name) for name in names.split() for form in forms), *others])


COLUMNS = {
    "name": Column("name targetid", "text"),
    "object": Column("object star hd simbadname", "text"),
    "group": Column("group", "text"),
    "ra": Column("ra plugra raj2000 radeg raicrs targetra radr2", "ra", "deg"),
    "dec": Column(
        "dec plugdec decj2000 dej2000 decdeg dedeg deicrs de targetdec decdr2", "dec", "deg", "DE-"
    ),
    "snr": Column("snr snrg sn snrpxccd2 snrc2iraf snb"),
    # R_V is the ratio of total to selective extinction.
    "rv": Column(RV, unit="km/s", never=r"(?i)R[\W_]+V\W*"),
    "rv_err": Column(
        _errors_of(RV, "verr", "xcsaoevrad"), unit="km/s", never=r"(?i).*R[\W_]+V\b.*"
    ),
    "teff": Column(TEFF, unit="K"),
    "teff_err": Column(_errors_of(TEFF), unit="K"),
    "logg": Column(LOGG),
    "logg_err": Column(_errors_of(LOGG)),
    "feh": Column(FEH),
    "feh_err": Column(_errors_of(FEH)),
}
IDS = "gaiadr3sourceid dr3sourceid gaiaedr3sourceid sourceiddr3 gaiadr3 gaiaedr3 gaiadr3id sourceid"
IDS += " gaiasourceid gaiaid gaiadr2sourceid dr2sourceid sourceiddr2 gaiadr2 gaiadr2id"
# Columns that stand in for one of ours where it is absent.
STAND_INS = {
    "log_teff": Column("logteff logte"),
    "designation": Column("dr3name edr3name dr2name designation gaia source", "text"),
    "ref_id": Column("refid", "text"),
    "ref_cat": Column("refcat", "text"),
}
# Outside these lie the null markers: -9999, -999, -99, -9.999, 0 K, 999999 and the like.
PLAUSIBLE = {"rv": (-990, 990), "teff": (1000, 300_000), "logg": (-2, 9.9), "feh": (-8.9, 3)}
VALUES = [*PLAUSIBLE, "group"]
KEYS = ("source_id", "ra", "object", "name")


@dataclass(frozen=True)
class Labels:
    """`table` has `source_id`, its `gaia_release` if the file says, and all of `COLUMNS`.

    `faults` are the rows that were left out, and `notes` say which columns were used.
    """

    table: pd.DataFrame
    faults: tuple[str, ...]
    notes: tuple[str, ...]


def read_labels(path: Path, mapping: Mapping[str, str]) -> Labels:
    """`mapping` is the user's, from our name to the file's column."""
    ours = {"source_id": Column(IDS, "id")} | COLUMNS
    check_mapping(mapping, ours)
    found = match_table(path, ours | STAND_INS, mapping, _has_values)
    table, kept = found.table, set(ours)
    if "teff" not in table and "log_teff" in table:
        table["teff"], kept = (
            10 ** table["log_teff"].where(table["log_teff"] < 9),
            kept | {"log_teff"},
        )
    kept |= _add_ids(table, found, path)
    _check_columns(table, found)
    table = table.reindex(columns=["source_id", "gaia_release", *COLUMNS])
    table = _without_null_markers(_in_our_scales(table, found)).dropna(subset=VALUES, how="all")
    keyed = table[list(KEYS)].notna().any(axis=1)
    if not keyed.any():
        raise BadInputError("has no row that both names a star and gives it a value")
    faults = tuple(f"row {row}, which names no star" for row in table.index[~keyed])
    table = table[keyed].astype({"source_id": "Int64", "gaia_release": "string"})
    return Labels(table, faults, found.notes(kept))


def _has_values(names: Collection[str]) -> bool:
    return any(name in names for name in (*VALUES, "log_teff"))


def _check_columns(table: pd.DataFrame, found: Matched) -> None:
    advice = f"Its columns are: {found.names}. Map one with --column OURS=THEIRS."
    if not _has_values(table.columns):
        raise BadInputError(f"has none of the columns rv, teff, logg, feh and group. {advice}")
    if not any(key in table for key in KEYS) or ("ra" in table) != ("dec" in table):
        needed = "a column source_id, object or name, or both ra and dec"
        raise BadInputError(f"needs {needed}. {advice}")


def _add_ids(table: pd.DataFrame, found: Matched, path: Path) -> set[str]:
    """Add each row's Gaia id and its release. Gives the stand-ins that were needed for that."""
    if "source_id" in table:
        named = table.get("source_id_release", pd.Series(None, table.index, "string"))
        release = _release_of_column(found, path)
        table["gaia_release"] = (named.fillna(release) if release else named).mask(
            table["source_id"].isna()
        )
        return set()
    if "ref_id" in table and "ref_cat" in table:  # DESI's, which may also be Tycho's
        table["gaia_release"] = table["ref_cat"].map(RELEASES).astype("string")
        digits = table["ref_id"].str.extract(r"^([1-9]\d*)$")[0].mask(table["gaia_release"].isna())
        table["source_id"] = to_ids(digits, "source_id")
        return {"ref_id", "ref_cat"}
    for name in (name for name in ("designation", "name", "object") if name in table):
        bare = r"|^(?=\d{15})" if name == "designation" else ""
        digits = table[name].str.extract(rf"(?i)(?:^Gaia ?E?DR\d[ _]+{bare})([1-8]?\d{{1,18}})$")[0]
        if digits.notna().any():
            field = found.used[name]
            said = release_in(field.name) or release_in(field.description)
            releases = releases_in(table[name])
            table["gaia_release"] = (releases.fillna(said) if said else releases).mask(
                digits.isna()
            )
            table["source_id"] = to_ids(digits, "source_id")
            return {name}
    return set()


def _release_of_column(found: Matched, path: Path) -> str | None:
    field, others = found.used["source_id"], {name.lower() for name in found.ignored}
    if said := release_in(field.name) or release_in(field.description):
        return said
    # Up to its DR8, LAMOST gives Gaia DR2's ids. Only a file's name tells which it is from.
    if field.name.lower() == "gaia_source_id" and "ra" in found.used:
        number = re.search(r"(?i)(?<![a-z])dr(\d+)", path.name)
        is_lamost = bool(others & {"obsid", "lmjd", "planid"}) or "lamost" in path.name.lower()
        if is_lamost and not (number and int(number[1]) > 8):
            return "dr2"
    return None


def _in_our_scales(table: pd.DataFrame, found: Matched) -> pd.DataFrame:
    """To the CDS, a unit in square brackets is that of a logarithm's argument."""
    unit = {name: field.unit.replace(" ", "") for name, field in found.used.items()}
    given = table["teff"][table["teff"] > 0]
    if len(given) and (given < 100).all():
        if unit.get("teff") not in ("[K]", "dex(K)") or (given > 6).any():
            raise BadInputError(f"row {given.index[0]}: teff {given.iloc[0]} is not in kelvin")
        table["teff"] = 10**given
    if "teff" not in unit or (len(given) and given.max() < 100):
        is_logarithmic = table["teff_err"] < 1
        table["teff_err"] *= np.where(is_logarithmic, np.log(10) * table["teff"], 1)
    if re.fullmatch(r"(dex|log)?\W*m\W*s\W*2\W*", unit.get("logg", "")):
        table["logg"] += 2
    return table


def _without_null_markers(table: pd.DataFrame) -> pd.DataFrame:
    for name, (low, high) in PLAUSIBLE.items():
        inside = table[name].between(low, high)
        # Markers are few, however often they are used.
        if table[name][~inside].nunique() > max(3, table[name][inside].nunique()):
            row = table[name][~inside].dropna().index[0]
            raise BadInputError(
                f"row {row}: {name} {table[name][row]:g}, like most of its column, is outside "
                f"{low} to {high}. State the unit after the column's name, as in 'rv (m/s)'."
            )
        table[name] = table[name].where(inside)
        error = table[f"{name}_err"]
        table[f"{name}_err"] = error.where(inside & (error > 0) & (error < high))
    table.loc[off_the_sky(table), ["ra", "dec"]] = float("nan")
    return table.assign(ra=table["ra"] % 360, snr=table["snr"].where(table["snr"] >= 0))
