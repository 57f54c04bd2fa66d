"""Who came, in what order the systems were run, and what became of each planned transaction."""

from collections import Counter
from dataclasses import dataclass

import polars as pl

from muster_analysis.study.conduct.as_run import AsRun
from muster_analysis.study.factors import UNKNOWN
from muster_analysis.study.frames import Frames
from muster_analysis.study.rows import VOID, Rows
from muster_station.plan.crew import HABITUATION
from muster_station.protocol.schedule import slots

DISPOSITIONS = ("pending", "decided", "undecided", "barred", "not_run")


@dataclass(frozen=True)
class Attendance:
    """The subjects of one visit. All but `late` add up to the crew."""

    visit: int
    finished: int
    open: int
    left: int
    missed: int
    to_come: int
    late: int


@dataclass(frozen=True)
class CrewGroup:
    group: str
    subjects: int
    quota: int | None = None


@dataclass(frozen=True)
class Progress:
    planned: int
    registered: int
    """Without second registrations and erased subjects."""
    started: int
    completers: int
    """Subjects who finished every visit."""
    withdrawn: int
    erased: int
    visits: tuple[Attendance, ...]
    composition: dict[str, tuple[CrewGroup, ...]]
    """The registered subjects, by each demographic field."""
    habituation: dict[str, tuple[CrewGroup, ...]]
    """By system."""

    @property
    def finished_visits(self) -> int:
        return sum(visit.finished for visit in self.visits)


@dataclass(frozen=True)
class DispositionCounts:
    """One kind of transaction on one system."""

    kind: str
    impostor_level: int | None
    dispositions: dict[str, int]
    """Of planned transactions, by the names in `DISPOSITIONS`."""
    not_run_reasons: dict[str, int]
    extra: int
    """Further and repeated enrolments, outside the plan's count."""
    void: int
    """Each was repeated, so they too are outside the plan's count."""

    @property
    def planned(self) -> int:
        return sum(self.dispositions.values())


@dataclass(frozen=True)
class Reconciliation:
    """`expected` = the lines' planned transactions + `erased` + `unexplained`."""

    lines: tuple[DispositionCounts, ...]
    expected: int
    """From the plan and the crew alone."""
    erased: int
    """Impostor transactions that went with their erased target."""
    unexplained: int


@dataclass(frozen=True)
class Balance:
    """Counts of visits, over the orders actually run."""

    positions: dict[str, tuple[int, ...]]
    """For each system, from position 1."""
    predecessors: dict[str, dict[str, int]]
    """For each system, how often each other one came just before."""


def completers(frames: Frames) -> list[str]:
    planned = len(frames.plan.visits)
    finished = frames.visits.filter(pl.col("visit") <= planned, state="finished")
    counts = finished.group_by("subject").agg(pl.col("visit").n_unique())
    return sorted(counts.filter(visit=planned)["subject"])


def progress(frames: Frames) -> Progress:
    crew, visits = frames.subjects.height, frames.visits
    facts = frames.facts.join(frames.subjects, "subject", "semi")
    last = max([len(frames.plan.visits), *visits["visit"].unique()])

    def shares(
        values: Counter[str], groups: tuple[str, ...], quotas: dict[str, int]
    ) -> tuple[CrewGroup, ...]:
        wanted = {group.casefold(): quota for group, quota in quotas.items()}
        values = values + Counter({UNKNOWN: crew - values.total()})
        labels = dict.fromkeys((*groups, *sorted(values)))
        return tuple(
            CrewGroup(label, values[label], wanted.get(label.casefold())) for label in labels
        )

    def known(topic: str, about: str) -> pl.Series:
        return facts.filter(topic=topic, about=about)["value"].drop_nulls()

    return Progress(
        frames.plan.crew.size,
        crew,
        visits.drop_nulls("checked_in_at")["subject"].n_unique(),
        len(completers(frames)),
        int((known("status", "withdrawn") == "1").sum()),
        frames.erased,
        tuple(_attendance(n, visits.filter(visit=n), crew) for n in range(1, last + 1)),
        {
            name: shares(Counter(map(f.group_of, known("demographic", name))), f.groups, f.quotas)
            for name, f in AsRun(frames).plan.crew.fields.items()
        },
        {
            name: shares(Counter(known("habituation", name)), HABITUATION, {})
            for name in frames.systems
        },
    )


def _attendance(number: int, visits: pl.DataFrame, crew: int) -> Attendance:
    states = Counter(visits["state"])
    held = (states[state] for state in ("finished", "open", "left", "missed"))
    return Attendance(number, *held, crew - visits.height, visits.filter(timing="late").height)  # type: ignore[call-arg]


def reconciliation(frames: Frames, rows: Rows) -> dict[str, Reconciliation]:
    columns = ("system", "kind", "impostor_level", "purpose", "disposition", "reason")
    tally = rows.transactions.group_by(columns).len().sort(columns)
    expected, emptied, found = _expected(frames), _emptied(frames), {}
    for system in frames.systems:
        own = tally.filter(system=system)
        kinds = own.group_by("kind", "impostor_level", maintain_order=True)
        lines = tuple(_line(kind, level, part) for (kind, level), part in kinds)
        missing = expected[system] - sum(line.planned for line in lines)
        erased = emptied[system]
        found[system] = Reconciliation(lines, expected[system], erased, missing - erased)
    return found


def _line(kind: str, level: int | None, tally: pl.DataFrame) -> DispositionCounts:
    planned = tally.filter(~VOID, purpose="planned")
    return DispositionCounts(
        kind,
        level,
        {name: int(planned.filter(disposition=name)["len"].sum()) for name in DISPOSITIONS},
        dict(planned.filter(disposition="not_run").select("reason", "len").rows()),
        int(tally.filter(~VOID, purpose="extra")["len"].sum()),
        int(tally.filter(VOID)["len"].sum()),
    )


def _emptied(frames: Frames) -> Counter[str]:
    """By system, the remaining subjects' transactions that went with an erased target."""
    if not frames.erased:
        return Counter()
    places = frames.read("erased_slots").rename({"visit_id": "id"})
    return Counter(places.join(frames.visits, "id", "semi")["system"])


def _expected(frames: Frames) -> Counter[str]:
    """A visit that has begun keeps its plan; one to come follows the current plan."""
    held = Counter(frames.visits.select("plan_version", "visit").rows())
    for number in range(1, len(frames.plan.visits) + 1):
        begun = frames.visits.filter(visit=number).height
        held[max(frames.plans), number] += frames.subjects.height - begun
    expected: Counter[str] = Counter()
    for (version, number), visits in held.items():
        plan = frames.plans[version]
        for name in plan.systems:
            expected[name] += visits * len(slots(plan, number, name))
    return expected


def balance(frames: Frames) -> Balance:
    systems, order = frames.systems, frames.device_order
    places = Counter(order.select("system", "position").rows())
    after = Counter(order.select("system", "predecessor").rows())
    last = max(len(plan.systems) for plan in frames.plans.values())
    return Balance(
        {name: tuple(places[name, n] for n in range(1, last + 1)) for name in systems},
        {
            name: {other: after[name, other] for other in systems if other != name}
            for name in systems
        },
    )
