"""Files that were ingested, and what the operator has decided about them."""

from datetime import datetime
from typing import Any

from sqlalchemy import ARRAY, BigInteger, CheckConstraint, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from fibrecat.db.models.base import Base, Big, BigSerial, InputId, Now, Serial, SpectrumId, key


class Input(Base):
    """A file's content plus the ingest settings.

    `path`, `is_current` and the times by which rivals are ranked follow from the files that hold
    it. `ids_release` is the Gaia release that its ids are taken to be of, unless it says.
    """

    __tablename__ = "inputs"
    input_id: Mapped[Serial]
    kind: Mapped[str]
    path: Mapped[str]
    checksum: Mapped[str] = mapped_column(index=True)
    settings: Mapped[dict[str, Any]]
    is_current: Mapped[bool] = mapped_column(server_default="false")
    ingested_at: Mapped[Now]
    is_export: Mapped[bool] = mapped_column(server_default="false")
    ids_release: Mapped[str | None]
    stated_at: Mapped[datetime | None]
    modified_ns: Mapped[Big | None]


class File(Base):
    """What each path held when it was last seen, and what has been `stated` about it.

    Files with one `signature` are copies, and share what is stated about any of them.
    """

    __tablename__ = "files"
    __table_args__ = (CheckConstraint("state IN ('done', 'failed', 'waiting')", "state"),)
    kind: Mapped[str] = key()
    path: Mapped[str] = key()
    stamp: Mapped[str]
    state: Mapped[str] = mapped_column(index=True)
    reason: Mapped[str | None]
    input_id: Mapped[InputId | None] = mapped_column(index=True)
    signature: Mapped[str | None] = mapped_column(index=True)
    stated: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    stated_at: Mapped[datetime | None]
    modified_ns: Mapped[Big | None]


class Withdrawal(Base):
    """Of a file or of one spectrum. It is in force until it is reinstated."""

    __tablename__ = "withdrawals"
    withdrawal_id: Mapped[Serial]
    path: Mapped[str | None]
    spectrum_id: Mapped[SpectrumId | None]
    reason: Mapped[str]
    withdrawn_by: Mapped[str]
    withdrawn_at: Mapped[Now]
    reinstated_by: Mapped[str | None]
    reinstated_at: Mapped[datetime | None]


class WithdrawnInput(Base):
    """What a withdrawn file held, and all that it has held since."""

    __tablename__ = "withdrawn_inputs"
    input_id: Mapped[InputId] = key()
    withdrawal_id: Mapped[int] = mapped_column(
        ForeignKey("withdrawals.withdrawal_id"), primary_key=True
    )


class Unsettled(Base):
    """Inputs, spectra or Gaia sources that have changed, and whose consequences are yet to come."""

    __tablename__ = "unsettled"
    unsettled_id: Mapped[BigSerial]
    subject: Mapped[str]
    ids: Mapped[list[int]] = mapped_column(ARRAY(BigInteger))


class Change(Base):
    """How often a part of the catalogue has changed, by which derived rows know their age."""

    __tablename__ = "changes"
    subject: Mapped[str] = key()
    count: Mapped[Big]
