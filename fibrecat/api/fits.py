"""A fit, whether it has just been made or was stored."""

import io
import math
from collections.abc import Iterable
from dataclasses import fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fibrecat.analysis.registry import FITTERS
from fibrecat.analysis.result import Measurement
from fibrecat.analysis.uves.abundance_rows import Abundance, LineAbundance
from fibrecat.api.arguments import PathLike, as_path
from fibrecat.core.arrays import Floats, Mask
from fibrecat.core.errors import FibrecatError
from fibrecat.core.flags import Flag, flag_names
from fibrecat.core.settings import Settings
from fibrecat.core.spectrum import Resolution, Spectrum

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.figure import Figure

DETAILS = {"abundances": Abundance, "line_abundances": LineAbundance}


class Fit:
    """Every column of its analysis is an attribute, such as `teff` and `teff_err`, or None.

    `used` marks the pixels of `spectrum` that were good and not masked.
    """

    def __init__(
        self,
        spectrum: Spectrum,
        result: Measurement,
        settings: Settings,
        used: Mask,
        why_no_model: str | None = None,
    ) -> None:
        self.spectrum, self.used, self.flags = spectrum, used, Flag(result.flags)
        self._result, self._settings, self._why_no_model = result, settings, why_no_model

    @cached_property
    def _columns(self) -> dict[str, Any]:
        hidden = {"solution", *DETAILS}
        return {k: _plain(v) for k, v in vars(self._result).items() if k not in hidden}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._columns:
            raise AttributeError(f"This fit has no {name!r}.")
        return self._columns[name]

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *self._columns]

    def __repr__(self) -> str:
        digits = {"rv": 2, "teff": 0, "logg": 2, "feh": 2}
        shown = [f"{k}={v:.{n}f}" for k, n in digits.items() if (v := self._columns[k]) is not None]
        return f"<Fit of {self.spectrum.name}: {', '.join([*shown, f'flags={self.flag_names}'])}>"

    @property
    def flag_names(self) -> list[str]:
        return flag_names(self.flags)

    @cached_property
    def model(self) -> Spectrum:
        """On the spectrum's own pixels and in its units. NaN where the model does not reach."""
        if self._why_no_model:
            raise FibrecatError(f"{self.spectrum.name}: {self._why_no_model}")
        job = FITTERS[self.spectrum.resolution].job
        flux = job.model_flux(self._settings, self.spectrum, self._result)
        return replace(self.spectrum, flux=flux, flux_err=0 * flux)

    @property
    def residuals(self) -> Floats:
        """The spectrum's flux less the model's."""
        return self.spectrum.flux - self.model.flux

    @property
    def abundances(self) -> "Table":
        """A row for each element. Only fits at high resolution have any."""
        return self._details("abundances")

    @property
    def line_abundances(self) -> "Table":
        return self._details("line_abundances")

    def _details(self, relation: str) -> "Table":
        from fibrecat.api.tables import table_of

        rows = getattr(self._result, relation, ())
        names = [field.name for field in fields(DETAILS[relation])]
        return table_of({n: [_plain(getattr(row, n)) for row in rows] for n in names}, relation)

    def as_dict(self) -> dict[str, Any]:
        """In plain Python values. Abundances are lists of dictionaries."""
        spectrum = self.spectrum
        row = {
            "name": spectrum.name,
            "object": spectrum.object,
            "snr": spectrum.snr,
            **self._columns,
        }
        row |= {"barycorr": spectrum.barycorr, "flag_names": " ".join(self.flag_names)}
        for relation in DETAILS:
            if rows := getattr(self._result, relation, ()):
                row[relation] = [{k: _plain(v) for k, v in vars(each).items()} for each in rows]
        return row

    def plot(self, path: PathLike | None = None) -> "Figure":
        """The data and the model in one figure, which a notebook shows and `path` receives."""
        from fibrecat.reports.figures.fits import plot_high, plot_low
        from fibrecat.reports.figures.style import house_style

        flux = np.where(self.used, self.spectrum.flux, np.nan)
        fitted = replace(self.spectrum, flux=flux, flux_err=self.spectrum.flux_err + 0 * flux)
        result: Any = self._result
        with house_style():
            if self.spectrum.resolution is Resolution.HIGH:
                figure = plot_high(fitted, self.model.flux, result, self._settings)
            else:
                figure = plot_low(fitted, self.model.flux, result)
        if path is not None:
            figure.savefig(as_path(path))

        def as_png() -> bytes:
            figure.savefig(buffer := io.BytesIO(), format="png")
            return buffer.getvalue()

        vars(figure)["_repr_png_"] = as_png  # else a notebook shows it only once pyplot is loaded
        return figure


def _plain(value: Any) -> Any:
    """With None for what is not finite."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Flag):
        return int(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
