from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial import KDTree

from fibrecat.analysis.candidates import embedding, forces
from fibrecat.analysis.candidates.features import model_basis, rest_frame
from fibrecat.analysis.candidates.search import Search
from fibrecat.analysis.rv.model import load_model
from fibrecat.core.flags import Flag
from fibrecat.core.settings import CandidatesSettings
from tests.surveys import random_parameters, virus_spectra


def test_default_map_is_not_sorted_by_snr_as_the_papers_is():
    rng = np.random.default_rng(0)
    stars, snr = random_parameters(500, rng), np.exp(rng.uniform(1.6, 4.6, 500))
    spectra, basis = virus_spectra(stars, snr), model_basis(load_model())

    def sorting(normalisation):
        rest = rest_frame(spectra, stars.rv, CandidatesSettings(normalisation=normalisation))
        chosen = basis if normalisation == "smooth" else basis.of(rest.flux, 20)
        points = embedding.embed(chosen.project(rest), 20, 0)[1]
        neighbours = KDTree(points).query(points, range(2, 12))[1]
        return np.corrcoef(np.log(snr), np.log(snr)[neighbours].mean(axis=1))[0, 1]

    assert sorting("smooth") < 0.3 < 0.7 < sorting("boosted_median")


def test_only_spectra_that_cover_the_window_are_mapped():
    (whole,) = virus_spectra(random_parameters(1, np.random.default_rng(0)), 20)
    pixel = np.arange(1036)
    gaps = [
        replace(whole, flux=np.where((pixel > 300) & (pixel < end), np.nan, whole.flux))
        for end in (375, 395)
    ]
    spectra = [whole, *gaps, replace(whole, coverage=np.where(pixel % 100, 1, 0.3))]
    usual, strict = CandidatesSettings(), CandidatesSettings(max_low_coverage_pixels=5)
    assert rest_frame(spectra, np.zeros(4), usual).mapped.tolist() == [True, True, False, True]
    assert rest_frame(spectra, np.zeros(4), strict).mapped.tolist() == [True, False, False, False]


def test_probability_follows_the_surveys_share_and_not_the_labelled_samples(monkeypatch):
    monkeypatch.setattr(embedding, "MAX_EMBEDDED", 800)  # as for a survey too large to embed whole
    rng, count = np.random.default_rng(0), 6000
    true = np.where(
        rng.random(count) < 0.04, rng.normal(-1.7, 0.4, count), rng.normal(-0.2, 0.3, count)
    )
    labelled = rng.random(count) < np.where(true < -1, 0.6, 0.03)
    table = pd.DataFrame(
        {"spectrum_id": range(count), "star": range(count), "feh": rng.normal(true, 0.3)}
    )
    table = table.assign(feh_err=0.3, flags=0, label_feh=np.where(labelled, true, np.nan))
    table = table.assign(spectral_class="FGK", feh_is_limit=False)
    odd = [
        (Flag.GRID_EDGE, "FGK", False),
        (0, "FGK", True),
        (Flag.POOR_FIT | Flag.TOO_COOL, "carbon", False),
        (Flag.POOR_FIT, None, False),
        (Flag.TOO_HOT, "hot", False),
        (Flag.POOR_FIT | Flag.NO_SIGNAL, "extragalactic", False),
        (Flag.NO_SIGNAL, None, False),
    ]
    for row, (flags, kind, is_limit) in enumerate(odd):
        table.loc[row, ["feh", "flags", "spectral_class", "feh_is_limit"]] = (
            -3.3,
            int(flags),
            kind,
            is_limit,
        )
    table.loc[2, "feh_err"] = 0.2  # doubled for carbon; 0.3 would leave it on the threshold
    features = np.column_stack([table.feh, rng.normal(size=count)])
    points = embedding.embed(features, 20, 0)[1]
    rows = Search.learn(table, points).rows(table, points, 0.65)
    assert (true[labelled] < -1).mean() > 0.4
    assert rows.p_metal_poor.mean() == pytest.approx((true < -1).mean(), abs=0.012)
    assert rows.is_candidate[:7].tolist() == [True] * 3 + [False] * 4
    assert rows.p_metal_poor[3:7].tolist() == pytest.approx([0, 0, 0, np.nan], nan_ok=True)
    assert (rows.neighbour_spectrum_id != rows.spectrum_id).all()


@pytest.mark.parametrize("count", [1, 2, 5, 6])
def test_tiny_or_identical_samples_get_a_finite_map(count):
    assert np.isfinite(embedding.embed(np.ones((count, 6), "f4"), 20, 0)[1]).all()


@pytest.mark.parametrize("size", [0.01, 3, 15])
def test_gradient_on_the_mesh_is_that_of_the_sum_over_all_pairs(size):
    """Van der Maaten & Hinton (2008), equation 5, without its factor of 4."""
    rng = np.random.default_rng(0)
    points = rng.normal(100, size, (1000, 2))
    p = sparse.csr_matrix((rng.random((1000, 1000)) < 0.002) / 2000)
    offsets = points[:, None] - points
    closeness = 1 / (1 + (offsets**2).sum(axis=2)) - np.eye(1000)
    q = closeness / closeness.sum()
    for affinities in (p, 0 * p):
        exact = (((affinities.toarray() - q) * closeness)[..., None] * offsets).sum(axis=1)
        miss = forces.gradient(points, affinities)[1] - exact
        assert np.linalg.norm(miss) < 0.04 * np.linalg.norm(exact)
