"""The report's tables, as text with units."""

import pandas as pd

from fibrecat.reports.catalogue import Catalogue
from fibrecat.reports.figures.style import QUANTITIES, Quantity
from fibrecat.reports.offsets import Estimate, Offset
from fibrecat.reports.repeats import precision, precision_by_snr

NONE = "–"
VELOCITY = QUANTITIES["rv"]


def counts(catalogue: Catalogue) -> pd.DataFrame:
    """A sample has every candidate and followed-up star, but gives other counts only if whole."""
    stars, is_whole = catalogue.sample.stars, catalogue.sample.share == 1
    is_linked, is_candidate = stars["source_id"].notna(), stars["is_candidate"].fillna(False)
    found = {
        "Stars": catalogue.count("stars"),
        "Stars with a velocity": catalogue.count("stars WHERE rv IS NOT NULL"),
        "Stars with Teff, log g and [Fe/H]": catalogue.count("stars WHERE feh IS NOT NULL"),
        "Stars that are metal-poor candidates": (is_linked & is_candidate).sum(),
        "Stars with a high-resolution spectrum": (is_linked & stars["is_followed_up"]).sum(),
    }
    if is_whole:
        found["Stars with no flag"] = (is_linked & stars["flags"].eq(0)).sum()
    found["Low-resolution spectra"] = catalogue.count("spectra WHERE resolution = 'low'")
    found["High-resolution spectra"] = catalogue.count("spectra WHERE resolution = 'high'")
    if unlinked := catalogue.count("spectra WHERE source_id IS NULL"):
        found["Spectra with no Gaia source"] = unlinked
        if is_whole:
            found["Further stars among those"] = (~is_linked).sum()
        found["Further candidate stars among those"] = (~is_linked & is_candidate).sum()
    return pd.DataFrame({"What": list(found), "Number": [f"{n:,}" for n in found.values()]})


def zero_points(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Instrument": row.instrument,
            "Analysis": row.analysis,
            "Zero point": _estimate(Estimate(row.zero_point, row.zero_point_err), VELOCITY, "+"),
            "Visits with a reference": f"{row.n_reference:,}",
            "Error floor": NONE if pd.isna(row.error_floor) else VELOCITY.text(row.error_floor),
            "Pairs of visits": f"{row.n_repeats:,}",
        }
        for row in rows.itertuples()
    )


def repeat_precision(pairs: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Instrument": instrument,
            "S/N": f"{row.least_snr:.0f} to {row.most_snr:.0f}",
            "Pairs of visits": f"{row.n_pairs:,}",
            "Precision of one visit": VELOCITY.text(row.measured),
            "Scatter over quoted errors": f"{row.over_quoted:.2f}",
        }
        for instrument, own in pairs.groupby("instrument")
        for row in pd.concat([precision(own), precision_by_snr(own)]).drop_duplicates().itertuples()
    )


def offsets(groups: dict[str, dict[str, Offset]]) -> pd.DataFrame:
    """Without those of appendix F's columns that no group has stars enough for."""
    table = pd.DataFrame(
        {
            "Group": group,
            "Parameter": QUANTITIES[name].name,
            "Stars": offset.n_stars,
            "Spectra": offset.n_spectra,
            "Mean": QUANTITIES[name].text(offset.mean, "+"),
            "Rms": QUANTITIES[name].text(offset.rms),
            "Pipeline offset": _estimate(offset.pipeline, QUANTITIES[name], "+"),
            "Star scatter": _estimate(offset.star_scatter, QUANTITIES[name]),
            "Spectrum scatter": _estimate(offset.spectrum_scatter, QUANTITIES[name]),
        }
        for group, found in groups.items()
        for name, offset in found.items()
    )
    return table.loc[:, table.ne(NONE).any()]


def versions(rows: pd.DataFrame) -> pd.DataFrame:
    table = rows.drop(columns="model_checksum").astype(object)
    return table.where(table.notna(), NONE).rename(
        columns=lambda name: name.replace("_", " ").capitalize()
    )


def _estimate(estimate: Estimate | None, quantity: Quantity, sign: str = "") -> str:
    if estimate is None or pd.isna(estimate.value):
        return NONE
    return quantity.text(estimate.value, sign, estimate.error)
