"""Offline results in words, for a terminal and for the window."""

from collections import Counter
from collections.abc import Iterator

from muster_analysis.offline import paired
from muster_analysis.offline.measures import RunMeasures
from muster_analysis.offline.timings import NAMES, duration
from muster_analysis.scores.text import as_text as scores_text
from muster_analysis.stats.wording import counted, describe, share
from muster_station.offline.rules import REPEAT
from muster_station.store.offline.records import Standing
from muster_station.store.records import station

STANDINGS: dict[Standing, str] = {
    "enrolled": "enrolled",
    "failed": "failed to enrol",
    "outsider": "kept out of the open set",
    "too_few": "with too few samples to enrol",
}
NO_CURVE = "There is no EER, since that needs both mated and non-mated scores."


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
    means = {key: summary.mean for key, summary in found.timings.items() if summary.count}
    blocks = [
        f"{name}: offline results" + " of a REHEARSAL" * found.is_rehearsal,
        _lines(overview(found)),
        scores_text(found.evaluation) if found.evaluation else NO_CURVE,
        _lines({key.upper(): describe(found.rates[key]) for key in rates}),
        _lines({NAMES[key]: f"{duration(mean)} on average" for key, mean in means.items()}, 36),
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
    verdict = "they differ" if found.significant else "no difference shown"
    value, low, high = (f"{100 * each:+.3g}" for each in (found.value, found.low, found.high))
    return f"{value} points ({low} to {high}): {verdict}"


def notes(found: RunMeasures, most: int) -> list[str]:
    """What was left out, on at most so many lines, and any sign of a mistake in the plan."""
    lines = list(_removals(found))
    if len(lines) > most:
        lines[most:] = [f"And {len(lines) - most:,} more, which 'muster offline --json' lists."]
    if found.evaluation and found.evaluation.curve.looks_reversed:
        lines.append("The scores look reversed. Check 'scores' in the plan.")
    return lines


def _removals(found: RunMeasures) -> Iterator[str]:
    """A corpus's files by name. A study's own samples, which have none, by count.

    Repeats come last, since there may be many, and they need no mending.
    """
    named = found.setup.origin.kind != "study"
    counts: Counter[str] = Counter()
    for entry in sorted(found.removed, key=lambda entry: entry.reason == REPEAT):
        if named and entry.label:
            yield f"Left out: {entry.subject}/{entry.label} {entry.reason}."
        else:
            counts[entry.reason] += 1
    for reason, count in counts.items():
        yield f"Left out: {counted(count, 'presentation')} ({reason})."
    for name in found.setup.origin.passed_over:
        yield f"Passed over: {name} is not a sample."


def _lines(facts: dict[str, str], width: int = 16) -> str:
    return "\n".join(f"{name:{width}}{text}" for name, text in facts.items())
