"""From the files that are held, and the operator's decisions, to what the catalogue shows.

Ingest only adds rows and notes what it has touched. Settling then works out, around those notes,
what a catalogue built afresh would show, so that the order of events leaves no trace.
"""

from collections import Counter
from collections.abc import Collection
from typing import TYPE_CHECKING

from fibrecat.core.progress import say
from fibrecat.core.spectrum import Resolution
from fibrecat.db import changes, queue
from fibrecat.db.changes import Part, Subject
from fibrecat.db.connection import Connection, lock, scalar
from fibrecat.db.statements import statement
from fibrecat.db.statistics import refresh_statistics
from fibrecat.db.versions import CATALOGUE_LOCK

if TYPE_CHECKING:
    from fibrecat.ingest.choosing import Shift
    from fibrecat.ingest.gaia.links import Relink


def settle(connection: Connection, *, relink: bool = False) -> None:
    """`relink` makes every link anew, as a switch of the Gaia release needs."""
    if not (relink or changes.is_unsettled(connection)):
        return
    from fibrecat.ingest.choosing import Shift, choose
    from fibrecat.ingest.gaia import links
    from fibrecat.ingest.gaia.catalogue import merge_sources

    refresh_statistics(connection)
    with connection.transaction():
        lock(connection, CATALOGUE_LOCK)
        notes = changes.take_unsettled(connection)
        inputs = notes[Subject.INPUTS] | _rank_inputs(connection, notes[Subject.INPUTS])
        sources = notes[Subject.SOURCES] | set(merge_sources(connection, input_ids=inputs))
        spectra, dropped = choose(connection, inputs, notes[Subject.SPECTRA])
        refresh_statistics(connection)
        around = None if relink else sources
        if links.link_labels(connection, inputs, around):
            changes.count(connection, Part.LABELS)
        relinked = links.link_spectra(connection, spectra, around)
        touched = [*spectra, *(link.spectrum_id for link in relinked)]
        shown = connection.execute(statement("show"), {"ids": touched}, prepare=False)
        shifts = [*dropped, *(Shift(*row) for row in shown)]
        _follow(connection, shifts, [link for link in relinked if link.is_current], sources)
        if relink:
            queue.touch_stars_of(connection, None)
        if sources or relink:
            changes.count(connection, Part.GAIA)


def _rank_inputs(connection: Connection, input_ids: Collection[int]) -> set[int]:
    values = {"ids": list(input_ids)}
    changed = connection.execute(statement("rank_inputs"), values, prepare=False).fetchall()
    rivals = "SELECT count(*) > 1 FROM store.inputs WHERE kind = %s AND is_current"
    labels = {(kind, flipped) for _, kind, flipped in changed if kind.startswith("labels ")}
    if any(flipped or scalar(connection, rivals, kind) for kind, flipped in labels):
        changes.count(connection, Part.LABELS)
    return {row[0] for row in changed}


def _follow(
    connection: Connection, shifts: list[Shift], relinked: list[Relink], sources: set[int]
) -> None:
    """Keep the queue, the tallies and the counts of changes in step."""
    come = [shift.spectrum_id for shift in shifts if shift.has_come]
    gone = [shift.spectrum_id for shift in shifts if not shift.has_come]
    queue.remove(connection, gone)
    queue.add(connection, come)
    stars = {shift.source_id for shift in shifts} | _observed(connection, sources)
    stars |= {star for link in relinked for star in (link.before, link.after)}
    queue.touch_stars(connection, {star for star in stars if star is not None})
    tallies: Counter[str] = Counter()
    for shift in shifts:
        tallies[shift.resolution] += 1 if shift.has_come else -1
    tally = "INSERT INTO store.tallies (resolution, change) VALUES (%s, %s)"
    connection.cursor().executemany(tally, [row for row in tallies.items() if row[1]])
    if shifts or relinked:
        changes.count(connection, Part.SPECTRA)
    revised = [s.resolution for s in shifts if not s.has_come] + [k.resolution for k in relinked]
    if Resolution.LOW in revised:
        changes.count(connection, Part.LOW_REVISED)
    if gone:
        say(f"{len(gone)} spectra were replaced or taken out.")
    if relinked:
        say(f"{len(relinked)} spectra have a new link to Gaia, or have lost theirs.")


def _observed(connection: Connection, source_ids: Collection[int]) -> set[int]:
    """Those with a spectrum, which are few of a large extract's."""
    query = """SELECT source_id FROM store.chosen
               JOIN unnest(%b::bigint[]) AS given (source_id) USING (source_id)"""
    return {row[0] for row in connection.execute(query, [list(source_ids)], prepare=False)}
