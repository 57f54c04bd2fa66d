import re

import pytest

from muster_analysis.report import checklist
from muster_analysis.report.checklist import Requirement, assess
from muster_analysis.report.findings import Finding
from muster_analysis.report.writer import Writer
from muster_app.operations.checks.advice import undeclared
from muster_station.plan.declarations import StudyDeclarations, SystemDeclarations
from muster_station.plan.faults import PlanError
from muster_station.plan.load import parse_plan
from muster_station.plan.templates import part_text, template_names, template_text
from tests.support.studies import plan_text

ROWS = checklist.rows(*checklist.SCENARIO)


def plan(template="door", **declared):
    return parse_plan(plan_text(template, {f"declarations.{k}": v for k, v in declared.items()}))


def test_each_template_asks_the_questions_that_the_checklist_needs():
    asked = {key.rpartition(".")[::2] for row in ROWS for key in row.declared}
    for kind, model in (("", StudyDeclarations), ("system", SystemDeclarations)):
        part = part_text(f"{kind}-declarations".strip("-"), "x")
        lines = dict(re.findall(r'(?m)^(\w+) = ""    # (.*)$', part))
        assert lines.items() <= model.questions().items()
        assert {key for of, key in asked if of == kind} == lines.keys()
    for name in template_names():
        text = template_text(name)
        assert text.count(".declarations]") == len(parse_plan(text).systems)
        assert "\n[declarations]" in text


def test_a_misspelt_key_is_refused_with_a_suggestion():
    with pytest.raises(PlanError, match=r"declarations.aplication: .* 'application'"):
        plan(aplication="A door")
    with pytest.raises(PlanError, match=r"terminal.declarations.suplier: .* 'supplier'"):
        parse_plan(plan_text("door", {"systems.terminal.declarations.suplier": "Acme"}))
    with pytest.raises(PlanError, match="Give a reason"):
        plan(tester={"unknown": " "})


def test_only_what_applies_and_is_blank_is_undeclared(tmp_path):
    def keys(plan):
        return {fault.key for fault in undeclared(plan, tmp_path)}

    bare = keys(plan())
    assert {"declarations.tester", "systems.terminal.declarations.device"} <= bare
    assert not {"declarations.fairness", "systems.terminal.declarations.adaptation"} & bare
    assert "declarations.fairness" in keys(plan("multimodal"))
    answered = plan(tester="A lab", lighting={"unknown": "Not noted"}, setting="  \n")
    assert bare - keys(answered) == {"declarations.tester", "declarations.lighting"}


def test_a_picture_must_be_a_file_in_attachments(tmp_path):
    (tmp_path / "attachments").mkdir()
    (tmp_path / "attachments" / "Room, east.PNG").touch()
    (tmp_path / "outside.png").touch()

    def fault(name):
        found = undeclared(plan(drawing=name), tmp_path)
        return next((f.message for f in found if f.key == "declarations.drawing"), None)

    for name in ("room, east.png", "attachments\\Room, east.PNG", "*.png"):
        assert fault(name) is None
    for name in ("../outside.png", str(tmp_path / "outside.png"), "*.png, absent.jpg", ","):
        assert "has no file" in fault(name)


@pytest.mark.parametrize(
    ("answer", "measure", "state"),
    [
        ("Yes", "met", "met"),
        ("Yes", "open", "open"),
        ("Yes", None, "open"),
        ("Yes", "unknown", "unknown"),
        ("", "met", "open"),
        ({"not_applicable": "None"}, "open", "not applicable"),
        ({"unknown": "Lost"}, "met", "unknown"),
    ],
)
def test_a_row_needs_both_its_declaration_and_its_measure(tmp_path, answer, measure, state):
    row = Requirement("1", "Text", declared=["tester"], shown=["measure"])
    out = Writer(plan(tester=answer), tmp_path)
    out.section("2", "Section")
    assert assess(row, out.plan, out.evidence).state == "open"
    place = out.heading("Heading")
    out.declared({"tester": "Tester"})
    if measure:
        out.note("measure", Finding(measure, "Because"))
    finding = assess(row, out.plan, out.evidence)
    assert finding.state == state
    assert finding.reason
    assert finding.place == place or state == "open"
