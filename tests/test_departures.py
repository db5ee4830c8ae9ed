"""The reader of departure coefficients, on made-up ones and on the Sun's real ones."""

import re
from dataclasses import replace
from io import StringIO

import numpy as np
import pytest

from fibrecat.analysis.star import SUN
from fibrecat.analysis.synthesis.atmospheres import read_atmospheres
from fibrecat.analysis.synthesis.departures import Departures
from fibrecat.analysis.synthesis.linelists import read_line_lists
from fibrecat.analysis.synthesis.sme import Synthesiser
from fibrecat.analysis.synthesis.text import read_text
from fibrecat.core.errors import BadInputError
from fibrecat.core.wavelengths import velocity_grid
from tests.departures import write_departures, write_uniform_departures

GES = "ges_atomic_4200-9200.turbospectrum.txt.xz"
LEVELS_OF_6200 = [30, 118]  # as the list numbers them, from 1


@pytest.fixture(scope="module")
def lte(physics):
    """Fe I 6200.3 alone."""
    lines = read_line_lists([physics / GES]).query(
        "species == 'Fe 1' and 6200.3 < wlcent < 6200.32"
    )
    grid = read_atmospheres(physics / "atmospheres/marcs_standard_plane_t01.mod.xz")
    return Synthesiser(grid, lines.reset_index(drop=True), [velocity_grid(6199.5, 6201, 1)])


@pytest.fixture(scope="module")
def solar(physics):
    """Turbospectrum's solar coefficients (Gerber et al. 2023), with levels' names and energies."""
    rows = read_text(physics / "nlte/turbospectrum_sun/NLTEgrid_Fe_Sun.ascii.xz").splitlines()[11:]
    tau, by_level = 10 ** np.array(rows[:80], float), np.loadtxt(StringIO("\n".join(rows[80:]))).T
    pattern = r"(?m)^ +(\S+) +(\S+) .*'Fe I LS:(\S+) (\S+) LS:(\S+) (\S+)' +(\d+) +(\d+)"
    levels = {}
    for wavelength, lower, *names, first, second in re.findall(pattern, read_text(physics / GES)):
        levels[int(first)] = (float(lower), *names[:2])
        levels[int(second)] = (float(lower) + 12394.97 / float(wavelength), *names[2:])
    numbers = sorted(set(levels) - {0})
    energy, conf, term = zip(*(levels[number] for number in numbers), strict=True)
    grid = {"tau": tau, "only": by_level[np.subtract(numbers, 1)], "conf": conf, "term": term}
    return grid, np.array(energy), by_level[np.subtract(LEVELS_OF_6200, 1)].T


@pytest.mark.parametrize("has_energies", [True, False], ids=["new", "old"])
def test_real_solar_coefficients_reach_the_right_line_and_weaken_it(
    lte, solar, tmp_path, has_energies
):
    grid, energy, expected = solar
    newer = {"energy": energy, "spec": np.full(len(energy), "Fe 1")} if has_energies else {}
    departures = Departures(write_departures(tmp_path / "fe.grd", **grid, **newer))
    # An old grid's levels are told apart only by term.
    within = 1e-6 if has_energies else 0.02
    assert departures.for_lines(lte.lines, SUN, None, grid["tau"])[0] == pytest.approx(
        expected, abs=within
    )
    # Published 1D non-LTE corrections of such lines in the Sun are a few hundredths of a dex.
    weaker = replace(lte, lines=lte.lines.assign(gflog=lte.lines.gflog - 0.1))
    widths = [
        (1 - s(SUN).normalised).sum() for s in (weaker, replace(lte, departures=departures), lte)
    ]
    assert widths == sorted(widths)


def test_old_grid_needs_a_list_that_names_levels(lte, solar, tmp_path):
    departures = Departures(write_departures(tmp_path / "fe.grd", **solar[0]))
    with pytest.raises(BadInputError, match="Turbospectrum"):
        departures.for_lines(
            lte.lines.assign(lower_level="", upper_level=""), SUN, None, solar[0]["tau"]
        )


@pytest.mark.parametrize("missing", [0, 3, 7])
def test_departures_act_like_a_change_of_opacity_though_nodes_are_missing(lte, tmp_path, missing):
    models = np.where(np.arange(8) < missing, "gone", "only").reshape(2, 2, 2)
    nlte = replace(
        lte, departures=Departures(write_uniform_departures(tmp_path / "fe.grd", 0.5, models))
    )
    weaker = replace(lte, lines=lte.lines.assign(gflog=lte.lines.gflog + np.log10(0.5)))
    assert nlte(SUN).normalised == pytest.approx(weaker(SUN).normalised, abs=0.003)
    assert nlte(SUN).normalised.min() > lte(SUN).normalised.min() + 0.03
