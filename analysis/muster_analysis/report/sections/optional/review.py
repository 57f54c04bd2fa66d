"""The review of the ground truth: its criteria, its counts, and what it changed (6.2.9)."""

from muster_analysis.offline.results import OfflineResults
from muster_analysis.presentation import people_chart
from muster_analysis.presentation.tables import review as tables
from muster_analysis.report.sections.source import ScenarioSource, TechnologySource
from muster_analysis.report.writer import Writer
from muster_analysis.review import outcome, people
from muster_analysis.review.records import StudyReview
from muster_analysis.stats.wording import counted, share
from muster_analysis.study.rows import RUN
from muster_station.errors import MusterError
from muster_station.store.records import reviews
from muster_station.store.records.reviews import Review
from muster_station.store.snapshot import Snapshot

_TITLE = "Review of the ground truth"
_METHOD = (
    "Muster ranked what looked wrong by the criteria below, from the scores of all systems "
    "together. It mixed as many trials into the queue at random, since removing only errors would "
    "flatter a product. A person gave each verdict, in a viewer that shows no system, score or "
    "outcome. A low score or a poor sample is not among the reasons for a removal."
)


def write(out: Writer, source: ScenarioSource) -> None:
    out.heading(_TITLE)
    if not _described(
        out, [review for review in reviews.every(source.snapshot) if not review.place]
    ):
        return
    voided = [system for system in reviews.voided(source.snapshot) if source.may_see(system)]
    made = source.frames.transactions.filter(RUN)["system"]
    total = len(voided) + sum(map(source.may_see, made))
    out.facts({"Transactions voided by the review": share(len(voided), total)})
    changes = outcome.live(source.results)
    shown = (change for name in source.planned for change in changes.get(name, ()))
    out.show(tables.changes("Headline rates before and after the review", shown))
    out.say("Before is the same data without the verdicts, and without the repeats of their voids.")
    own = StudyReview(source.frames)
    try:
        left = len(own.suspects())
    except MusterError:  # A damaged offline run, which the offline heading reports.
        return
    if left:
        out.say(f"{counted(left, 'suspected error')} had no verdict yet.", "warning")
    out.figures(people_chart.figure(list(people.of_study(own, source.planned)), named=False))


def write_technology(out: Writer, source: TechnologySource) -> None:
    out.heading(_TITLE)
    origins = [found.setup.origin for found in source.runs.values()]
    given = [r for r in reviews.every(source.snapshot) if any(outcome.bears(r, o) for o in origins)]
    if _described(out, given):
        offline_rates(out, source.snapshot, source.results)


def offline_rates(out: Writer, study: Snapshot, results: OfflineResults) -> None:
    if changes := list(outcome.offline(study, results.runs)):
        out.heading("Before and after the review")
        out.show(tables.changes("Offline rates before and after the review", changes))


def _described(out: Writer, given: list[Review]) -> bool:
    if not given:
        out.say("No review was recorded, so no sample's label was checked by eye or ear.")
        return False
    out.say(_METHOD)
    out.show(tables.criteria())
    out.show(tables.counts(given))
    if (drawn := sum(review.origin == "random" for review in given)) < len(given) / 2:
        out.say(
            f"Only {drawn:,} of the {len(given):,} verdicts were on trials drawn at random, so "
            "the rates after the review may flatter the systems.",
            "warning",
        )
    return True
