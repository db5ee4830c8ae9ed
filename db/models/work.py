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
    """`results` names the table that has a row for each finished `unit`, if there is one."""

    __tablename__ = "versions"
    __table_args__ = (
        Index("one_current_version", "analysis", unique=True, postgresql_where=text("is_current")),
    )
    version: Mapped[Serial]
    analysis: Mapped[str]
    resolution: Mapped[str | None]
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
    unit: Mapped[str]
    results: Mapped[str | None]
    source_checksum: Mapped[str]
    is_retired: Mapped[bool] = mapped_column(server_default="false")


class PerSpectrum:
    version: Mapped[VersionId] = key()
    spectrum_id: Mapped[SpectrumId] = key()


class PerUnit:
    """`unit_id` is a spectrum's or a Gaia source's, as the version's `unit` says."""

    version: Mapped[VersionId] = key()
    unit_id: Mapped[Big] = key()


class Task(PerUnit, Base):
    """Unfinished work. `worker` names the session that has claimed it."""

    __tablename__ = "queue"
    __table_args__ = (
        Index("queue_claimed_idx", "worker", postgresql_where=text("worker IS NOT NULL")),
    )
    worker: Mapped[Big | None]
    attempts: Mapped[Count]
    deaths: Mapped[Count]


class Failure(PerUnit, Base):
    __tablename__ = "failures"
    reason: Mapped[str]
    failed_at: Mapped[Now]
