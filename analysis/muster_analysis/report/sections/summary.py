"""Section 1: the client's answer, the figures behind it, and what the test could not show."""

from collections.abc import Iterator

from muster_analysis.presentation import cells, det_chart, figures
from muster_analysis.presentation.tables import overview
from muster_analysis.report import declared
from muster_analysis.report.conformance import Conformance
from muster_analysis.report.sections.optional import attacks, conditions, differentials, profile
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import Writer
from muster_analysis.stats.binomial import Verdict
from muster_analysis.stats.wording import counted, describe, percent
from muster_analysis.study import NAMES, JudgedClaim
from muster_analysis.suppliers.supplier import NOTICE
from muster_station.protocol.trial_kinds import IMPOSTOR_LEVELS, ZERO_EFFORT

_MOST_CLAIMS = 4
_LONGEST_QUOTE = 300


def write(out: Writer, source: ScenarioSource, conformance: Conformance) -> None:
    out.section("1", "Executive Summary")
    if status := list(_status(source, conformance)):
        out.say(" ".join(status), "warning")
    if source.supplier:
        out.say(NOTICE)
    out.say(" ".join(_design(source)))
    if source.results.progress.started:
        out.heading("Findings")
        out.bullets(_findings(out, source))
        details = out.evidence["rates"][0].place
        assert details is not None
        for table in overview.side_by_side(source.systems, details.id):
            out.show(table)
        conditions.summary_table(out, source)
        attacks.summary_table(out, source)
        out.heading("What the test could not show")
        out.bullets([*_limits(source), *_provisos(source)])
        out.figures(figures.det(source.systems, det_chart.SMALL_IN, banded=False))
    out.say(f"Checklist for ISO/IEC 19795-2 (annex A): {conformance.in_brief}.", "muted")


def _status(source: ScenarioSource, conformance: Conformance) -> Iterator[str]:
    results = source.results
    if results.rehearsal:
        yield (
            "This is a rehearsal with a simulated or replayed crew. It is no evidence of how a "
            "real product performs."
        )
    if results.progress.started and results.pending:
        yield "The test is unfinished: some planned transactions are still to come."
    if conformance.is_draft:
        yield "The report is a draft: annex A lists what is open."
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


def _findings(out: Writer, source: ScenarioSource) -> Iterator[str]:
    yield from profile.in_brief(source)
    compared = [] if source.supplier else overview.verdicts(source.results)
    yield from compared or overview.in_words(source.systems[:_MOST_CLAIMS])
    yield from conditions.findings(source)
    yield from attacks.findings(out, source)
    yield from _other_impostors(source)
    claims = [c for c in source.results.claims if source.may_see(c.claim.system)]
    yield from map(_claim, claims[:_MOST_CLAIMS])
    if more := claims[_MOST_CLAIMS:]:
        gone = sum(judged.withdrawn for judged in more)
        among = f", with {gone:,} withdrawn after outcomes existed" if gone else ""
        yield f"Section 7 judges {counted(len(more), 'more claim')}{among}."
    yield from differentials.in_brief(source)
    if unenrolled := [s.label for s in source.systems if s.rates["fte"].value == 1]:
        yield f"Nobody who tried could enrol on {cells.listed(unenrolled)}."


def _other_impostors(source: ScenarioSource) -> Iterator[str]:
    for system in source.systems:
        efforts = [
            f"{describe(far)} for {IMPOSTOR_LEVELS[level]} impostors"
            for level, measures in system.impostor_levels.items()
            if level != ZERO_EFFORT and (far := measures.rates["far"]).trials
        ]
        if efforts:
            yield f"The FAR of {system.label} was {cells.listed(efforts)}."


def _limits(source: ScenarioSource) -> Iterator[str]:
    results = source.results
    if results.comparisons and not source.supplier:
        level = percent(source.plan.analysis.confidence, 6)
        yield (
            f"A difference is reported only if it is significant at {level} confidence, allowing "
            "for the number of comparisons. The same people used each system, so a difference can "
            "be significant although the intervals overlap. Where none is reported, the systems "
            f"may still differ. {overview.not_shown(results.comparisons)}"
        ).strip()
    if any(
        s.rates[k].trials and not s.rates[k].errors
        for s in source.systems
        for k in overview.HEADLINE
    ):
        yield "A rate of 0% means that no error was seen. The true rate may reach its upper limit."
    yield from conditions.limits(source)
    yield from differentials.limits(source)
    if any(system.attacks for system in source.systems):
        yield "Other kinds of attack, which were not tried, may succeed more often."
    else:
        yield "Resistance to presentation attacks, such as photographs or replays, was not tested."
    days = [most for s in source.systems if (most := s.enrolment_to_probe_days.most) is not None]
    ageing = f", up to {counted(max(round(max(days)), 1), 'day')} after enrolment" if days else ""
    yield f"The rates hold for people like this crew, at these thresholds and this site{ageing}."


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
    for system in source.searching:
        if sizes := system.selection.rows.attempts["gallery_size"].drop_nulls().to_list():
            span = " to ".join(dict.fromkeys((f"{min(sizes):,}", f"{max(sizes):,}")))
            yield f"{system.label} searched a gallery of {span}. A larger one gives more errors."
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
