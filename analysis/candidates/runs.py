"""Loading what a map needs, and storing it. A map is kept, but its probabilities are not."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fibrecat.analysis.candidates.embedding import embed
from fibrecat.analysis.candidates.features import (
    PAPER_COMPONENTS,
    Basis,
    model_basis,
    rest_frame,
)
from fibrecat.analysis.candidates.layout import NO_PLACES, Layout
from fibrecat.analysis.candidates.search import Search
from fibrecat.analysis.rv.model import load_model
from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.parallel import ahead
from fibrecat.core.progress import progress_bar
from fibrecat.core.settings import CandidatesSettings
from fibrecat.core.spectrum import Spectrum
from fibrecat.db.bulk import copy_in, read_frame
from fibrecat.db.connection import Connection, scalar
from fibrecat.db.spectra import load_spectra

AT_A_TIME = 500
BASIS_SAMPLE = 2000
TURNOVER = 0.1  # the share of spectra, added or gone, that calls for a new map


@dataclass(frozen=True)
class Mapper:
    connection: Connection
    settings: CandidatesSettings
    model: Path
    version: int
    rv_version: int

    def update(self, grounds: str, anew: bool) -> int:
        """Bring the latest run up to date, or start another. Says how many spectra were placed."""
        table = self._fits()
        latest = self.connection.execute(
            """SELECT run_id, rv_version, n_spectra, state FROM store.candidate_runs
               WHERE version = %s ORDER BY run_id DESC LIMIT 1""",
            [self.version],
        ).fetchone()
        run_id, rv_version, size, state = latest or (None, None, 0, b"")
        if run_id and rv_version == self.rv_version and not anew:
            layout = Layout.from_bytes(state)
            new = table[~table["spectrum_id"].isin(layout.places.spectrum_id)]
            gone = len(layout.places.spectrum_id) + len(new) - len(table)
            grown = np.isfinite(layout.places.points[:, 0]).sum() + len(new) - size
            if grown + gone < TURNOVER * size:
                self._store(run_id, table, self._extended(layout, new), grounds)
                return len(new)
        if (made := self._new_layout(table)) is None:
            self._store_nothing(run_id, grounds)
            return 0
        size = int(np.isfinite(made.places.points[:, 0]).sum())
        run_id = scalar(
            self.connection,
            """INSERT INTO store.candidate_runs (version, rv_version, n_spectra, n_labelled,
                   grounds, label_origin, state)
               VALUES (%s, %s, %s, 0, '', '', '') RETURNING run_id""",
            *(self.version, self.rv_version, size),
        )
        self._store(run_id, table, made, grounds)
        return size

    def _new_layout(self, table: pd.DataFrame) -> Layout | None:
        """None if no spectrum can be mapped."""
        basis = self._basis(table)
        features = self._features(table, basis)
        if not (mapped := np.isfinite(features).all(axis=1)).any():
            return None
        points = np.full((len(table), 2), np.nan, np.float32)
        made, points[mapped] = embed(features[mapped], self.settings.perplexity, self.settings.seed)
        return Layout(basis, made, NO_PLACES.plus(_ids(table), points))

    def _extended(self, layout: Layout, table: pd.DataFrame) -> Layout:
        features = self._features(table, layout.basis)
        points = np.full((len(table), 2), np.nan, np.float32)
        if (mapped := np.isfinite(features).all(axis=1)).any():
            points[mapped] = layout.map.place(features[mapped])
        return replace(layout, places=layout.places.plus(_ids(table), points))

    def _store(self, run_id: int, table: pd.DataFrame, layout: Layout, grounds: str) -> None:
        points = layout.places.of(_ids(table))
        mapped = np.isfinite(points[:, 0])
        table, points = self._with_labels(table[mapped]), points[mapped]
        search = Search.learn(table, points)
        rows = search.rows(table, points, self.settings.threshold)
        stellar = rows["p_metal_poor"][rows["p_metal_poor"] > 0]
        self._store_nothing(run_id, grounds)
        copy_in(self.connection, "store.candidates", dict(rows.items()), run_id=run_id)
        self.connection.execute(
            """UPDATE store.candidate_runs
               SET n_labelled = %s, label_origin = %s, metal_poor_share = %s, state = %b
               WHERE run_id = %s""",
            [
                len(search.labelled.feh),
                "survey" if search.labelled.is_enough else "fitted",
                float(stellar.mean()) if len(stellar) else None,
                layout.to_bytes(),
                run_id,
            ],
        )

    def _store_nothing(self, run_id: int | None, grounds: str) -> None:
        self.connection.execute("DELETE FROM store.candidates WHERE run_id = %s", [run_id])
        query = "UPDATE store.candidate_runs SET grounds = %s WHERE run_id = %s"
        self.connection.execute(query, [grounds, run_id])

    def _fits(self) -> pd.DataFrame:
        """Ordered by name, so that the map does not depend on the order of ingest."""
        return read_frame(
            self.connection,
            """SELECT spectrum_id, coalesce(source_id, -spectrum_id) AS star, snr, shift, teff,
                      teff_err, logg, logg_err, feh, feh_err, feh_is_limit, alpha_fe, c_fe,
                      c_fe_err, spectral_class, chi2, flags
               FROM vac.all_radial_velocities WHERE version = %s AND shift IS NOT NULL
               ORDER BY name, snr, spectrum_id""",
            self.rv_version,
        )

    def _with_labels(self, table: pd.DataFrame) -> pd.DataFrame:
        query = """SELECT spectrum_id, avg(feh) AS label_feh
                   FROM vac.spectrum_labels JOIN store.labels USING (label_id)
                   WHERE EXISTS (SELECT FROM store.labels WHERE feh IS NOT NULL)
                   GROUP BY spectrum_id"""
        return table.merge(read_frame(self.connection, query), "left", "spectrum_id")

    def _spectra(self, table: pd.DataFrame) -> list[Spectrum]:
        ids = table["spectrum_id"].tolist()
        return load_spectra(self.connection, ids, with_coverage=self.settings.needs_coverage)

    def _basis(self, table: pd.DataFrame) -> Basis:
        if self.settings.normalisation == "smooth" or len(table) < 3:
            return model_basis(load_model(self.model))
        sample = table.iloc[:: 1 + len(table) // BASIS_SAMPLE]
        at_rest = rest_frame(self._spectra(sample), sample["shift"].to_numpy(), self.settings)
        return Basis.of(at_rest.flux, PAPER_COMPONENTS)

    def _features(self, table: pd.DataFrame, basis: Basis) -> Floats:
        """NaN for spectra that cannot be mapped."""
        features = np.full((len(table), len(basis.vectors)), np.nan, np.float32)
        stored_order, shifts = np.argsort(_ids(table)), table["shift"].to_numpy()
        parts = [stored_order[i : i + AT_A_TIME] for i in range(0, len(table), AT_A_TIME)]
        loading = (self._spectra(table.iloc[rows]) for rows in parts)
        with progress_bar("candidates", len(table)) as advance, ahead(loading) as loaded:
            for rows, observed in zip(parts, loaded, strict=True):
                spectra = rest_frame(observed, shifts[rows], self.settings)
                features[rows[spectra.mapped]] = basis.project(spectra)[spectra.mapped]
                advance(len(rows))
        return features


def _ids(table: pd.DataFrame) -> Ints:
    return np.asarray(table["spectrum_id"].to_numpy(np.int64))
