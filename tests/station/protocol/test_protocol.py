from collections import Counter
from datetime import date
from itertools import combinations, pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muster_station.errors import MusterError
from muster_station.plan.load import parse_plan
from muster_station.plan.systems import Duration, EnrolmentEffort, RecognitionEffort
from muster_station.protocol import transaction as rules
from muster_station.protocol.blocks import Block
from muster_station.protocol.order import next_order, williams
from muster_station.protocol.presentation import Presented
from muster_station.protocol.pseudonyms import parse_badge, pseudonym
from muster_station.protocol.schedule import Slot, in_sequence, is_outsider, slots, window
from muster_station.protocol.targets import choose_target
from muster_station.protocol.trial_kinds import ENROLMENT, GENUINE, IMPOSTOR, INFORMED, TRAINED
from tests.support.lab import puppet_plan

quick = settings(derandomize=True, max_examples=200, deadline=None)


def balance(orders):
    positions = Counter(cell for order in orders for cell in enumerate(order))
    return positions, Counter(pair for order in orders for pair in pairwise(order))


@pytest.mark.parametrize("n", range(2, 8))
def test_orders_are_exactly_even_at_every_multiple_of_the_rows(n):
    systems, run, chance = list("abcdefg"[:n]), Counter(), Random(n)
    rows = len(williams(systems))
    assert rows == (2 * n if n % 2 else n)
    for subject in range(1, 3 * rows + 1):
        run[next_order(systems, {(row, row): run[row] for row in run}, chance)] += 1
        assert max(run.values()) - min(run[row] for row in williams(systems)) <= 1
        if subject % rows == 0:
            positions, pairs = balance(list(run.elements()))
            assert (len(positions), set(positions.values())) == (n * n, {subject // n})
            assert (len(pairs), set(pairs.values())) == (n * (n - 1), {subject // n})


def test_a_row_that_was_cut_short_is_handed_out_again():
    rows = williams("abcd")
    run = Counter([(rows[0], rows[0][:2]), *((row, row) for row in rows[1:])])
    assert next_order("abcd", run, Random(0)) == rows[0]


@pytest.mark.parametrize("n", [3, 4, 5])
@pytest.mark.parametrize("put_off", [False, True])
def test_the_rows_keep_changing_while_a_system_is_down_or_put_off(n, put_off):
    systems, chance = "abcde"[:n], Random(n)
    rows = williams(systems)
    run, given = Counter((row, row) for row in rows[1:]), []
    for _ in range(60):
        given.append(next_order(systems, run, chance))
        run[given[-1], (*(name for name in given[-1] if name != "a"), *["a"] * put_off)] += 1
    others = Counter(tuple(name for name in row if name != "a") for row in given)
    for one, other in combinations(systems[1:], 2):
        ahead = sum(count for o, count in others.items() if o.index(one) < o.index(other))
        assert 20 <= ahead <= 40


def test_one_system_has_one_order():
    assert williams(["a"]) == [("a",)]


def test_targets_are_even_new_and_never_the_subject():
    crew, claims, chance = [f"s{n}" for n in range(25)], Counter(), Random(1)
    own = {subject: Counter() for subject in crew}
    for _visit in range(2):
        for subject in crew:
            for _ in range(2):
                target = choose_target(crew, claims, own[subject], {subject}, chance)
                assert target != subject and not own[subject][target]
                claims[target] += 1
                own[subject][target] += 1
    assert max(claims.values()) - min(claims.values()) <= 2
    assert choose_target(["s0"], {}, {}, {"s0"}, chance) is None


def test_a_new_pair_comes_before_an_even_spread_and_then_the_pairs_go_round():
    claims = {"a": 0, "b": 5, "c": 9}
    for own, target in (({}, "a"), ({"a": 1}, "b"), ({"a": 2, "b": 2, "c": 1}, "c")):
        assert choose_target("abc", claims, own, (), Random(0)) == target


@pytest.mark.parametrize(
    ("mode", "outsider", "genuine", "impostor"),
    [
        ("verification", False, 2, 3),
        ("closed_set", False, 2, 0),
        ("open_set", False, 5, 0),
        ("open_set", True, 0, 5),
    ],
)
def test_what_a_visit_holds_in_each_mode(mode, outsider, genuine, impostor):
    plan = parse_plan(puppet_plan({"systems.a.mode": mode}, genuine=2, impostor=3))
    found = [slot.trial for slot in slots(plan, 2, "a", outsider=outsider)]
    assert found == [GENUINE] * genuine + [IMPOSTOR] * impostor


@pytest.mark.parametrize("percent", [10, 25, 29, 50, 70])
def test_the_outsiders_are_their_share_of_every_crew_rounded_down(percent):
    outsiders = 0
    for subjects in range(200):
        outsiders += is_outsider(percent / 100, outsiders, subjects)
        assert outsiders == percent * (subjects + 1) // 100


def test_a_visit_is_due_on_the_first_and_the_last_day_of_its_window():
    due = window(parse_plan(puppet_plan()).visits[1], date(2027, 3, 1))
    timings = [due.timing(date(2027, 3, 1 + day)) for day in (6, 7, 14, 15)]
    assert timings == ["early", "due", "due", "late"]


def test_zero_effort_trials_are_mixed_in_and_higher_levels_come_last():
    trials, system = (
        (TRAINED, GENUINE, IMPOSTOR, ENROLMENT, INFORMED),
        parse_plan(puppet_plan()).systems["a"],
    )
    planned = [Slot(trial, Block("a")) for trial in trials]
    sequences = {
        tuple(slot.trial for _, slot in in_sequence(planned, system, Random(seed)))
        for seed in range(30)
    }
    assert len(sequences) == 2
    for sequence in sequences:
        assert sequence[0].kind == "enrolment"
        assert [slot.impostor_level for slot in sequence[3:]] == [2, 3]


@quick
@given(st.integers(1, 9999), st.integers(1, 4), st.integers(1, 9))
def test_one_slip_never_gives_another_badge(number, place, shift):
    badge = pseudonym(number)
    assert parse_badge(f" {badge.lower()}\n") == badge
    wrong_digit = badge[:place] + str((int(badge[place]) + shift) % 10) + badge[place + 1 :]
    swapped = badge[:place] + badge[place + 1] + badge[place] + badge[place + 2 :]
    for slip in {wrong_digit, swapped, badge[:place] + badge[place + 1 :]} - {badge}:
        with pytest.raises(MusterError):
            parse_badge(slip)


def play(of, *outcomes):
    state, attempts = rules.State(), []
    for index, outcome in enumerate(outcomes, 1):
        presented = outcome if isinstance(outcome, Presented) else Presented(outcome, 1, 0.5)
        step = rules.advance(of, state, rules.within_time(of, state, presented))
        state = step.state
        attempts += [step.attempt_end.outcome] if step.attempt_end else []
        assert (step.verdict is not None) == (index == len(outcomes))
    return attempts, step.verdict


RECOGNITION = rules.Rules(RecognitionEffort(presentations_per_attempt=2))


@pytest.mark.parametrize(
    ("outcomes", "attempts", "disposition", "accepted"),
    [
        ("match", "match", "decided", True),
        ("not_acquired match", "match", "decided", True),
        ("non_match non_match match", "non_match non_match match", "decided", True),
        ("non_match timed_out timed_out", "non_match not_acquired not_acquired", "decided", False),
        ("not_acquired " * 6, "not_acquired " * 3, "undecided", False),
        ("non_match system_failure", "non_match not_acquired", "undecided", False),
    ],
)
def test_recognition(outcomes, attempts, disposition, accepted):
    made, verdict = play(RECOGNITION, *outcomes.split())
    assert (made, verdict.disposition, verdict.accepted) == (
        attempts.split(),
        disposition,
        accepted,
    )


def test_the_clock_starts_at_the_first_presentation_and_ends_at_the_decision():
    nobody = Presented("timed_out", 15, None, "detection")
    assert play(RECOGNITION, nobody, "non_match", "match")[1].duration_s == 0.5 + 1 + 0.5
    assert play(RECOGNITION, nobody, nobody, nobody)[1].duration_s is None
    blind = rules.Rules(RECOGNITION.effort, least_attempts=3)
    assert play(blind, "match", "non_match", "non_match")[1] == play(RECOGNITION, "match")[1]


def test_a_match_after_the_time_limit_is_no_match():
    of = rules.Rules(RecognitionEffort(transaction_s=Duration(most=2.5)))
    attempts, verdict = play(of, "non_match", "match")
    assert (attempts, verdict.accepted, verdict.reason) == (
        ["non_match", "not_acquired"],
        False,
        "time_limit",
    )


def test_an_enrolment_attempt_starts_afresh():
    of = rules.Rules(EnrolmentEffort(samples=2, presentations_per_attempt=2))
    state = rules.advance(of, rules.State(), Presented("acquired")).state
    assert state.collected == 1
    state = rules.advance(of, state, Presented("not_acquired")).state
    assert (state.attempt, state.collected) == (2, 0)


@pytest.mark.parametrize(
    ("combine", "accepted"), [("all", False), ("majority", True), ("any", True)]
)
def test_every_level_is_run_and_the_declared_rule_combines_them(combine, accepted):
    of = rules.Rules(RecognitionEffort(attempts_per_transaction=1), levels=3, combine=combine)
    assert play(of, "match", "non_match", "match")[1].accepted is accepted


@quick
@given(st.data(), st.integers(1, 3), st.integers(1, 3), st.integers(1, 3), st.booleans())
def test_a_transaction_always_ends_within_its_limits(data, presentations, attempts, levels, blind):
    effort = RecognitionEffort(
        presentations_per_attempt=presentations, attempts_per_transaction=attempts
    )
    of, state = rules.Rules(effort, attempts if blind else 1, levels), rules.State()
    kinds = st.sampled_from(["match", "non_match", "not_acquired", "not_detected", "timed_out"])
    ended = 0
    for _ in range(presentations * attempts * levels):
        assert state.presentation <= presentations and state.attempt <= attempts
        step = rules.advance(of, state, Presented(data.draw(kinds), 0.1, 0.1))
        state, ended = step.state, ended + bool(step.attempt_end)
        if step.verdict:
            break
    assert step.verdict.accepted == all("match" in level for level in state.outcomes)
    assert ended == attempts * levels or not blind


@pytest.mark.parametrize(
    ("levels", "needed"), [(1, 1), (2, 2), (3, 2), (4, 3), (5, 3), (6, 4), (7, 4), (8, 5)]
)
def test_how_many_levels_each_rule_needs(levels, needed):
    least = {
        rule: min(n for n in range(levels + 1) if rules.combined(rule, n, levels))
        for rule in ("any", "majority", "all")
    }
    assert least == {"any": 1, "majority": needed, "all": levels}


@pytest.mark.parametrize(
    ("limit", "left_s"),
    [
        ("presentation_s", [10, 10, 10]),
        ("attempt_s", [10, 8.5, 10]),
        ("transaction_s", [10, 8.5, 7]),
    ],
)
def test_each_time_limit_runs_from_its_own_first_prompt(limit, left_s):
    of = rules.Rules(RecognitionEffort(presentations_per_attempt=2, **{limit: Duration(most=10)}))
    state = rules.State()
    for expected_s in left_s:
        assert rules.time_left_s(of, state) == expected_s
        for waited_s, outcome in ((expected_s, "match"), (expected_s + 0.01, "timed_out")):
            assert rules.within_time(of, state, Presented("match", waited_s)).outcome == outcome
        state = rules.advance(of, state, Presented("not_acquired", 1, 0.5)).state


def test_a_wait_after_the_first_presentation_is_in_the_duration():
    nobody = Presented("timed_out", 15, None, "detection")
    assert play(RECOGNITION, "non_match", nobody, "match")[1].duration_s == 0.5 + 15 + 1.5


@pytest.mark.parametrize(("most_s", "outcomes"), [(1.5, 1), (1.75, 2)])
def test_the_next_level_is_begun_only_while_any_time_is_left(most_s, outcomes):
    of = rules.Rules(RecognitionEffort(transaction_s=Duration(most=most_s)), levels=2)
    _, verdict = play(of, *["match"] * outcomes)
    assert (verdict.disposition, verdict.accepted, verdict.reason) == (
        "undecided",
        False,
        "time_limit",
    )


def test_a_failure_after_the_decision_ends_the_attempts_and_the_decision_stands():
    blind = rules.Rules(RECOGNITION.effort, least_attempts=3)
    assert play(blind, "match", "system_failure")[1].accepted


@pytest.mark.parametrize(("told", "stage"), [("extraction", "extraction"), (None, "quality")])
def test_an_attempt_fails_at_the_stage_of_its_last_presentation(told, stage):
    last = Presented("not_acquired", stage=told)
    assert rules.advance(RECOGNITION, rules.State(presentation=2), last).attempt_end.stage == stage
