"""Learning from a library of real stars how the low-resolution syntheses go wrong."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, grey_closing

from fibrecat.analysis.emulator import covariance, principal_components
from fibrecat.analysis.rv.labels import C_FE, LABELS
from fibrecat.analysis.rv.model import LowResolutionModel
from fibrecat.analysis.rv.parameters import PRIORS, SHIFT, UNVEILED, held
from fibrecat.analysis.rv.pixels import Pixels
from fibrecat.analysis.rv.solver import solve
from fibrecat.analysis.rv.templates import DARKEST, LineSpread, Templates
from fibrecat.analysis.synthesis.lowres_library import Library
from fibrecat.analysis.synthesis.lowres_network import basis_for
from fibrecat.core.arrays import Floats
from fibrecat.core.spectrum import Spectrum

SCALES = np.array([0.2, 2.5, 1.3])  # over which the correction varies: in 5000 K/Teff, log g, dex
NOISE = 0.3  # variance of one star's peculiarities, against that of the correction
# What does not fade with the metal lines, against a typical star's correction: the faults of the
# hydrogen lines, and the library's own noise.
HYDROGEN, OWN_NOISE = 0.2, 0.3
PATTERNS, LEFTOVERS = 6, 300
LIBRARY_PIXELS = 2.0  # about the σ by which the syntheses are sharper than a library
REFINEMENTS = 2
ENVELOPE_PIXELS = 21  # about 9 Å
TREND_NOISE = 0.5  # variance of one precise label, against that of a trend in the labels
AS_OBSERVED = UNVEILED + held({"blue_shift": 0.0, "interstellar": 0.0})


def corrected(model: LowResolutionModel, library: Library) -> LowResolutionModel:
    """The model with a Gaussian process through the stars' residuals added to it.

    Each star's labels are then refined by the corrected model, and the correction is learnt again.
    """
    spread = LineSpread(fwhm=library.fwhm)
    hot, cool = library.beyond_the_syntheses(model.wavelength)
    model = replace(model, library_sigma=spread.sigma_kms(model.wavelength), hot=hot, cool=cool)
    spectra, known, errors = library.within_the_syntheses()
    learnt = _learnt(model, spread, spectra, known)
    for _ in range(REFINEMENTS):
        refined = _refined(learnt.templates(spread), spectra, known, errors)
        learnt = _learnt(model, spread, spectra, refined)
    learnt = _recentred(learnt, spread, spectra, known, errors)
    return replace(learnt, normalising=_normalising(learnt).astype(np.float16))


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
    strength, at_nodes = strength / typical, _line_strength(templates, model.nodes) / typical
    alike = _alike(labels, labels)
    kernel = _kernel(labels, strength, labels, strength)

    # Peculiar and mislabelled stars are those that the others predict badly.
    noise = usual_noise = NOISE * (strength**2 + OWN_NOISE**2)
    for _ in range(3):
        inverse = np.linalg.inv(kernel + np.diag(noise))
        left_out = inverse @ residuals / np.diag(inverse)[:, None]
        size = left_out.std(axis=1)
        oddity = size / np.exp(alike**8 @ np.log(size) / (alike**8).sum(axis=1))
        noise = usual_noise * np.maximum(oddity, 0.8) ** 2
    shares = _kernel(model.nodes, at_nodes, labels, strength) @ inverse @ residuals
    features = model.network(model.nodes)
    lines = gaussian_filter1d(features @ model.basis, LIBRARY_PIXELS)

    left_out *= np.minimum(1.5 / oddity, 1)[:, None]
    tamed = left_out * np.minimum(1.5 * np.median(size) / size, 1)[:, None]
    amounts, patterns = principal_components(tamed, PATTERNS)
    leftovers = left_out - left_out @ patterns.T @ patterns
    kept = np.argsort((alike**8).sum(axis=1))[:LEFTOVERS]  # the stars with the fewest like them
    return replace(
        model,
        correction=basis_for(features, shares * lines),
        patterns=(amounts.std(axis=0)[:, None] * patterns).astype(np.float32),
        leftovers=np.where(residuals != 0, leftovers, 0)[kept].astype(np.float16),
        leftover_labels=labels[kept],
    )


def _recentred(
    model: LowResolutionModel,
    spread: LineSpread,
    spectra: list[Spectrum],
    known: Floats,
    errors: Floats,
) -> LowResolutionModel:
    """The model with its labels moved by what free fits of the library still miss on average."""
    templates = model.templates(spread)
    pairs = zip(spectra, known, strict=True)
    fits = [solve(Pixels.of(spectrum, templates), star, AS_OBSERVED) for spectrum, star in pairs]
    misses = np.array([fit.values[: len(LABELS)] for fit in fits]) - known
    moved = model.nodes + _trend(misses, known, errors, at=model.nodes)
    features = model.network(model.nodes)
    change = gaussian_filter1d((model.network(moved) - features) @ model.basis, LIBRARY_PIXELS)
    return replace(model, correction=model.correction + basis_for(features, change))


def _trend(differences: Floats, known: Floats, errors: Floats, at: Floats) -> Floats:
    """The part of differences from the `known` labels that is smooth in them."""
    among, towards = _alike(known, known), _alike(at, known)
    trends = []
    for difference, error in zip(differences.T, errors.T, strict=True):
        noise = np.diag(TREND_NOISE * (error / error.min()) ** 2)
        trends.append(
            towards @ np.linalg.solve(among + noise, difference.clip(-4 * error, 4 * error))
        )
    return np.transpose(trends)


def _alike(first: Floats, second: Floats) -> Floats:
    """The library's abundances span too little to teach more than the syntheses know of them."""
    return covariance(first[:, : len(SCALES)], second[:, : len(SCALES)], SCALES)


def _kernel(first: Floats, strength: Floats, second: Floats, other_strength: Floats) -> Floats:
    """Faults of the metal lines fade with the lines, and so are not imprinted on purer stars."""
    return _alike(first, second) * (np.outer(strength, other_strength) + HYDROGEN**2)


def _line_strength(templates: Templates, labels: Floats) -> Floats:
    """The roughness of the spectra between Hγ and Hβ and beyond Hβ, with carbon as in the Sun."""
    plain = labels.copy()
    plain[:, C_FE] = 0
    metals = (np.abs(templates.wavelength - 4600) < 150) | (templates.wavelength > 5000)
    return np.asarray(np.abs(np.diff(templates.lines(plain)))[:, metals[1:]].mean(axis=1))


def _refined(
    templates: Templates, spectra: list[Spectrum], known: Floats, errors: Floats
) -> Floats:
    """Labels from the spectra and the literature together, on the literature's scale."""
    changes = np.zeros_like(known)
    for i, spectrum in enumerate(spectra):
        priors = tuple(
            (name, PRIORS[name]._replace(centre=value, width=error))
            for name, value, error in zip(LABELS, known[i], errors[i], strict=True)
        )
        solution = solve(Pixels.of(spectrum, templates), known[i], priors + AS_OBSERVED)
        changes[i] = solution.values[: len(LABELS)] - known[i]
    return known + changes - _trend(changes, known, errors, at=known)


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
