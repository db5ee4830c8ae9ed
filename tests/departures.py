"""Grids of departure coefficients in PySME's format."""

import numpy as np

AXES = {"teff": [4000.0, 7000.0], "grav": [1.0, 5.0], "feh": [-3.0, 0.5], "abund": [0.0]}


def write_departures(path, models="only", **arrays):
    """`models` names the array of coefficients (level, depth) at each of eight nodes."""
    from pysme.nlte import DirectAccessFile

    arrays |= AXES | {"models": np.broadcast_to(np.array(models, "S"), (2, 2, 2))[..., None]}
    for scale in {"rhox", "tau"} & set(arrays):
        arrays[scale] = np.tile(arrays[scale], (2, 2, 2, 1))
    # The reader expects IDL's order of dimensions.
    turned = {name: np.reshape(a, np.shape(a)[::-1]).copy() for name, a in arrays.items()}
    DirectAccessFile.write(path, **turned)
    return path


def write_uniform_departures(path, factor, models="only"):
    """Made-up coefficients: every level of Fe I is `factor` times as full as in LTE."""
    energy = np.r_[np.arange(0, 7.9, 0.1), 7.9]
    neutral = energy < 7.85
    return write_departures(
        path,
        models,
        only=np.where(neutral, factor, 1.0)[:, None] * np.ones(10),
        rhox=np.geomspace(1e-4, 1e3, 10),
        spec=np.where(neutral, b"Fe 1", b"Fe 2"),
        energy=energy,
    )
