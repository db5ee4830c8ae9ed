"""Analysis versions, and the work that is left or has failed."""

from datetime import datetime
from typing import Any

from sqlalchemy import (
    Index,
    text,
)
from sqlalchemy.orm import Mapped, mapped_column

from fibrecat.db.models.base import (
    Base,
    Big,
    Count,
    Now,
    Serial,
    SpectrumId,
    VersionId,
    key,
)


class Version(Base):
    __tablename__ = "versions"
    __table_args__ = (
        Index("one_current_version", "analysis", unique=True, postgresql_where=text("is_current")),
    )
    version: Mapped[Serial]
    analysis: Mapped[str]
    resolution: Mapped[str]
    fingerprint: Mapped[str] = mapped_column(unique=True)
    revision: Mapped[str]
    settings: Mapped[dict[str, Any]]
    model_checksum: Mapped[str]
    physics: Mapped[str]
    code_version: Mapped[str]
    libraries: Mapped[dict[str, Any]]
    is_current: Mapped[bool]
    created_at: Mapped[Now]
    adopted_at: Mapped[datetime | None]
    settled_for: Mapped[str | None]


class PerSpectrum:
    version: Mapped[VersionId] = key()
    spectrum_id: Mapped[SpectrumId] = key()


class Task(PerSpectrum, Base):
    """Unfinished work. `worker` is the key of the advisory lock that its claimant holds."""

    __tablename__ = "queue"
    __table_args__ = (
        Index("queue_claimed_idx", "worker", postgresql_where=text("worker IS NOT NULL")),
    )
    worker: Mapped[Big | None]
    attempts: Mapped[Count]
    deaths: Mapped[Count]


class Failure(PerSpectrum, Base):
    __tablename__ = "failures"
    reason: Mapped[str]
    failed_at: Mapped[Now]
