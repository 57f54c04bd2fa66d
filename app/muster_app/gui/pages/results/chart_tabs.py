"""The tabs that have charts. They are apart, so that the others need not wait for Matplotlib."""

from collections.abc import Iterable, Iterator

from muster_analysis.presentation import cells, det_chart, drawing, figures, topics
from muster_analysis.presentation.model import Figure, Table
from muster_analysis.presentation.tables import (
    conditions,
    conduct,
    differentials,
    overview,
    rates,
    scores,
)
from muster_analysis.study import NAMES, Results, SystemResults
from muster_app.gui.pages.results.messages import Plot, Remark, Topic

_TONES = {"supported": "good", "rejected": "bad", "undecided": "info"}


def shown(topic: Topic, results: Results, system: SystemResults) -> Iterator[Table | Plot | Remark]:
    if topic == "scores":
        yield from _plots(figures.det([system]))
        yield from _plots(figures.cmc(scores.searched([system])))
        yield from topics.scores_and_ranks([system])
    elif topic == "times":
        systems = list(results.systems.values())
        yield from map(Remark, overview.verdicts(results))
        yield from overview.side_by_side(systems, short=True)
        yield from _plots(figures.det(systems, det_chart.SMALL_IN))
        yield from topics.comparisons(results)
    elif topic == "conditions":
        systems = list(results.systems.values())
        yield from _plots(figures.by_level(systems))
        yield from topics.by_condition(systems)
        yield conditions.between_systems(results.comparisons_by_level)
    elif topic == "room":
        yield conduct.room(results)
        yield conditions.room(results)
        yield from _plots(figures.room(results.room))
    else:
        yield from _claims(results)


def of_groups(system: SystemResults, factor: str) -> Iterator[Table | Plot]:
    named = [differentials.Named.of(system, system.differentials_by(factor))]
    yield differentials.findings(named)
    yield from _plots(figures.differentials(named))


def _claims(results: Results) -> Iterator[Table | Plot | Remark]:
    if not (results.claims or results.plan.profile.name):
        yield Remark("The plan states no claim, such as FAR below 1%.")
    for judged in results.claims:
        advice = "Stop: this claim is settled. " if judged.final else "Continue testing. "
        is_advised = judged.sequential and not judged.withdrawn
        text = advice + judged.sentence if is_advised else judged.sentence
        tone = "warning" if judged.changed_after_outcomes else _TONES[judged.verdict.value]
        yield Remark(text, tone)
        yield from _plots(figures.wald([judged]))
        rows = [(NAMES[judged.claim.measure], judged.rate)]
        yield rates.listing(cells.claim(judged), ["All data so far"], rows, results.plan.analysis)


def _plots(drawn: Iterable[Figure]) -> list[Plot]:
    return [Plot(figure.caption, figure.svg, drawing.ROLES) for figure in drawn]
