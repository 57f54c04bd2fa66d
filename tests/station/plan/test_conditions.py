import re
from pathlib import Path

import pytest

from muster_app.operations.checks import design_advice
from muster_station.plan import editing
from muster_station.plan.checks.consistency import amendment_faults
from muster_station.plan.checks.faults import PlanError
from muster_station.plan.load import parse_plan
from muster_station.protocol.schedule import slots
from tests.support.studies import plan_text

PAGE = (Path(__file__).parents[3] / "docs/conditions.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1]
MANY = [f"level {n}" for n in range(24)]


def test_the_manuals_example_plans_each_block():
    plan = parse_plan(EXAMPLE)
    counts = {name: [len(slots(plan, n, name)) for n in (1, 2)] for name in plan.systems}
    assert counts == {"camera": [1, 4 * 3], "reader": [2, 2 * 5]}
    assert slots(plan, 1, "camera")[0].block.levels == (("lighting", "office"), ("mask", "off"))


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"conditions.mask.systems": ["face-aa"]}, "Did you mean 'face-a'"),
        ({"conditions.mask.enrolment": "of"}, "no level 'of'"),
        ({"conditions.mask.levels": ["on", "on"]}, "listed twice"),
        ({"conditions.mask.levels": [1, 2]}, "as text"),
        ({"conditions.mask.levels": []}, "empty"),
        ({"conditions.mask.levels": ["off", "a=b"]}, "A name has"),
        ({"procedure.conditions.Mask": ["x"]}, "has this name"),
        ({"combinations": [{"lighting": "drak"}]}, "Did you mean 'dark'"),
        ({"combinations": [{}]}, "names no level"),
        (
            {
                "conditions.mask.assigned": "between",
                "combinations": [{"mask": "on", "lighting": "dim"}],
            },
            "List them apart",
        ),
        ({"visits.1.systems.face": {"genuine": 1}}, "no system 'face'"),
        ({"conditions.a.levels": MANY}, "144 combinations"),
        ({f"conditions.c{n}.levels": MANY for n in range(10)}, "The limit is 10,000"),
        ({"systems.face-a.instances": ["a"], "systems.face-a.characteristics": ["b"]}, "either"),
    ],
)
def test_a_faulty_design_is_refused_with_its_mend(changes, fault):
    with pytest.raises(PlanError, match=fault):
        parse_plan(plan_text("conditions", changes))


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"crew.size": 60}, None),
        ({"crew.size": 50}, "multiple of 6 subjects, such as 48 or 54"),
        ({"crew.size": 5}, "cannot balance this design, which takes 6"),
        ({"combinations": [{"lighting": "dark"}]}, "never run"),
        ({"environment.sensors": None}, "Nothing measures it"),
        ({"visits.1.other_instance": 1}, "cannot be made"),
        ({"conditions.mask.systems": ["face-a"]}, "never meets 'mask.on'"),
    ],
)
def test_a_doubtful_design_is_warned_of(changes, warning):
    found = " ".join(map(str, design_advice.warnings(parse_plan(plan_text("conditions", changes)))))
    assert warning in found if warning else not found


def test_a_renamed_or_removed_system_is_followed():
    plan = parse_plan(editing.rename_system(EXAMPLE, "reader", "door"))
    assert plan.conditions["skin"].systems == ("door",)
    assert plan.visits[1].on("door").genuine == 4
    with pytest.raises(PlanError, match="no system 'reader'"):  # It must not come to mean all.
        parse_plan(editing.remove_system(EXAMPLE, "reader"))


def test_an_amendment_cannot_give_a_system_its_first_instances():
    amended = editing.set_value(EXAMPLE, ("systems", "camera", "instances"), ["left eye"])
    (fault,) = amendment_faults([parse_plan(EXAMPLE)], parse_plan(amended))
    assert fault.key == "systems.camera.instances"
