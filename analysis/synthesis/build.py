"""`fibrecat models build`: from atmospheres and line lists to the two model files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fibrecat.analysis import modelfile
from fibrecat.analysis.emulator import Emulator, best_scales
from fibrecat.analysis.star import LABELS, Star
from fibrecat.analysis.synthesis import adjustments, highres
from fibrecat.analysis.synthesis.atmospheres import read_atmospheres
from fibrecat.analysis.synthesis.calibration import Standard, calibrate
from fibrecat.analysis.synthesis.departures import Departures
from fibrecat.analysis.synthesis.grid import Workshop
from fibrecat.analysis.synthesis.misfits import with_misfits
from fibrecat.analysis.synthesis.selection import select_lines
from fibrecat.analysis.synthesis.sme import Synthesiser
from fibrecat.analysis.uves import model as high
from fibrecat.analysis.uves.broadening import broaden
from fibrecat.core.arrays import Floats
from fibrecat.core.checksums import file_checksum, fingerprint
from fibrecat.core.files import atomically
from fibrecat.core.progress import say
from fibrecat.core.spectrum import Spectrum
from fibrecat.core.wavelengths import resolution_sigma_kms

HIGH_STARS, HIGH_CHECKS = 1100, 30
HIGH_COMPONENTS = 200
Limits = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Build:
    """What both models are made from. `stars` overrides the number of syntheses."""

    workshop: Workshop
    lines: pd.DataFrame
    line_lists: Sequence[Path]
    nlte: Path | None
    stars: int | None

    def high_resolution(
        self,
        atmospheres: Path,
        standards: Sequence[Standard],
        examples: Sequence[Spectrum],
        spectrum_files: Sequence[Path],
        out: Path,
    ) -> None:
        """The first standard is the Sun. `examples` show where the model misses real stars."""
        grid = read_atmospheres(atmospheres)
        say("Choosing lines")
        sun = standards[0].spectrum if standards else None
        masks = select_lines(self.workshop, grid, self.lines, sun)
        published = self.physics(highres.make_synthesiser(grid, self.lines, masks))
        changes = self._remembered(
            fingerprint(published.fingerprint(), [(s.spectrum.name, s.star) for s in standards]),
            lambda: adjustments.between(published, calibrate(self.workshop, published, standards)),
        )
        synthesiser = adjustments.apply(published, changes)
        stars = highres.training_stars(grid, self.stars or HIGH_STARS)
        checks = highres.training_stars(grid, min(HIGH_CHECKS, len(stars) // 4 + 1), seed=1)
        flux = highres.normalised_flux(self.workshop, synthesiser, stars)
        # SME's transfer can blow up for a star at the very edge of the atmospheres.
        sound = (flux < high.CEILING).all(axis=1)
        nodes, logits = _labels(stars)[sound], high.to_logit(flux[sound])
        say("Training the emulator")
        model = high.HighResolutionModel(
            highres.segments_of(synthesiser),
            Emulator.train(nodes, logits, best_scales(nodes, logits), HIGH_COMPONENTS),
            masks.to_records(index=False, column_dtypes=adjustments.TYPES),
            highres.low_excitation(synthesiser),
            np.zeros((0, 3)),
            np.zeros((0, logits.shape[1]), np.float32),
        )
        fresh = highres.normalised_flux(self.workshop, synthesiser, checks)
        misses = model.flux(_labels(checks)) - fresh
        blurred = broaden(1 + misses, resolution_sigma_kms(47_000), 0, 0) - 1
        arrays = with_misfits(model, examples).arrays() | {"adjustments": changes}
        inputs = [atmospheres, *spectrum_files]
        limits = dict(zip(LABELS, zip(high.LOW, high.HIGH, strict=True), strict=True))
        self.save(out / modelfile.HIGH_RESOLUTION.name, arrays, inputs, limits, len(nodes), blurred)

    def physics(self, synthesiser: Synthesiser) -> Synthesiser:
        departures = Departures(self.nlte.absolute()) if self.nlte else None
        return replace(synthesiser, departures=departures)

    def _remembered(self, key: str, compute: Callable[[], Any]) -> Any:
        path = self.workshop.folder / f"calibration-{key[:16]}.npy"
        if not path.exists():
            with atomically(path) as draft:
                np.save(draft, compute())
        return np.load(path)

    def save(
        self,
        path: Path,
        arrays: Any,
        inputs: list[Path],
        limits: Limits,
        count: int,
        misses: Floats,
    ) -> None:
        files = [*self.line_lists, *inputs, *([self.nlte] if self.nlte else [])]
        rms = np.sqrt((misses**2).mean(axis=1))
        median = float(np.median(rms))
        about = {
            "physics": "NLTE" if self.nlte else "LTE",
            "pysme": metadata.version("pysme-astro"),
            "inputs": {file.name: file_checksum(file) for file in files},
            "range": limits,
            "syntheses": count,
            "rms_error": {"checks": len(rms), "median": median, "worst": float(rms.max())},
        }
        modelfile.save(path, about, arrays)
        say(f"Wrote {path}; its median rms error against fresh syntheses is {median:.4f}.")


def _labels(stars: Sequence[Star]) -> Floats:
    return np.array([star.labels for star in stars])
