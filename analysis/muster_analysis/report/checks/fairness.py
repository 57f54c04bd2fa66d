"""Whether the systems were treated alike, as the test really ran (7.1.2 and 7.1.3.4)."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import combinations

import polars as pl

from muster_analysis.presentation.cells import listed
from muster_analysis.report.checks.conduct import NOTHING_YET
from muster_analysis.report.findings import Finding
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.stats.wording import counted, percent, share
from muster_analysis.study.frames import attach
from muster_station.plan.difference import differences
from muster_station.plan.values import in_language

_LIKE_SHARE = 0.2
_LIKE_DELAY_S = 300
_LIKE_PRACTICE = 0.5
_LIKE_LENGTH = 3, 100
"""Scripts differ if one is this many times as long as another, and longer by this many letters."""
_FEWEST_HELPED = 3
_HELP = {
    "Help was given": (("guidance", "extra_guidance"), _LIKE_SHARE),
    "Help beyond the policy was given": (("extra_guidance",), 0.1),
}


def _unlike(source: ScenarioSource, what: str, figures: str) -> Finding:
    """A supplier learns that the systems were treated differently, but no rival's figures."""
    return Finding("open", f"{what}." if source.supplier else f"{what}: {figures}.")


def _each(values: Mapping[str, float], shown: Callable[[float], str]) -> str:
    return listed(f"{shown(value)} on {name}" for name, value in values.items())


def _spread(values: Mapping[str, float]) -> float:
    return max(values.values(), default=0) - min(values.values(), default=0)


def _used(source: ScenarioSource) -> dict[str, pl.DataFrame]:
    """The transactions that were run, by system. A rival's are among them."""
    parts = {name: source.run.filter(system=name) for name in source.frames.systems}
    return {name: rows for name, rows in parts.items() if rows.height}


def training(source: ScenarioSource) -> Iterator[Finding]:
    """It goes by what each system's users were given, whatever the plan says now."""
    if not (used := _used(source)):
        yield NOTHING_YET
        return
    frames, instructed, practice, letters = source.frames, {}, {}, {}
    given = frames.events.filter(kind="training").unique(["subject", "system"], keep="first")
    given = attach(given, frames.visits.select("plan_version", visit_id="id"), "visit_id")
    for name, rows in used.items():
        own = given.filter(system=name).join(rows, "subject", "semi")
        plans = (frames.plans[version] for version in own["plan_version"])
        scripts = [in_language(p.systems[name].training.script, p.crew.language) for p in plans]
        users = rows["subject"].n_unique()
        instructed[name] = sum(map(bool, scripts)) / users
        practice[name] = float(own["value"].cast(pl.Float64).sum()) / users
        letters[name] = max(map(len, scripts), default=0)
    if _spread(instructed) > _LIKE_SHARE:
        what = "Unequal shares of the users were instructed"
        yield _unlike(source, what, _each(instructed, percent))
    elif (_spread(letters) > _LIKE_LENGTH[1]) and (
        max(letters.values()) > _LIKE_LENGTH[0] * min(letters.values())
    ):
        figures = _each(letters, "{:,} letters".format)
        yield _unlike(source, "The training scripts are far from equal in length", figures)
    if _spread(practice) >= _LIKE_PRACTICE:
        what = "The mean numbers of practice transactions differ"
        yield _unlike(source, what, _each(practice, "{:.3g}".format))


def training_delay(source: ScenarioSource) -> Iterator[Finding]:
    systems = source.results.systems.values()
    if not any(s.plan.training.script or s.plan.training.practice for s in systems):
        yield Finding("not applicable", "There is no training.")
        return
    means = {s.label: mean for s in systems if (mean := s.training_delay_s.mean) is not None}
    trained = {system.name for system in systems if system.label in means}
    if untrained := [name for name in source.frames.systems if name not in trained]:
        yield _unlike(source, "Some systems were not used after any training", listed(untrained))
    elif _spread(means) > _LIKE_DELAY_S:
        what = f"The mean delays after training differ by over {_LIKE_DELAY_S} s"
        yield _unlike(source, what, _each(means, "{:,.0f} s".format))


def guidance(source: ScenarioSource) -> Iterator[Finding]:
    if not (used := _used(source)):
        yield NOTHING_YET
    for what, (kinds, like) in _HELP.items():
        helped = source.frames.events.filter(pl.col("kind").is_in(kinds))["transaction_id"]
        ids = helped.drop_nulls().to_list()
        counts = {name: int(rows["id"].is_in(ids).sum()) for name, rows in used.items()}
        shares = {name: count / used[name].height for name, count in counts.items()}
        if _spread(shares) > like and counts[max(shares, key=shares.__getitem__)] >= _FEWEST_HELPED:
            figures = listed(
                f"{share(n, used[name].height)} on {name}" for name, n in counts.items()
            )
            yield _unlike(source, f"{what} in unequal shares of the transactions", figures)
            return


def limits(source: ScenarioSource) -> Iterator[Finding]:
    """In each version of the plan that was used. The samples for a reference are no limit."""
    if source.run.is_empty():
        yield NOTHING_YET
    keys: dict[str, None] = {}
    for version in source.run["plan_version"].unique().sort():
        efforts = [
            system.model_dump(
                include={"enrolment", "recognition"}, exclude={"enrolment": {"samples"}}
            )
            for system in source.frames.plans[version].systems.values()
        ]
        for one, other in combinations(efforts, 2):
            keys |= {".".join(map(str, key)): None for key, _, _ in differences(one, other)}
    if keys:
        yield _unlike(source, "The systems ran under different limits", listed(keys))


def order(source: ScenarioSource) -> Iterator[Finding]:
    positions = source.results.balance.positions
    visits = sum(counts[0] for counts in positions.values())
    if not visits:
        yield NOTHING_YET
    elif never := [name for name in source.planned if not positions[name][0]]:
        yield Finding("open", f"In {counted(visits, 'visit')}, {listed(never)} never came first.")
    else:
        yield from _uneven(source, "positions")


def positions(source: ScenarioSource) -> Iterator[Finding]:
    if source.run.is_empty():
        yield NOTHING_YET
        return
    for name in source.planned:
        counts = source.results.balance.positions[name]
        if never := [str(place) for place, count in enumerate(counts, 1) if not count]:
            yield Finding("open", f"{name} never took position {' or '.join(never)}.")
    yield from _uneven(source, "positions")


def predecessors(source: ScenarioSource) -> Iterator[Finding]:
    if source.run.is_empty():
        yield NOTHING_YET
        return
    for name in source.planned:
        counts = source.results.balance.predecessors[name]
        if never := sorted(source.alias(other) for other, count in counts.items() if not count):
            yield Finding("open", f"{name} never came just after {' or '.join(never)}.")
    yield from _uneven(source, "predecessors")


def _uneven(source: ScenarioSource, what: str) -> Iterator[Finding]:
    return (Finding("open", str(flag)) for flag in source.uneven_order(what))


def order_effects(source: ScenarioSource) -> Iterator[Finding]:
    met = source.frames.device_order.join(source.run, ["visit_id", "system"], "semi")
    places = Counter(met.unique(["system", "position"])["system"])
    if not places:
        yield NOTHING_YET
    elif fixed := [name for name in source.planned if places[name] < 2]:
        yield Finding("open", f"No effect of the order can show: {listed(fixed)} had one position.")
