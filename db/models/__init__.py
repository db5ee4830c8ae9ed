"""The tables of schema `store`. Users query `vac` instead; `db.glossary` explains the columns."""

from fibrecat.db.models import (
    gaia,
    inputs,
    labels,
    operations,
    releases,
    results,
    shots,
    spectra,
    stars,
    work,
)
from fibrecat.db.models.base import Base

__all__ = [
    "Base",
    "gaia",
    "inputs",
    "labels",
    "operations",
    "releases",
    "results",
    "shots",
    "spectra",
    "stars",
    "work",
]
