"""From syntheses to the emulators of the high-resolution model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fibrecat.analysis.emulator import Emulator, best_scales
from fibrecat.analysis.star import SUN, Star
from fibrecat.analysis.synthesis.formation import Formation
from fibrecat.analysis.synthesis.published import Literature
from fibrecat.analysis.synthesis.training import RANGE
from fibrecat.analysis.uves.logit import to_logit
from fibrecat.analysis.uves.model import HighResolutionModel
from fibrecat.analysis.uves.profiles import CORE, LineModel
from fibrecat.analysis.uves.segments import STEP_KMS
from fibrecat.core.arrays import Floats
from fibrecat.core.wavelengths import C_KMS

COMPONENTS = {"flux": 180, "blends": 110, "shapes": 56, "widths": 60, "iron": 20}
# A profile's logarithm is kept from following its far wings below this share of its depth.
WING_FLOOR, FAINTEST_DEPTH = 0.002, 3e-6
SCALE_STARS = 700  # enough to find the kernel's length scales
# The scatter of [X/Fe] among stars with the same labels. That of the rest suits heavy elements.
SCATTER_DEX = dict.fromkeys(["Fe", "Mg", "Ca"], 0.0) | dict.fromkeys(
    ["Si", "Ti", "TiO", "Cr", "Ni"], 0.04
)
SCATTER_DEX |= dict.fromkeys(["Na", "Al", "Sc", "V", "Mn", "Co", "Cu", "Zn"], 0.1)
OTHER_SCATTER_DEX, SHALLOWEST = 0.25, 0.01
FOREIGN_PROBES = (SUN, Star.typical(4600, 2.3, 0.0), Star.typical(4800, 1.8, -2.0))
TEXT = {"species": "U5"}


def train(
    formation: Formation,
    stars: Sequence[Star],
    values: Floats,
    literature: Literature,
    iron: str,
) -> HighResolutionModel:
    """`values` holds what the formation gave for each star. `iron` names its physics."""
    flux, transmissions = formation.unpack(values)
    layout, nodes = formation.layout, np.array([star.labels for star in stars])
    logits = to_logit(flux[:, layout.fitted])
    scales = best_scales(nodes[:SCALE_STARS], logits[:SCALE_STARS])

    def emulate(values: Floats, name: str) -> Emulator:
        return Emulator.train(nodes, values.reshape(len(nodes), -1), scales, COMPONENTS[name])

    blends = flux[:, layout.windows]
    blends[..., CORE] /= transmissions[:, 0]
    depths = np.maximum(1 - transmissions[:, 1:], 0)
    floor = WING_FLOOR * depths.max(axis=-1, keepdims=True) + FAINTEST_DEPTH
    pixel_angstrom = layout.measured["wlcent"].to_numpy() * STEP_KMS / C_KMS
    measured = formation.lines.iloc[[parts[0] for parts in formation.components]]
    profiles = LineModel(
        layout.measured[["species", "wlcent", "excit"]].to_records(index=False, column_dtypes=TEXT),
        layout.everything.wavelength[layout.windows],
        emulate(to_logit(blends), "blends"),
        emulate(np.log(depths / (1 - depths) + floor), "shapes"),
        emulate(np.log10((depths + floor).sum(axis=-1) * pixel_angstrom), "widths"),
        emulate(-np.array([formation.gf_changes(star, measured) for star in stars]), "iron"),
    )
    return HighResolutionModel(
        layout.everything.wavelength[layout.fitted],
        emulate(logits, "flux"),
        np.array(list(RANGE.values())),
        layout.masks[["species", "wlcent", "half_width"]].to_records(
            index=False, column_dtypes=TEXT
        ),
        profiles,
        literature.corrections(layout.measured),
        np.array(iron),
        _foreign_errors(formation),
        misfit_labels=np.zeros((0, 3)),
        misfits=np.zeros((0, logits.shape[1]), np.float32),
    )


def _foreign_errors(formation: Formation) -> Floats:
    """How far each pixel's depth may be off, as a share, for elements that a fit does not vary."""
    lines = formation.lines
    element = lines["species"].str.split().str[0]
    scatter = element.map(SCATTER_DEX).fillna(OTHER_SCATTER_DEX).to_numpy()
    shares = []
    for star in FOREIGN_PROBES:
        gas = formation.gas(star)
        richer = replace(formation, lines=lines.assign(gflog=lines["gflog"] + scatter))
        flux, changed = (
            formation.layout.coarse(f.field(star, gas).flux) for f in (formation, richer)
        )
        shares.append((flux - changed) / (1 - flux + SHALLOWEST))
    return np.asarray(np.max(shares, axis=0)[formation.layout.fitted].clip(0), np.float32)
