"""Looking after the database."""

from fibrecat.api.arguments import PathLike, as_path
from fibrecat.api.base import Base, settle
from fibrecat.core.progress import say, warn
from fibrecat.db import members, migrate
from fibrecat.db.clients import public_url
from fibrecat.db.embedded import EmbeddedServer


class Administration(Base):
    @property
    def url(self) -> str:
        """Without any password. This starts the embedded server if that is the one in use."""
        if self._database.url is None:
            self._database.connect().close()
        return public_url(self._database)

    def upgrade(self) -> None:
        """Bring the schema up to date, and mend what earlier versions left doubled or stale."""
        migrate.upgrade(self._database.connect_as_is)
        with self._run("db upgrade") as connection:
            settle(connection)
            say("The database is up to date.")

    def stop(self) -> None:
        """Stop the embedded server. The next use starts it again."""
        self.close()
        stopped = EmbeddedServer(self.settings.home).stop()
        say("Stopped the embedded server." if stopped else "The embedded server is not running.")

    def grant(self, user: str, *, timeout_s: int = 300) -> str | None:
        """Make a member, who can read `vac` and the releases. Returns a new role's password."""
        with self._run("db grant") as connection:
            password = members.grant(connection, user, timeout_s)
            say(f"{user} can read the catalogue.")
            if not members.is_superuser(connection):
                warn(
                    "Only a superuser can keep members from making large objects and large "
                    "temporary files. Have one run this command too."
                )
        return password

    def backup(self, path: PathLike) -> None:
        """Write the catalogue and its releases to a file."""
        from fibrecat.db.backup import write_backup

        write_backup(self._database, as_path(path))
        say(f"Wrote {path}.")

    def restore(self, path: PathLike) -> None:
        """Load a backup into an empty database."""
        from fibrecat.db.backup import restore_backup

        restore_backup(self._database, as_path(path))
        migrate.upgrade(self._database.connect_as_is)
        with self._run("db restore") as connection:
            settle(connection)
            say(f"Restored {path}.")
