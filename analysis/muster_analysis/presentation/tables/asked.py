"""Tables that the user asks for: by group, at another threshold, and for another population."""

from collections.abc import Iterator, Mapping

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Table, tabulate
from muster_analysis.presentation.tables import conditions, differentials
from muster_analysis.presentation.tables.rates import Labelled, listing
from muster_analysis.presentation.tables.scores import summaries
from muster_analysis.stats.reweighting import MODEL
from muster_analysis.stats.wording import percent, words
from muster_analysis.study import NAMES, SystemResults


def breakdown(system: SystemResults, factor: str) -> Iterator[Table]:
    found, analysis = system.by(factor), system.selection.analysis
    factors = found.grouping.factors
    title = cells.listed(words(each.name) for each in factors)
    caption, name = f"{system.label} by {title}", title.capitalize()
    if all(each.baseline and each.condition not in system.conditions for each in factors):
        yield tabulate(caption, [name], [["It has not run under any level."]])
        return
    rows: list[Labelled] = [
        (NAMES[key], group.label, rate)
        for key in system.meaningful
        for group in found.groups
        if (rate := group.rates[key]) is None or rate.trials
    ]
    notes = [
        f"The groups differ in {cells.MEASURES[key]} "
        f"(corrected {cells.p_value(found.p_values[key])})."
        for key in found.differing
    ]
    has_effects = bool(system.effects_by(factor))  # Their table is the sharper test.
    if has_effects:
        notes = []
    elif not notes and any(p is not None for p in found.p_values.values()):
        notes = ["No difference between the groups is significant."]
    if not has_effects and (missed := cells.missed(found.could_miss)):
        notes.append(missed)
    if found.merged:
        notes.append(cells.merging(analysis.smallest_group))
    if any(row[-1] is None for row in rows):
        notes.append(cells.masking_in(found, analysis))
    yield listing(caption, ["Measure", name], rows, analysis, "\n".join(notes))
    yield conditions.effects(system, [factor])
    times = [("enrolment", group.label, group.enrolment_s) for group in found.groups]
    times += [("recognition", group.label, group.recognition_s) for group in found.groups]
    yield summaries(f"{caption}: seconds", ["Time", name], times)
    if found.share:
        yield from differentials.tables(
            differentials.Named.of(system, system.differentials_by(factor))
        )


def at_threshold(system: SystemResults, threshold: float) -> Table:
    found = system.at_threshold(threshold)
    rows: list[Labelled] = []
    for key in (key for key in system.meaningful if key in found.rates):
        bounded = found.rates[key]
        if bounded.censored:
            rows.append((f"{NAMES[key]}, at least", bounded.least))
            rows.append((f"{NAMES[key]}, at most", bounded.most))
        else:
            rows.append((NAMES[key], bounded.least))
    notes = []
    if any(bounded.censored for bounded in found.rates.values()):
        notes.append(
            "Censored: attempts after a live decision were never made. "
            "The bounds take them as all right, and as all wrong."
        )
    if found.adaptive:
        notes.append("The references adapted under the live threshold, and would have differed.")
    caption = f"{system.label} at the threshold {threshold:.12g}"
    return listing(caption, ["Measure"], rows, system.selection.analysis, "\n".join(notes))


def reweighted(system: SystemResults, factor: str, population: Mapping[str, float]) -> Table:
    by, analysis = system.by(factor), system.selection.analysis
    found = by.reweighted(population)
    mix = ", ".join(f"{percent(s)} {g}" for g, s in found["fte"].shares.items() if s)
    rows = []
    for key in system.meaningful:
        model = found[key]
        limits = cells.limits(model.low, model.high, analysis.sides)
        rows.append([NAMES[key], percent(model.value), limits, ", ".join(map(str, model.missing))])
    columns = ["Measure", "Modelled rate", cells.interval_heading(analysis), "Without data"]
    caption = f"{system.label}, modelled for {words(by.factor)}: {mix}"
    return tabulate(caption, columns, rows, note=MODEL)
