"""`fibrecat demo`."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False)] = Path("fibrecat-demo"),
) -> None:
    """Run the whole job on a small simulated survey, in a database of its own."""
    from fibrecat.demo.tour import run_demo

    run_demo(out.absolute())
