"""What the record makes of one answer."""

import pytest

from muster_station.errors import SystemFailure
from muster_station.plan.systems import SystemPlan
from muster_station.ports import Answer, Candidate, Enrolled, Request, Sample
from muster_station.protocol.presentation import Presented, failed, judge
from muster_station.protocol.transaction import Rules, State, advance
from tests.support.lab import puppet

SYSTEM = SystemPlan.model_validate(puppet())
REQUEST = Request(15, tuple(map(Enrolled, "xyz")))
SAMPLE = Sample(b"sample", "image/png")


@pytest.mark.parametrize(
    ("stage", "sample", "waited_s", "duration_s", "presented"),
    [
        (None, None, 1, 2, Presented("not_acquired", 1, 2, "quality")),
        ("detection", None, 14.5, None, Presented("not_acquired", 14.5, None, "detection")),
        ("detection", None, 14.96, 0, Presented("timed_out", 14.96, None, "detection")),
        ("detection", None, 10, 5, Presented("timed_out", 10, 5, "detection")),
        ("detection", SAMPLE, 15, 0, Presented("not_acquired", 15, 0, "detection")),
    ],
)
def test_a_device_has_timed_out_if_it_gives_up_empty_handed_at_the_limit(
    stage, sample, waited_s, duration_s, presented
):
    answer = Answer("not_acquired", stage, sample=sample, waited_s=waited_s, duration_s=duration_s)
    assert judge(answer, "verify", REQUEST, SYSTEM, None) == presented


@pytest.mark.parametrize(
    ("stage", "sample", "failure", "excused"),
    [
        ("detection", None, None, True),
        ("detection", None, SystemFailure("No answer", hung=True), True),
        ("detection", None, SystemFailure("A crash"), False),
        ("detection", SAMPLE, None, False),
        ("quality", None, None, False),
    ],
)
def test_a_cancel_excuses_only_what_never_began(stage, sample, failure, excused):
    answer = Answer("not_acquired", stage, sample=sample)
    presented = (
        failed(answer, failure) if failure else judge(answer, "verify", REQUEST, SYSTEM, None)
    )
    assert presented.saw_nothing == excused


@pytest.mark.parametrize(
    ("mate", "top", "outcome", "final", "score", "rank"),
    [
        ("x", 50, "match", True, 50, 1),
        ("x", 49, "non_match", False, 49, 1),
        ("y", 50, "non_match", True, 10, 2),
        (None, 50, "match", True, None, None),
        (None, 49, "non_match", False, None, None),
    ],
)
def test_a_search(mate, top, outcome, final, score, rank):
    answer = Answer("compared", candidates=(Candidate("x", top), Candidate("y", 10)))
    judged = judge(answer, "identify", REQUEST, SYSTEM, mate)
    assert (judged.outcome, judged.final) == (outcome, final)
    row = advance(Rules(SYSTEM.recognition), State(), judged).attempt_end
    assert (row.score, row.mate_rank, row.top_score, row.gallery_size) == (score, rank, top, 3)
