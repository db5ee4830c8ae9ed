"""SQL kept in `.sql` files."""

from functools import cache
from importlib.resources import files

from psycopg import sql

from fibrecat.core.flags import ONLY_PARAMETERS, Flag


@cache
def statement(name: str, schema: str = "vac") -> sql.Composed:
    """The text of `db/sql/NAME.sql`, for `vac` or for a release's schema."""
    is_live = schema == "vac"
    every_star = sql.SQL("SELECT DISTINCT source_id FROM {}.spectra").format(sql.Identifier(schema))
    text = (files("fibrecat.db") / "sql" / f"{name}.sql").read_text(encoding="utf-8")
    return sql.SQL(text).format(
        schema=sql.Identifier(schema),
        spoils_velocity=sql.Literal(~int(ONLY_PARAMETERS)),
        analysed=sql.Identifier("store" if is_live else "pg_temp", "stars"),
        scope=sql.SQL("TABLE scope") if is_live else every_star,
        provisional=sql.Literal(int(Flag.PROVISIONAL)),
        visits=statement("visits", schema) if name == "stars" else None,
    )
