"""The low-resolution model: syntheses, and what real stars say about their faults."""

import math
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.polynomial.legendre import legvander

from fibrecat.analysis import modelfile
from fibrecat.analysis.compiling import compiled
from fibrecat.analysis.emulator import principal_components
from fibrecat.analysis.rv.labels import FEH, LABELS, TEFF
from fibrecat.analysis.rv.network import Network
from fibrecat.analysis.rv.templates import LineSpread, Templates, gaussian_matrix
from fibrecat.core.arrays import Floats
from fibrecat.core.errors import BadInputError, naming
from fibrecat.core.wavelengths import C_KMS

BASE_SIGMA_KMS = 30.0
PIXELS_PER_SIGMA = 1.2  # of the templates, at least, in the middle of their range
TRUNCATION = 0.0018  # the rms error, as a share of the flux, that may be traded for speed
SAMPLED, ODD_BEYOND = 10, 0.1  # one pixel in so many tells how far a star is from the median one
UNCHECKED = 0.25  # the model error where no real star has tested it
# The model's error is kept for these kinds of star, and blended between them.
KINDS = tuple((teff, feh) for teff in (4100, 4900, 6200) for feh in (-2.0, -0.1))
KIND_LN_TEFF, KIND_DEX = 0.075, 0.75  # their widths
SYNTHESES = ("wavelength", "nodes", "first_layer", "later_layers", "biases", "basis", "colours")


@compiled
def kind_shares(teff: float, feh: float) -> Floats:
    """How much a star counts as each of KINDS."""
    likeness, shares = np.empty(len(KINDS)), np.empty(len(KINDS), np.float32)
    for k, (kind_teff, kind_feh) in enumerate(KINDS):
        warmer, richer = math.log(teff / kind_teff) / KIND_LN_TEFF, (feh - kind_feh) / KIND_DEX
        likeness[k] = math.exp(-(warmer**2 + richer**2) / 2)
    for k in range(len(KINDS)):
        shares[k] = likeness[k] / likeness.sum() + 1e-9
    return shares


@dataclass(frozen=True, eq=False)
class LowResolutionModel:
    """A synthesis is the network's features @ `basis`, times a smooth curve.

    The features @ `colours` are the Legendre coefficients of that curve's logarithm, and `nodes`
    are the labels that were synthesised. The other arrays come from a library of real stars, and
    have its resolution `library_sigma`. With `correction` added to the basis, stars still differ
    from the model by `patterns`, each one standard deviation strong, and by such `leftovers` as
    those at `leftover_labels`. `hot` and `cool` are mean spectra of stars beyond the syntheses.
    Adding `normalising` divides spectra by a continuum so tight that broad lines lose their wings.
    """

    wavelength: Floats
    nodes: Floats
    first_layer: Floats
    later_layers: Floats
    biases: Floats
    basis: Floats
    colours: Floats
    library_sigma: Floats
    correction: Floats
    normalising: Floats
    patterns: Floats
    leftovers: Floats
    leftover_labels: Floats
    hot: Floats
    cool: Floats
    _templates: dict[tuple[LineSpread, float], Templates] = field(default_factory=dict, init=False)

    @classmethod
    def uncorrected(cls, **syntheses: Floats) -> LowResolutionModel:
        """From the arrays that SYNTHESES names."""
        nothing = np.zeros((0, len(syntheses["wavelength"])), np.float32)
        return cls(
            **syntheses,
            library_sigma=0 * syntheses["wavelength"],
            correction=0 * syntheses["basis"],
            normalising=0 * syntheses["basis"],
            leftover_labels=np.zeros((0, len(LABELS))),
            **dict.fromkeys(("patterns", "leftovers", "hot", "cool"), nothing),
        )

    @cached_property
    def synthetic(self) -> LowResolutionModel:
        """This model without what it has learnt from real stars."""
        return self.uncorrected(**{name: getattr(self, name) for name in SYNTHESES})

    def arrays(self) -> dict[str, Floats]:
        """For the model file."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.init}

    def templates(self, spread: LineSpread, wings_lost: float = 0.0) -> Templates:
        """With the share `wings_lost` of `normalising`."""
        if (key := (spread, wings_lost)) not in self._templates:
            self._templates[key] = self._blurred(*key)
        return self._templates[key]

    @property
    def network(self) -> Network:
        return Network(self.first_layer, self.later_layers, self.biases)

    def _blurred(self, spread: LineSpread, wings_lost: float) -> Templates:
        """Blurring is linear, so it need only be done to the bases."""
        sigma = spread.sigma_kms(self.wavelength)
        step = C_KMS * np.log(self.wavelength[1] / self.wavelength[0])
        every = max(1, int(np.median(sigma) / step / PIXELS_PER_SIGMA))
        blur, blur_library = (
            gaussian_matrix(np.sqrt(np.maximum(sigma**2 - done**2, 1)) / step, every)
            for done in (BASE_SIGMA_KMS, self.library_sigma)
        )
        added = self.correction + wings_lost * self.normalising.astype(np.float32)
        curves = legvander(np.linspace(-1, 1, len(sigma))[::every], self.colours.shape[1] - 1).T
        return Templates(
            self.wavelength[::every],
            sigma[::every],
            self.network,
            *self._leading(self.basis @ blur + added @ blur_library),
            colours=(self.colours, curves),
            patterns=np.ascontiguousarray(self.patterns @ blur_library),
            variances=self._variances(self.leftovers.astype(np.float32) @ blur_library, every),
        )

    def _leading(self, basis: Floats) -> tuple[Floats, Floats]:
        """Two factors of a blurred basis, with as few rows between them as common stars need."""
        scores, directions = principal_components(self._typical_features @ basis, len(basis))
        left = np.cumsum((scores**2).sum(axis=0)[::-1])[::-1]
        leading = directions[left > TRUNCATION**2 * basis.shape[1]].astype(np.float32)
        return basis @ leading.T, leading

    @cached_property
    def _typical_features(self) -> Floats:
        """A square root of the features' mean product, in which odd stars count less."""
        features = self.network(self.nodes).astype(float)
        lines = features @ self.basis[:, ::SAMPLED]
        weight = 1 / np.abs(lines - np.median(lines, axis=0)).mean(axis=1).clip(ODD_BEYOND)
        return np.asarray(np.linalg.qr(features * (weight / np.linalg.norm(weight))[:, None], "r"))

    def _variances(self, leftovers: Floats, every: int) -> Floats:
        seen = (self.leftovers[:, ::every] != 0).astype(np.float32)
        each = [kind_shares(star[TEFF], star[FEH]) for star in self.leftover_labels.tolist()]
        shares = np.reshape(each, (-1, len(KINDS))).T
        stars = shares @ seen
        variances = np.where(stars > 0, shares @ leftovers**2 / (stars + 1e-30), UNCHECKED**2)
        return np.ascontiguousarray(variances, np.float32)


@cache
def load_model(path: Path = modelfile.LOW_RESOLUTION) -> LowResolutionModel:
    arrays = modelfile.read_arrays(path)
    if set(arrays) != {f.name for f in fields(LowResolutionModel) if f.init}:
        with naming(path):
            raise BadInputError(
                "is not a low-resolution model of this fibrecat. Make one with `models build`."
            )
    return LowResolutionModel(**arrays)
