"""Reading the catalogue. All of this works for a member, and on a release."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from psycopg import sql

from fibrecat.api.arguments import as_id
from fibrecat.api.base import Base
from fibrecat.core.errors import UsageError
from fibrecat.db.connection import read_only, scalar

if TYPE_CHECKING:
    from astropy.table import Table

    from fibrecat.api.fits import Fit
    from fibrecat.core.spectrum import Spectrum
    from fibrecat.reports.formats.table import Table as Stream


class Querying(Base):
    def query(
        self, text: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None
    ) -> "Table":
        """One read-only statement. `parameters` fill its `%s` or `%(name)s`, as in psycopg."""
        from fibrecat.api.tables import table_from

        with read_only(self._connection):
            # Preparing it refuses a second statement.
            return table_from(self._connection.execute(text, parameters, prepare=True))

    def stream(self, text: str) -> "AbstractContextManager[Stream]":
        """The same as Arrow batches in a scratch file, for a result too large for memory."""
        from fibrecat.reports.spool import read_only_query

        return read_only_query(self._connection, text)

    def cone(self, position: Any, radius: Any, *, release: str = "vac") -> "Table":
        """The stars around a `SkyCoord` or (ra, dec), nearest first. A bare radius is in arcsec."""
        from fibrecat.api.positions import degrees, stars_around

        ra, dec = degrees(position)
        if len(ra) != 1:
            raise UsageError(f"A cone has one centre, not {len(ra)}. Use `crossmatch`.")
        found = stars_around(self._connection, self._schema(release), ra, dec, radius)
        found.remove_column("target")
        return found

    def crossmatch(
        self, targets: Any, radius: Any, *, nearest: bool = True, release: str = "vac"
    ) -> "Table":
        """The nearest star to each target that has one within the radius, or else all such stars.

        `targets` is a `SkyCoord` or a table with ra and dec. Column `target` gives its row.
        """
        import numpy as np

        from fibrecat.api.positions import degrees, stars_around

        found = stars_around(self._connection, self._schema(release), *degrees(targets), radius)
        return found[np.unique(found["target"], return_index=True)[1]] if nearest else found

    def spectra(self, source_id: int | str, *, release: str = "vac") -> "list[Spectrum]":
        """A star's spectra, in the order of their dates."""
        from fibrecat.api.stored import stored_spectra

        star = as_id(source_id, "A Gaia id")
        return stored_spectra(self._connection, self._schema(release), "source_id", star)

    def coadd(self, source_id: int | str, *, release: str = "vac") -> "Spectrum":
        """The sum of a star's unflagged spectra from its best instrument, made barycentric."""
        from fibrecat.analysis.stars.coadd import coadd

        spectra = self.spectra(source_id, release=release)
        usable = [s for s in spectra if s.barycorr is not None and not s.flags]
        if not usable:
            raise UsageError(f"{source_id} has no unflagged spectrum in a known frame.")
        usable.sort(key=lambda s: (s.resolution == "high", s.snr), reverse=True)
        best = usable[0]
        alike = [
            s for s in usable if (s.instrument, s.resolution) == (best.instrument, best.resolution)
        ]
        return coadd(alike, [s.barycorr or 0.0 for s in alike])

    def fit(self, spectrum_id: int, *, release: str = "vac") -> "Fit":
        """A spectrum's stored fit. Its model is drawn from the stored solution."""
        from fibrecat.api.stored import stored_fit

        wanted = as_id(spectrum_id, "A spectrum's id")
        return stored_fit(self._connection, self._schema(release), wanted, self.settings)

    def _schema(self, release: str) -> str:
        name = release.lower()
        stars = sql.Identifier(name, "stars").as_string(self._connection)
        if name != "vac" and not scalar(self._connection, "SELECT to_regclass(%s)", stars):
            raise UsageError(f"There is no release {release!r}.")
        return name
