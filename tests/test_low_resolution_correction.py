"""What the low-resolution model learns from a library of stars."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from fibrecat.analysis.rv.labels import completed
from fibrecat.analysis.rv.model import load_model
from fibrecat.analysis.rv.templates import LineSpread
from fibrecat.analysis.synthesis.correction import corrected
from fibrecat.analysis.synthesis.lowres_library import Library
from fibrecat.core.errors import BadInputError
from tests.surveys import random_parameters

SPREAD = LineSpread(fwhm=2.5)


def test_unknown_line_is_learnt_and_fades_with_the_metals():
    synthetic = load_model().synthetic
    synthetic = replace(synthetic, nodes=synthetic.nodes[::3])
    templates, stars = synthetic.templates(SPREAD), random_parameters(40, np.random.default_rng(0))
    line = np.exp(-0.5 * ((templates.wavelength - 4600) / 2) ** 2)
    flux = templates.flux(completed(stars)) * (1 - 0.2 * np.outer(10 ** (stars.feh / 2), line))
    own = stars[["teff", "logg", "feh"]].to_numpy()
    # The library's own metallicities are too high; the high-resolution ones set the scale.
    library = Library(templates.wavelength, flux, own + np.array([0, 0, 0.3]), 2.5, stars[["feh"]])
    learnt = corrected(synthetic, library).templates(SPREAD)
    probes = completed({"teff": 5600, "logg": 4.4, "feh": [-0.2, -4.0]})
    ratio = learnt.lines(probes) / templates.lines(probes)
    assert 1 - ratio[:, line.argmax()] == pytest.approx([0.16, 0], abs=0.03)
    assert ratio[0, line < 0.01].std() < 0.006


def test_library_that_cannot_teach_is_refused():
    flux, labels = np.ones((3, 100)), np.tile([5000.0, 4.0, 0.0], (3, 1))
    with pytest.raises(BadInputError, match="row for row"):
        Library(np.arange(4000, 4100), flux, labels, 2.5, pd.DataFrame({"feh": [0.0]}))
    with pytest.raises(BadInputError, match="has 3 labelled stars"):
        Library(np.arange(4000, 4100), flux, labels, 2.5).within_the_syntheses()


def test_networks_derivatives_are_those_of_its_values():
    templates, star = load_model().templates(SPREAD), np.array([5100, 2.5, -1.8, 0.3, 0.9])
    steps = np.diag([10, 0.02, 0.02, 0.02, 0.02])
    differences = (templates.lines(star + steps) - templates.lines(star - steps)) / 2
    assert steps @ templates.lines_and_slopes(star)[1:] == pytest.approx(differences, abs=1e-4)
