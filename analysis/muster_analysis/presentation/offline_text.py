"""Offline results in words, for a terminal and for the window."""

from collections import Counter
from collections.abc import Iterator

from muster_analysis.offline import paired
from muster_analysis.offline.measures import RunMeasures
from muster_analysis.offline.timings import NAMES, duration
from muster_analysis.presentation.scores_text import as_text as scores_text
from muster_analysis.stats.wording import counted, describe, number, points, share
from muster_station.offline.rules import REPEAT
from muster_station.store.offline.records import Standing
from muster_station.store.records import station
from muster_station.user_files.corpus import OTHER_CHARACTERISTIC

STANDINGS: dict[Standing, str] = {
    "enrolled": "enrolled",
    "failed": "failed to enrol",
    "outsider": "kept out of the open set",
    "too_few": "with too few samples to enrol",
}
RATE_NAMES = {
    **{key: key.upper() for key in ("fte", "fta", "fnmr", "fmr", "frr", "far", "gfrr", "gfar")},
    "rank_miss": "Mate beyond the rank",
    "fnir_at_rank": "FNIR",
    "fpir": "FPIR, people not enrolled",
    "fpir_mates_removed": "FPIR, own reference removed",
}
NO_CURVE = "There is no EER, since that needs both mated and non-mated scores."


def origin(found: RunMeasures) -> str:
    return found.setup.origin.name + (" (rehearsal)" if found.is_rehearsal else "")


def mean_times(found: RunMeasures) -> dict[str, str]:
    timed = {key: summary for key, summary in found.timings.items() if summary.count}
    return {NAMES[key]: f"{duration(summary.mean)} on average" for key, summary in timed.items()}


def overview(found: RunMeasures) -> dict[str, str]:
    layout, (lost, collected) = found.run.layout, found.at_source
    standings = Counter(person.standing for person in layout.people)
    roles = Counter(entry.role for entry in layout.entries)
    facts = {
        "Samples": f"{found.setup.origin.name}: {roles['reference']:,} in references, "
        f"{counted(roles['probe'], 'probe')}, {roles['enrolment']:,} refused at enrolment, "
        f"{roles['excluded']:,} excluded",
        "Matcher": station.describe(found.setup.matcher) or found.setup.driver,
        "People": ", ".join(f"{standings[k]:,} {v}" for k, v in STANDINGS.items() if standings[k]),
        "Lost at source": share(lost, collected),
    }
    if found.restarts or found.failed_comparisons:
        facts["Matcher faults"] = (
            f"{found.restarts:,} crashes or hangs; "
            f"{counted(found.failed_comparisons, 'comparison')} without a score"
        )
    return facts


def as_text(name: str, found: RunMeasures) -> str:
    rates = [key for key in ("fte", "fta", "gfrr", "gfar") if key in found.rates]
    blocks = [
        f"{name}: offline results" + (" of a REHEARSAL" if found.is_rehearsal else ""),
        _lines(overview(found)),
        scores_text(found.evaluation) if found.evaluation else NO_CURVE,
        _lines({key.upper(): describe(found.rates[key]) for key in rates}),
        _lines(mean_times(found), 36),
    ]
    return "\n\n".join(filter(None, blocks))


def paired_text(pairs: list[paired.Paired]) -> Iterator[str]:
    last = None
    for pair in pairs:
        if last != (last := (pair.first, pair.second)):
            yield f"{pair.first} less {pair.second}, paired by subject"
        yield f"  {paired.NAMES[pair.measure]:40}{difference_text(pair)}"


def difference_text(pair: paired.Paired) -> str:
    found = pair.difference
    if found.value is None or found.low is None or found.high is None:
        return "unknown (too few shared subjects)"
    value, low, high = map(points, (found.value, found.low, found.high))
    missed = number(100 * (found.could_miss or 0), 2)
    verdict = (
        "they differ" if found.significant else f"no difference shown, but {missed} is possible"
    )
    return f"{value} points ({low} to {high}; {counted(found.subjects, 'subject')}): {verdict}"


def notes(found: RunMeasures, most: int) -> list[str]:
    """What was left out, on at most so many lines, and any sign of a mistake in the plan."""
    lines = list(_removals(found))
    if len(lines) > most:
        lines[most:] = [f"And {len(lines) - most:,} more, which 'muster offline --json' lists."]
    if found.evaluation and found.evaluation.curve.looks_reversed:
        lines.append("The scores look reversed. Check 'scores' in the plan.")
    return lines


def _removals(found: RunMeasures) -> Iterator[str]:
    """Names the files left out of a corpus. A study's samples have no names, and are counted.

    Repeats come last, since there may be many, and they need no mending.
    """
    named = found.setup.origin.kind != "study"
    counts: Counter[str] = Counter()
    for entry in sorted(found.removed, key=lambda entry: entry.reason == REPEAT):
        if named and entry.label and entry.reason != OTHER_CHARACTERISTIC:
            yield f"Left out: {entry.subject}/{entry.label} {entry.reason}."
        else:
            counts[entry.reason] += 1
    for reason, count in counts.items():
        yield f"Left out: {counted(count, 'presentation')} ({reason})."
    for name in found.setup.origin.passed_over:
        yield f"Passed over: {name} is not a sample."


def _lines(facts: dict[str, str], width: int = 16) -> str:
    return "\n".join(f"{name:{width}}{text}" for name, text in facts.items())
