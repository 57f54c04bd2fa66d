"""From a system's answer to a decision, and the answers that are no result."""

import math

import pytest

from muster_station.plan.score_rule import ScoreRule
from muster_station.ports import Answer, Candidate, Enrolled, Request
from muster_station.protocol.decision import SearchResult, fault_in, searched, verified

SIMILARITY, DISTANCE = ScoreRule("similarity", 5, 0, 10), ScoreRule("distance", 5, 0, 10)
ITS_OWN = ScoreRule("similarity", None)
REQUEST = Request(15, tuple(map(Enrolled, "xyz")), collected=1, needed=3)


def listing(handles, *scores):
    return tuple(map(Candidate, handles, scores))


def test_a_score_at_the_threshold_matches_in_both_directions():
    assert [SIMILARITY.matches(score) for score in (4.99, 5, 5.01)] == [False, True, True]
    assert [DISTANCE.matches(score) for score in (4.99, 5, 5.01)] == [True, True, False]


@pytest.mark.parametrize("said", [True, False])
@pytest.mark.parametrize("score", [1, 9])
def test_the_threshold_decides_and_without_one_the_system_does(said, score):
    answer = Answer("compared", score=score, accepted=said)
    assert (verified(answer, SIMILARITY), verified(answer, ITS_OWN)) == (score == 9, said)


def test_a_score_may_be_at_either_end_of_its_range():
    scores = (-0.01, 0, 10, 10.01, math.nan)
    assert [score for score in scores if not SIMILARITY.fault_in(score)] == [0, 10]
    assert ITS_OWN.fault_in(math.inf)


def test_a_verification_needs_whatever_is_to_decide_it():
    score, word = Answer("compared", score=7), Answer("compared", accepted=True)
    assert "no decision" in fault_in(score, "verify", REQUEST, ITS_OWN)
    assert "no score" in fault_in(word, "verify", REQUEST, SIMILARITY)
    assert fault_in(score, "verify", REQUEST, SIMILARITY) is None
    assert fault_in(word, "verify", REQUEST, ITS_OWN) is None


def test_an_enrolment_gets_no_more_samples_than_the_plan_allows():
    last = Request(15, (), collected=2, needed=3)
    assert fault_in(Answer("acquired"), "enrol", REQUEST, SIMILARITY) is None
    assert "more than the 3" in fault_in(Answer("acquired"), "enrol", last, SIMILARITY)


@pytest.mark.parametrize(
    ("candidates", "rule", "fault"),
    [
        ((), SIMILARITY, None),
        (listing("xyz", 9, 9, 1), SIMILARITY, None),
        (listing("xy", 1, 9), DISTANCE, None),
        (listing("xy", None, None), ITS_OWN, None),
        (listing("xx", 9, 8), SIMILARITY, "twice"),
        (listing("xq", 9, 8), SIMILARITY, "not in the gallery"),
        (listing("xy", None, None), SIMILARITY, "no score"),
        (listing("xy", 9, None), ITS_OWN, "no score"),
        (listing("xyz", 8, 9, 1), SIMILARITY, "best first"),
        (listing("xy", 9, 1), DISTANCE, "best first"),
        (listing("xy", 9, -1), SIMILARITY, "declared range"),
    ],
)
def test_a_candidate_list_is_checked(candidates, rule, fault):
    found = fault_in(Answer("compared", candidates=candidates), "identify", REQUEST, rule)
    assert fault in found if fault else found is None


@pytest.mark.parametrize(
    ("candidates", "rank", "search"),
    [
        ((), 1, SearchResult(False, None, None, None, False)),
        (listing("xy", 5, 1), 1, SearchResult(True, 1, 5, 5, True)),
        (listing("xy", 4, 1), 1, SearchResult(False, 1, 4, 4, False)),
        (
            listing("xyz", 9, 9, 3),
            1,
            SearchResult(True, 2, 9, 9, False),
        ),  # Ties count against the mate.
        (listing("yx", 9, 8), 1, SearchResult(True, 2, 8, 9, False)),
        (listing("yx", 9, 8), 2, SearchResult(True, 2, 8, 9, True)),
        (listing("yx", 9, 4), 2, SearchResult(True, 2, 4, 9, False)),
        (listing("yz", 9, 4), 2, SearchResult(True, None, None, 9, False)),
        (listing("xy", None, None), 1, SearchResult(True, 1, None, None, True)),
    ],
)
def test_the_mate_is_found_at_the_threshold_and_within_the_rank(candidates, rank, search):
    assert searched(candidates, "x", SIMILARITY, rank) == search
