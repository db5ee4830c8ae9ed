"""Building the high-resolution model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fibrecat.analysis import modelfile
from fibrecat.analysis.synthesis import adjustments, highres
from fibrecat.analysis.synthesis.atmospheres import read_atmospheres
from fibrecat.analysis.synthesis.build import Build
from fibrecat.analysis.synthesis.calibration import Standard, calibrate
from fibrecat.analysis.synthesis.formation import Formation
from fibrecat.analysis.synthesis.iron import IronCorrections
from fibrecat.analysis.synthesis.layout import Layout
from fibrecat.analysis.synthesis.misfits import with_misfits
from fibrecat.analysis.synthesis.published import Literature
from fibrecat.analysis.synthesis.selection import chosen_lines
from fibrecat.analysis.synthesis.training import RANGE, training_stars
from fibrecat.analysis.uves.broadening import broaden
from fibrecat.analysis.uves.logit import CEILING
from fibrecat.core.checksums import fingerprint
from fibrecat.core.files import atomically
from fibrecat.core.progress import say
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import resolution_sigma_kms

HIGH_STARS, HIGH_CHECKS = 2000, 30
CHECKED_AT_RESOLVING_POWER = 47_000


@dataclass(frozen=True)
class RealStars:
    """The first standard is the Sun. `examples` show where the model misses real stars."""

    standards: Sequence[Standard]
    examples: Sequence[Spectrum]
    files: Sequence[Path]


def build_high_resolution(
    build: Build,
    atmospheres: Sequence[Path],
    corrections: Sequence[Path],
    real: RealStars,
    out: Path,
) -> None:
    grid, literature = read_atmospheres(*atmospheres), Literature.read(corrections)
    published = Formation.of(grid, build.lines, Layout(chosen_lines(build.lines)))
    physics = "LTE"
    if literature.iron and not build.departures:
        published, physics = (
            replace(published, corrections=IronCorrections(literature.iron)),
            "3D NLTE",
        )
    changes = _calibration(build, published, real.standards)
    formation = adjustments.apply(published, changes)
    if build.departures:
        formation, physics = replace(formation, departures=build.departures), "NLTE"

    stars = training_stars(grid, build.stars or HIGH_STARS)
    (values,) = build.workshop.synthesise(formation, stars)
    # An atmosphere from the very edge of a grid can put lines in emission.
    sound = np.flatnonzero((values < CEILING).all(axis=1))
    stars = [stars[i] for i in sound]
    say("Training the emulators")
    model = highres.train(formation, stars, values[sound], literature, physics)

    checks = training_stars(grid, min(HIGH_CHECKS, len(stars) // 4 + 1), seed=1)
    fresh, _ = formation.unpack(*build.workshop.synthesise(formation, checks))
    misses = (
        model.flux(np.array([star.labels for star in checks])) - fresh[:, formation.layout.fitted]
    )
    blurred = broaden(1 + misses, resolution_sigma_kms(CHECKED_AT_RESOLVING_POWER), 0, 0) - 1
    arrays = with_misfits(model, real.examples).arrays() | {"adjustments": changes}
    inputs = [*atmospheres, *corrections, *real.files]
    build.save(
        out / modelfile.HIGH_RESOLUTION.name, arrays, inputs, RANGE, len(stars), blurred, physics
    )


def _calibration(build: Build, published: Formation, standards: Sequence[Standard]) -> np.ndarray:
    """The changes to the line data, which are kept with the syntheses."""
    key = fingerprint(published.fingerprint(), [(s.spectrum.name, s.star) for s in standards])
    path = build.workshop.folder / f"calibration-{key[:16]}.npy"
    if not path.exists():
        with atomically(path) as draft:
            np.save(draft, adjustments.between(published, calibrate(published, standards)))
    return np.asarray(np.load(path))
