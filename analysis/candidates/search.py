"""The search itself: from fits and their places on the map to rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fibrecat.analysis.candidates.probability import SAMPLE, Classifier, Labelled, Stars, train
from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.flags import Flag

NOT_AN_FGK_STAR = Flag.POOR_FIT | Flag.TOO_HOT | Flag.TOO_COOL | Flag.HIGH_VELOCITY
NOT_AN_FGK_STAR |= Flag.NO_SIGNAL | Flag.FEW_PIXELS
TEMPLATE_FEH_ERROR = 0.5  # for the paper's method, which gives a template's [Fe/H] and no error
AT_A_TIME = 100_000


@dataclass(frozen=True)
class Search:
    """What a survey's fits and labels teach.

    Its tables have a fit's columns, `star`, which the spectra of one star share, and `label_feh`.
    """

    labelled: Labelled
    classifier: Classifier

    @classmethod
    def learn(cls, table: pd.DataFrame, points: Floats) -> "Search":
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
        p = np.where(_eligible(table), self.classifier.probability(stars, votes), 0)
        ids = pd.array(self.labelled.spectrum_id, "Int64")
        return table[["spectrum_id", "flags"]].assign(
            x=points[:, 0],
            y=points[:, 1],
            p_metal_poor=p,
            is_candidate=p > threshold,
            neighbour_spectrum_id=ids.take(nearest, allow_fill=True),
            neighbour_feh=np.r_[self.labelled.feh, np.nan][nearest],
        )


def _eligible(table: pd.DataFrame) -> Mask:
    return np.asarray(table["flags"].to_numpy(int) & int(NOT_AN_FGK_STAR) == 0)


def _stars(table: pd.DataFrame, points: Floats) -> Stars:
    feh = table["feh"].fillna(0).to_numpy()
    errors = table["feh_err"].fillna(TEMPLATE_FEH_ERROR).to_numpy()
    return Stars(table["star"].to_numpy(np.int64), points, feh, errors)
