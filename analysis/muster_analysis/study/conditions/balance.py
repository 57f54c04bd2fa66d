"""How evenly the levels were spread over subjects, positions and predecessors, as really run."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import polars as pl

from muster_analysis.study.conditions.levels import PlannedLevels
from muster_analysis.study.rows import BARRED, ENROLMENT, RUN
from muster_station.plan.conditions import Levels


@dataclass(frozen=True)
class LevelOrder:
    """The order of the slow conditions' levels in a visit, or of the quick ones' in a turn."""

    change: Literal["slow", "quick"]
    items: tuple[Levels, ...]
    positions: tuple[tuple[int, ...], ...]
    """For each item, how often it had each position."""
    predecessors: tuple[tuple[int, ...], ...]
    """For each item, how often each item came just before it."""
    designs: int
    """The counts add up this many orders, each of which is balanced by itself."""


@dataclass(frozen=True)
class SubjectGroup:
    """Those who were given these levels of the conditions between subjects."""

    levels: Levels
    subjects: int


@dataclass(frozen=True)
class LevelBalance:
    orders: tuple[LevelOrder, ...]
    groups: tuple[SubjectGroup, ...]


def level_balance(planned: PlannedLevels, transactions: pl.DataFrame) -> LevelBalance:
    if not planned.conditions:
        return LevelBalance((), ())
    recognitions = transactions.filter(~ENROLMENT)
    run = recognitions.filter(RUN).sort("turn")
    kinds = defaultdict(list)
    for name, condition in planned.conditions.items():
        kinds[condition.change if condition.assigned == "within" else "between"].append(name)
    run = run.with_columns(setting=planned.cells(run, kinds["slow"]))
    orders = (
        *_orders("slow", planned, run, kinds["slow"], ()),
        *_orders("quick", planned, run, kinds["quick"], ("system", "setting")),
    )
    held = recognitions.filter(RUN | BARRED)
    people = held.select("person", cell=planned.cells(held, kinds["between"])).unique()
    sizes = Counter(people["cell"])
    groups = planned.combinations(held, kinds["between"]).items()
    return LevelBalance(orders, tuple(SubjectGroup(g, sizes[n]) for n, g in groups if g))


def _orders(
    change: Literal["slow", "quick"],
    planned: PlannedLevels,
    run: pl.DataFrame,
    names: list[str],
    within: tuple[str, ...],
) -> Iterator[LevelOrder]:
    """Systems that have different conditions have different items, and so an order each."""
    items = planned.combinations(run, names)
    run = run.select("visit_id", "visit", *within, item=planned.cells(run, names))
    firsts = run.unique(maintain_order=True, keep="first")
    for shape in {tuple(dict(item)): None for item in items.values() if item}:
        own = [number for number, item in items.items() if tuple(dict(item)) == shape]
        met = firsts.filter(pl.col("item").is_in(own))
        sequences = met.group_by("visit_id", *within).agg("item")["item"].to_list()
        places = Counter(pair for sequence in sequences for pair in enumerate(sequence))
        steps = Counter(pair for sequence in sequences for pair in pairwise(sequence))
        if len(own) > 1:
            yield LevelOrder(
                change,
                tuple(items[number] for number in own),
                tuple(tuple(places[n, item] for n in range(len(own))) for item in own),
                tuple(tuple(steps[before, item] for before in own) for item in own),
                met.select("visit", *within).n_unique(),
            )
