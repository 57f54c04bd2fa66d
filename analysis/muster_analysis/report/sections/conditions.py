"""The planned conditions: their design in section 3, their balance in 4, and their results in 7."""

from collections.abc import Iterator

from muster_analysis.presentation import cells, figures
from muster_analysis.presentation.model import Cell, Value
from muster_analysis.presentation.tables import conditions as tables
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import Writer
from muster_analysis.stats.wording import percent, words
from muster_analysis.study import NAMES, SystemResults
from muster_analysis.study.conditions.differences import Effect
from muster_station.plan.conditions import Condition
from muster_station.plan.model import Plan
from muster_station.plan.values import in_language
from muster_station.ports import UNITS, with_signs

_ASSIGNED = {"within": "Each subject meets every level", "between": "Each subject keeps one level"}
_CHANGES = {"slow": "Set once for all systems", "quick": "Changed at each system"}
_HEADLINE = ("fte", "frr", "far")
_MOST_COLUMNS = 7
_MOST_FINDINGS = 6


def design(out: Writer, source: ScenarioSource) -> None:
    variants = source.as_run.variants(lambda p: (p.conditions, p.combinations))
    if not any(conditions for conditions, _ in variants.values()):
        return
    out.heading("Planned conditions")
    out.say(
        "A block is one system under one level of each of its conditions. The station assigns the "
        "order of the levels from a Williams design, and puts each subject in the smallest group "
        "of a condition between subjects. Section 4 counts what was really run."
    )
    naming = _naming(source)
    for under, (conditions, chosen) in variants.items():
        out.table(
            f"The conditions{under}",
            ["Condition", "Systems", "Assigned", "Changed", "Enrolment"],
            (_condition(out, source, *item) for item in conditions.items()),
            "lwwwl",
        )
        out.table(
            f"Their levels{under}",
            ["Level", "The operator is told", "The subject is told", "The block waits for"],
            (row for item in conditions.items() for row in _levels(source, *item)),
            "lwww",
        )
        if chosen:
            listed = "; ".join(naming.levels(one.items()) for one in chosen)
            out.say(f"Only these combinations are run{under}: {listed}.")
        elif len(conditions) > 1:
            out.say(f"The conditions are fully crossed{under}.")


def balance(out: Writer, source: ScenarioSource) -> None:
    results, naming = source.results, _naming(source)
    if any(system.conditions for system in source.systems):
        out.heading("Balance of the conditions")
        shown = [*tables.balance(results, naming), tables.room(results, naming)]
        if not [table for table in shown if out.show(table)]:
            out.say("No order of levels has been run.")


def results(out: Writer, source: ScenarioSource) -> None:
    varied = [system for system in source.systems if system.varied]
    if not varied:
        return
    naming = _naming(source)
    out.heading("Results by planned condition")
    out.say(
        "A level's rate pools the levels of the other conditions. Its baseline is the level of "
        "enrolment, or else the first. Fingers, eyes and handsets are compared in the same way."
    )
    out.figures(figures.by_level(varied, naming))
    for system in varied:
        out.show(tables.by_level(system, [*system.varied, *system.crossed_conditions], naming))
        out.show(tables.effects(system, system.varied, naming))
    if not source.supplier:
        out.show(tables.between_systems(source.results.comparisons_by_level))


def summary_table(out: Writer, source: ScenarioSource) -> bool:
    """FRR under each level. False if there is none, or too many for the page."""
    naming, found = _naming(source), dict[str, dict[str, Cell]]()
    for system in source.systems:
        differing = {(e.factor, e.level) for e in system.effects if _is_found(e)}
        for by in map(system.by, system.varied_conditions):
            for group in by.groups:
                if (rate := group.rates["frr"]) and rate.trials:
                    star = "\u00a0*" if (by.factor, group.label) in differing else ""
                    cell = Cell(
                        percent(rate.value) + star, cells.limits(rate.low, rate.high, rate.sides)
                    )
                    level = f"{naming.title(by)}: {naming.groups(by)[group.label]}"
                    found.setdefault(system.label, {})[level] = cell
    levels = list({level: None for own in found.values() for level in own})
    return len(levels) <= _MOST_COLUMNS and out.table(
        "Right person refused (FRR) under each level",
        ["System", *levels],
        ([name, *(own.get(level, cells.NONE) for level in levels)] for name, own in found.items()),
        note="* Differs from the condition's baseline by more than chance explains.",
    )


