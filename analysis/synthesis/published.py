"""Non-LTE corrections in the forms in which they are published."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import interpn

from fibrecat.analysis.star import SOLAR_ABUNDANCES, SUN
from fibrecat.analysis.uves.nlte import AXES, Corrections
from fibrecat.core.arrays import Floats
from fibrecat.core.errors import naming, parsing

NODES = dict(zip(AXES, np.meshgrid(*AXES.values(), indexing="ij"), strict=True))
IRON_NETWORKS = ("fe1_low", "fe1_high", "fe2")
SAME_LINE = 0.1  # Å


@dataclass(frozen=True)
class Network:
    """A perceptron with standardised inputs, rectified hidden layers and one output."""

    mean: Floats
    scale: Floats
    layers: list[tuple[Floats, Floats]]

    @classmethod
    def of(cls, weights: Mapping[str, Floats], prefix: str = "") -> Network:
        own = {
            k.removeprefix(prefix).lower(): v for k, v in weights.items() if k.startswith(prefix)
        }
        layers = [(own[f"w{i}"], own[f"b{i}"]) for i in range(len(own) // 2 - 1)]
        return cls(own["mean"], own["scale"], layers)

    def __call__(self, inputs: Floats, within_sigmas: float = np.inf) -> Floats:
        """Inputs farther from the training set's mean than `within_sigmas` are held there."""
        values = ((inputs - self.mean) / self.scale).clip(-within_sigmas, within_sigmas)
        values = values.astype(np.float32)
        for weights, bias in self.layers[:-1]:
            values = np.maximum(values @ weights + bias, 0)
        weights, bias = self.layers[-1]
        return np.asarray((values @ weights + bias)[..., 0])


@dataclass(frozen=True)
class Published:
    """One line's correction over `nlte.AXES`, to be added to its abundance in 1D LTE."""

    wavelength: float
    source: str
    values: Floats


@dataclass(frozen=True)
class Literature:
    """Whatever corrections a build was given."""

    iron: dict[str, Network]
    lines: list[Published]

    @classmethod
    def read(cls, paths: Sequence[Path]) -> Literature:
        iron, lines = {}, []
        for path in paths:
            with naming(path), parsing("a table or network of non-LTE corrections"):
                if path.suffix == ".csv":
                    lines += _magnesium(pd.read_csv(path))
                elif path.suffix != ".npz":
                    lines += _mpia(pd.read_csv(path, sep=r"\s+", index_col=0))
                elif "mean" in (weights := dict(np.load(path))):
                    lines.append(_lithium(Network.of(weights)))
                else:
                    iron = {name: Network.of(weights, f"{name}_") for name in IRON_NETWORKS}
        return cls(iron, lines)

    def corrections(self, measured: pd.DataFrame) -> Corrections:
        """All lines but lithium are tied to the Sun, so its own is taken off."""
        distances = [(measured["wlcent"] - each.wavelength).abs() for each in self.lines]
        found = {
            int(distance.idxmin()): each
            for distance, each in zip(distances, self.lines, strict=True)
            if distance.min() < SAME_LINE
        }
        lines = np.array(list(found), int)
        values = np.reshape([each.values for each in found.values()], (-1, *NODES["teff"].shape))
        table = Corrections(lines, np.array([each.source for each in found.values()], str), values)
        solar = table.at(replace(SUN, feh=-1e-6), np.zeros(len(measured)))[lines]
        solar[measured["species"].to_numpy()[lines] == "Li 1"] = 0
        known, relative = np.isfinite(solar), (values.T - solar).T.astype(np.float32)
        return Corrections(lines[known], table.sources[known], relative[known])


def _on_nodes(table: pd.Series, *axes: Floats) -> Floats:
    """Linear interpolation in a table whose index is a regular grid."""
    cube = table.reindex(pd.MultiIndex.from_product(table.index.levels))
    values = cube.to_numpy().reshape(table.index.levshape)
    points = [level.to_numpy(float) for level in table.index.levels]
    return np.asarray(interpn(points, values, np.stack(axes, axis=-1), bounds_error=False))


def _mpia(table: pd.DataFrame) -> list[Published]:
    """As the MPIA's service writes them: rows such as T5750g450mm05, and error codes for gaps."""
    teff, logg, sign, feh = table.index.str.extract(r"T(\d+)g(\d+)m([mp])(\d+)").T.to_numpy()
    metallicity = np.where(sign == "m", -0.1, 0.1) * feh.astype(float) + 0.0
    table = table.set_index([teff.astype(float), logg.astype(float) / 100, metallicity])
    table = table.mask((table == 0) | (table >= 10)).dropna(axis=1, how="all")
    place = [NODES[name] for name in ("teff", "logg", "feh")]
    return [
        Published(float(line), "MPIA 1D NLTE", _on_nodes(table[line], *place)) for line in table
    ]


def _magnesium(table: pd.DataFrame) -> list[Published]:
    table = table.query("vmic == 1").set_index(["teff", "logg", "A_mg"])
    place = NODES["teff"], NODES["logg"], NODES["x_h"] + SOLAR_ABUNDANCES["Mg"]
    return [
        Published(10 * nm, "Matsuno+2024 3D NLTE", _on_nodes(rows["corr_3N_minus_1L"], *place))
        for nm, rows in table.groupby("line_nm")
    ]


def _lithium(network: Network) -> Published:
    """Its stars reach 4500 K at log g 1.5, and 7000 K at 4.5."""
    abundance = NODES["x_h"] + SOLAR_ABUNDANCES["Li"]
    values = network(np.stack([NODES["teff"], NODES["logg"], NODES["feh"], abundance], axis=-1))
    known = (NODES["teff"] <= np.interp(NODES["logg"], [1.5, 4.5], [4500, 7000]) + 250) & (
        abundance > -0.5
    )
    return Published(6707.81, "Wang+2021 3D NLTE", np.where(known, values, np.nan))
