"""`fibrecat status`."""

import json
from dataclasses import asdict

from fibrecat.commands.common import AsJson, opened
from fibrecat.commands.output import print_table


def status(as_json: AsJson = False) -> None:
    """Show what is done, pending and failed, and why."""
    with opened() as catalogue:
        found = catalogue.status()
    if as_json:
        print(json.dumps(asdict(found), indent=1))
        return
    low, high = found.spectra["low"], found.spectra["high"]
    print(
        f"Spectra: {low} low-resolution, {high} high-resolution; "
        f"{found.unlinked_spectra} without a Gaia link"
    )
    times = ", ".join(f"{kind} {time}" for kind, time in found.last_ingest.items())
    print(f"Last good ingest: {times or 'none'}\n")
    upcoming = {f"{name} (not current)": p for name, p in found.next_versions.items()}
    rows = (found.analyses | upcoming).items()
    header = ["analysis", "version", "done", "pending", "failed"]
    print_table(header, ([name, *vars(progress).values()] for name, progress in rows))
    if found.last_runs:
        print("\nLast runs (all are in vac.runs):")
        runs = [
            [r.started, r.command, r.host, r.outcome, r.changes.split("\n")[-1]]
            for r in found.last_runs
        ]
        print_table(["started", "command", "host", "outcome", "last message"], runs)
    for title, problems in (
        ("Failed spectra (all are in vac.failures)", found.failures),
        ("Files with faults", found.failed_files),
        ("Files that wait", found.waiting_files),
        ("Files that have vanished", found.vanished_files),
    ):
        if problems:
            print(f"\n{title}:")
        for problem in problems:
            print(f"  {problem.name} ({problem.kind}): {problem.reason}")
