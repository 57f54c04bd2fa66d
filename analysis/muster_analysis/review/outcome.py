"""What the review has changed: its counts, and the headline rates with and without it (6.2.9)."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from muster_analysis.offline.measures import RunMeasures, measure
from muster_analysis.stats.rates import Rate
from muster_analysis.study import Frames, Results
from muster_analysis.study.system import SystemResults
from muster_station.store.offline import runs, samples
from muster_station.store.offline.records import Origin
from muster_station.store.records import reviews
from muster_station.store.records.reviews import Review
from muster_station.store.snapshot import Snapshot

_HEADLINE = ("fte", "fta", "fnmr", "fmr", "fnir", "fpir", "frr", "far")


@dataclass(frozen=True)
class Change:
    label: str
    key: str
    before: Rate | None
    after: Rate


def live(results: Results) -> dict[str, list[Change]]:
    """By system. Before is the same data with no verdict given, so later visits are in both."""
    snapshot = results.frames.snapshot
    with reviews.undone(snapshot):
        earlier = Results(Frames(snapshot), pool=results.pooled).systems
        before = {label: _headline(system) for label, system in earlier.items()}
    changes: dict[str, list[Change]] = {}
    for label, system in results.systems.items():
        was, now = before.get(label, {}), _headline(system)
        keys = [key for key in now if key in (*system.meaningful, "iapar")]
        changes.setdefault(system.name, []).extend(
            Change(label, key, was.get(key), now[key]) for key in keys
        )
    return changes


def _headline(system: SystemResults) -> dict[str, Rate]:
    rates: dict[str, Rate] = {k: system.rates[k] for k in _HEADLINE if k in system.rates}
    if system.attacks and (worst := system.attacks.rate("iapar")) is not None:
        rates["iapar"] = worst
    return rates


def bears(review: Review, origin: Origin) -> bool:
    """A verdict on the study's records bears on its exported corpus too."""
    return review.place == origin.place if review.place else origin.own


def offline(study: Snapshot, current: Mapping[str, RunMeasures]) -> Iterator[Change]:
    """Before is the last such run ahead of the first verdict that changed its samples."""
    made = {event.detail: event.id for event in reversed(study.events.of_kind(runs.EVENT))}
    for label, now in current.items():
        setup = now.setup
        if samples.needs_new_export(study, setup):  # It does not show what the verdicts did.
            continue
        given = (review for review in reviews.every(study) if bears(review, setup.origin))
        changed = [review.id for review in given if review.verdict != "sound"]
        if not changed or made.get(now.run.id, "") < changed[0]:
            continue
        earlier = {}
        for file in runs.files(study.folder):
            with runs.RunFile(file) as run:
                if run.is_finished and made.get(run.id, "~") < changed[0]:
                    its = run.setup()
                    if (its.system, its.origin.place, its.maker) == (
                        setup.system,
                        setup.origin.place,
                        setup.maker,
                    ):
                        earlier[made[run.id]] = file
        rates = (
            measure(runs.load(earlier[max(earlier)]), study.plan.analysis).rates if earlier else {}
        )
        for key in ("fte", "fta", "fnmr", "fmr"):
            if key in now.rates:
                yield Change(label, key, rates.get(key), now.rates[key])
