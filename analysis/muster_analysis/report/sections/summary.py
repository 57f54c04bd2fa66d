"""Section 1: one page for a buyer."""

from collections.abc import Iterator

from msgspec.structs import replace

from muster_analysis.presentation import cells, charts
from muster_analysis.presentation.model import Cell
from muster_analysis.report import declared
from muster_analysis.report.conformance import Conformance
from muster_analysis.report.sections import attacks, conditions, differentials, profile
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import Writer
from muster_analysis.stats.binomial import Verdict
from muster_analysis.stats.wording import counted, describe, number, percent
from muster_analysis.study import NAMES, RATES, JudgedClaim, SystemResults
from muster_analysis.suppliers.supplier import NOTICE
from muster_station.protocol.trial_kinds import IMPOSTOR_LEVELS, ZERO_EFFORT

_HEADLINE = {key: rate.plain_labels for key, rate in RATES.items() if rate.plain_labels}
_MOST_REMARKS = 4
_LONGEST_QUOTE = 300


def write(out: Writer, source: ScenarioSource, conformance: Conformance) -> None:
    out.section("1", "Executive Summary")
    status = list(_status(source, conformance))
    if status:
        out.say(" ".join(status), "warning")
    if source.supplier:
        out.say(NOTICE)
    for paragraph in _design(source):
        out.say(paragraph)
    if source.results.progress.started:
        _table(out, source, searches=False)
        _table(out, source, searches=True)
    has_levels = conditions.summary_table(out, source)
    remarks = [
        *conditions.summary_lines(source),
        *_provisos(source),
        *attacks.remarks(out, source),
        *_remarks(source),
    ]
    shown = {
        NAMES[key]: [system.rates[key] for system in source.systems]
        for key in ("fte", "frr", "far")
        if any(system.rates[key].trials for system in source.systems)
    }
    mixed = bool(source.verifying and source.searching)
    # The chart repeats the table, so it gives way where the page would overflow.
    if shown and not has_levels and 2 * len(source.systems) + len(remarks) + 4 * mixed <= 16:
        names = [system.label for system in source.systems]
        out.figure("The same rates with their intervals", charts.intervals(names, shown))
    out.bullets([*remarks, f"Checklist for ISO/IEC 19795-2 (annex A): {conformance}."])


def _status(source: ScenarioSource, conformance: Conformance) -> Iterator[str]:
    results = source.results
    if results.rehearsal:
        yield (
            "This is a rehearsal. Its crew, and any device that needs a person, were simulated or "
            "replayed, so it is no evidence of how a real product performs."
        )
    if results.progress.started and results.pending:
        yield "The test is unfinished: some planned transactions are still to come."
    if conformance.is_draft:
        required = sum(row.level == "shall" for row, _ in conformance.open)
        yield f"The report is a draft, with {counted(required, 'required item')} open (annex A)."
    if source.supplier:
        yield "This supplier's version leaves out the results of any other system."


def _design(source: ScenarioSource) -> Iterator[str]:
    progress, visits = source.results.progress, source.frames.visits
    names = cells.listed(source.planned) if len(source.planned) < 7 else ""
    systems = names or counted(len(source.planned), "system")
    planned = counted(len(source.results.plan.visits), "visit")
    if progress.started:
        days = visits["checked_in_at"].drop_nulls().sort()
        span = " to ".join(dict.fromkeys((cells.day(days[0]), cells.day(days[-1]))))
        yield (
            f"The test covers {systems}. {counted(progress.started, 'subject')} took part "
            f"({span}), and {progress.completers:,} finished the {planned} planned."
        )
    else:
        yield f"The plan is to test {systems} in {planned}. There are no results yet."
    application = declared.answer(source.plan, "application")
    is_short = isinstance(application, str) and 0 < len(application) <= _LONGEST_QUOTE
    stands = declared.standing(source.plan, source.snapshot.folder, "application").state == "met"
    if is_short and stands and not source.supplier:
        yield f"Application modelled: {application}"


def _table(out: Writer, source: ScenarioSource, *, searches: bool) -> None:
    details = out.evidence["rates"][0].place
    assert details is not None

    def rate(system: SystemResults, key: str) -> Cell:
        if key not in system.meaningful:
            return cells.NONE
        shown = cells.rate(system.rates[key], details.id)
        if (attended := system.rates.get(f"{key}_attended")) and shown.detail:
            return replace(
                shown, detail=f"{shown.detail}\nattended visits: {percent(attended.value)}"
            )
        return shown

    def time(system: SystemResults) -> Cell:
        median = system.times.recognition_s.median
        return cells.UNKNOWN if median is None else Cell(f"{number(median, 2)} s")

    level = percent(source.plan.analysis.confidence, 6)
    has_instances = any(system.plan.instances for system in source.systems)
    tried = "people, or each of their fingers or eyes" if has_instances else "people"
    heads = (f"{labels[searches]} ({NAMES[key]})" for key, labels in _HEADLINE.items())
    out.table(
        f"{'Identification' if searches else 'Verification'}: lower is better",
        ["System", *heads, "Median time"],
        (
            [
                Cell(s.label, "" if s.plan.modality == s.name else s.plan.modality),
                *(rate(s, key) for key in _HEADLINE),
                time(s),
            ]
            for s in (source.searching if searches else source.verifying)
        ),
        note=f"Under each rate are the limits of the true rate, at {level} confidence, and the "
        f"count behind it. FTE counts {tried}; the others count transactions, with all the "
        "attempts allowed. These impostors made no effort to deceive.",
    )


