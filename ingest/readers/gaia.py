"""Extracts of the Gaia catalogue, under ESA's or VizieR's column names."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fibrecat.core.errors import BadInputError
from fibrecat.ingest.readers.cells import release_in
from fibrecat.ingest.readers.tables import (
    Column,
    Matched,
    check_mapping,
    match_table,
    off_the_sky,
    releases_in,
)

EPOCHS = {"dr1": 2015.0, "dr2": 2015.5, "edr3": 2016.0, "dr3": 2016.0}
IDS = "sourceid source gaiasourceid gaiaid designation dr3name edr3name dr2name"
IDS += " gaiadr3sourceid gaiaedr3sourceid gaiadr3 gaiadr2sourceid gaiadr2"
COLUMNS = {
    "source_id": Column(IDS, "id"),
    "ref_epoch": Column("refepoch epoch", unit="yr"),
    "ra": Column("ra raicrs radeg", "ra", "deg"),
    "ra_err": Column("raerror eraicrs raerr", unit="mas"),
    "dec": Column("dec deicrs dedeg decdeg", "dec", "deg"),
    "dec_err": Column("decerror edeicrs decerr", unit="mas"),
    "pmra": Column("pmra", unit="mas/yr"),
    "pmra_err": Column("pmraerror epmra pmraerr", unit="mas/yr"),
    "pmdec": Column("pmdec pmde", unit="mas/yr"),
    "pmdec_err": Column("pmdecerror epmde pmdecerr", unit="mas/yr"),
    "parallax": Column("parallax plx", unit="mas"),
    "parallax_err": Column("parallaxerror eplx parallaxerr", unit="mas"),
    "ruwe": Column("ruwe"),
    "phot_g_mean_mag": Column("photgmeanmag gmag"),
    "bp_rp": Column("bprp"),
    "parallax_pmra_corr": Column("parallaxpmracorr plxpmracor"),
    "parallax_pmdec_corr": Column("parallaxpmdeccorr plxpmdecor"),
    "pmra_pmdec_corr": Column("pmrapmdeccorr pmrapmdecor"),
    "nu_eff_used_in_astrometry": Column("nueffusedinastrometry nueff", unit="1/um"),
    "pseudocolour": Column("pseudocolour pscol", unit="1/um"),
}
REQUIRED = ("source_id", "ra", "dec")
PHOTOMETRY = {"bp": Column("photbpmeanmag bpmag"), "rp": Column("photrpmeanmag rpmag")}
DESIGNATION = {"designation": Column("designation dr3name edr3name dr2name", "text")}
# Columns that only one release has, and VizieR's numbers, for extracts without ref_epoch.
MARKS = {
    "dr2": Column("teffval agval radiusval lumval"),
    "dr3": Column("teffgspphot inqsocandidates"),
}
VIZIER = {"337": "dr1", "345": "dr2", "350": "dr3", "355": "dr3"}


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
    check_mapping(mapping, COLUMNS)
    found = match_table(path, COLUMNS | PHOTOMETRY | DESIGNATION | MARKS, mapping, _is_enough)
    table, kept = found.table.dropna(how="all"), set(COLUMNS)
    if missing := [name for name in REQUIRED if name not in table]:
        raise BadInputError(
            f"has no column {' or '.join(missing)}. Its columns are: {found.names}. "
            f"Map one with --column {missing[0]}=NAME."
        )
    if "bp_rp" not in table and "bp" in table and "rp" in table:
        table, kept = table.assign(bp_rp=table["bp"] - table["rp"]), kept | set(PHOTOMETRY)
    table = table.assign(ref_epoch=_epochs(table, release, epoch))
    _check_release(found, release, is_stated)
    bad = table["source_id"].isna() | off_the_sky(table)
    if bad.all():
        raise BadInputError("has no row with a source_id and a position")
    faults = tuple(f"row {row}, which has no source_id or no position" for row in table.index[bad])
    sources = table.loc[~bad, [name for name in COLUMNS if name in table]]
    return Extract(sources, faults, found.notes(kept))


def _is_enough(names: Collection[str]) -> bool:
    return all(name in names for name in REQUIRED)


def _epochs(table: pd.DataFrame, release: str, epoch: float | None) -> pd.Series[float]:
    epochs = table.get("ref_epoch", pd.Series(float("nan"), table.index))
    usual = epoch or EPOCHS.get(release)
    if usual is None and epochs.isna().any():
        raise BadInputError(f"has no ref_epoch. Set gaia.epoch for release {release}.")
    if usual is not None and (other := epochs[(epochs - usual).abs() > 0.01]).size:
        raise BadInputError(
            f"has ref_epoch {other.iloc[0]}, but {release} has {usual}. "
            "Name its release with --release."
        )
    return epochs.fillna(usual or 0)


def _check_release(found: Matched, release: str, is_stated: bool) -> None:
    """Rows filed under the wrong release would double stars, so contradictions are refused."""
    table, ours = found.table, release_in(release)
    named = set(table.get("source_id_release", pd.Series()).dropna())
    if "designation" in table:
        named |= set(releases_in(table["designation"]).dropna())
    # The user knows better than a hint, but not better than the ids themselves.
    hints = {release_in(found.used["source_id"].name), *(mark for mark in MARKS if mark in table)}
    hints |= {VIZIER.get(number) for number in re.findall(r"\bI[/_](\d{3})(?!\d)", found.title)}
    for kind, said in (
        ("ids", named if ours else set()),
        ("columns", set() if is_stated else hints),
    ):
        if others := sorted(other for other in said if other and other != ours):
            raise BadInputError(
                f"has {kind} of Gaia {others[0]}, not {release}. Name its release with --release."
            )
