"""The room's conditions, and how much of the test they cover."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from muster_analysis.stats.inputs import Flags
from muster_analysis.stats.summaries import Summary, summarise
from muster_analysis.study.conditions.levels import NONE, PlannedLevels
from muster_analysis.study.frames import Frames, attach
from muster_analysis.study.rows import RUN, Rows
from muster_station.plan.model import Environment, Plan
from muster_station.plan.values import Range
from muster_station.ports import RANGES, UNITS, Quantity


@dataclass(frozen=True)
class LevelReadings:
    """The attempts under one level that sets limits for a quantity."""

    condition: str
    level: str
    limits: Range
    outside_limits: int
    readings: Summary


@dataclass(frozen=True)
class PostReadings:
    """The attempts at one post."""

    post: str
    attempts: int
    covered: int
    outside_limits: int
    during_attempts: Summary


@dataclass(frozen=True)
class RoomQuantity:
    quantity: Quantity
    unit: str
    limits: Range
    attempts: int
    """All attempts of transactions that were run."""
    covered: int
    """Those with a fresh reading. No value is carried across a gap."""
    outside_limits: int
    """Each attempt is judged by the limits of the plan version under which it was made."""
    during_attempts: Summary
    """One value for each covered attempt."""
    readings: pl.DataFrame = field(repr=False, compare=False)
    """All of them, by `time`, with `value`, `fresh_s`, `sensor` and `station`."""
    by_level: tuple[LevelReadings, ...] = ()
    """Empty unless the plan varies this quantity on purpose."""
    by_post: tuple[PostReadings, ...] = ()
    """Empty unless a post reads this quantity itself."""

    @property
    def coverage(self) -> float | None:
        return self.covered / self.attempts if self.attempts else None

    @property
    def limits_to_draw(self) -> list[float]:
        """A limit that no reading can reach would only flatten a chart, or overflow it."""
        least, most = RANGES[self.quantity]
        limits = () if self.by_level else (self.limits.least, self.limits.most)
        return [limit for limit in limits if limit is not None and least <= limit <= most]


def quantities(frames: Frames) -> list[Quantity]:
    """Those that were read, or that the plan expects."""
    known = set(frames.environment["quantity"].unique())
    for plan in frames.plans.values():
        known |= {*plan.environment.limits, *plan.environment.by_hand}
        known |= {q for c in plan.conditions.values() for x in c.levels.values() for q in x.limits}
    return [quantity for quantity in UNITS if quantity in known]


def readings_for(frames: Frames, spans: pl.DataFrame, quantity: str) -> pl.Series:
    """Per row, its station's last reading before `ended_at`, if it was fresh at `started_at`.

    While a post reads the quantity itself, it goes by its own readings only.
    """
    place = pl.concat_str("station", "post", separator="/")
    readings = frames.environment.filter(quantity=quantity)
    readings = readings.with_columns(station=pl.coalesce(place, "station"))
    has_own = pl.lit(value=False)
    own = frames.own_reading_spans.filter(quantity=quantity).select(place, "since", "until")
    for where, since, until in own.iter_rows():
        within = (place == where) & (pl.col("ended_at") >= since)
        has_own |= within & (pl.col("ended_at") < until) if until else within
    spans = spans.select(
        "ended_at",
        station=pl.when(has_own).then(place).otherwise("station"),
        began=pl.coalesce("started_at", "ended_at"),
    ).with_row_index()
    found = (
        spans.drop_nulls()
        .sort("ended_at")
        .join_asof(
            readings, left_on="ended_at", right_on="time", by="station", check_sortedness=False
        )
    )
    age_s = (pl.col("began") - pl.col("time")).dt.total_milliseconds() / 1000
    fresh = found.filter(age_s <= pl.col("fresh_s")).select("index", "value")
    return attach(spans, fresh, "index")["value"]


def conditions(
    frames: Frames, rows: Rows, planned: Environment, levels: PlannedLevels
) -> tuple[RoomQuantity, ...]:
    attempts = rows.attempts.select("row", "disposition", "started_at", "ended_at").filter(RUN)
    attempts = attach(
        attempts, rows.transactions.select("row", "station", "post", "plan_version"), "row"
    )
    found = []
    for quantity in quantities(frames):
        read = attempts.select(
            "row", "plan_version", "post", value=readings_for(frames, attempts, quantity)
        )
        read = read.drop_nulls("value")
        values, outside = read["value"].to_numpy(), np.zeros(read.height, bool)
        limited: dict[tuple[str, str], Range] = {}
        for version, plan in frames.plans.items():
            then = read["plan_version"].to_numpy() == version
            outside |= then & _outside(read, plan, quantity, levels)
            limited |= _limited(plan, quantity)
        by_level = tuple(
            LevelReadings(*level, allowed, int(outside[under].sum()), summarise(values[under]))
            for level, allowed in limited.items()
            for under in [levels.under(read, (level,))]
        )
        is_apart = quantity in frames.own_reading_spans["quantity"]
        posts = attempts["post"].drop_nulls().value_counts().sort("post").rows() if is_apart else []
        by_post = tuple(
            PostReadings(
                post, made, int(there.sum()), int(outside[there].sum()), summarise(values[there])
            )
            for post, made in posts
            for there in [read["post"].eq_missing(post).to_numpy()]
        )
        found.append(
            RoomQuantity(
                quantity,
                UNITS[quantity],
                planned.limits.get(quantity, Range()),
                attempts.height,
                values.size,
                int(outside.sum()),
                summarise(values),
                frames.environment.filter(quantity=quantity),
                by_level,
                by_post,
            )
        )
    return tuple(found)


def _limited(plan: Plan, quantity: Quantity) -> dict[tuple[str, str], Range]:
    return {
        (name, label): level.limits[quantity]
        for name, condition in plan.conditions.items()
        for label, level in condition.levels.items()
        if quantity in level.limits
    }


def _outside(read: pl.DataFrame, plan: Plan, quantity: Quantity, levels: PlannedLevels) -> Flags:
    """A level's limits replace the room's.

    A system that the condition does not apply to is used in whatever level the room is at, so it
    has no limits for that quantity.
    """
    values, limited = read["value"].to_numpy(), _limited(plan, quantity)

    def beyond(allowed: Range) -> Flags:
        least = -np.inf if allowed.least is None else allowed.least
        most = np.inf if allowed.most is None else allowed.most
        return np.asarray((values < least) | (values > most))

    usual = beyond(plan.environment.limits.get(quantity, Range()))
    own = np.zeros(read.height, bool)
    for (name, level), allowed in limited.items():
        under = levels.under(read, ((name, level),))
        own |= under & beyond(allowed)
        usual &= ~under & (levels.codes[name][read["row"].to_numpy()] != NONE)
    return usual | own
