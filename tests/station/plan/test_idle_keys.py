import pytest

from muster_station.plan.checks import idle_keys
from muster_station.plan.load import parse_plan
from muster_station.plan.templates import template_names
from tests.support.studies import plan_text

FACE = "systems.face"
CLAIM = {"system": "face", "measure": "frr", "below": 0.1, "good": 0.05}


def warned(template, changes=None):
    return [fault.key for fault in idle_keys.warnings(parse_plan(plan_text(template, changes)))]


@pytest.mark.parametrize("template", template_names())
def test_no_template_has_an_idle_key(template):
    assert warned(template) == []


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"visits.1.replay": 1}, "visits[2].replay"),
        ({"visits.2.informed": 1}, "visits[3].informed"),
        ({"visits.2.earliest_day": 1, "visits.2.latest_day": 6}, "visits[3].latest_day"),
        ({f"{FACE}.characteristics": ["Right Index Finger"]}, f"{FACE}.characteristics[1]"),
        ({f"{FACE}.characteristics": ["profile", "profile"]}, f"{FACE}.characteristics[2]"),
        ({f"{FACE}.voice.levels": ["digits"]}, f"{FACE}.voice"),
        ({f"{FACE}.identification.rank": 3}, f"{FACE}.identification"),
        ({f"{FACE}.mode": "closed_set"}, f"{FACE}.threshold"),
        ({f"{FACE}.adapts": "yes"}, f"{FACE}.adapts"),
        ({f"{FACE}.modality": "fingerprint"}, f"{FACE}.source"),
        ({f"{FACE}.recognition.attempt_s": {"most": 5}}, f"{FACE}.recognition.presentation_s.most"),
        ({"environment.limits.humidity": {"most": 60}}, "environment.limits.humidity"),
        (
            {
                "environment": {
                    "by_hand": ["temperature"],
                    "limits": {"temperature": {"least": 290}},
                }
            },
            "environment.limits.temperature",
        ),
        (
            {"environment": {"sensors": {"room": "simulated"}, "longest_gap_s": 10}},
            "environment.longest_gap_s",
        ),
        (
            {"crew": {"size": 3, "fields": {"hand": {"choices": ["left"], "quotas": {"left": 4}}}}},
            "crew.fields.hand.quotas",
        ),
        ({"analysis.interim_after": [10, 10_000]}, "analysis.interim_after"),
        ({"claims": [CLAIM]}, "claims[1].good"),
    ],
)
def test_a_key_that_cannot_do_what_it_says_is_named(changes, key):
    assert warned("face", changes) == [key]


def test_a_characteristic_may_name_more_than_its_own_part():
    assert warned("face", {f"{FACE}.characteristics": ["face with a hand on the chin"]}) == []


def test_room_limits_that_look_like_fahrenheit_are_named():
    room = {"by_hand": ["temperature"], "limits": {"temperature": {"least": 65, "most": 75}}}
    assert warned("face", {"environment": room}) == ["environment.limits.temperature"]
