"""PostgreSQL's client programs, which get passwords by the environment and never as arguments."""

import os
import shutil
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote, urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict

from fibrecat.db.connection import Database
from fibrecat.db.embedded import program


def public_url(database: Database) -> str:
    """The database's URL without its password."""
    parts = {key: str(value) for key, value in conninfo_to_dict(database.address()).items()}
    parts = {key: value for key, value in parts.items() if "password" not in key}
    user = f"{quote(parts.pop('user'), safe='')}@" if "user" in parts else ""
    host = ""
    if parts.get("host", "/").replace(".", "").replace("-", "").isalnum():
        host = parts.pop("host") + (f":{parts.pop('port')}" if "port" in parts else "")
    name = quote(parts.pop("dbname", ""), safe="")
    options = urlencode(parts, safe="/", quote_via=quote)
    return f"postgresql://{user}{host}/{name}?{options}".removesuffix("?")


def _libpq_with_tls() -> Path | None:
    """The bundled programs' own library has no TLS, but on Linux psycopg's can take its place."""
    folder = Path(psycopg.__file__).parents[1] / "psycopg_binary.libs"
    return next(folder.glob("libpq*.so*"), None)


def psql() -> str:
    return program("psql") if _libpq_with_tls() else shutil.which("psql") or program("psql")


def client_environment(database: Database) -> dict[str, str]:
    environment = dict(os.environ)
    if password := conninfo_to_dict(database.address()).get("password"):
        environment["PGPASSWORD"] = str(password)
    if library := _libpq_with_tls():
        folders = filter(None, [str(library.parent), os.environ.get("LD_LIBRARY_PATH")])
        environment |= {"LD_PRELOAD": library.name, "LD_LIBRARY_PATH": ":".join(folders)}
    return environment


def shell(database: Database) -> NoReturn:
    database.connect().close()
    environment = client_environment(database) | {"PGOPTIONS": "-c search_path=vac,public"}
    os.execve(psql(), ["psql", public_url(database)], environment)
