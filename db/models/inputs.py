"""Files that were ingested."""

from typing import Any

from sqlalchemy import (
    CheckConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from fibrecat.db.models.base import Base, InputId, Now, Serial, key


class Input(Base):
    """A file's content plus the ingest settings."""

    __tablename__ = "inputs"
    input_id: Mapped[Serial]
    kind: Mapped[str]
    path: Mapped[str]
    checksum: Mapped[str] = mapped_column(index=True)
    settings: Mapped[dict[str, Any]]
    is_current: Mapped[bool] = mapped_column(server_default="true")
    ingested_at: Mapped[Now]


class File(Base):
    """What became of each path when it was last seen, so that unchanged files are not read."""

    __tablename__ = "files"
    __table_args__ = (CheckConstraint("state IN ('done', 'failed', 'waiting')", "state"),)
    kind: Mapped[str] = key()
    path: Mapped[str] = key()
    stamp: Mapped[str]
    state: Mapped[str] = mapped_column(index=True)
    reason: Mapped[str | None]
    input_id: Mapped[InputId | None] = mapped_column(index=True)
