"""Which groups of people are too small to be shown alone."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations

from muster_station.plan.crew import DECLINED

UNKNOWN, NOT_STATED = "unknown", "not stated"
NO_ANSWER = (DECLINED, UNKNOWN, NOT_STATED)
"""These are no group of people. They are never merged with one, nor compared."""
Crossing = tuple[str, ...]
"""A group of each of one or more factors."""
_LOWER_BAND = re.compile(r"under (\d{1,9})|(\d{1,9})-(\d{1,9})")
_UPPER_BAND = re.compile(r"(\d{1,9})(?:-(\d{1,9})|\+)")


def too_few(sizes: Mapping[str, int], smallest: int) -> list[str]:
    """The groups to hide together, in the order given.

    The total less the groups shown gives the sum of the hidden ones. So the next smallest join
    them until that sum, too, is of at least `smallest` people.
    """
    hidden = masked({(group,): size for group, size in sizes.items()}, smallest)
    return [group for group in sizes if (group,) in hidden]


def masked(
    sizes: Mapping[Crossing, int],
    smallest: int,
    together: Callable[[list[Crossing]], int] | None = None,
    *,
    already: Iterable[Crossing] = (),
    for_no_answer: bool = True,
) -> set[Crossing]:
    """As `too_few`, for crossed groups too: every row and column also has a known total.

    Where groups can share people, `together` counts the people in some of them.
    Unless `for_no_answer`, no group is hidden only to cover people who gave no answer.
    """
    together = together or (lambda some: sum(sizes[crossing] for crossing in some))
    rising = sorted((c for c in sizes if sizes[c]), key=lambda c: (sizes[c], c))
    hidden = {c for c in rising if sizes[c] < smallest} | set(already).intersection(rising)
    if not hidden:
        return hidden
    lines = _lines(rising)
    # A crossing that is alone in its row is known from that row's total, so it covers nothing.
    known = {line[0] for line in lines if len(line) == 1} - hidden
    before = 0
    while before < (before := len(hidden)):
        for line in lines:
            own = [c for c in line if c in hidden]
            others = [c for c in line if c not in hidden and c not in known]
            if not (for_no_answer or any(map(is_answer, own))):
                continue
            while own and others and (len(own) == 1 or together(own) < smallest):
                own.append(others.pop(0))
            hidden.update(own)
    return hidden


def _lines(crossings: list[Crossing]) -> list[list[Crossing]]:
    """The sets of crossings whose total can be read from a table by fewer factors."""
    factors = range(len(crossings[0]))
    lines = defaultdict(list)
    for fixed in (some for count in reversed(factors) for some in combinations(factors, count)):
        for crossing in crossings:
            lines[fixed, tuple(crossing[factor] for factor in fixed)].append(crossing)
    return list(lines.values())


def is_answer(crossing: Crossing) -> bool:
    return not any(group in NO_ANSWER for group in crossing)


def merged(sizes: Mapping[str, int], smallest: int) -> dict[str, str]:
    """The label to show each group under: its own, or one for several, such as "male or other".

    Those who gave no answer keep their own label, so a group may still be too small to show.
    """
    hidden = [group for group in too_few(sizes, smallest) if group not in NO_ANSWER]
    return {group: group for group in sizes} | dict.fromkeys(hidden, either(hidden))


def uncounted(sizes: Mapping[str, int], smallest: int) -> list[str]:
    """Of merged groups, those whose very size is hidden. How few declined needs no cover."""
    hidden = too_few(sizes, smallest)
    small = [group for group in hidden if sizes[group] < smallest and len(hidden) > 1]
    return small if set(small) <= set(NO_ANSWER) else hidden


def either(labels: Sequence[str]) -> str:
    """One label for several groups. Bands that adjoin become one: "under 50", or "30+"."""
    joined: list[str] = []
    for label in labels:
        if joined and (band := _one_band(joined[-1], label)):
            joined[-1] = band
        else:
            joined.append(label)
    return " or ".join(filter(None, (", ".join(joined[:-1]), *joined[-1:])))


def _one_band(lower: str, upper: str) -> str:
    first, second = _LOWER_BAND.fullmatch(lower), _UPPER_BAND.fullmatch(upper)
    if not (first and second):
        return ""
    (under, start, end), (next_start, next_end) = first.groups(), second.groups()
    if int(next_start) != (int(under) if under else int(end) + 1):
        return ""
    if under:
        return f"under {int(next_end) + 1}" if next_end else "all"
    return f"{start}-{next_end}" if next_end else f"{start}+"
