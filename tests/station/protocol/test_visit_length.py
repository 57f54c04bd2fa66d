import pytest

from muster_station.plan.load import parse_plan
from muster_station.plan.templates import template_names
from muster_station.protocol import visit_length
from tests.support.studies import plan_text


def plan(template="conditions", changes=None):
    return parse_plan(plan_text(template, changes))


def test_the_estimate_adds_up_what_the_plan_asks_for():
    # Check-in 120 s; three lights 180 s; per system three walks 60 s, six changes of mask 90 s,
    # and six blocks of two genuine (8.2 s) and one impostor (19 s) transactions: 1,025 s.
    assert visit_length.visit_minutes(plan(), 2) == 20
    assert visit_length.visit_minutes(plan(changes={"procedure.acclimatization_s": 600}), 2) == 30
    assert visit_length.visit_minutes(plan(changes={"systems.face-a.cool_down_s": 300}), 2) == 50
    assert (
        visit_length.visit_minutes(plan(changes={"conditions.lighting.assigned": "between"}), 2)
        == 10
    )
    assert visit_length.in_words(plan(changes={"crew.size": 60})) == (
        "Allow roughly 10 min for visit 1, 20 min for visit 2. "
        "For a crew of 60, that is 30 h in all."
    )


def test_a_visit_of_hours_is_warned_of():
    (warning,) = visit_length.warnings(plan(changes={"visits.1.impostor": 40}))
    assert warning.location == ("visits", 1)
    assert "roughly 2.8 hours" in warning.message


@pytest.mark.parametrize("template", template_names())
def test_no_template_is_that_long(template):
    assert not list(visit_length.warnings(plan(template)))
