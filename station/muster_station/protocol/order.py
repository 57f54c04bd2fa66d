"""Orders of systems or levels: a Williams design, kept balanced over what was really run."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random

Order = tuple[str, ...]
Use = tuple[Order, Order]
"""A visit's order as assigned, and as run."""


@dataclass(frozen=True)
class Share:
    """This station's place among several that assign orders with no link between them."""

    index: int
    stations: int
    at_split: Mapping[Order, int]
    """The orders that had been run when the study was split."""
    visit: int = 1
    mix: str = ""
    """Names an order other than the systems'. It goes through each round in a sequence of its
    own, or else its rows would always fall together with the same order of systems."""


def williams(systems: Sequence[str]) -> list[Order]:
    """Rows in which each system takes each position, and follows each other one, equally often."""
    n = len(systems)
    first = [(i + 1) // 2 if i % 2 else -(i // 2) % n for i in range(n)]
    rows = [tuple(systems[(i + shift) % n] for i in first) for shift in range(n)]
    return rows + [row[::-1] for row in rows] if n % 2 and n > 1 else rows


def next_order(
    systems: Sequence[str],
    uses: Mapping[Use, int],
    chance: Random,
    *,
    had: Collection[Order] = (),
    share: Share | None = None,
    queues: Mapping[str, int] | None = None,
    alike: Mapping[Order, int] | None = None,
) -> Order:
    """The next row of the Williams design."""
    return next_row(
        williams(systems), uses, chance, had=had, share=share, queues=queues, alike=alike
    )


def next_row(
    rows: list[Order],
    uses: Mapping[Use, int],
    chance: Random,
    *,
    had: Collection[Order] = (),
    share: Share | None = None,
    queues: Mapping[str, int] | None = None,
    alike: Mapping[Order, int] | None = None,
) -> Order:
    """The least-used row.

    `uses` counts this visit's orders so far, and a row that was cut short or rearranged is
    handed out sooner. Among rows used equally often, the one that best evens out positions and
    predecessors wins, then the one whose first system has the shortest of the `queues`, and then
    one that the subject has not `had`. With a `share`, `uses` holds only that station's orders
    since the split.

    `alike` weighs the earlier orders by how much else their visits share with this one. Avoiding
    their positions comes before all other ties, and keeps two orders from going together.
    """
    used = _use(rows, uses)
    if share is not None and share.stations > 1:
        return _next_shared(rows, used, share)
    cells: Counter[tuple[object, str]] = Counter()
    for (_, run), count in uses.items():
        cells.update(dict.fromkeys(_cells(run), count))
    met: Counter[tuple[int, str]] = Counter()
    for order, weight in (alike or {}).items():
        met.update(dict.fromkeys(enumerate(order), weight))
    return min(
        rows,
        key=lambda row: (
            used[row],
            sum(met[cell] for cell in enumerate(row)),
            sum(cells[cell] for cell in _cells(row)),
            (queues or {}).get(row[0], 0),
            row in had,
            chance.random(),
        ),
    )


def _use(rows: list[Order], uses: Mapping[Use, int]) -> dict[Order, float]:
    """How often each row has been used.

    A row that was not run as assigned counts in part: by the share of neighbouring systems that
    ran in the assigned order. Otherwise everybody would get that row while a system was down.
    """
    whole, steps = max(len(rows[0]) - 1, 1), Counter[Order]()
    for (assigned, run), count in uses.items():
        steps[run] += count * whole
        if run != assigned:
            kept = sum(assigned.index(a) < assigned.index(b) for a, b in pairwise(run))
            steps[assigned] += count * kept
    return {row: steps[row] / whole for row in rows}


def _next_shared(rows: list[Order], used: Mapping[Order, float], share: Share) -> Order:
    """Each station goes round all the rows, so that order is not confounded with station.

    Stations work in pairs, from opposite ends of one sequence, so a pair's unfinished rounds leave
    the rows' counts within 1. Rows that were ahead at the split start the sequence, and count as
    the first station's; those two ahead also count as the third's, and so on.
    """
    pair, backwards = divmod(share.index, 2)
    pairs = (share.stations + 1) // 2
    least = min(share.at_split.get(row, 0) for row in rows)
    ahead = {row: share.at_split.get(row, 0) - least for row in rows}
    own = {row: len(range(pair, ahead[row], pairs)) for row in rows}
    if share.mix:
        rounds = int(min(used[row] + (0 if backwards else own[row]) for row in rows))
        cycle, shift = divmod(rounds, len(rows))
        rows = Random(f"{share.mix}/{cycle}").sample(rows, len(rows))
        rows = rows[shift:] + rows[:shift]
    start = (share.visit - 1 + pair * len(rows) // pairs) % len(rows)
    sequence = sorted(rows[start:] + rows[:start], key=lambda row: -own[row])
    if backwards:
        return min(reversed(sequence), key=lambda row: used[row])
    return min(sequence, key=lambda row: used[row] + own[row])


def _cells(order: Order) -> list[tuple[object, str]]:
    return [*enumerate(order), *pairwise(order)]
