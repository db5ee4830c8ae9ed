"""Building the low-resolution model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fibrecat.analysis import modelfile
from fibrecat.analysis.emulator import Emulator, best_scales
from fibrecat.analysis.rv import model as low
from fibrecat.analysis.star import LABELS
from fibrecat.analysis.synthesis import lowres
from fibrecat.analysis.synthesis.atmospheres import read_atmospheres
from fibrecat.analysis.synthesis.build import Build
from fibrecat.analysis.synthesis.correction import Library, corrected

LOW_STARS, LOW_CHECKS = 240, 16


def build_low_resolution(
    build: Build,
    atmospheres: Path,
    library: Library | None,
    library_files: Sequence[Path],
    out: Path,
) -> None:
    grid = read_atmospheres(atmospheres)
    synthesiser = build.physics(lowres.make_synthesiser(grid, build.lines))
    stars = lowres.training_stars(build.stars or LOW_STARS)
    checks = lowres.training_stars(min(LOW_CHECKS, len(stars) // 4 + 1), seed=1)
    log_flux = lowres.log_flux(build.workshop, synthesiser, stars).astype(np.float32)
    nodes = np.array([star.labels for star in stars])[:, :3]
    model = low.LowResolutionModel.uncorrected(
        lowres.WAVELENGTH, nodes, log_flux, best_scales(nodes, log_flux)
    )
    emulator = Emulator.train(nodes, log_flux, model.scales, low.COMPONENTS)
    fresh = lowres.log_flux(build.workshop, synthesiser, checks)
    misses = emulator(np.array([star.labels for star in checks])[:, :3]) - fresh
    model = corrected(model, library) if library else model
    inputs = [atmospheres, *library_files]
    limits = dict(zip(LABELS, zip(low.LOW, low.HIGH, strict=True), strict=False))
    arrays = model.arrays()
    build.save(out / modelfile.LOW_RESOLUTION.name, arrays, inputs, limits, len(stars), misses)
