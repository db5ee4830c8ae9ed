"""The precision of velocities, from pairs of visits to one star with one instrument."""

import numpy as np
import pandas as pd

from fibrecat.analysis.statistics import scatter

MIN_PAIRS = 5
PAIRS_A_BIN, MOST_BINS = 25, 6


def repeat_pairs(visits: pd.DataFrame) -> pd.DataFrame:
    """Unflagged visits next to each other in S/N, for instruments that have enough of those.

    `miss` is their difference over √2. Differences from a star's own mean would be too small.
    """
    columns = ["star", "instrument", "spectrum_id", "rv", "rv_stat_err", "snr"]
    good = visits.loc[visits["flags"].eq(0) & visits["rv"].notna(), columns].sort_values("snr")
    other = good.groupby(["star", "instrument"]).shift()
    order = np.sign((good["spectrum_id"] - other["spectrum_id"]).astype(float))
    pairs = pd.DataFrame(
        {
            "instrument": good["instrument"],
            "miss": order * (good["rv"] - other["rv"]) / np.sqrt(2),
            "quoted": np.hypot(good["rv_stat_err"], other["rv_stat_err"]) / np.sqrt(2),
            "snr": np.sqrt(2 / (good["snr"] ** -2 + other["snr"] ** -2)),
        }
    ).dropna()
    return pairs[pairs.groupby("instrument")["miss"].transform("size") >= MIN_PAIRS]


def precision(pairs: pd.DataFrame, by: object = "instrument") -> pd.DataFrame:
    """For each group of pairs, the `measured` and `quoted` error of one visit, in km/s."""
    groups = pairs.assign(pull=pairs["miss"] / pairs["quoted"]).groupby(by, observed=True)
    return groups.agg(
        n_pairs=("miss", "size"),
        snr=("snr", "median"),
        least_snr=("snr", "min"),
        most_snr=("snr", "max"),
        measured=("miss", scatter),
        quoted=("quoted", "median"),
        over_quoted=("pull", scatter),
    )


def precision_by_snr(pairs: pd.DataFrame) -> pd.DataFrame:
    count = min(MOST_BINS, 1 + len(pairs) // PAIRS_A_BIN)
    return precision(pairs, pd.qcut(pairs["snr"].rank(method="first"), count))
