"""Everything recorded that results can be broken down by, as a label for each transaction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Literal

import numpy as np
import polars as pl

from muster_analysis.stats.inputs import Ints
from muster_analysis.study.anonymity import UNKNOWN as UNKNOWN
from muster_analysis.study.conditions.levels import PlannedLevels
from muster_analysis.study.conduct import room
from muster_analysis.study.frames import Frames, attach
from muster_analysis.study.rows import ENROLMENT, RUN
from muster_station.errors import MusterError
from muster_station.plan.checks.faults import suggest
from muster_station.plan.crew import DECLINED, HABITUATION, DemographicField
from muster_station.ports import UNITS

_MOST_CROSSED = 4
Describes = Literal["subject", "day", "test"]
"""Who a person is, how they were at one visit, or something that says nothing of them."""


@dataclass(frozen=True, eq=False)
class Factor:
    name: str
    labels: pl.Series
    """One for each transaction of the study."""
    groups: tuple[str, ...]
    """In their natural order, with any that the plan declares and nobody is in."""
    describes: Describes
    condition: str = ""
    """Its name in the plan, if it is a planned or noted condition."""
    baseline: str = ""
    """The group that the others are compared with. Without one, that is the first."""

    @cached_property
    def codes(self) -> Ints:
        """Each label's place in `groups`."""
        return self.labels.cast(pl.Enum(self.groups)).to_physical().to_numpy().astype(np.intp)


_Labels = tuple[pl.Series, Sequence[str]]


