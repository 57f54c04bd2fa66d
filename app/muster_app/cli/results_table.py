"""Prints a study's results at the terminal."""

from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from pathlib import Path

import click
from rich.cells import cell_len

from muster_analysis.presentation import topics
from muster_analysis.presentation.model import Table
from muster_analysis.presentation.tables import (
    asked,
    conditions,
    conduct,
    differentials,
    profile,
    scores,
)
from muster_analysis.schemes.judging import JudgedProfile
from muster_analysis.study import Results
from muster_app.cli import terminal
from muster_app.operations.results import compute, judge
from muster_station.errors import MusterError


def print_results(folder: Path) -> None:
    results = compute(folder)
    print_all(results, usual_tables(results), judged_by(results))


def judged_by(results: Results, name: str | None = None) -> JudgedProfile | None:
    """A fault in the plan's own profile does not hold back the rest of the results."""
    try:
        return judge(results, name)
    except MusterError as error:
        if name:
            raise
        terminal.tell(f"Warning: The plan's profile is left out. {error}")
        return None


def usual_tables(results: Results, *, full: bool = False) -> Iterator[Table]:
    systems = list(results.systems.values())
    for system in systems:
        yield from topics.main_rates(system)
    yield from topics.presentation_attacks(systems, full=full)
    yield from topics.by_condition(systems)
    if not full:
        yield scores.times(systems)
        yield differentials.findings(topics.named_differentials(systems))
        return
    named = topics.named_differentials(systems, crossed=True)
    yield differentials.findings(named)
    yield from chain.from_iterable(map(differentials.tables, named))
    yield from map(topics.second_views, systems)
    yield from topics.effort(systems)
    yield from topics.scores_and_ranks(systems)
    for system in systems if len(results.frames.systems) > 1 else ():
        yield from asked.breakdown(system, "position")
        yield from asked.breakdown(system, "predecessor")
    yield from topics.comparisons(results)
    yield conditions.between_systems(results.comparisons_by_level)
    yield from topics.progress(results)
    yield from topics.balance(results)
    yield from conduct.by_operator(results)
    yield conduct.room(results)
    yield conditions.room(results)


def print_all(
    results: Results, tables: Iterable[Table], judged: JudgedProfile | None = None
) -> None:
    """The tables, with the study's state above them, and its claims and warnings below."""
    tables = list(tables)
    _print_lines(results.plan.title, topics.standing(results), gap=False)
    for table in tables:
        print_table(table)
    if judged:
        for label in results.systems:
            print_table(profile.criteria(judged, label))
        print_table(profile.still_needed(judged))
        _print_lines("About the profile", profile.remarks(judged))
    _print_lines("How these are counted", topics.method(results))
    _print_lines("Claims", [judged.sentence for judged in results.claims])
    _print_lines("Warnings", [str(flag) for flag in results.flags])


def print_table(table: Table) -> None:
    """As wide as it needs to be, since a number that is cut or wrapped is misread."""
    if not table.rows:
        return
    lines = [tuple(map(_printable, table.columns))]
    for row in table.rows:
        stacked = ([cell.text, *cell.detail.splitlines()] for cell in row)
        lines += [tuple(map(_printable, line)) for line in zip_longest(*stacked, fillvalue="")]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def aligned(cells: tuple[str, ...]) -> str:
        padded = (
            pad + cell if kind == "r" else cell + pad
            for cell, width, kind in zip(cells, widths, table.layout, strict=True)
            for pad in [" " * (width - cell_len(cell))]
        )
        return "  ".join(padded).rstrip()

    _print_lines(table.caption, [*map(aligned, lines), *table.note.splitlines()])


def _print_lines(title: str, lines: Iterable[str], *, gap: bool = True) -> None:
    if body := [f"  {_printable(line)}" for line in lines]:
        heading = click.style(_printable(title), bold=True)
        click.echo("\n".join(["", heading, *body] if gap else [heading, *body]))


def _printable(text: str) -> str:
    """Users' text cannot move the cursor or change colours."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
