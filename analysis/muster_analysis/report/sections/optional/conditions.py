"""The planned conditions: their design in section 3, their balance in 4, and their results in 7."""

from collections.abc import Iterator

from muster_analysis.presentation import cells, figures
from muster_analysis.presentation.model import Cell, Value
from muster_analysis.presentation.tables import conditions as tables
from muster_analysis.presentation.tables import overview
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import DETAILS, RECORDS, Writer
from muster_analysis.stats.wording import percent, words
from muster_analysis.study import NAMES, SystemResults
from muster_analysis.study.anonymity import either
from muster_analysis.study.conditions.differences import Effect
from muster_station.plan.conditions import Condition
from muster_station.plan.model import Plan
from muster_station.plan.values import in_language
from muster_station.ports import UNITS, with_signs

_ASSIGNED = {"within": "Each subject meets every level", "between": "Each subject keeps one level"}
_CHANGES = {"slow": "Set once for all systems", "quick": "Changed at each system"}
_HEADLINE = ("fte", "frr", "far")
_MOST_COLUMNS = 7
_EARLY = "An effect shows only in first comparisons, and not after retries: with"
_MOST_FINDINGS = 6


def design(out: Writer, source: ScenarioSource) -> None:
    variants = source.as_run.variants(lambda p: (p.conditions, p.combinations))
    if not any(conditions for conditions, _ in variants.values()):
        return
    out.heading("Planned conditions")
    out.say(
        "A block is one system under one level of each of its conditions. Where subjects meet "
        "every level, the station balances the order with a Williams design. Where they keep one "
        "level, each joins the smallest group. Section 4 reports the balance."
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
            f"Levels of the conditions{under}",
            ["Level", "Operator's instruction", "Subject's instruction", "Required in the room"],
            (row for item in conditions.items() for row in _levels(source, *item)),
            "lwww",
        )
        if chosen:
            listed = "; ".join(naming.levels(one.items()) for one in chosen)
            out.say(f"Only these combinations are run{under}: {listed}.")
        elif len(conditions) > 1:
            out.say(f"Every combination of levels is run{under}.")


def balance(out: Writer, source: ScenarioSource) -> None:
    results, naming = source.results, _naming(source)
    if any(system.conditions for system in source.systems):
        out.heading("Balance of the conditions")
        if counts := [table for table in tables.balance(results, naming) if table.rows]:
            with out.annex(RECORDS) as letter:
                out.heading("Order of the levels")
                for table in counts:
                    out.show(table)
            out.say(f"Annex {letter} counts the groups and the orders of levels as they were run.")
        else:
            out.say("No order of levels has been run.")
        out.show(tables.room(results, naming))


def results(out: Writer, source: ScenarioSource) -> None:
    varied = [system for system in source.systems if system.varied]
    if not varied:
        return
    naming = _naming(source)
    out.heading("Results by planned condition")
    out.bullets(findings(source))
    out.say(
        "A level's rate pools the levels of the other conditions. Its baseline is the level of "
        "enrolment, or else the first."
    )
    out.figures(figures.by_level(varied, naming))
    for system in varied:
        out.show(tables.by_level(system, [*system.varied, *system.crossed_conditions], naming))
    with out.annex(DETAILS) as letter:
        out.heading("Differences by planned condition")
        for system in varied:
            out.show(tables.effects(system, system.varied, naming))
        if not source.supplier:
            out.show(tables.between_systems(source.results.comparisons_by_level))
    out.say(f"Annex {letter} gives each difference, with its interval and test.")


def summary_table(out: Writer, source: ScenarioSource) -> None:
    """FRR under each level. It is left out if there are too many for the page."""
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
    if len(levels) > _MOST_COLUMNS:
        return
    out.table(
        "Right person refused (FRR) under each level",
        ["System", *levels],
        ([name, *(own.get(level, cells.NONE) for level in levels)] for name, own in found.items()),
        note="* Significantly different from the condition's baseline level. Each rate pools the "
        "levels of any other condition.",
    )


def findings(source: ScenarioSource) -> Iterator[str]:
    yield from () if source.supplier else _leads(source)
    yield from _effects(source)


def limits(source: ScenarioSource) -> Iterator[str]:
    yield from _pooling(source)
    effects = (e for system in source.systems for e in _all_effects(system) if e.measure == "frr")
    if sizes := [e.difference.could_miss or 0 for e in effects if not e.difference.significant]:
        missed = cells.missed({"frr": max(sizes)})
        yield f"A level with no reported effect may still have one. {missed}".strip()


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
    """A sentence for each level that changed some system's rate."""
    naming = _naming(source)
    tested = [(s, e) for s in source.systems for e in _all_effects(s) if e.measure in _HEADLINE]
    found: dict[str, list[str]] = {}
    for system, effect in ((s, e) for s in source.systems for e in _worth_telling(s)):
        by, gap = system.by(effect.factor), effect.difference
        level, baseline = (naming.groups(by)[name] for name in (effect.level, effect.baseline))
        change = "rose" if (gap.value or 0) > 0 else "fell"
        # In one sentence, a rate before retries would be compared with another's after them.
        start = "With" if effect.measure in _HEADLINE else _EARLY
        start += f" {naming.title(by)} “{level}” in place of “{baseline}”"
        found.setdefault(start, []).append(
            f"the {NAMES[effect.measure]} of {system.label} {change} from "
            f"{percent(gap.second.value)} to {percent(gap.first.value)}"
        )
    if (count := sum(map(len, found.values()))) > _MOST_FINDINGS:
        yield f"The levels have {count:,} significant effects: see section 7."
    elif found:
        yield from (f"{start}, {cells.listed(own)}." for start, own in found.items())
    elif tested:
        yield "No planned condition was shown to change a system's FTE, FRR or FAR."


def _worth_telling(system: SystemResults) -> list[Effect]:
    """Retries may hide an effect from FRR. Only then is that on first comparisons told."""
    found = [effect for effect in _all_effects(system) if effect.difference.significant]
    in_frr = {(effect.factor, effect.level) for effect in found if effect.measure == "frr"}
    return [
        e
        for e in found
        if e.measure in _HEADLINE
        or (e.measure in ("fnmr", "fnir") and (e.factor, e.level) not in in_frr)
    ]


def _leads(source: ScenarioSource) -> Iterator[str]:
    """A difference under one level may be lost in the overall rates, or be all that they show."""
    leads: dict[str, list[str]] = {}
    level_of: dict[str, bool] = {}
    for one in source.results.comparisons_by_level:
        level = " and ".join(f"{name} “{at}”" for name, at in one.under.items())
        if one.measure in _HEADLINE and one.difference.p_value is not None:
            level_of[level] = level_of.get(level, False) or one.difference.significant
        if one.measure in _HEADLINE and one.difference.significant:
            best, worst = overview.ranked(one)
            lead = f"{best} had a lower {NAMES[one.measure]} than {worst}"
            leads.setdefault(lead, []).append(level)
    if len(leads) > _MOST_FINDINGS // 2:
        yield "Under some levels, several systems differ significantly: see section 7."
    elif leads:
        text = "; ".join(f"{lead} with {', and with '.join(at)}" for lead, at in leads.items())
        alike = [level for level, differs in level_of.items() if not differs]
        rest = f" No difference between the systems was shown with {either(alike)}."
        yield f"{text}.{rest if 0 < len(alike) <= _MOST_FINDINGS else ''}"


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
