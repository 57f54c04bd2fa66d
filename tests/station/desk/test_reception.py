"""Rules of check-in that hold whichever interface asks."""

import pytest

from muster_station.crew import members
from muster_station.desk import reception
from muster_station.plan import editing
from muster_station.plan.templates import template_text
from muster_station.store.study import Study, create, write_plan


@pytest.mark.parametrize("settled_by", ["amendment", "undo"])
def test_an_edited_plan_blocks_check_in_until_it_is_settled(tmp_path, settled_by):
    folder, text = (
        tmp_path / "s",
        editing.set_value(template_text("simulated"), ("crew", "pin"), False),
    )
    create(folder, text)
    with Study(folder) as study:
        study.begin("rehearsal")
        study.unlock(None)
        (subject,) = members.register(study, [members.Registration()])
        write_plan(folder, edited := editing.set_value(text, ("title",), "Another title"))
        with pytest.raises(reception.PlanEdited):
            reception.check_in(study, subject)
        assert study.visits.all() == []

        if settled_by == "amendment":
            study.set_plan(edited, "AB", "A better title")
        else:
            study.undo_plan_edit()
        assert reception.check_in(study, subject).subject == subject
