"""Running Alembic's migrations."""

from alembic import command
from alembic.config import Config

from fibrecat.db.connection import MIGRATIONS, Database


def upgrade(database: Database) -> None:
    config = Config(attributes={"database": database})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
