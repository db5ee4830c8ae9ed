"""A fit's `solution` column, and the model that it describes."""

import numpy as np

from fibrecat.analysis.rv.forward import grid_of, legendre, linearised
from fibrecat.analysis.rv.model import LowResolutionModel
from fibrecat.analysis.rv.parameters import FIRST_PATTERN
from fibrecat.analysis.rv.pixels import Pixels
from fibrecat.analysis.rv.solver import Tangent
from fibrecat.analysis.rv.templates import LineSpread
from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Spectrum


def packed(values: Floats, scale: float, blur: float = 1.0, wings_lost: float = 0.0) -> Floats:
    """The unit of flux, two of an Attempt's assumptions, and the solver's values."""
    return np.concatenate([[scale, blur, wings_lost], values], dtype=np.float32)


def drawn(spectrum: Spectrum, solution: Floats | None, model: LowResolutionModel) -> Floats:
    """At every pixel of the spectrum; NaN beyond the model's range."""
    flux = np.full(len(spectrum.wavelength), np.nan)
    if solution is None:
        return flux
    scale, blur, wings_lost, *rest = np.asarray(solution, float).tolist()
    values, templates = np.array(rest), model.templates(LineSpread.of(spectrum, blur), wings_lost)
    position = templates.position(spectrum.wavelength).astype(np.float32)
    inside = (position > 0) & (position < len(templates.wavelength) - 1)
    ones = np.ones(inside.sum(), np.float32)
    across = Pixels(templates, position[inside], ones, ones, scale).across
    polynomials = legendre(across, len(values) - FIRST_PATTERN - len(templates.patterns))
    grid = grid_of(templates)
    pixels = position[inside], ones, ones, polynomials
    _, fitted, _ = linearised(values, tuple(Tangent.at(values, templates)), grid, pixels, 0.0)
    flux[inside] = np.where(fitted != 0, scale * fitted.astype(float), np.nan)
    return flux
