"""PostgreSQL's client programs, which get passwords by the environment and never as arguments."""

import os
from typing import NoReturn
from urllib.parse import quote, urlencode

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


def client_environment(database: Database) -> dict[str, str]:
    password = conninfo_to_dict(database.address()).get("password")
    return dict(os.environ) | ({"PGPASSWORD": str(password)} if password else {})


def shell(database: Database) -> NoReturn:
    environment = client_environment(database) | {"PGOPTIONS": "-c search_path=vac,public"}
    os.execve(program("psql"), ["psql", public_url(database)], environment)
