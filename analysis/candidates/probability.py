"""The probability of [Fe/H] < −1, from the fitted value and from labelled neighbours on the map."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, logit

from fibrecat.core.arrays import Floats, Ints, Mask

METAL_POOR = -1.0
METALLICITIES = np.arange(-4.45, 0.7, 0.1)
# What is assumed before any star is seen, worth this many stars: a disc and a halo.
GUESS = np.exp(-0.5 * ((METALLICITIES + 0.3) / 0.4) ** 2)
GUESS += 0.1 * np.exp(-0.5 * ((METALLICITIES + 1.6) / 0.7) ** 2)
GUESS_WEIGHT = 10.0
TAILS = 6  # degrees of freedom of the fitted values' errors
LIMIT_SIGMA = 2.0  # all values so far below an upper limit are equally likely
VOTERS, SAME_STAR_ALLOWANCE = 8, 12
MIN_LABELS_OF_EACH_KIND = 3
# Coefficients of the fit's evidence and the map's, and the intercept, before labels adjust them.
COEFFICIENTS, COEFFICIENT_WIDTHS = np.array([1.0, 0.2, 0.0]), np.array([0.3, 0.3, 3.0])
SAMPLE = 50_000


@dataclass(frozen=True)
class Stars:
    """Mapped spectra. Those of one star share a `star`, and do not vote for each other.

    Carbon or a veil puts a star that `is_peculiar` among others that say nothing of its metals.
    """

    star: Ints
    points: Floats
    feh: Floats
    feh_err: Floats
    is_limit: Mask
    is_peculiar: Mask


@dataclass(frozen=True)
class Labelled:
    spectrum_id: Ints
    star: Ints
    points: Floats
    feh: Floats

    @property
    def is_enough(self) -> bool:
        poor = int((self.feh < METAL_POOR).sum())
        return min(poor, len(self.feh) - poor) >= MIN_LABELS_OF_EACH_KIND

    def neighbours(self, stars: Stars) -> tuple[Ints, Floats]:
        """The nearest other star's row here (or −1), and the log odds of the neighbours' vote."""
        if not len(self.feh):
            return np.full(len(stars.star), -1), np.zeros(len(stars.star))
        ranks = list(range(1, min(VOTERS + SAME_STAR_ALLOWANCE, len(self.feh)) + 1))
        _, rows = KDTree(self.points).query(stars.points, ranks)
        other = self.star[rows] != stars.star[:, None]
        voting = other & (other.cumsum(axis=1) <= VOTERS)
        poor = self.feh < METAL_POOR
        share = (poor.sum() + 0.5) / (len(poor) + 1)
        votes = ((poor[rows] & voting).sum(axis=1) + share) / (voting.sum(axis=1) + 1)
        first = rows[np.arange(len(rows)), other.argmax(axis=1)]
        return np.where(other.any(axis=1), first, -1), logit(votes) - logit(share)


@dataclass(frozen=True)
class Classifier:
    """`distribution` is the survey's own, over METALLICITIES."""

    distribution: Floats
    coefficients: Floats

    def probability(self, stars: Stars, votes: Floats) -> Floats:
        return np.asarray(expit(_evidence(stars, votes, self.distribution) @ self.coefficients))


def _likelihood(stars: Stars) -> Floats:
    misses = (stars.feh[:, None] - METALLICITIES) / stars.feh_err[:, None]
    misses[stars.is_limit] = np.minimum(misses[stars.is_limit] - LIMIT_SIGMA, 0)
    return np.asarray((1 + misses**2 / TAILS) ** (-(TAILS + 1) / 2), np.float32)


def _evidence(stars: Stars, votes: Floats, distribution: Floats) -> Floats:
    poor = METALLICITIES < METAL_POOR
    yes, no = (_likelihood(stars) @ np.transpose([distribution * poor, distribution * ~poor])).T
    return np.column_stack([np.log(yes / no), votes * ~stars.is_peculiar, np.ones(len(votes))])


def _deconvolved(stars: Stars) -> Floats:
    """The distribution of true values that best explains the fitted ones, by EM."""
    likelihood, guess = _likelihood(stars), GUESS / GUESS.sum()
    distribution = guess
    for _ in range(20):  # stopping early keeps it smooth
        counts = distribution * (likelihood.T @ (1 / (likelihood @ distribution.astype("f4"))))
        distribution = (counts + GUESS_WEIGHT * guess) / (len(likelihood) + GUESS_WEIGHT)
    return np.asarray(distribution)


def train(survey: Stars, known: Stars, truth: Floats, labelled: Labelled) -> Classifier:
    """`survey` is a fair sample, and `known` are the spectra whose [Fe/H] is labelled `truth`."""
    distribution = _deconvolved(survey)
    if not labelled.is_enough:
        return Classifier(distribution, np.array([1.0, 0.0, 0.0]))
    evidence = _evidence(known, labelled.neighbours(known)[1], distribution)
    poor = truth < METAL_POOR
    coefficients, precision = COEFFICIENTS.copy(), COEFFICIENT_WIDTHS**-2
    for _ in range(40):  # logistic regression, by damped Newton steps
        p = expit(evidence @ coefficients)
        gradient = evidence.T @ (poor - p) - precision * (coefficients - COEFFICIENTS)
        step = np.linalg.solve((evidence.T * p * (1 - p)) @ evidence + np.diag(precision), gradient)
        coefficients += step / max(1, 2 * np.abs(step).max())

    # Labelled samples favour metal-poor stars. Move to the survey's share (Saerens et al. 2002).
    coefficients[2] -= logit(poor.mean())
    ratios = _evidence(survey, labelled.neighbours(survey)[1], distribution) @ coefficients
    share = expected = distribution[METALLICITIES < METAL_POOR].sum()
    for _ in range(100):
        count = expit(ratios + logit(share)).sum() + GUESS_WEIGHT * expected
        share = count / (len(ratios) + GUESS_WEIGHT)
    coefficients[2] += logit(share)
    return Classifier(distribution, coefficients)
