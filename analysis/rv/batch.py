"""The good pixels of many spectra, end to end, as compiled loops want them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fibrecat.analysis.rv.model import Templates
from fibrecat.core.arrays import Floats, Ints
from fibrecat.core.spectrum import Spectrum


@dataclass(frozen=True)
class Batch:
    """Spectrum i is `starts[i]:starts[i + 1]`. Its flux is divided by `scales[i]`."""

    starts: Ints
    position: Floats
    flux: Floats
    variance: Floats
    scales: list[float]

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def of(cls, spectra: Sequence[Spectrum], templates: Templates) -> "Batch":
        """Only the pixels within the templates' range."""
        positions: dict[int, Floats] = {}
        parts, scales = [], []
        for spectrum in spectra:
            if (grid := id(spectrum.wavelength)) not in positions:
                position = templates.position(spectrum.wavelength).astype(np.float32)
                inside = (position > 0) & (position < len(templates.wavelength))
                positions[grid] = np.where(inside, position, np.nan)
            good = np.isfinite(positions[grid] + spectrum.flux) & (spectrum.flux_err > 0)
            flux, error = spectrum.flux[good], spectrum.flux_err[good]
            sample = np.sort(np.abs(flux[::16]) + error[::16])
            scale = sample[len(sample) // 2] if len(sample) else 1
            scales.append(float(scale))
            parts.append((positions[grid][good], flux / scale, error / scale))
        position, flux, error = np.concatenate(parts, axis=1, dtype=np.float32)
        starts = np.cumsum([0, *(len(part[0]) for part in parts)])
        return cls(starts, position, flux.clip(-1e4, 1e4), error.clip(1e-4, 1e4) ** 2, scales)
