"""A pipeline's offset from benchmark stars: plainly, and after Gavel et al. (2019, appendix F)."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fibrecat.core.arrays import Floats, Ints

WALKERS, STEPS, BURN_IN = 24, 900, 300
PARAMETERS = ("teff", "logg", "feh")
# With fewer stars, or fewer second spectra of them, appendix F would return its own priors.
MIN_STARS, MIN_REPEATS = 5, 5
ALL_GROUPS = "all groups"
# The scatters' flat priors end here.
LARGEST_SCATTER = {"teff": 400.0, "logg": 0.6, "feh": 0.4}


@dataclass(frozen=True)
class Estimate:
    """The posterior's median, and half its central 68%."""

    value: float
    error: float


@dataclass(frozen=True)
class Offset:
    """`mean` and `rms` are of the stars' differences from their references, and rms is about zero.

    The estimates are appendix F's. Only repeated spectra tell its two scatters apart.
    """

    n_stars: int
    n_spectra: int
    mean: float
    rms: float
    pipeline: Estimate | None = None
    star_scatter: Estimate | None = None
    spectrum_scatter: Estimate | None = None


def estimate_offset(
    differences: Floats, star: Ints, reference_errors: Floats, largest_scatter: float, seed: int = 0
) -> Offset:
    """From each spectrum's measured less reference value, its star, and that value's error."""
    _, star = np.unique(star, return_inverse=True)
    counts = np.bincount(star)
    means, errors = (
        np.bincount(star, values) / counts for values in (differences, reference_errors)
    )
    plain = Offset(len(counts), len(star), float(means.mean()), float(np.sqrt(np.mean(means**2))))
    if plain.n_stars < MIN_STARS:
        return plain
    within = float(((differences - means[star]) ** 2).sum())
    offset, between, spectrum = _appendix_f(means, errors, counts, within, largest_scatter, seed)
    if plain.n_spectra - plain.n_stars < MIN_REPEATS:
        return replace(plain, pipeline=offset)
    return replace(plain, pipeline=offset, star_scatter=between, spectrum_scatter=spectrum)


def _appendix_f(
    means: Floats, errors: Floats, counts: Ints, within: float, largest_scatter: float, seed: int
) -> list[Estimate]:
    """The pipeline's offset, and the scatters between stars and between spectra.

    With the true values integrated out, a star's mean difference is Gaussian about the offset,
    and the sum of squares `within` stars depends on the spectrum scatter alone.
    """
    import emcee

    repeats = (counts - 1).sum()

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
    return list(map(Estimate, middle.tolist(), ((high - low) / 2).tolist(), strict=True))


def kind_of_star(teff: float, logg: float) -> str:
    """The paper's four groups, and the cool dwarfs that it left out."""
    if logg < 3.3:
        return "giant"
    if logg < 3.95:
        return "subgiant"
    return "F dwarf" if teff > 6100 else "solar-type" if teff > 5200 else "K dwarf"


def offsets_by_group(pairs: pd.DataFrame) -> dict[str, dict[str, Offset]]:
    """`pairs` has group, star and spectrum_id, and each parameter X with ref_X and ref_X_err."""
    found: dict[str, dict[str, Offset]] = {}
    groups = list(pairs.groupby("group"))
    if len(groups) > 1:
        groups.append((ALL_GROUPS, pairs.drop_duplicates("spectrum_id")))
    for group, members in groups:
        for name in PARAMETERS:
            if len(rows := members.dropna(subset=[name, f"ref_{name}"])):
                found.setdefault(str(group), {})[name] = estimate_offset(
                    (rows[name] - rows[f"ref_{name}"]).to_numpy(),
                    pd.factorize(rows["star"])[0],
                    rows[f"ref_{name}_err"].fillna(0).to_numpy(),
                    LARGEST_SCATTER[name],
                )
    return found
