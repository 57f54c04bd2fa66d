"""The systems side by side, and in words which of them did better."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from muster_analysis.presentation import cells
from muster_analysis.presentation.model import Cell, Table, tabulate
from muster_analysis.presentation.tables.rates import Systems
from muster_analysis.presentation.tables.scores import BY_HAND, timing_note
from muster_analysis.stats.comparisons import Difference
from muster_analysis.stats.wording import describe, exact, number, percent
from muster_analysis.study import NAMES, RATES, Results, SystemResults
from muster_analysis.study.conditions.differences import Comparison

HEADLINE = {key: rate.plain_labels for key, rate in RATES.items() if rate.plain_labels}
_MOST_PAIRS = 3


def side_by_side(systems: Systems, link: str = "", *, short: bool = False) -> Iterator[Table]:
    """One table for the systems that verify, and one for those that search.

    With `short`, the columns have only the rates' abbreviations, to fit a window.
    """
    for searches in (False, True):
        if not (alike := [s for s in systems if s.selection.searches == searches]):
            continue
        keys = [key for key in HEADLINE if any(key in s.meaningful for s in alike)]
        heads = (NAMES[k] if short else f"{HEADLINE[k][searches]} ({NAMES[k]})" for k in keys)
        level = percent(alike[0].selection.analysis.confidence, 6)
        yield tabulate(
            f"{'Identification' if searches else 'Verification'}: lower is better",
            ["System", *heads, "Median time"],
            (
                [Cell(s.label, _setting(s)), *(_rate(s, key, link) for key in keys), _time(s)]
                for s in alike
            ),
            note=f"Under each rate are the limits of the true rate at {level} confidence, and the "
            "count. FTE counts people, FTA first attempts, and the others whole transactions with "
            f"their retries. Impostors made no effort to deceive. {timing_note(alike)}".strip(),
        )


def _setting(system: SystemResults) -> str:
    plan = system.plan
    threshold = (
        "its own threshold" if plan.threshold is None else f"threshold {exact(plan.threshold)}"
    )
    rule = f"rank {plan.identification.rank}" if plan.mode == "closed_set" else threshold
    return rule if plan.modality == system.name else f"{plan.modality}\n{rule}"


def _rate(system: SystemResults, key: str, link: str) -> Cell:
    if key not in system.meaningful:
        return cells.NONE
    shown = cells.rate(system.rates[key], link)
    attended = system.rates.get(f"{key}_attended")
    if attended and shown.detail and attended != system.rates[key]:
        return replace(shown, detail=f"{shown.detail}\nattended visits: {percent(attended.value)}")
    return shown


def _time(system: SystemResults) -> Cell:
    if (median := system.times.recognition_s.median) is None:
        return cells.UNKNOWN
    return Cell(f"{number(median, 2)} s", BY_HAND if system.plan.keyed else "")


def in_words(systems: Systems) -> Iterator[str]:
    """Each system's FRR and FAR as a sentence."""
    for system in systems:
        searches = system.selection.searches
        parts = [
            f"{NAMES[key]} ({HEADLINE[key][searches].lower()}) was {describe(rate)}"
            for key in ("frr", "far")
            if key in system.meaningful and (rate := system.rates[key]).trials
        ]
        if parts:
            yield f"On {system.label}, {', and '.join(parts)}."


def ranked(found: Comparison) -> tuple[str, str]:
    """The system with the lower rate, and then the other."""
    pair = found.first, found.second
    return pair if (found.difference.value or 0) < 0 else (pair[1], pair[0])


def gap(found: Difference) -> str:
    """Such as "7.6 percentage points, interval 3 to 12", for a difference that is significant."""
    size, *ends = (abs(100 * (each or 0)) for each in (found.value, found.low, found.high))
    low, high = (number(end, 2) for end in sorted(ends))
    return f"{number(size, 2)} percentage points, interval {low} to {high}"


def verdicts(results: Results) -> list[str]:
    """Which system did better. It rests only on differences that are significant."""
    said = _wins(results)
    if said and (
        held := {f"{n} “{at}”": None for c in results.comparisons for n, at in c.under.items()}
    ):
        said[-1] += (
            " Where only one of two systems was tested under a condition, the comparison uses "
            f"only its results with {cells.listed(held)}."
        )
    return said


def _wins(results: Results) -> list[str]:
    tested = [c for c in results.comparisons if c.difference.p_value is not None]
    tested = [c for c in tested if c.measure in HEADLINE]
    wins: dict[tuple[str, str], list[Comparison]] = {}
    for found in (c for c in tested if c.difference.significant):
        wins.setdefault(ranked(found), []).append(found)
    if not wins:
        none = "The test does not show that any one system is better than another overall."
        return [none] if tested else []
    if len(wins) > _MOST_PAIRS:
        return list(_in_brief(wins))
    said = []
    for (best, worst), own in wins.items():
        searches = results.systems[best].selection.searches
        # GFRR only repeats FRR or FTE, where one of those differs.
        explained = any(c.measure in ("fte", "frr") for c in own)
        parts = (_lead(c, searches) for c in own if c.measure != "gfrr" or not explained)
        how = " in some respects" if (worst, best) in wins else ""
        sure = f"with {percent(results.plan.analysis.confidence, 6)} confidence"
        said.append(f"{best} did better than {worst}{how}, {sure}. {' '.join(parts)}")
    if len({frozenset(pair) for pair in wins}) < len({(c.first, c.second) for c in tested}):
        said.append("Between the other pairs of systems, no difference was shown.")
    return said


def _lead(found: Comparison, searches: bool) -> str:
    sides = found.difference.first, found.difference.second
    low, high = map(percent, sorted(rate.value or 0 for rate in sides))
    name = f"{HEADLINE[found.measure][searches]} ({NAMES[found.measure]})"
    return f"{name}: {low} against {high} (lower by {gap(found.difference)})."


def _in_brief(wins: dict[tuple[str, str], list[Comparison]]) -> Iterator[str]:
    for best in dict.fromkeys(best for best, _ in wins):
        beaten: dict[str, list[str]] = {}
        for (_, worst), own in (item for item in wins.items() if item[0][0] == best):
            beaten.setdefault(cells.listed(NAMES[c.measure] for c in own), []).append(worst)
        parts = (f"a lower {rates} than {cells.listed(others)}" for rates, others in beaten.items())
        yield f"{best} had {', and '.join(parts)}."


def not_shown(comparisons: Sequence[Comparison]) -> str:
    """How large a difference the data leave open, for each rate in which none was found."""
    sizes: dict[str, float] = {}
    for found in (c for c in comparisons if c.measure in HEADLINE):
        if not found.difference.significant and (size := found.difference.could_miss):
            sizes[found.measure] = max(size, sizes.get(found.measure, 0))
    return cells.missed(sizes)
