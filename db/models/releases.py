"""The list of releases. Each keeps its rows in a schema of its own."""

from typing import Any

from sqlalchemy.orm import Mapped

from fibrecat.db.models.base import Base, Now, key


class DataRelease(Base):
    __tablename__ = "releases"
    name: Mapped[str] = key()
    title: Mapped[str]
    authors: Mapped[str]
    abstract: Mapped[str]
    selection: Mapped[dict[str, Any]]
    n_spectra: Mapped[int]
    n_pending: Mapped[int]
    created_at: Mapped[Now]
