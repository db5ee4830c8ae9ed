"""Learning from a library of real stars how the low-resolution syntheses go wrong."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, grey_closing

from fibrecat.analysis.emulator import principal_components
from fibrecat.analysis.rv.labels import C_FE, FEH, LABELS
from fibrecat.analysis.rv.model import LowResolutionModel
from fibrecat.analysis.rv.parameters import SHIFT, held
from fibrecat.analysis.rv.pixels import Pixels
from fibrecat.analysis.rv.solver import solve
from fibrecat.analysis.rv.templates import DARKEST, LineSpread, Templates
from fibrecat.analysis.synthesis.lowres_labels import (
    AS_OBSERVED,
    alike,
    carbon_from_bands,
    refined_labels,
    remaining_bias,
)
from fibrecat.analysis.synthesis.lowres_library import Library
from fibrecat.analysis.synthesis.lowres_network import basis_for
from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Spectrum

NOISE = 0.3  # variance of one star's peculiarities, against that of the correction
# What does not fade with the metal lines, against a typical star's correction: the faults of the
# hydrogen lines, and the library's own noise.
HYDROGEN, OWN_NOISE = 0.2, 0.3
PATTERNS = 7  # gives the fit 32 rows, which BLAS multiplies 1.6 times as fast as 31
LEFTOVERS = 300
NEARNESS = 8  # this power of the kernel picks out a star's close neighbours
PLAINEST, ODDEST = 0.8, 1.5  # limits on a star's residual against its neighbours', for weights
LIBRARY_PIXELS = 2.0  # about the σ by which the syntheses are sharper than a library
REFINEMENTS = 2
POOREST_PERCENT = 2.5
WIDEST_LINE_PIXELS, UNSEEN_DEPTH = 151, 0.01  # the latter stands for lines that the lists lack
ENVELOPE_PIXELS = 21  # about 9 Å


def corrected(model: LowResolutionModel, library: Library) -> LowResolutionModel:
    """The model with a Gaussian process through the stars' residuals added to it.

    Each star's labels are then refined by the corrected model, and the correction is learnt again.
    """
    spread = LineSpread(fwhm=library.fwhm)
    hot, cool = library.beyond_the_syntheses(model.wavelength)
    model = replace(model, library_sigma=spread.sigma_kms(model.wavelength), hot=hot, cool=cool)
    spectra, known, errors = library.within_the_syntheses()
    known[:, C_FE] = carbon_from_bands(model.templates(spread), spectra, known)
    learnt = _learnt(model, spread, spectra, known)
    for _ in range(REFINEMENTS):
        refined = refined_labels(learnt.templates(spread), spectra, known, errors)
        learnt = _learnt(model, spread, spectra, refined)
    learnt = _relabelled(
        learnt, remaining_bias(learnt.templates(spread), spectra, known, errors, model.nodes)
    )
    return replace(learnt, normalising=_normalising(learnt).astype(np.float16))


def _relabelled(model: LowResolutionModel, bias: Floats) -> LowResolutionModel:
    """The model with, at each node, the spectrum that it had `bias` further on."""
    features = model.network(model.nodes)
    change = (model.network(model.nodes + bias) - features) @ model.basis
    correction = basis_for(features, gaussian_filter1d(change, LIBRARY_PIXELS))
    return replace(model, correction=model.correction + correction)


def _normalising(model: LowResolutionModel) -> Floats:
    """What dividing by an upper envelope, as is done to each order of an echelle, adds."""
    features = model.network(model.nodes)
    lines = np.maximum(features @ (model.basis + model.correction), DARKEST)
    envelope = gaussian_filter1d(grey_closing(lines, (1, ENVELOPE_PIXELS)), ENVELOPE_PIXELS / 4)
    return basis_for(features, gaussian_filter1d(lines / envelope - lines, LIBRARY_PIXELS))


def _learnt(
    model: LowResolutionModel, spread: LineSpread, spectra: list[Spectrum], labels: Floats
) -> LowResolutionModel:
    templates = model.templates(spread)
    pairs = zip(spectra, labels, strict=True)
    residuals = np.array([_residual(*pair, templates, model.wavelength) for pair in pairs])
    typical = np.median(strength := _line_strength(templates, labels))
    strength = strength / typical
    near = alike(labels, labels) ** NEARNESS
    kernel = _kernel(labels, strength, labels, strength)

    # Peculiar and mislabelled stars are those that the others predict badly.
    noise = usual_noise = NOISE * (strength**2 + OWN_NOISE**2)
    for _ in range(3):
        inverse = np.linalg.inv(kernel + np.diag(noise))
        left_out = inverse @ residuals / np.diag(inverse)[:, None]
        size = left_out.std(axis=1)
        oddity = size / np.exp(near @ np.log(size) / near.sum(axis=1))
        noise = usual_noise * np.maximum(oddity, PLAINEST) ** 2
    reached = model.nodes.copy()
    reached[:, FEH] = np.maximum(reached[:, FEH], np.percentile(labels[:, FEH], POOREST_PERCENT))
    at_nodes = _line_strength(templates, reached) / typical
    shares = _kernel(reached, at_nodes, labels, strength) @ inverse @ residuals
    correction = basis_for(model.network(model.nodes), _carried_to_nodes(model, reached, shares))

    left_out *= np.minimum(ODDEST / oddity, 1)[:, None]
    tamed = left_out * np.minimum(ODDEST * np.median(size) / size, 1)[:, None]
    amounts, patterns = principal_components(tamed, PATTERNS)
    leftovers = left_out - left_out @ patterns.T @ patterns
    kept = np.argsort(near.sum(axis=1))[:LEFTOVERS]  # the stars with the fewest like them
    return replace(
        model,
        correction=correction,
        patterns=(amounts.std(axis=0)[:, None] * patterns).astype(np.float32),
        leftovers=np.where(residuals != 0, leftovers, 0)[kept].astype(np.float16),
        leftover_labels=labels[kept],
    )


def _carried_to_nodes(model: LowResolutionModel, reached: Floats, shares: Floats) -> Floats:
    """Corrections at the nodes, from their `shares` of the flux at the `reached` labels.

    Below the library's poorest stars, the correction of each line fades with the line's depth.
    Otherwise their Ca II K would be imprinted on stars that have next to none.
    """
    lines, poorer = (
        gaussian_filter1d(np.maximum(model.network(labels) @ model.basis, DARKEST), LIBRARY_PIXELS)
        for labels in (reached, model.nodes)
    )
    depth, left = (
        1 - each / grey_closing(each, (1, WIDEST_LINE_PIXELS)) for each in (lines, poorer)
    )
    unseen = 10 ** (model.nodes - reached)[:, FEH, None]
    fading = np.minimum((left + UNSEEN_DEPTH * unseen) / (depth + UNSEEN_DEPTH), 1)
    return np.asarray(shares * poorer * fading)


def _kernel(first: Floats, strength: Floats, second: Floats, other_strength: Floats) -> Floats:
    """Faults of the metal lines fade with the lines, and so are not imprinted on purer stars."""
    return alike(first, second) * (np.outer(strength, other_strength) + HYDROGEN**2)


def _line_strength(templates: Templates, labels: Floats) -> Floats:
    """The roughness of the spectra between Hγ and Hβ and beyond Hβ, with carbon as in the Sun."""
    plain = labels.copy()
    plain[:, C_FE] = 0
    metals = (np.abs(templates.wavelength - 4600) < 150) | (templates.wavelength > 5000)
    return np.asarray(np.abs(np.diff(templates.lines(plain)))[:, metals[1:]].mean(axis=1))


def _residual(
    spectrum: Spectrum, labels: Floats, templates: Templates, wavelength: Floats
) -> Floats:
    """The star over the model at its labels, less 1, at these wavelengths in its rest frame."""
    fixed = dict(zip(LABELS, labels.tolist(), strict=True)) | {"width": 0.0}
    pixels = Pixels.of(spectrum, templates)
    solution = solve(pixels, labels, held(fixed) + AS_OBSERVED)
    seen = solution.model > 0
    model = solution.model[seen]
    excess = _without_shifts(
        (pixels.flux[seen] / model).clip(0.2, 5) - 1, np.gradient(model) / model
    )
    rest = pixels.position[seen] - solution.values[SHIFT] / templates.step_kms
    return np.asarray(np.interp(templates.position(wavelength), rest, excess, 0, 0))


def _without_shifts(residual: Floats, slope: Floats) -> Floats:
    """Take out what a smooth error in the library's own wavelength scale would explain."""
    shifts = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(slope)), 6) * slope[:, None]
    return np.asarray(residual - shifts @ np.linalg.lstsq(shifts, residual)[0])
