"""Section 7: results by group of people, by condition, and by place in the order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell, Value, traced
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import DETAILS, Writer
from muster_analysis.stats.wording import number, words
from muster_analysis.study import NAMES, Group, SystemResults
from muster_analysis.study.factors import UNKNOWN, Factor, Factors
from muster_analysis.study.grouping import Grouping
from muster_station.ports import UNITS, with_signs

_KEYS = ("fte", "frr", "far")
_ORDER = ("position", "predecessor")
# These repeat another factor, or follow from the outcome.
_LEFT_OUT = (*_ORDER, "week", "days_since_enrolment", "plan_version", "guided")
_IN_MUSTERS_WORDS = (
    *("habituation", "characteristic", "visit", "timing", "configuration_period", "position"),
    *("reference", "noted_condition", "started_early", "handset", *UNITS),
)
"""Factors whose groups a supplier may read. Its own system names a finger or a handset."""


@dataclass(frozen=True)
class _Split:
    """What is printed of a breakdown. It keeps none of the breakdown's rows, to save memory."""

    title: str
    """Empty if there is nothing to show, and nothing was hidden."""
    rows: list[list[Value]]
    """Empty unless two groups can be shown."""
    differing: list[str]
    could_miss: dict[str, float] = field(default_factory=dict)
    """By each rate shown in which no difference was found."""


def write(out: Writer, source: ScenarioSource) -> None:
    factors = Factors(source.frames, source.results.rows.transactions)
    run = [system for system in source.systems if system.rates["fte"].trials]
    _by_group(out, source, run, factors)
    if (systems := len(source.planned) + source.rivals) > 1:
        out.heading("Effects of the order")
        # Of two systems, the position already says which came before.
        names = _ORDER if systems > 2 else _ORDER[:1]
        splits = {s: [_split(source, s, factors[name]) for name in names] for s in run}
        _report(out, splits, "Effects of the order", "by its place in the order")
        out.here("order_effects")


def _by_group(
    out: Writer, source: ScenarioSource, run: Sequence[SystemResults], factors: Factors
) -> None:
    out.heading("Results by group and condition")
    left_out = [*_LEFT_OUT, "operator"] if source.supplier else [*_LEFT_OUT]
    # What the plan varies has a heading of its own, and the room's readings would repeat it.
    left_out += factors.of_planned.values()
    left_out += (room.quantity for room in source.results.room if room.by_level)
    names = [name for name in factors.names if name not in left_out and factors.varies(name)]
    splits: dict[SystemResults, list[_Split]] = {}
    unremarkable: dict[str, None] = {}
    for system in run:
        own = {name: _split(source, system, factors[name]) for name in names}
        # The room's readings are cut into thirds, which is worth a table only if they differ.
        idle = [name for name, split in own.items() if name in UNITS and not split.differing]
        unremarkable |= {own[name].title.casefold(): None for name in idle if own[name].rows}
        splits[system] = [split for name, split in own.items() if name not in idle]
    _report(out, splits, "Results by group and condition", "by group and condition")
    if unremarkable and any(split.rows for own in splits.values() for split in own):
        out.say(
            f"The results were also tested against the room's {cells.listed(unremarkable)}. They "
            "are tabulated only where they differed."
        )
    out.here("breakdowns", "by_familiarity")


def _report(
    out: Writer, splits: Mapping[SystemResults, Sequence[_Split]], heading: str, by: str
) -> None:
    """The findings go here, and the tables in the annex."""
    shown = {s.title.casefold(): None for own in splits.values() for s in own if s.rows}
    if not shown:
        out.say("There are too few subjects, or too few groups, to split the results.")
        return
    found = [
        f"On {system.label}, the groups differ in {cells.listed(differing)}."
        for system, own in splits.items()
        if (differing := [words for split in own for words in split.differing])
    ]
    with out.annex(DETAILS) as letter:
        out.heading(heading)
        for system, own in splits.items():
            _table(out, system, own, by)
    none = "" if found else " No difference was significant."
    out.say(
        f"Each system's error rates were compared by {cells.listed(shown)}.{none} Annex {letter} "
        "has the tables, in which an impostor transaction goes by the presenter's group."
    )
    out.bullets(found)


