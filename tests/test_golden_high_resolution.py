"""The `uves` analysis gives the same numbers for as long as its revision stands."""

import numpy as np
import pytest

from fibrecat.analysis import modelfile
from fibrecat.analysis.star import Star
from fibrecat.analysis.uves import job
from tests.golden import assert_golden
from tests.high_resolution import SUBGIANT, fit, observe

STARS = [(SUBGIANT, 35.0, 100), (Star(4900, 1.9, -2.4, 1.8, 0.4, 0.3), -210.0, 60)]
TOLERANCES = {"flags": 0, "n_segments": 0, "chi2": 0.005, "rv": 0.005, "rv_err": 0.002}
TOLERANCES |= {"teff": 2, "teff_err": 1, "teff_stat_err": 0.5, "teff_per_logg": 3, "vsini": 0.05}
TOLERANCES |= dict.fromkeys(["logg", "logg_err", "vmic", "broadening"], 0.005)
TOLERANCES |= dict.fromkeys(["feh", "feh_err", "mg_fe", "ca_fe", "feh_lte", "veiling"], 0.003)
OF_ELEMENTS = {"x_fe": 0.005, "x_fe_err": 0.003, "is_limit": 0}


@pytest.mark.parametrize("recipe", ["default", "lumba"])
def test_numbers_move_only_with_the_revision(recipe):
    rows = [fit(observe(*star), recipe=recipe) for star in STARS]
    numbers = {name: np.array([getattr(row, name) for row in rows], float) for name in TOLERANCES}
    for name in OF_ELEMENTS:
        numbers[name] = [getattr(element, name) for row in rows for element in row.abundances]
    assert_golden(
        f"uves-{recipe}", job.REVISION, numbers, TOLERANCES | OF_ELEMENTS, modelfile.HIGH_RESOLUTION
    )
