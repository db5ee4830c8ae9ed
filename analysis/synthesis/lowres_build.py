"""Building the low-resolution model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.polynomial.legendre import legfit, legval
from scipy.ndimage import gaussian_filter1d

from fibrecat.analysis import modelfile
from fibrecat.analysis.rv.labels import RANGES
from fibrecat.analysis.rv.model import LowResolutionModel
from fibrecat.analysis.synthesis import lowres
from fibrecat.analysis.synthesis.atmospheres import read_atmospheres
from fibrecat.analysis.synthesis.build import Build
from fibrecat.analysis.synthesis.correction import corrected
from fibrecat.analysis.synthesis.lowres_library import Library
from fibrecat.analysis.synthesis.lowres_network import basis_for, trained
from fibrecat.core.arrays import Floats

LOW_STARS, LOW_CHECKS = 1200, 32
COLOUR_DEGREE = 3
CHECKING_SIGMA = 2  # pixels: its error is stated at a resolving power of 1900, as of SDSS
TRAINING_SIGMA = 3  # pixels: the network is trained at about the resolution of survey spectra


def build_low_resolution(
    build: Build,
    atmospheres: Path,
    library: Library | None,
    library_files: Sequence[Path],
    out: Path,
) -> None:
    grid = read_atmospheres(atmospheres)
    synthesiser = build.physics(lowres.make_synthesiser(grid, build.lines))
    count = build.stars or LOW_STARS
    labels = lowres.training_labels(count + min(LOW_CHECKS, count // 4 + 1))
    flux = lowres.blurred_flux(build.workshop, synthesiser, labels)
    model = synthetic_model(labels[:count], flux[:count])
    misses = _misses(model, labels[count:], flux[count:])
    arrays = (corrected(model, library) if library else model).arrays()
    inputs = [atmospheres, *library_files]
    build.save(out / modelfile.LOW_RESOLUTION.name, arrays, inputs, RANGES, count, misses)


def synthetic_model(nodes: Floats, flux: Floats) -> LowResolutionModel:
    lines, colours = _separated(flux)
    network = trained(nodes, gaussian_filter1d(lines, TRAINING_SIGMA)[:, ::TRAINING_SIGMA])
    features = network(nodes)
    return LowResolutionModel.uncorrected(
        wavelength=lowres.WAVELENGTH,
        nodes=nodes,
        first_layer=network.first,
        later_layers=network.later,
        biases=network.biases,
        basis=basis_for(features, lines),
        colours=basis_for(features, colours),
    )


def _separated(flux: Floats) -> tuple[Floats, Floats]:
    """Flux over a smooth curve, and the coefficients of the curve's logarithm, with a mean of 0."""
    across = np.linspace(-1, 1, flux.shape[1])
    colours = legfit(across, np.log(flux).T, COLOUR_DEGREE)
    lines = flux / np.exp(legval(across, colours))
    colours[0] = 0
    return lines, colours.T


def _misses(model: LowResolutionModel, labels: Floats, flux: Floats) -> Floats:
    """The interpolated lines less those of fresh syntheses."""
    misses = model.network(labels) @ model.basis - _separated(flux)[0]
    return np.asarray(gaussian_filter1d(misses, CHECKING_SIGMA))
