"""Names in ADQL, which reserves more words than PostgreSQL does."""

from importlib.resources import files

RESERVED = frozenset((files(__package__) / "reserved.txt").read_text(encoding="ascii").split())
TAKEN_SCHEMAS = {"dc", "ivoa", "rr", "tap_schema", "tap_upload", "tap_user", "uws"}


def served_schema(release_name: str) -> str:
    """The release's name, unless DaCHS cannot give that to a schema."""
    is_taken = release_name in RESERVED or release_name in TAKEN_SCHEMAS
    return f"{release_name}_release" if is_taken else release_name
