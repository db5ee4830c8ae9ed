"""A stellar survey catalogue in PostgreSQL: read spectra, fit them, and query or run the survey."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fibrecat.api.catalogue import Catalogue
    from fibrecat.api.fitting import Fit, fit, fit_all, fit_files
    from fibrecat.api.models import build_galaxy, build_models, describe_models
    from fibrecat.api.spectra import read
    from fibrecat.core.errors import BadInputError, FibrecatError, IncompleteError, UsageError
    from fibrecat.core.flags import Flag
    from fibrecat.core.spectrum import Spectrum
    from fibrecat.reports.manifest import verify_export

# Each is imported when it is first used, so that importing fibrecat is instant.
_HOMES = {
    "api.catalogue": ("Catalogue",),
    "api.fitting": ("Fit", "fit", "fit_all", "fit_files"),
    "api.models": ("build_galaxy", "build_models", "describe_models"),
    "api.spectra": ("read",),
    "core.errors": ("BadInputError", "FibrecatError", "IncompleteError", "UsageError"),
    "core.flags": ("Flag",),
    "core.spectrum": ("Spectrum",),
    "reports.manifest": ("verify_export",),
}
__all__ = [
    "BadInputError",
    "Catalogue",
    "FibrecatError",
    "Fit",
    "Flag",
    "IncompleteError",
    "Spectrum",
    "UsageError",
    "build_galaxy",
    "build_models",
    "describe_models",
    "fit",
    "fit_all",
    "fit_files",
    "read",
    "verify_export",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"fibrecat.{home}"), name)
        raise AttributeError(f"module 'fibrecat' has no attribute {name!r}")

    def __dir__():
        return __all__
