"""Loading what a map needs, and storing it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fibrecat.analysis.candidates.features import (
    PAPER_COMPONENTS,
    Basis,
    RestFrame,
    model_basis,
    rest_frame,
)
from fibrecat.analysis.candidates.job import model_of
from fibrecat.analysis.candidates.search import Search
from fibrecat.analysis.rv.model import load_model
from fibrecat.core.arrays import Floats
from fibrecat.core.progress import progress_bar
from fibrecat.core.settings import Settings
from fibrecat.db.bulk import copy_in, read_frame
from fibrecat.db.connection import Connection, scalar
from fibrecat.db.spectra import load_spectra

AT_A_TIME = 500
BASIS_SAMPLE = 2000


@dataclass(frozen=True)
class Mapper:
    connection: Connection
    settings: Settings
    version: int
    rv_version: int

    def make_map(self, labels_checksum: str) -> int:
        table = self._fits(None)
        if table.empty:
            return 0
        basis = self._basis(table)
        table, features = self._features(table, basis)
        if table.empty:
            return 0
        table = self._with_labels(table)
        search, points = Search.learn(basis, features, table, self.settings.candidates)
        rows = search.rows(table, points, self.settings.candidates.threshold)
        stellar = rows["p_metal_poor"][rows["p_metal_poor"] > 0]
        run_id = scalar(
            self.connection,
            """INSERT INTO store.candidate_runs (version, rv_version, labels_checksum, n_spectra,
                   n_labelled, label_origin, metal_poor_share, state)
               VALUES (%s, %s, %s, %s, %s, %s, %s, %b) RETURNING run_id""",
            *(self.version, self.rv_version, labels_checksum, len(rows), len(search.labelled.feh)),
            "survey" if search.labelled.is_enough else "fitted",
            float(stellar.mean()) if len(stellar) else None,
            search.to_bytes(),
        )
        return self._store(run_id, rows)

    def extend_map(self, run_id: int, spectrum_ids: list[int]) -> int:
        query = "SELECT state FROM store.candidate_runs WHERE run_id = %s"
        search = Search.from_bytes(scalar(self.connection, query, run_id))
        table, features = self._features(self._fits(spectrum_ids), search.basis)
        if table.empty:
            return 0
        points = search.map.place(features)
        return self._store(run_id, search.rows(table, points, self.settings.candidates.threshold))

    def _store(self, run_id: int, rows: pd.DataFrame) -> int:
        copy_in(self.connection, "store.candidates", dict(rows.items()), run_id=run_id)
        return len(rows)

    def _fits(self, spectrum_ids: list[int] | None) -> pd.DataFrame:
        """Ordered by name, so that the map does not depend on the order of ingest."""
        everything = spectrum_ids is None
        table = read_frame(
            self.connection,
            """SELECT spectrum_id, coalesce(source_id, -spectrum_id) AS star, shift, feh, feh_err,
                      r.flags
               FROM store.radial_velocities AS r JOIN vac.spectra USING (spectrum_id)
               WHERE version = %s AND shift IS NOT NULL AND (%s OR spectrum_id = ANY(%s::bigint[]))
               ORDER BY name, spectrum_id""",
            *(self.rv_version, everything, spectrum_ids),
        )
        # Joined here, because the planner believes that the spectra we took are still queued.
        query = "SELECT spectrum_id FROM store.queue WHERE version = %s"
        later = read_frame(self.connection, query, self.version)["spectrum_id"]
        return table[~table["spectrum_id"].isin(later)]

    def _with_labels(self, table: pd.DataFrame) -> pd.DataFrame:
        query = """SELECT spectrum_id, avg(feh) AS label_feh
                   FROM vac.spectrum_labels JOIN store.labels USING (label_id)
                   WHERE EXISTS (SELECT FROM store.labels WHERE feh IS NOT NULL)
                   GROUP BY spectrum_id"""
        return table.merge(read_frame(self.connection, query), "left", "spectrum_id")

    def _rest_frame(self, table: pd.DataFrame) -> RestFrame:
        chosen, ids = self.settings.candidates, table["spectrum_id"].tolist()
        spectra = load_spectra(self.connection, ids, with_coverage=chosen.needs_coverage)
        return rest_frame(spectra, table["shift"].to_numpy(), chosen)

    def _basis(self, table: pd.DataFrame) -> Basis:
        if self.settings.candidates.normalisation == "smooth" or len(table) < 3:
            return model_basis(load_model(model_of(self.settings)))
        sample = self._rest_frame(table.iloc[:: 1 + len(table) // BASIS_SAMPLE])
        return Basis.of(sample.flux, PAPER_COMPONENTS)

    def _features(self, table: pd.DataFrame, basis: Basis) -> tuple[pd.DataFrame, Floats]:
        """Of those spectra that can be mapped."""
        features = np.full((len(table), len(basis.vectors)), np.nan, np.float32)
        stored_order = np.argsort(table["spectrum_id"].to_numpy(np.int64))
        with progress_bar("candidates", len(table)) as advance:
            for start in range(0, len(table), AT_A_TIME):
                rows = stored_order[start : start + AT_A_TIME]
                spectra = self._rest_frame(table.iloc[rows])
                features[rows[spectra.mapped]] = basis.project(spectra)[spectra.mapped]
                advance(len(rows))
        mapped = np.isfinite(features).all(axis=1)
        return table[mapped], features[mapped]
