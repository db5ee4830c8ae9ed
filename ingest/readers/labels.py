"""Reference values from other surveys, under their own column names and null markers."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers.tables import Column, off_the_sky, read_table

# Ours first, then LAMOST's, SEGUE's (SSPP), APOGEE's and VizieR's.
COLUMNS = {
    "name": Column("name", "text"),
    "object": Column("object star hd", "text"),
    "group": Column("group", "text"),
    "ra": Column("ra plugra raj2000 radeg raicrs", "ra"),
    "dec": Column("dec plugdec decj2000 dej2000 decdeg dedeg deicrs", "dec"),
    "snr": Column("snr snrg"),
    "rv": Column("rv elodiervfinal rvadop vhelioavg vhelio hrv radialvelocity"),
    "rv_err": Column("rverr rverror erv elodiervfinalerr rvadopunc verr ehrv radialvelocityerror"),
    "teff": Column("teff teffadop"),
    "teff_err": Column("tefferr tefferror eteff teffadopunc"),
    "logg": Column("logg loggadop"),
    "logg_err": Column("loggerr loggerror elogg loggadopunc"),
    "feh": Column("feh fehadop mh"),
    "feh_err": Column("feherr feherror efeh fehadopunc mherr"),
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
    ids = "sourceid gaiasourceid gaiadr3sourceid gaiadr3 gaiaid gaiaedr3sourceid"
    table = read_table(path, COLUMNS | {"source_id": Column(ids, "id")})
    if not any(name in table for name in VALUES):
        raise BadInputError("has none of the columns rv, teff, logg, feh and group")
    if not any(key in table for key in KEYS) or ("ra" in table) != ("dec" in table):
        raise BadInputError("needs a column source_id, object or name, or both ra and dec")
    table = table.reindex(columns=["source_id", *COLUMNS])
    for name, (low, high) in PLAUSIBLE.items():
        given = table[name][table[name] > 0]
        if name == "teff" and len(given) and (given < 100).all():
            raise BadInputError(f"row {given.index[0]}: teff {given.iloc[0]} is not in kelvin")
        table[name] = table[name].where(table[name].between(low, high))
        error = table[f"{name}_err"]
        table[f"{name}_err"] = error.where(table[name].notna() & (error > 0) & (error < high))
    table.loc[off_the_sky(table), ["ra", "dec"]] = float("nan")
    table = table.assign(ra=table["ra"] % 360, snr=table["snr"].where(table["snr"] >= 0))
    table = table.dropna(subset=VALUES, how="all")
    table["gaia_release"] = pd.Series(None, table.index, "string")
    keyed = table[list(KEYS)].notna().any(axis=1)
    faults = tuple(f"row {row}, which names no star" for row in table.index[~keyed])
    return Labels(table[keyed], faults, ())