class Factors:
    """A transaction that never started, such as a barred one, has its visit's operator and room."""

    def __init__(self, frames: Frames, transactions: pl.DataFrame) -> None:
        self._frames, self.transactions = frames, transactions
        visits = frames.visits.select(
            "timing", "checked_in_at", "offset_min", visit_id="id", by="operator", at="station"
        )
        self._table = attach(transactions, visits, "visit_id").with_columns(
            operator=pl.coalesce("operator", "by"), station=pl.coalesce("station", "at")
        )
        self._describes: dict[str, Describes] = {
            "habituation": "subject",
            "language": "subject",
            "characteristic": "day",
            "noted_condition": "day",
        }
        self.planned = PlannedLevels(frames)
        self._conditions: dict[str, str] = {}
        """By a factor's name, its name in the plan. They differ where that name was taken."""
        self._makers = self._recorded()
        self._made: dict[str, Factor] = {}

    @property
    def names(self) -> list[str]:
        return list(self._makers)

    @property
    def demographics(self) -> list[str]:
        """The names of the plan's demographic fields."""
        of_subject = (name for name, kind in self._describes.items() if kind == "subject")
        return [name for name in of_subject if name not in ("habituation", "language")]

    @property
    def of_planned(self) -> dict[str, str]:
        """By each planned condition, the name of its factor."""
        return {own: name for name, own in self._conditions.items() if own in self.planned.levels}

    def crossed(self, typed: str) -> tuple[Factor, ...]:
        """From one name, or from several with commas between them."""
        found = tuple(dict.fromkeys(self[name] for name in typed.split(",")))
        if len(found) > _MOST_CROSSED:
            raise MusterError(f"At most {_MOST_CROSSED} factors can be crossed. Name fewer.")
        return found

    def __getitem__(self, typed: str) -> Factor:
        known = {_plain(name): name for name in self._makers}
        if (name := known.get(_plain(typed))) is None:
            raise MusterError(
                f"This study records no factor '{typed}'. {suggest(typed, self.names)}"
            )
        if name not in self._made:
            values, declared = self._makers[name]()
            seen = values.drop_nulls().unique().sort().cast(pl.String)
            missing = [UNKNOWN] if values.has_nulls() else []
            groups = tuple(dict.fromkeys((*declared, *seen, *missing)))
            labels = values.cast(pl.String).fill_null(UNKNOWN)
            own, describes = self._conditions.get(name, ""), self._describes.get(name, "test")
            baseline = self.planned.baseline(own) if own in self.planned.levels else ""
            self._made[name] = Factor(name, labels, groups, describes, own, baseline)
        return self._made[name]

    def varies(self, name: str) -> bool:
        run = self._table.select("system", label=self[name].labels, run=RUN).filter("run")
        known = run.filter(pl.col("label") != UNKNOWN).unique()
        return bool(known["system"].is_duplicated().any())

    def _recorded(self) -> dict[str, Callable[[], _Labels]]:
        plans = self._frames.plans.values()
        columns = ("visit", "timing", "operator", "station")
        systems = [system for plan in plans for system in plan.systems.values()]
        instances = [name for system in systems for name in system.instances]
        own: dict[str, Callable[[], _Labels]] = {
            "habituation": lambda: (self._fact("habituation"), HABITUATION),
            "language": lambda: (self._fact("status", "language"), ()),
            **{name: partial(self._column, name) for name in columns},
            "characteristic": partial(self._column, "characteristic", instances),
            **{n: partial(self._column, n) for n in ("plan_version", "configuration_period")},
            "position": partial(self._order, "position"),
            "predecessor": partial(self._order, "predecessor"),
            "week": self._week,
            "days_since_enrolment": self._days,
            "reference": self._reference,
            "guided": partial(self._marked, "transaction_id", "guidance", "extra_guidance"),
            "noted_condition": partial(self._marked, "visit_id", "condition"),
            "started_early": partial(self._marked, "visit_id", "acclimatization_skipped"),
            **{name: partial(self._room, name) for name in room.quantities(self._frames)},
        }
        if handsets := [name for system in systems for name in system.handsets]:
            own["handset"] = partial(self._column, "handset", handsets)
            self._describes["handset"] = "day"  # A handset may have served only one person.
        fields = {n: partial(self._field, n, f) for p in plans for n, f in p.crew.fields.items()}
        days = {n: partial(self._condition, n) for p in plans for n in p.procedure.conditions}
        planned = {name: partial(self._condition, name) for name in self.planned.conditions}
        kinds: list[tuple[str, Describes, Mapping[str, Callable[[], _Labels]]]] = [
            ("subject", "subject", fields),
            ("planned", "test", planned),  # The station chose the level, so it tells nothing.
            ("visit", "day", {name: days[name] for name in days if name not in planned}),
        ]
        declared: dict[str, Callable[[], _Labels]] = {}
        for prefix, describes, makers in kinds:
            for name, maker in makers.items():
                taken = _plain(name) in map(_plain, own | declared)
                free = f"{prefix}_{name}" if taken else name
                declared[free] = maker
                self._describes[free] = describes
                self._conditions |= {} if makers is fields else {free: name}
        return declared | own

    def _join(self, values: pl.DataFrame, *keys: str) -> pl.Series:
        """Where a key has several values, the last stands."""
        last = values.select(*keys, "value").unique(keys, keep="last")
        return attach(self._table.select(keys), last, *keys)["value"]

    def _column(self, name: str, declared: Sequence[str] = ()) -> _Labels:
        return self._table[name], declared

    def _fact(self, topic: str, about: str | None = None) -> pl.Series:
        facts = self._frames.facts.filter(topic=topic)
        if about is None:
            return self._join(facts.rename({"about": "system"}), "subject", "system")
        return self._join(facts.filter(about=about), "subject")

    def _field(self, name: str, field: DemographicField) -> _Labels:
        values = self._fact("demographic", name)
        groups = {value: field.group_of(value) for value in values.drop_nulls().unique()}
        declined = [DECLINED] if DECLINED in groups else []
        return values.replace(groups), (*field.groups, *declined)

    def _condition(self, name: str) -> _Labels:
        levels = self._frames.transaction_conditions.filter(condition=name)
        values = self._join(levels.rename({"level": "value"}), "transaction_id")
        return values, self.planned.levels.get(name, ())

    def _marked(self, key: str, *kinds: str) -> _Labels:
        events = self._frames.events.filter(pl.col("kind").is_in(kinds))
        marked = self._join(events.with_columns(value=pl.lit("yes")), key)
        return marked.fill_null("no"), ()

    def _order(self, name: str) -> _Labels:
        first = pl.col("predecessor").fill_null("(first)")
        order = self._frames.device_order.with_columns(first).with_columns(value=name)
        return self._join(order, "visit_id", "system"), ()

    def _week(self) -> _Labels:
        local = pl.col("checked_in_at") + pl.duration(minutes="offset_min")
        return self._table.select(local.dt.strftime("%G-W%V")).to_series(), ()

    def _reference(self) -> _Labels:
        label = (
            pl.when("carried").then(pl.lit("earlier equipment")).otherwise(pl.lit("same equipment"))
        )
        return self._table.select(label).to_series(), ()

    def _days(self) -> _Labels:
        days = self._table.select(pl.when(~ENROLMENT).then(pl.col("reference_age_days").floor()))
        edges = (1, 7, 15, 29, 57, 183, 366)
        names = ("0", *(f"{a}-{b - 1}" for a, b in pairwise(edges)), f"{edges[-1]}+")
        return _banded(days.to_series(), edges, names)

    def _room(self, quantity: str) -> _Labels:
        """Thirds of the transactions that were run, with the edges rounded."""
        values, unit = room.readings_for(self._frames, self._table, quantity), UNITS[quantity]  # type: ignore[index]
        run = values.filter(self._table.select(RUN).to_series()).drop_nulls().to_numpy()
        thirds = np.quantile(run, [1 / 3, 2 / 3]) if run.size else ()
        edges = sorted({float(f"{edge:.3g}") for edge in thirds})
        if not edges:
            return values, ()
        inner = (f"{a:g} to {b:g} {unit}" for a, b in pairwise(edges))
        names = (f"under {edges[0]:g} {unit}", *inner, f"{edges[-1]:g} {unit} or more")
        return _banded(values, edges, names)


def _banded(values: pl.Series, edges: Sequence[float], names: Sequence[str]) -> _Labels:
    band = np.searchsorted(edges, values.fill_null(0).to_numpy(), "right")
    labels = pl.Series(names).gather(band).set(values.is_null(), None)
    present = set(labels.unique())
    return labels, [name for name in names if name in present]


def _plain(name: str) -> str:
    return name.strip().casefold().replace("-", "_").replace(" ", "_")
