"""Extracts of the Gaia catalogue, under ESA's or VizieR's column names."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers.tables import Column, off_the_sky, read_table, require_columns

EPOCHS = {"dr1": 2015.0, "dr2": 2015.5, "edr3": 2016.0, "dr3": 2016.0}
COLUMNS = {
    "source_id": Column("sourceid source gaiasourceid gaiaid designation", "id"),
    "ref_epoch": Column("refepoch epoch"),
    "ra": Column("ra raicrs radeg", "ra"),
    "ra_err": Column("raerror eraicrs raerr"),
    "dec": Column("dec deicrs dedeg decdeg", "dec"),
    "dec_err": Column("decerror edeicrs decerr"),
    "pmra": Column("pmra"),
    "pmra_err": Column("pmraerror epmra pmraerr"),
    "pmdec": Column("pmdec pmde"),
    "pmdec_err": Column("pmdecerror epmde pmdecerr"),
    "parallax": Column("parallax plx"),
    "parallax_err": Column("parallaxerror eplx parallaxerr"),
    "ruwe": Column("ruwe"),
    "phot_g_mean_mag": Column("photgmeanmag gmag"),
    "bp_rp": Column("bprp"),
}
_PHOTOMETRY = {"bp": Column("photbpmeanmag bpmag"), "rp": Column("photrpmeanmag rpmag")}
# Columns that only one release has, for extracts that leave out ref_epoch.
_MARKS = {
    "dr2": Column("teffval agval radiusval lumval"),
    "dr3": Column("teffgspphot inqsocandidates"),
}


@dataclass(frozen=True)
class Extract:
    """`table` has those of `COLUMNS` that the file gives, and always `ref_epoch`.

    `faults` are the rows that were left out, and `notes` say which columns were used.
    """

    table: pd.DataFrame
    faults: tuple[str, ...]
    notes: tuple[str, ...]


def read_gaia(
    path: Path, release: str, is_stated: bool, epoch: float | None, mapping: Mapping[str, str]
) -> Extract:
    """`is_stated` says that the user named the release. `mapping` is from our names to theirs."""
    table = read_table(path, COLUMNS | _PHOTOMETRY | _MARKS)
    require_columns(table, "source_id", "ra", "dec")
    if "bp_rp" not in table and "bp" in table and "rp" in table:
        table["bp_rp"] = table["bp"] - table["rp"]
    table["ref_epoch"] = _epochs(table, release, is_stated, epoch)
    bad = table["source_id"].isna() | off_the_sky(table)
    faults = tuple(f"row {row}, which has no source_id or no position" for row in table.index[bad])
    return Extract(table.loc[~bad, [name for name in COLUMNS if name in table]], faults, ())


def _epochs(
    table: pd.DataFrame, release: str, is_stated: bool, epoch: float | None
) -> "pd.Series[float]":
    """Rows filed under the wrong release would double stars, so contradictions are refused."""
    epochs = table.get("ref_epoch", pd.Series(float("nan"), table.index))
    usual = epoch or EPOCHS.get(release)
    if usual is None and epochs.isna().any():
        raise BadInputError(f"has no ref_epoch. Set gaia.epoch for release {release}.")
    if usual is not None and (other := epochs[(epochs - usual).abs() > 0.01]).size:
        raise BadInputError(
            f"has ref_epoch {other.iloc[0]}, but {release} has {usual}. "
            "Name its release with --release."
        )
    marked = [other for other in _MARKS if other in table and other != release]
    if marked and not is_stated:
        raise BadInputError(
            f"has columns of Gaia {marked[0]}, not {release}. Name its release with --release."
        )
    return epochs.fillna(usual or 0)
