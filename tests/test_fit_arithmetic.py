"""The compiled loops and the short cuts of the fits, against NumPy and algebra."""

import numpy as np
import pytest

from fibrecat.analysis import compiling
from fibrecat.analysis.star import Star
from fibrecat.analysis.uves.broadening import broaden
from fibrecat.analysis.uves.model import load_model
from fibrecat.analysis.uves.rebinning import Rebinner
from fibrecat.analysis.uves.segments import STEP_KMS, Segments
from fibrecat.analysis.uves.state import LINEAR_WITHIN, State, Tangent
from fibrecat.core.spectrum import Spectrum, quick_median
from fibrecat.core.wavelengths import C_KMS, velocity_grid


@pytest.mark.parametrize("count", [1, 3, 4, 9, 17])
def test_products_and_medians_are_numpys_at_any_size(count):
    rng = np.random.default_rng(count)
    rows, amounts = rng.random((count, 50 + count), "f4"), rng.random((6, count), "f4")
    assert compiling.gram(rows) == pytest.approx(rows @ rows.T, rel=1e-5)
    assert compiling.inner_products(rows[:2], rows) == pytest.approx(rows[:2] @ rows.T, rel=1e-5)
    assert compiling.combinations(amounts, rows) == pytest.approx(amounts @ rows, rel=1e-5)
    compiling.add_correlation(rows[0], amounts[0], sums := np.zeros(51, "f4"))
    assert sums == pytest.approx(np.correlate(rows[0], amounts[0]), rel=1e-5)
    assert np.array_equal(quick_median(rows), np.median(rows, axis=1))


@pytest.mark.parametrize("pixel_kms", [0.3, 1.1, 4.0])
def test_rebinning_keeps_a_slope_and_the_information_and_leaves_gaps_empty(pixel_kms):
    wavelength = velocity_grid(5000, 5100, pixel_kms)
    flux = np.where(abs(wavelength - 5050) < 1, np.nan, wavelength / 5050)
    pieces = [velocity_grid(start, start + 20, STEP_KMS) for start in (5090, 5040, 4990)]
    grid = Segments(np.concatenate(pieces))  # out of order, as the lines' windows may be
    found, ivar = Rebinner(Spectrum("s", wavelength, flux, 0.01 + 0 * flux)).bins(30.0, grid)
    seen = grid.wavelength * (1 + 30 / C_KMS)
    margin = np.minimum(50 - abs(seen - 5050), abs(seen - 5050) - 1)
    assert not ivar[margin < -0.1].any()
    shape = (found / seen)[margin > 0.1]
    assert shape == pytest.approx(shape[0], rel=2e-5)
    assert ivar[margin > 0.1] == pytest.approx(1e4 * STEP_KMS / pixel_kms, rel=0.02)


@pytest.mark.parametrize("place", [(5770, 4.4, 0), (4300, 1.5, -0.3), (6200, 4.0, -2.4)])
def test_state_from_a_tangent_is_the_broadened_model(place):
    model, labels = load_model(), np.array(Star.typical(*place).labels)
    tangent = Tangent.at(labels, model.with_derivatives)
    for sign in np.random.default_rng(0).choice([-0.99, 0.99], (4, len(labels))):
        moved = labels + sign * [*LINEAR_WITHIN.values()]
        state = State.at(np.r_[moved, 3**2, 4**2, 5**2, 1.3], tangent)
        assert state.tangent is tangent
        assert np.std(state.flux - broaden(model.flux(moved), 3, 4, 5, 1.3)) < 1.5e-4
