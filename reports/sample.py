"""The stars that a report shows, each with its visits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from fibrecat.core.arrays import Ints
from fibrecat.core.names import star_key
from fibrecat.core.sky import ARCSEC, unit_vectors

SAME_STAR_ARCSEC = 1.0
# What ranks a star's visits, and whether each ascends.
BEST_FIRST = {"is_trusted": False, "is_high": False, "snr": False, "spectrum_id": True}
ON_THE_MAP = ["x", "y", "neighbour_spectrum_id", "neighbour_feh"]


@dataclass(frozen=True)
class Sample:
    """`stars` has the rows of that relation, and one for each star that has no Gaia source.

    A visit's `star` is the number of its star's row. Visits go by star, and then by date.
    An even `share` of the survey's stars is here, and so is every candidate and followed-up star.
    """

    stars: pd.DataFrame
    visits: pd.DataFrame
    share: float

    @cached_property
    def even(self) -> Sample:
        """Only the even share, which is what figures show."""
        if self.share == 1:
            return self
        stars = self.stars[self.stars["draw"] < self.share]
        return Sample(stars, self.visits[self.visits["star"].isin(stars.index)], self.share)

    def by_star(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Those rows whose `spectrum_id` is a visit here, with its `star`, and in that order."""
        found = rows.merge(self.visits[["spectrum_id", "star"]], on="spectrum_id")
        return found.sort_values("star", kind="stable")


def one_row_a_star(linked: pd.DataFrame, visits: pd.DataFrame, share: float) -> Sample:
    """From the rows of `stars`, and of `spectra` with their fits."""
    linked = linked[linked["source_id"].isin(visits["source_id"].dropna())]
    star = pd.Index(linked["source_id"]).get_indexer(visits["source_id"])
    star[star < 0] = len(linked) + _same_stars(visits[star < 0])
    visits = visits.assign(star=star, is_trusted=visits["flags"].fillna(-1) == 0)
    ranked = visits.sort_values([*BEST_FIRST], ascending=[*BEST_FIRST.values()])
    best = ranked.drop_duplicates("star").set_index("star").sort_index()
    unlinked = _standing_in(best.loc[len(linked) :], ranked)
    stars = pd.concat([linked, unlinked[unlinked.columns.intersection(linked.columns)]])
    return _kept(_completed(stars.reset_index(drop=True), best, ranked), visits, share)


def _kept(stars: pd.DataFrame, visits: pd.DataFrame, share: float) -> Sample:
    """The query has sampled the Gaia sources, but not yet the other stars.

    They go in the order of storage, in which their pixels are quickest to read.
    """
    matters = stars["is_followed_up"] | stars["is_candidate"].fillna(False)
    stars = stars[stars["source_id"].notna() | (stars["draw"] < share) | matters]
    stars = stars.sort_values("spectrum_id")
    visits = visits.assign(star=stars.index.get_indexer(visits["star"]))
    visits = visits[visits["star"] >= 0].sort_values(["star", "mjd", "spectrum_id"])
    return Sample(stars.reset_index(drop=True), visits.reset_index(drop=True), share)


def _same_stars(visits: pd.DataFrame) -> Ints:
    """A number for each star among spectra with no Gaia source: by position, or else by name."""
    keys = visits["object"].map(star_key, na_action="ignore").astype(object)
    keys = keys.where(keys.notna(), visits["spectrum_id"].astype(object))
    if (is_placed := visits["ra"].notna()).any():
        places, which = np.unique(visits.loc[is_placed, ["ra", "dec"]], axis=0, return_inverse=True)
        tree = KDTree(unit_vectors(*places.T))
        pairs = tree.query_pairs(SAME_STAR_ARCSEC * ARCSEC, output_type="ndarray")
        links = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(places),) * 2)
        keys[is_placed] = -1 - connected_components(links, directed=False)[1][which.ravel()]
    return np.asarray(pd.factorize(keys)[0])


def _standing_in(best: pd.DataFrame, visits: pd.DataFrame) -> pd.DataFrame:
    """A star that is not in `stars` has the values of its best visit."""
    snr = visits.groupby("star")["snr"]
    origin = best["is_high"].map({True: "uves", False: "rv"}).where(best["teff"].notna())
    own = snr.agg(n_spectra="size", snr="max").loc[best.index]
    return best.assign(parameter_origin=origin, **own)


def _completed(stars: pd.DataFrame, best: pd.DataFrame, ranked: pd.DataFrame) -> pd.DataFrame:
    """With a name and a place on the map. Visits supply what a release of schema 0001 lacks."""
    mapped = ranked.dropna(subset="x").sort_values("snr", ascending=False, kind="stable")
    judged = mapped.dropna(subset="p_metal_poor").drop_duplicates("star").set_index("star")
    is_old = stars["source_id"].notna() & stars["flags"].isna()
    own_names = ranked["name"].where(ranked["shot_id"].isna() | ranked["source_id"].isna())
    names = ranked[["star", "object"]].assign(name=own_names).groupby("star").first()
    return stars.join(mapped.drop_duplicates("star").set_index("star")[ON_THE_MAP]).assign(
        spectrum_id=best["spectrum_id"],
        name=names["object"].where(names["object"].notna(), names["name"]),
        flags=stars["flags"].fillna(best["flags"]),
        is_candidate=stars["is_candidate"].mask(is_old, judged["is_candidate"]),
        is_followed_up=stars.index.isin(ranked.loc[ranked["is_high"], "star"]),
    )
