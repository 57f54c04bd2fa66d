"""The room's conditions, and how much of the test they cover."""

from dataclasses import dataclass, field

import polars as pl

from muster_analysis.stats.summaries import Summary, summarise
from muster_analysis.study.frames import Frames, attach
from muster_analysis.study.rows import RUN, Rows
from muster_station.plan.model import Environment
from muster_station.plan.values import Range
from muster_station.ports import RANGES, UNITS, Quantity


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

    @property
    def coverage(self) -> float | None:
        return self.covered / self.attempts if self.attempts else None

    @property
    def limits_to_draw(self) -> list[float]:
        """A limit that no reading can reach would only flatten a chart, or overflow it."""
        least, most = RANGES[self.quantity]
        limits = self.limits.least, self.limits.most
        return [limit for limit in limits if limit is not None and least <= limit <= most]


def quantities(frames: Frames) -> list[Quantity]:
    """Those that were read, or that the plan expects."""
    known = set(frames.environment["quantity"].unique())
    for plan in frames.plans.values():
        known |= {*plan.environment.limits, *plan.environment.by_hand}
    return [quantity for quantity in UNITS if quantity in known]


def readings_for(frames: Frames, spans: pl.DataFrame, quantity: str) -> pl.Series:
    """Per row, its station's last reading before `ended_at`, if it was fresh at `started_at`.

    A post that reads the quantity itself goes by its own readings only.
    """
    place = pl.concat_str("station", "post", separator="/")
    readings = frames.environment.filter(quantity=quantity)
    readings = readings.with_columns(station=pl.coalesce(place, "station"))
    has_own = place.is_in(readings["station"].unique().implode())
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


def conditions(frames: Frames, rows: Rows, planned: Environment) -> tuple[RoomQuantity, ...]:
    attempts = rows.attempts.select("row", "disposition", "started_at", "ended_at").filter(RUN)
    attempts = attach(
        attempts, rows.transactions.select("row", "station", "post", "plan_version"), "row"
    )
    found = []
    for quantity in quantities(frames):
        read = attempts.select("plan_version", value=readings_for(frames, attempts, quantity))
        values, outside = read["value"].drop_nulls().to_numpy(), 0
        for (version,), own in read.group_by("plan_version"):
            then = frames.plans[version].environment.limits.get(quantity, Range())
            outside += 0 if then.least is None else int((own["value"] < then.least).sum())
            outside += 0 if then.most is None else int((own["value"] > then.most).sum())
        limits, counts = (
            planned.limits.get(quantity, Range()),
            (attempts.height, values.size, outside),
        )
        readings = frames.environment.filter(quantity=quantity)
        found.append(
            RoomQuantity(quantity, UNITS[quantity], limits, *counts, summarise(values), readings)
        )
    return tuple(found)
