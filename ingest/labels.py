"""Reference values from other surveys, under their own column names and null markers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fibrecat.core.checksums import file_checksum
from fibrecat.core.errors import BadInputError
from fibrecat.db.bulk import copy_in, new_ids
from fibrecat.db.connection import Connection
from fibrecat.ingest.gaia import links
from fibrecat.ingest.gaia.catalogue import hold_release
from fibrecat.ingest.loader import Content, Loader, Stored
from fibrecat.ingest.readers.files import has_suffix
from fibrecat.ingest.readers.tables import TABLE_SUFFIXES, Column, off_the_sky, read_table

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


def read_labels(path: Path, release: str) -> pd.DataFrame:
    """An id column that names another Gaia release is passed over."""
    ids = f"sourceid gaiasourceid gaia{release}sourceid gaia{release} gaiaid"
    ids += " gaiaedr3sourceid" if release == "dr3" else ""  # these two share their ids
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
    return table.assign(ra=table["ra"] % 360, snr=table["snr"].where(table["snr"] >= 0))


@dataclass(frozen=True)
class LabelLoader(Loader):
    survey: str
    noun = "labels"

    @property
    def kind(self) -> str:
        return f"labels {self.survey}"

    def belongs(self, path: Path) -> bool:
        return has_suffix(path, TABLE_SUFFIXES)

    @contextmanager
    def read(self, connection: Connection, path: Path) -> Iterator[Content]:
        def store(input_id: int) -> Stored:
            release = hold_release(connection)
            table = read_labels(path, release).dropna(subset=VALUES, how="all")
            keyed = table[list(KEYS)].notna().any(axis=1)
            faults = [f"row {row}, which names no star" for row in table.index[~keyed]]
            ids = new_ids(connection, "store.labels", "label_id", int(keyed.sum()))
            table = table[keyed].assign(label_id=ids)
            values = dict(table.drop(columns="source_id").items())
            copy_in(connection, "store.labels", values, input_id=input_id, survey=self.survey)
            named = table[["label_id", "source_id"]].dropna()
            copy_in(connection, "store.label_links", dict(named.items()), gaia_release=release)
            links.link(connection, links.LABELS, input_id)
            return Stored(len(table), faults)

        yield Content(file_checksum(path), store)
