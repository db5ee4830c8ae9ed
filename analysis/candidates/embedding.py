"""The t-SNE map (van der Maaten & Hinton 2008), and placing more spectra on it."""

import logging
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from fibrecat.analysis.candidates.forces import gradient
from fibrecat.core.arrays import Floats

MAX_EMBEDDED = 150_000  # beyond this, a sample makes the map and the rest are placed on it
EXACT_BELOW = 3000  # where Barnes-Hut is faster than interpolation on a grid
EARLY_ITERATIONS, LATE_ITERATIONS = 25, 190
PLACED_AMONG = 3
LEAF_POINTS, THREADS = 32, 2


@dataclass(frozen=True)
class Map:
    features: Floats
    points: Floats

    def place(self, features: Floats) -> Floats:
        """Between the most similar spectra, which the median keeps from straddling two islands."""
        ranks = list(range(1, min(PLACED_AMONG, len(self.points)) + 1))
        _, nearest = KDTree(self.features).query(features, ranks)
        return np.asarray(np.median(self.points[nearest], axis=1))


def embed(features: Floats, perplexity: float, seed: int) -> tuple[Map, Floats]:
    """The map, and every spectrum's point on it."""
    rng = np.random.default_rng(seed)
    chosen = np.sort(rng.permutation(len(features))[:MAX_EMBEDDED])
    sample = features[chosen]
    made = Map(sample, _tsne(sample.astype(float), perplexity, rng).astype(np.float32))
    points = np.empty((len(features), 2), np.float32)
    points[chosen] = made.points
    if len(rest := np.setdiff1d(np.arange(len(features)), chosen)):
        points[rest] = made.place(features[rest])
    return made, points


def _tsne(features: Floats, perplexity: float, rng: np.random.Generator) -> Floats:
    from openTSNE import TSNEEmbedding
    from openTSNE.affinity import PerplexityBasedNN
    from openTSNE.nearest_neighbors import PrecomputedNeighbors

    count = len(features)
    start = np.pad(features - features.mean(axis=0), ((0, 0), (0, 2)))[:, :2]
    if count < 5:
        return start
    logging.getLogger("openTSNE").setLevel(logging.ERROR)
    perplexity = min(perplexity, (count - 1) / 3)
    order = KDTree(features).indices  # alike spectra lie side by side, and so stay in the cache
    features, start = features[order], start[order]
    distances, neighbours = KDTree(features, LEAF_POINTS).query(
        features, int(3 * perplexity) + 1, workers=THREADS
    )
    distances /= np.median(distances[:, -1]) + 1e-12
    index = PrecomputedNeighbors(neighbours[:, 1:].copy(), distances[:, 1:].copy())
    start = 1e-2 * (start / (start[:, 0].std() + 1e-12) + rng.normal(0, 0.01, start.shape))
    affinities = PerplexityBasedNN(knn_index=index, perplexity=perplexity, n_jobs=THREADS)
    method = "bh" if count < EXACT_BELOW else gradient
    embedding = TSNEEmbedding(start, affinities, negative_gradient_method=method)
    embedding.optimize(EARLY_ITERATIONS, inplace=True, exaggeration=4, momentum=0.8)
    embedding.optimize(LATE_ITERATIONS, inplace=True, momentum=0.8)
    return np.array(embedding).take(np.argsort(order), axis=0)
