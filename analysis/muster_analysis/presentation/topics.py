"""The tables of each topic. The terminal prints them, and the window has a tab for each topic."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from muster_analysis.presentation.model import Table
from muster_analysis.presentation.tables import (
    attacks,
    conditions,
    conduct,
    differentials,
    rates,
    scores,
)
from muster_analysis.presentation.tables.rates import Systems, View
from muster_analysis.stats.intervals.methods import METHODS
from muster_analysis.stats.wording import counted, percent, words
from muster_analysis.study import NAMES, Results, SystemResults

_OF_ATTEMPTS = ("fta", "fnmr", "fmr", "fnir", "fpir")
_COMPARED = ("fte", "fta", "frr", "far", "gfrr", "gfar")
_ALL_TIMES = scores.MAIN_TIMES | {"impostor_s": "impostor", "attempt_s": "one genuine attempt"}


def standing(results: Results) -> list[str]:
    """Whether the study is a rehearsal, and how far it has come."""
    progress = results.progress
    text = (
        f"{progress.started:,} of {counted(progress.registered, 'registered subject')} started, "
        f"and {progress.completers:,} finished every visit."
    )
    if progress.erased:
        text += f" {progress.erased:,} erased, and in no number."
    if results.pending:
        text += f" Unfinished: {counted(results.pending, 'transaction')} to come."
    rehearsal = "Rehearsal: these are not the results of a live test."
    return [rehearsal, text] if results.rehearsal else [text]


def method(results: Results) -> Iterator[str]:
    yield f"Method of the intervals: {METHODS[results.plan.analysis.method].name}."
    yield "Rates of attempts count each transaction once, by its first attempt or comparison."
    yield "Unless marked, impostors are zero-effort and unrelated to their targets."
    yield results.barred_rule
    if any(system.attacks for system in results.systems.values()):
        yield from attacks.TERMS.splitlines()
    if any(system.label != system.name for system in results.systems.values()):
        yield "An enrolment counts in each period that enrols in the same way."


def main_rates(system: SystemResults) -> Iterator[Table]:
    """The main rates, then each population that is kept apart from them."""
    yield rates.headline(system, "\n".join((*_in_brief(system), *system.notes)))
    if system.enrolment.lacking.errors:
        yield rates.enrolment([system])
    others = list(rates.impostor_views(system))
    yield _views(system, "other impostors", [*others, *rates.impostor_views(system, related=True)])
    levels = rates.level_views(system, ["fta", "fnmr", "fmr", "frr", "far"])
    for name, measures, _ in others:
        parts = rates.level_views(measures, ["fmr", "far"])
        levels += [(f"{level}: {name}", part, keys) for level, part, keys in parts]
    yield _views(system, "verification levels", levels)


def presentation_attacks(systems: Systems, *, full: bool) -> Iterator[Table]:
    for system in systems:
        if found := system.attacks:
            yield from attacks.main(system.label, found, system.selection.analysis)
            yield from attacks.further(system.label, found) if full else ()


def second_views(system: SystemResults) -> Table:
    return _views(system, "other ways of counting", rates.second_views(system))


def effort(systems: Systems) -> Iterator[Table]:
    views = rates.whole(systems)
    for system in systems:
        for name, measures, keys in rates.impostor_views(system):
            views.append((f"{system.label}, {name}", measures, keys))
    yield rates.effort(views)
    keys = [key for key in _OF_ATTEMPTS if any(key in system.meaningful for system in systems)]
    yield rates.by_attempts(
        "Rates over all attempts, retries included, by the number allowed", views, keys
    )
    yield rates.enrolment(systems)
    yield rates.enrolment_effort(systems)
    yield rates.acquisition(systems)


def scores_and_ranks(systems: Systems) -> Iterator[Table]:
    yield scores.thresholds(systems, with_reached=True)
    yield scores.ranks(scores.searched(systems))
    yield scores.derived(scores.searched(systems))
    spreads = (
        (system.label, words(name), spread.summary)
        for system in systems
        for name, spread in vars(system.distributions).items()
    )
    yield scores.summaries("Scores and qualities", ["System", "Of"], spreads)


def comparisons(results: Results) -> Iterator[Table]:
    systems = list(results.systems.values())
    yield rates.differences(results, _COMPARED)
    yield scores.times(systems, _ALL_TIMES)
    yield scores.throughput(systems)
    yield scores.elapsed(systems)
    delays = ((system.label, system.training_delay_s) for system in systems)
    yield scores.summaries("Seconds from training to first use", ["System"], delays)
    yield scores.ratings(systems)
    yield rates.adaptation(systems)


def by_condition(systems: Systems) -> Iterator[Table]:
    for system in (system for system in systems if system.varied):
        yield conditions.by_level(system, [*system.varied, *system.crossed_conditions])
        yield conditions.effects(system, system.varied)


def named_differentials(systems: Systems, *, crossed: bool = False) -> list[differentials.Named]:
    return [
        differentials.Named.of(system, found)
        for system in systems
        for found in (
            system.differentials | (system.crossed_differentials if crossed else {})
        ).values()
    ]


def progress(results: Results) -> Iterator[Table]:
    visits, crew = conduct.attendance(results), results.progress
    size = f"Planned crew {crew.planned:,}; {crew.withdrawn:,} withdrawn."
    yield replace(visits, note=f"{size} {visits.note}")
    yield from conduct.crew(results)
    names, outside = results.reconciliation, "Voids and further enrolments are outside the plan."
    note = "\n".join((outside, *conduct.not_run(results, names)))
    yield conduct.reconciliation(results, names, note)


def balance(results: Results) -> Iterator[Table]:
    if len(names := list(results.frames.systems)) > 1:
        yield from conduct.order(results, names, names)
    yield from conditions.balance(results)


def _in_brief(system: SystemResults) -> Iterator[str]:
    if curve := system.curve:
        axes = " and ".join(curve.axes)
        yield f"EER {percent(curve.eer)}, where first comparisons' {axes} are equal."
    if (found := system.identification) and found.cmc:
        ranks = (n for n in found.beyond_rank if n <= len(found.cmc))
        yield f"CMC: {', '.join(f'{percent(found.cmc[n - 1])} at rank {n}' for n in ranks)}."


def _views(system: SystemResults, title: str, views: Iterable[View]) -> Table:
    rows = ((name, NAMES[key], part.rates[key]) for name, part, keys in views for key in keys)
    caption = f"{system.label}: {title}"
    return rates.listing(caption, ["View", "Measure"], rows, system.selection.analysis)
