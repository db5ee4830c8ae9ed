"""A release's high-resolution fits, checked against benchmark stars and a cluster."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from fibrecat.reports.cluster import MIN_MEMBERS, ClusterCheck, check_cluster
from fibrecat.reports.offsets import Offset, offsets_by_group


@dataclass(frozen=True)
class Validation:
    """`benchmarks` and `members` are fits beside their labels. Offsets go by group, then label."""

    benchmarks: pd.DataFrame
    offsets: dict[str, dict[str, Offset]]
    members: pd.DataFrame
    isochrones: list[pd.DataFrame]
    cluster: ClusterCheck | None

    @classmethod
    def of(cls, fits: pd.DataFrame, group: str, isochrones: list[pd.DataFrame]) -> Validation:
        in_cluster = fits["group"].astype(str).str.lower() == group.lower()
        members = fits[in_cluster]
        benchmarks = fits[~in_cluster].dropna(subset=["ref_teff", "ref_logg"], how="all")
        is_enough = members["star"].nunique() >= MIN_MEMBERS
        cluster = check_cluster(members, isochrones) if is_enough else None
        return cls(benchmarks, offsets_by_group(benchmarks), members, isochrones, cluster)

    def numbers(self) -> dict[str, Any]:
        offsets = {
            group: {name: asdict(offset) for name, offset in found.items()}
            for group, found in self.offsets.items()
        }
        return {"offsets": offsets, "cluster": self.cluster and asdict(self.cluster)}
