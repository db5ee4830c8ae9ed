"""The search as a whole: from features and fits to rows. What it learns is kept as a `Search`."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fibrecat.analysis.candidates.embedding import Map, embed
from fibrecat.analysis.candidates.features import Basis
from fibrecat.analysis.candidates.probability import SAMPLE, Classifier, Labelled, Stars, train
from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.flags import Flag
from fibrecat.core.settings import CandidatesSettings

NOT_AN_FGK_STAR = Flag.POOR_FIT | Flag.TOO_HOT | Flag.TOO_COOL | Flag.HIGH_VELOCITY
NOT_AN_FGK_STAR |= Flag.NO_SIGNAL | Flag.FEW_PIXELS
TEMPLATE_FEH_ERROR = 0.5  # for the paper's method, which gives a template's [Fe/H] and no error
AT_A_TIME = 100_000


@dataclass(frozen=True)
class Search:
    """Its tables have spectrum_id, star, feh, feh_err and flags, and for learning label_feh."""

    basis: Basis
    map: Map
    labelled: Labelled
    classifier: Classifier

    @classmethod
    def learn(
        cls, basis: Basis, features: Floats, table: pd.DataFrame, settings: CandidatesSettings
    ) -> tuple["Search", Floats]:
        """Also returns the spectra's points on the new map."""
        made, points = embed(features, settings.perplexity, settings.seed)
        eligible = _eligible(table)
        known = eligible & table["label_feh"].notna().to_numpy()
        truth = table["label_feh"].to_numpy()[known]
        ids, stars = table[["spectrum_id", "star"]].to_numpy(np.int64)[known].T
        labelled = Labelled(ids, stars, points[known], truth)
        sample = np.flatnonzero(eligible)[:: 1 + len(table) // SAMPLE]
        survey = _stars(table.iloc[sample], points[sample])
        classifier = train(survey, _stars(table[known], points[known]), truth, labelled)
        return cls(basis, made, labelled, classifier), points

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

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {}
        for name, part in vars(self).items():
            arrays |= {f"{name}.{key}": array for key, array in vars(part).items()}
        np.savez(buffer := io.BytesIO(), **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, state: bytes) -> "Search":
        with np.load(io.BytesIO(state)) as file:
            basis, made, labelled, classifier = (
                {key.split(".")[1]: file[key] for key in file if key.startswith(f"{name}.")}
                for name in ("basis", "map", "labelled", "classifier")
            )
        return cls(Basis(**basis), Map(**made), Labelled(**labelled), Classifier(**classifier))


def _eligible(table: pd.DataFrame) -> Mask:
    return np.asarray(table["flags"].to_numpy(int) & int(NOT_AN_FGK_STAR) == 0)


def _stars(table: pd.DataFrame, points: Floats) -> Stars:
    feh = table["feh"].fillna(0).to_numpy()
    errors = table["feh_err"].fillna(TEMPLATE_FEH_ERROR).to_numpy()
    return Stars(table["star"].to_numpy(np.int64), points, feh, errors)
