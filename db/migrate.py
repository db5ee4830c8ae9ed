"""Running Alembic's migrations. Importing Alembic would slow every command, so that waits."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import psycopg

MIGRATIONS = Path(__file__).parent / "migrations"


def latest_revision() -> str:
    return max(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def upgrade(connect: Callable[[], psycopg.Connection[Any]]) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connect": connect})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
