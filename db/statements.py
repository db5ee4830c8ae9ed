"""SQL kept in `.sql` files."""

from functools import cache
from importlib.resources import files

from psycopg import sql

from fibrecat.core.flags import ONLY_PARAMETERS, Flag


@cache
def statement(name: str, schema: str = "vac") -> sql.Composed:
    """The text of `db/sql/NAME.sql`, for `vac` or for a release's schema."""
    text = (files("fibrecat.db") / "sql" / f"{name}.sql").read_text(encoding="utf-8")
    return sql.SQL(text).format(
        schema=sql.Identifier(schema),
        spoils_velocity=sql.Literal(~int(ONLY_PARAMETERS)),
        is_live=sql.Literal(schema == "vac"),
        provisional=sql.Literal(int(Flag.PROVISIONAL)),
        visits=statement("visits", schema) if name == "stars" else None,
    )