def _split(source: ScenarioSource, system: SystemResults, factor: Factor) -> _Split:
    # Differentials go by the same breakdowns, so those are kept.
    make = system.by if factor.name in source.plan.crew.fields else system.break_down
    breakdown, heading = make(factor.name), title(source, factor)
    keys = [key for key in _KEYS if key in system.meaningful]
    names = labels(source, breakdown.grouping)
    groups = {names[group.label]: group for group in breakdown.groups}
    if source.supplier and factor.name == "predecessor":
        groups = dict(sorted(groups.items()))  # Their real order would hint at the real names.
    counts = (sum(bool(r.trials) for g in groups.values() if (r := g.rates[k])) for k in keys)
    if max(counts) < 2:
        hidden = breakdown.merged or any(None in g.rates.values() for g in groups.values())
        return _Split(heading if hidden else "", [], [])
    rows: list[list[Value]] = [
        [cells.lead(heading, index), with_signs(label), *_line(group, keys)]
        for index, (label, group) in enumerate(groups.items())
    ]
    differing = [
        f"{cells.MEASURES[key]} by {heading.casefold()} ({cells.p_value(breakdown.p_values[key])})"
        for key in breakdown.differing
    ]
    could_miss = {key: size for key in keys if (size := breakdown.could_miss.get(key))}
    return _Split(heading, rows, differing, could_miss)


def labels(source: ScenarioSource, grouping: Grouping) -> dict[str, str]:
    """The groups are made first and named afterwards, so a supplier's figures are the lab's own."""
    supplier = source.supplier

    def alias(factor: Factor, label: str) -> str:
        if supplier and factor.condition and label != UNKNOWN:
            return supplier.neutral("level", label)
        if supplier is None or factor.name in _IN_MUSTERS_WORDS:
            return label
        if factor.name == "predecessor":
            return supplier.alias(label)
        if factor.name in ("station", "language"):
            return supplier.neutral("station" if factor.name == "station" else "language", label)
        return supplier.neutral("choice", label, _as_planned(source, factor))

    return grouping.renamed(alias)


def _as_planned(source: ScenarioSource, factor: Factor) -> str:
    """The factor's name in the plan, without the prefix that a clash of names adds."""
    plans = source.frames.plans.values()
    planned = {name for plan in plans for name in plan.crew.fields}
    return factor.name if factor.name in planned else factor.name.partition("_")[2]


def _line(group: Group, keys: Sequence[str]) -> list[Value]:
    rates = (group.rates[key] for key in keys)
    time = cells.MASKED
    if (known := group.recognition_s) is not None:
        time = Cell(number(known.median)) if known.count else cells.NONE
    shown = (cells.NONE if rate and not rate.trials else cells.short_rate(rate) for rate in rates)
    return [group.subjects or cells.MASKED, *(traced(cell, None) for cell in shown), time]


def _table(out: Writer, system: SystemResults, splits: Sequence[_Split], by: str) -> None:
    differing = "; ".join(words for split in splits for words in split.differing)
    verdict = "No difference between the groups shown is significant."
    small = cells.listed(
        split.title.casefold() for split in splits if split.title and not split.rows
    )
    unsplit = f"To keep small groups anonymous, no rates of {system.label} are shown by {small}."
    rates = (NAMES[key] for key in _KEYS if key in system.meaningful)
    notes = [f"The groups differ in {differing}." if differing else verdict]
    sizes = {key: max((s.could_miss.get(key, 0) for s in splits), default=0) for key in _KEYS}
    if missed := cells.missed(sizes):
        notes.append(missed)
    if any(cells.MASKED in row for split in splits for row in split.rows):
        notes.append(cells.masking(system.selection.analysis.smallest_group))
    if small:
        notes.append(unsplit)
    written = out.table(
        f"{system.label}, {by}",
        ["Factor", "Group", "Subjects", *rates, "Median time (s)"],
        (row for split in splits for row in split.rows),
        "ll",
        " ".join(notes),
    )
    if small and not written:
        out.say(unsplit)


def title(source: ScenarioSource, factor: Factor) -> str:
    name = "familiarity" if factor.name == "habituation" else factor.name
    is_musters = factor.name in (*_IN_MUSTERS_WORDS, "predecessor", "station", "language")
    if source.supplier and factor.condition:
        name = source.supplier.neutral("condition", factor.condition)
    elif source.supplier and not is_musters:
        name = source.supplier.neutral("field", _as_planned(source, factor))
    return words(name).capitalize()
