"""The catalogue, for members and operators alike."""

from fibrecat.api.administration import Administration
from fibrecat.api.ingesting import Ingesting
from fibrecat.api.querying import Querying
from fibrecat.api.releasing import Releasing
from fibrecat.api.working import Working


class Catalogue(Querying, Ingesting, Working, Releasing, Administration):
    """The database at `url`, or else the one that the commands would use.

    Other arguments override settings, as in `home="survey"` or `rv={"method": "ccf"}`. Each command
    is a method. Where a command would name what failed and exit with 1, its method does all else
    and then raises `IncompleteError`.
    """
