import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muster_station.offline import rules
from muster_station.plan.systems import EnrolmentEffort


def effort(presentations, attempts, transactions):
    return EnrolmentEffort(
        presentations_per_attempt=presentations,
        attempts_per_transaction=attempts,
        transactions=transactions,
    )


@pytest.mark.parametrize(
    ("samples", "limits", "needed", "standing", "roles"),
    [
        ("++++", (3, 2, 2), 1, "enrolled", "rppp"),
        ("--+-", (3, 2, 2), 1, "enrolled", "eerp"),
        ("+-++", (3, 1, 1), 2, "enrolled", "rerp"),
        ("+--++", (3, 2, 1), 2, "enrolled", "peerr"),  # Each attempt starts afresh.
        ("--++", (2, 1, 1), 1, "failed", "eepp"),
        ("--++", (2, 1, 2), 1, "enrolled", "eerp"),
        ("+-", (3, 2, 2), 2, "failed", "pe"),
        ("+-", (3, 2, 2), 3, "too_few", "pp"),
    ],
)
def test_enrolment(samples, limits, needed, standing, roles):
    usable = [mark == "+" for mark in samples]
    found = rules.enrol(usable, effort(*limits), needed)
    assert found.standing == standing
    assert "".join(found.role(n, good)[0] for n, good in enumerate(usable)) == roles


@settings(derandomize=True, deadline=None)
@given(st.lists(st.booleans(), max_size=30), *[st.integers(1, 3)] * 4)
def test_enrolment_takes_the_first_attempt_with_enough(usable, spare, attempts, tries, needed):
    size = needed + spare - 1
    found = rules.enrol(usable, effort(size, attempts, tries), needed)
    blocks = [range(len(usable))[n * size : (n + 1) * size] for n in range(attempts * tries)]
    good = [[n for n in block if usable[n]][:needed] for block in blocks]
    expected = next((some for some in good if len(some) == needed), [])
    assert [n for n, ok in enumerate(usable) if found.role(n, ok) == "reference"] == expected
    assert (found.standing == "enrolled") == bool(expected)


def test_the_mate_has_no_fixed_place_among_those_timed_alone():
    drawn = [rules.timed_alone(7, 50, 0, probe) for probe in range(30)]
    assert {len(set(columns)) for columns in drawn} == {4}
    assert {columns.index(7) for columns in drawn} == {0, 1, 2, 3}
    assert rules.timed_alone(0, 1, 0, 0) == (0,)
