"""Single cells of a table: text, spelt-out nulls and identifiers."""

import re

from fibrecat.core.errors import BadInputError

NULL_WORDS = {"", "null", "nan", "na", "n/a", "none", "--", "-", "...", r"\n"}
NULL_WORDS |= {"#n/a", "#div/0!", "#value!", "#num!", "#ref!"}  # a spreadsheet's error cells
# Up to 15 digits survive a float. A spreadsheet keeps more only as text, behind a quote.
IDENTIFIER = re.compile(
    r"'?(?i:Gaia[ _]?E?DR\d[ _]+|Gaia +)?(?:(-?\d{1,18}|[1-8]\d{18})|(-?\d{1,15})\.0+)"
)
RELEASE = re.compile(r"(?i)(?:gaia[\W_]*|^e?|source[\W_]*id[\W_]*e?)e?dr(\d)|^gaia(\d)[\W_]*id")


def as_text(cell: object) -> str | None:
    """Without padding, and None where a null is spelt out."""
    text = str(cell).strip().replace("\N{NO-BREAK SPACE}", " ")
    return None if text.lower() in NULL_WORDS else text


def release_in(text: str) -> str | None:
    """The Gaia release that an id or a column's name speaks of. EDR3 has DR3's ids."""
    found = RELEASE.search(text)
    return f"dr{found[1] or found[2]}" if found else None


def as_id(cell: object, column: str, row: int) -> int | None:
    """An exact 64-bit integer. One that has been through a float names another star, or none."""
    if (text := as_text(cell)) is None:
        return None
    if (found := IDENTIFIER.fullmatch(text)) is None:
        raise BadInputError(
            f"row {row}: {column} {text[:40]!r} is not a whole number. If a spreadsheet or a "
            "float column has rounded the ids, export them again as integers or text."
        )
    number = int(found[1] or found[2])
    return number if number > 0 else None