def summary_lines(source: ScenarioSource) -> Iterator[str]:
    yield from _pooling(source)
    yield from _effects(source)
    yield from () if source.supplier else _leads(source)


def _pooling(source: ScenarioSource) -> Iterator[str]:
    naming, alike = _naming(source), dict[tuple[str, ...], list[str]]()
    for system in (system for system in source.systems if system.rates["gfrr"].trials):
        alike.setdefault(system.conditions, []).append(system.label)
    pooled = [
        f"{cells.listed(labels)} pool the levels of "
        + cells.listed(naming.alias("condition", name) for name in names)
        for names, labels in alike.items()
        if names
    ]
    if pooled:
        unlike = " Overall rates under different conditions cannot be compared."
        proviso = unlike if len(alike) > 1 else ""
        yield f"The overall rates of {'; those of '.join(pooled)}.{proviso}"


def _effects(source: ScenarioSource) -> Iterator[str]:
    naming = _naming(source)
    tested = [(s, e) for s in source.systems for e in _all_effects(s) if e.measure in _HEADLINE]
    found = [(system, effect) for system, effect in tested if effect.difference.significant]
    if len(found) > _MOST_FINDINGS:
        yield f"{len(found):,} effects of the levels are beyond chance: see section 7."
    elif found:
        listed = "; ".join(tables.finding(system, effect, naming) for system, effect in found)
        yield f"Against the baseline and beyond chance, {listed}."
    elif sizes := [e.difference.could_miss or 0 for _, e in tested if e.measure == "frr"]:
        missed = cells.missed({"frr": max(sizes)})
        yield f"No level changes a system's FTE, FRR or FAR beyond chance. {missed}".strip()


def _leads(source: ScenarioSource) -> Iterator[str]:
    """A difference under one level may be lost in the overall rates."""
    leads: dict[str, list[str]] = {}
    for one in source.results.comparisons_by_level:
        if one.measure in _HEADLINE and one.difference.significant:
            pair = one.first, one.second
            best, worst = pair if (one.difference.value or 0) < 0 else pair[::-1]
            lead = f"{best} has a lower {NAMES[one.measure]} than {worst}"
            leads.setdefault(lead, []).append(f"({tables.PLAIN.levels(one.under.items())})")
    if len(leads) > _MOST_FINDINGS // 2:
        yield "Under some levels, several systems differ beyond chance: see section 7."
    elif leads:
        listed = "; ".join(f"{lead} under {cells.listed(under)}" for lead, under in leads.items())
        yield f"Beyond chance, {listed}."


def counts_note(plan: Plan) -> str:
    """What the counts of a visit are counts of."""
    blocks = [f"{name} {n:,}" for name in plan.systems if (n := plan.blocks_on(name)) > 1]
    return (
        "Counts are for each block: one level of each condition, with one finger or eye. "
        f"Blocks in a visit: {', '.join(blocks)}."
        if blocks
        else ""
    )


def _is_found(effect: Effect) -> bool:
    return effect.measure == "frr" and effect.difference.significant


def _all_effects(system: SystemResults) -> list[Effect]:
    return [effect for factor in system.varied for effect in system.effects_by(factor)]


def _naming(source: ScenarioSource) -> tables.Naming:
    return tables.Naming(source.supplier.neutral) if source.supplier else tables.PLAIN


def _condition(out: Writer, source: ScenarioSource, name: str, planned: Condition) -> list[Value]:
    usual = next(iter(planned.levels)) if planned.assigned == "within" else ""
    level = planned.enrolment or usual
    return [
        out.name("condition", name),
        cells.listed(sorted(map(source.alias, planned.systems))) or "All",
        _ASSIGNED[planned.assigned],
        _CHANGES[planned.change],
        out.name("level", level) if level else "The subject's own level",
    ]


def _levels(source: ScenarioSource, name: str, planned: Condition) -> Iterator[list[Value]]:
    for label, level in planned.levels.items():
        texts = level.operator, in_language(level.subject, source.plan.crew.language)
        limits = (
            f"{words(quantity)} {tables.limits(allowed)} {with_signs(UNITS[quantity])}"
            for quantity, allowed in level.limits.items()
        )
        yield [
            _naming(source).levels([(name, label)]),
            *((cells.WITHHELD if source.supplier else t) if t else cells.NONE for t in texts),
            "; ".join(limits) or cells.NONE,
        ]