def _provisos(source: ScenarioSource) -> Iterator[str]:
    """What a reader must know to read the table's rates correctly."""
    if split := dict.fromkeys(s.name for s in source.systems if s.label != s.name):
        yield f"Equipment or rules changed for {cells.listed(split)}, so each period stands apart."
    if any(
        s.rates.get("gfrr_attended", s.rates["gfrr"]) != s.rates["gfrr"] for s in source.systems
    ):
        yield (
            "Under this plan, GFRR also counts the visits that people missed after failing to "
            "enrol. The figure for attended visits treats all drop-outs alike."
        )
    for system in source.systems:
        efforts = [
            f"{describe(far)} for {IMPOSTOR_LEVELS[level]} impostors"
            for level, measures in system.impostor_levels.items()
            if level != ZERO_EFFORT and (far := measures.rates["far"]).trials
        ]
        if efforts:
            yield f"The FAR of {system.label} was {cells.listed(efforts)}."
    for system in source.searching:
        if sizes := system.selection.rows.attempts["gallery_size"].drop_nulls().to_list():
            span = " to ".join(dict.fromkeys((f"{min(sizes):,}", f"{max(sizes):,}")))
            yield f"{system.label} searched a gallery of {span}. A larger one gives more errors."


def _remarks(source: ScenarioSource) -> Iterator[str]:
    claims = [c for c in source.results.claims if source.may_see(c.claim.system)]
    yield from map(_claim, claims[:_MOST_REMARKS])
    if more := claims[_MOST_REMARKS:]:
        gone = sum(judged.withdrawn for judged in more)
        among = f", with {gone:,} withdrawn after outcomes existed" if gone else ""
        yield f"Section 7 judges {counted(len(more), 'more claim')}{among}."
    yield from profile.in_brief(source)
    yield from differentials.in_brief(source)
    if unenrolled := [s.label for s in source.systems if s.rates["fte"].value == 1]:
        yield f"Nobody who tried could enrol on {cells.listed(unenrolled)}."
    if source.results.comparisons and not source.supplier:
        yield _differences(source)
    if source.flags:
        yield f"Checks on the data gave {counted(len(source.flags), 'warning')}: see section 5."
    if erased := source.results.progress.erased:
        yield f"The data of {counted(erased, 'subject')} were erased, and are in no figure."


def _claim(judged: JudgedClaim) -> str:
    rate = f"the {NAMES[judged.claim.measure]} of {judged.system}"
    text = f"The claim that {rate} is below {percent(judged.claim.below, 6)}"
    verdict = judged.verdict.value + ("" if judged.final else ", so far")
    if judged.withdrawn:
        text += f" was withdrawn after outcomes existed. It would be {verdict}."
    elif judged.changed_after_outcomes:
        late = "on terms that were set or changed after outcomes existed (section 7)"
        text += f": {verdict}, but {late}."
    else:
        text += f": {verdict}."
    if judged.sequential and judged.verdict is Verdict.REJECTED:
        good, bad = (percent(p, 6) for p in (judged.claim.good, judged.claim.below))
        text += (
            f" The sequential test shows that the rate is above {good}. "
            f"This does not show that it is as high as {bad}."
        )
    return text


def _differences(source: ScenarioSource) -> str:
    better: dict[tuple[str, str], list[str]] = {}
    could_miss: dict[str, float] = {}
    for found in (c for c in source.results.comparisons if c.measure in _HEADLINE):
        if found.difference.significant:
            pair = (found.first, found.second)
            best, worst = pair if (found.difference.value or 0) < 0 else pair[::-1]
            better.setdefault((best, found.measure), []).append(worst)
        elif size := found.difference.could_miss:
            could_miss[found.measure] = max(size, could_miss.get(found.measure, 0))
    sentences = [_beyond_chance(better), cells.missed(could_miss)]
    if held := {
        f"{n}: {at}": None for c in source.results.comparisons for n, at in c.under.items()
    }:
        sentences.insert(
            1, f"Where only one of two has a condition, it is held at {', '.join(held)}."
        )
    return " ".join(filter(None, sentences))


def _beyond_chance(better: dict[tuple[str, str], list[str]]) -> str:
    """`better` lists, by system and rate, the systems that did worse."""
    if not better:
        return "No difference between the systems in these rates is larger than chance explains."
    alike: dict[tuple[str, str], list[str]] = {}
    for (best, key), others in better.items():
        alike.setdefault((best, cells.listed(others)), []).append(NAMES[key])
    if len(alike) > _MOST_REMARKS:
        return "Several differences between the systems are beyond chance: see section 7."
    parts = (
        f"{best} has a lower {cells.listed(rates)} than {others}"
        for (best, others), rates in alike.items()
    )
    found = "; ".join(parts)
    return f"In the subjects who used both, at the thresholds tested and beyond chance, {found}."
