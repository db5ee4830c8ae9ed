"""The running of the survey: its commands, members and locks."""

from datetime import datetime

from sqlalchemy.orm import Mapped

from fibrecat.db.models.base import Base, Big, BigSerial, Now, key


class Run(Base):
    """A command that may write. `session` names its connection, which shows if it still runs."""

    __tablename__ = "runs"
    run_id: Mapped[BigSerial]
    command: Mapped[str]
    host: Mapped[str]
    run_by: Mapped[str]
    session: Mapped[Big]
    started_at: Mapped[Now]
    ended_at: Mapped[datetime | None]
    outcome: Mapped[str | None]
    changes: Mapped[str]


class Member(Base):
    """The time-out is kept here too, because a member can change their role's."""

    __tablename__ = "members"
    name: Mapped[str] = key()
    timeout_s: Mapped[int]


class Lock(Base):
    """Always empty to other transactions: see `db.connection.lock`."""

    __tablename__ = "locks"
    name: Mapped[str] = key()
