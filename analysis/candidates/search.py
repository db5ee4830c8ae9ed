"""The search itself: from fits and their places on the map to rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fibrecat.analysis.candidates.probability import SAMPLE, Classifier, Labelled, Stars, train
from fibrecat.analysis.rv.result import SpectralClass
from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.flags import Flag

NOTHING_SEEN = int(Flag.NO_SIGNAL | Flag.FEW_PIXELS)
NOT_AN_FGK_STAR = int(Flag.POOR_FIT | Flag.TOO_HOT | Flag.TOO_COOL | Flag.HIGH_VELOCITY)
FORGIVEN_FOR_CARBON = int(Flag.POOR_FIT | Flag.TOO_COOL)  # with errors twice as large
# Errors of [Fe/H] for the paper's method, which gives a template's, and for upper limits.
TEMPLATE_FEH_ERROR, LIMIT_FEH_ERROR = 0.5, 0.2
AT_A_TIME = 100_000


@dataclass(frozen=True)
class Search:
    """What a survey's fits and labels teach.

    Its tables have a fit's columns, `star`, which the spectra of one star share, and `label_feh`.
    """

    labelled: Labelled
    classifier: Classifier

    @classmethod
    def learn(cls, table: pd.DataFrame, points: Floats) -> Search:
        eligible = _eligible(table)
        known = eligible & table["label_feh"].notna().to_numpy()
        truth = table["label_feh"].to_numpy()[known]
        ids, stars = table[["spectrum_id", "star"]].to_numpy(np.int64)[known].T
        labelled = Labelled(ids, stars, points[known], truth)
        sample = np.flatnonzero(eligible)[:: 1 + len(table) // SAMPLE]
        survey = _stars(table.iloc[sample], points[sample])
        return cls(labelled, train(survey, _stars(table[known], points[known]), truth, labelled))

    def rows(self, table: pd.DataFrame, points: Floats, threshold: float) -> pd.DataFrame:
        parts = [
            self._rows(table.iloc[i : i + AT_A_TIME], points[i : i + AT_A_TIME], threshold)
            for i in range(0, len(table), AT_A_TIME)
        ]
        return pd.concat(parts)

    def _rows(self, table: pd.DataFrame, points: Floats, threshold: float) -> pd.DataFrame:
        stars = _stars(table, points)
        nearest, votes = self.labelled.neighbours(stars)
        otherwise = np.where(_ruled_out(table), 0, np.nan)
        p = np.where(_eligible(table), self.classifier.probability(stars, votes), otherwise)
        ids = pd.array(self.labelled.spectrum_id, "Int64")
        return table[["spectrum_id", "flags"]].assign(
            x=points[:, 0],
            y=points[:, 1],
            p_metal_poor=p,
            is_candidate=p > threshold,
            neighbour_spectrum_id=ids.take(nearest, allow_fill=True),
            neighbour_feh=np.r_[self.labelled.feh, np.nan][nearest],
        )


def _has(table: pd.DataFrame, flags: int) -> Mask:
    return np.asarray(table["flags"].to_numpy(int) & flags != 0)


def _is(table: pd.DataFrame, *kinds: SpectralClass) -> Mask:
    return np.asarray(table["spectral_class"].isin([kind.value for kind in kinds]), bool)


def _ruled_out(table: pd.DataFrame) -> Mask:
    """Known to be something else. Of a spectrum that shows nothing, nothing is known."""
    others = set(SpectralClass) - {SpectralClass.FGK, SpectralClass.CARBON}
    misfits = _has(table, NOT_AN_FGK_STAR) & ~_is(table, SpectralClass.CARBON)
    return _is(table, *others) | misfits & ~_has(table, NOTHING_SEEN)


def _eligible(table: pd.DataFrame) -> Mask:
    return np.asarray(~_ruled_out(table) & ~_has(table, NOTHING_SEEN) & table["feh"].notna())


def _stars(table: pd.DataFrame, points: Floats) -> Stars:
    is_limit = table["feh_is_limit"].isin([True]).to_numpy(bool)
    errors = table["feh_err"].astype(float).fillna(TEMPLATE_FEH_ERROR).to_numpy()
    errors = np.where(is_limit, LIMIT_FEH_ERROR, errors)
    return Stars(
        table["star"].to_numpy(np.int64),
        points,
        feh=table["feh"].astype(float).fillna(0).to_numpy(),
        feh_err=errors * np.where(_has(table, FORGIVEN_FOR_CARBON), 2, 1),
        is_limit=is_limit,
        is_peculiar=_is(table, SpectralClass.CARBON) | _has(table, Flag.VEILED.value),
    )
