"""A pipeline's systematic offset from benchmark stars (Gavel et al. 2019, appendix F)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fibrecat.core.arrays import Floats, Ints

WALKERS, STEPS, BURN_IN = 24, 900, 300
PARAMETERS = ("teff", "logg", "feh")
# Flat priors end here: with one or two stars, the scatters would otherwise be unbounded.
LARGEST_SCATTER = {"teff": 400.0, "logg": 0.6, "feh": 0.4}


@dataclass(frozen=True)
class Estimate:
    """The posterior's median, and half its central 68%."""

    value: float
    error: float


@dataclass(frozen=True)
class Offset:
    pipeline: Estimate
    star_scatter: Estimate
    spectrum_scatter: Estimate
    n_stars: int
    n_spectra: int


def estimate_offset(
    differences: Floats, star: Ints, reference_errors: Floats, largest_scatter: float, seed: int = 0
) -> Offset:
    """Each spectrum's measured less reference value, its star's number, and that value's error.

    With the true values integrated out, a star's mean difference is Gaussian about the offset,
    and the spread within the star depends on the spectrum scatter alone.
    """
    import emcee

    _, star = np.unique(star, return_inverse=True)
    counts = np.bincount(star)
    means, errors = (
        np.bincount(star, values) / counts for values in (differences, reference_errors)
    )
    within, repeats = ((differences - means[star]) ** 2).sum(), (counts - 1).sum()

    def log_probability(walkers: Floats) -> Floats:
        offset, between, spectrum = walkers.T[..., None]
        variance = between**2 + spectrum**2 / counts + errors**2
        total = -0.5 * ((means - offset) ** 2 / variance + np.log(variance)).sum(axis=1)
        total -= (0.5 * within / spectrum**2 + repeats * np.log(np.abs(spectrum)))[:, 0]
        allowed = (walkers[:, 1:] > 1e-4 * largest_scatter) & (walkers[:, 1:] < largest_scatter)
        return np.where(allowed.all(axis=1), total, -np.inf)

    start = np.random.default_rng(seed).uniform(0.05, 0.3, (WALKERS, 3)) * largest_scatter
    start[:, 0] += means.mean() - 0.17 * largest_scatter
    sampler = emcee.EnsembleSampler(WALKERS, 3, log_probability, vectorize=True)
    sampler.run_mcmc(
        emcee.State(start, random_state=np.random.RandomState(seed).get_state()), STEPS
    )
    low, middle, high = np.percentile(
        sampler.get_chain(discard=BURN_IN, flat=True), [16, 50, 84], axis=0
    )
    pipeline, between, spectrum = map(Estimate, middle.tolist(), ((high - low) / 2).tolist())
    return Offset(pipeline, between, spectrum, len(counts), len(differences))


def kind_of_star(teff: float, logg: float) -> str:
    """The paper's four groups, and the cool dwarfs that it left out."""
    if logg < 3.3:
        return "giant"
    if logg < 3.95:
        return "subgiant"
    return "F dwarf" if teff > 6100 else "solar-type" if teff > 5200 else "K dwarf"


def offsets_by_group(pairs: pd.DataFrame) -> dict[str, dict[str, Offset]]:
    """`pairs` has group and star, and for each parameter X also ref_X and ref_X_err."""
    found: dict[str, dict[str, Offset]] = {}
    for group, members in pairs.groupby("group"):
        for name in PARAMETERS:
            if len(rows := members.dropna(subset=[name, f"ref_{name}"])):
                found.setdefault(str(group), {})[name] = estimate_offset(
                    (rows[name] - rows[f"ref_{name}"]).to_numpy(),
                    pd.factorize(rows["star"])[0],
                    rows[f"ref_{name}_err"].fillna(0).to_numpy(),
                    LARGEST_SCATTER[name],
                )
    return found
