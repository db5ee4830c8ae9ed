import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fibrecat.analysis.offsets import Comparisons, error_floor, solve
from tests.surveys import gaia_rows, write_random_table

NO_REPEATS = Comparisons(np.empty(0), np.empty(0), np.empty(0, int))
ZERO = "SELECT max(zero_point) FROM {}.zero_points".format


def compared(offsets, sizes, seed=0):
    """Fields of those offsets and sizes, with 1 km/s of noise."""
    fields = np.repeat(np.arange(len(sizes)), sizes)
    noisy = np.random.default_rng(seed).normal(np.broadcast_to(offsets, len(sizes))[fields])
    return Comparisons(noisy, np.ones(len(fields)), fields)


def test_one_crowded_field_neither_sets_nor_moves_the_zero_point():
    cluster = compared(4.9, [500])
    assert solve({"cluster": cluster}, NO_REPEATS)[0].zero_point is None
    for references in (
        {"wide": compared(0, [8] * 12), "cluster": cluster},
        {"both": compared([0] * 12 + [4.9], [8] * 12 + [500])},
    ):
        assert solve(references, NO_REPEATS)[0].zero_point == pytest.approx(0, abs=0.4)


@given(st.integers(0, 2**32), st.floats(-20, 20))
def test_each_surveys_own_offset_is_found_however_large_the_survey(seed, ours):
    theirs = {"a": (0.0, 30), "b": (0.0, 30), "c": (0.0, 30), "low": (-5.0, 300)}
    references = {
        name: compared(ours - offset, [size] * 10, seed + i)
        for i, (name, (offset, size)) in enumerate(theirs.items())
    }
    zero, offsets = solve(references, NO_REPEATS)
    assert zero.zero_point == pytest.approx(ours, abs=0.35)
    assert offsets["low"].survey_offset == pytest.approx(-5, abs=0.4)
    assert solve(references, NO_REPEATS, ["low"])[0].zero_point == pytest.approx(ours + 5, abs=0.2)


def test_error_floor_is_what_the_quoted_errors_lack():
    differences = np.random.default_rng(0).normal(0, np.sqrt(2 * (3**2 + 4**2)), 4000)
    assert error_floor(differences, np.full(4000, 2 * 3**2), 2) == pytest.approx(4, abs=0.25)


def test_zero_point_follows_the_labels_and_the_operators_choice_aloud(catalogue, in_process):
    gaia = gaia_rows(40, step=0.7)
    gaia.to_csv(catalogue.folder / "g.csv", index=False)
    truth = write_random_table(catalogue.folder / "t.fits", 40, snr=200, source_id=gaia.source_id)
    catalogue.run("ingest", "gaia", "g.csv")
    catalogue.run("ingest", "spectra", "t.fits")
    catalogue.run("work")

    def load(survey, **columns):
        pd.DataFrame({"source_id": gaia.source_id, **columns}).to_csv(
            catalogue.folder / f"{survey}.csv", index=False
        )
        return catalogue.run("ingest", "labels", f"{survey}.csv", "--survey", survey).err

    assert "zero point of VIRUS is now +1" in load("low", rv=truth.rv - 12)
    assert catalogue.value(ZERO("vac")) == pytest.approx(12, abs=1)
    stars = catalogue.table("SELECT rv FROM vac.stars ORDER BY source_id")
    assert (stars.rv - truth.rv).median() == pytest.approx(-12, abs=1)

    load("true", rv=truth.rv)
    assert "it was +" in catalogue.run("zero-points", "use", "TRUE").err
    assert catalogue.value(ZERO("vac")) == pytest.approx(0, abs=1)
    offset = "SELECT survey_offset FROM vac.survey_offsets WHERE survey = 'low'"
    assert catalogue.value(offset) == pytest.approx(-12, abs=0.01)
    assert "low" in catalogue.run("zero-points", "list").out
    catalogue.run("zero-points", "use", "unheard-of", status=2)

    assert "is now none" in load("true", teff=truth.teff)
    catalogue.run("release", "create", "dr1", "--allow-pending")
    assert catalogue.value(ZERO("vac")) is catalogue.value(ZERO("dr1")) is None
