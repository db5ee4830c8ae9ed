"""Normalised flux is emulated as its logit, which is nearly linear in a star's labels."""

import numpy as np

from fibrecat.core.arrays import Floats

CEILING = np.float32(1.01)


def to_logit(flux: Floats) -> Floats:
    share = flux.clip(1e-3, 1) / CEILING
    return np.asarray(np.log(share / (1 - share)))


def from_logit(logit: Floats) -> Floats:
    return np.asarray(CEILING / (1 + np.exp(-logit)))
