"""`rv` and `candidates` give the same numbers for as long as their revisions stand."""

import numpy as np
import pandas as pd
import pytest

from fibrecat.analysis import candidates, modelfile
from fibrecat.analysis.candidates.features import model_basis, rest_frame
from fibrecat.analysis.candidates.search import Search
from fibrecat.analysis.rv import job
from fibrecat.analysis.rv.model import load_model
from fibrecat.core.flags import Flag
from fibrecat.core.settings import CandidatesSettings, Settings
from tests.golden import assert_golden
from tests.low_resolution import model_star, observed

TOLERANCES = {"flags": 0, "chi2": 0.002, "rv": 0.05, "rv_err": 0.02, "teff": 2, "teff_err": 1}
TOLERANCES |= {
    f"{n}{end}": 0.004 for n in ("logg", "feh", "alpha_fe", "c_fe") for end in ("", "_err")
}


def spectra():
    return [
        observed(model_star(5750, 4.4, 0.0, 25), snr=60),
        observed(model_star(4700, 1.6, -2.3, -210, c_fe=1.8), snr=30),
        observed(model_star(6350, 4.1, -3.9, 130), snr=12),
        observed(model_star(5200, 4.5, -0.1, -40) + 0.6, snr=40),
    ]


@pytest.mark.parametrize("method", ["fit", "ccf"])
def test_fits_move_only_with_the_revision(method):
    rows = job.analyser(Settings(rv={"method": method}))(spectra())
    numbers = {name: [getattr(row, name) for row in rows] for name in TOLERANCES}
    assert_golden(f"rv-{method}", job.REVISION, numbers, TOLERANCES, modelfile.LOW_RESOLUTION)


def test_probabilities_move_only_with_the_revision():
    rng, count = np.random.default_rng(0), 300
    true = np.where(
        np.arange(count) % 5, rng.normal(-0.3, 0.3, count), rng.normal(-1.6, 0.5, count)
    )
    table = pd.DataFrame({"spectrum_id": range(count), "star": range(count), "feh_err": 0.25})
    table = table.assign(feh=rng.normal(true, 0.25), flags=0, spectral_class="FGK")
    table = table.assign(
        feh_is_limit=table.index == 5, label_feh=np.where(table.index % 3, np.nan, true)
    )
    table.loc[1:3, "flags"] = [Flag.VEILED.value, Flag.NO_SIGNAL.value, Flag.POOR_FIT.value]
    points = rng.normal(true[:, None], 0.4, (count, 2))
    rows = Search.learn(table, points).rows(table, points, CandidatesSettings().threshold)[:40]
    rest = rest_frame(spectra(), np.array([25, -210, 130, -40]), CandidatesSettings())
    features = model_basis(load_model()).project(rest)
    numbers = {
        "p_metal_poor": rows.p_metal_poor,
        "distances": np.linalg.norm(features[1:] - features[0], axis=1),
    }
    tolerances = {"p_metal_poor": 1e-4, "distances": 1e-3}
    assert_golden("candidates", candidates.REVISION, numbers, tolerances, modelfile.LOW_RESOLUTION)
