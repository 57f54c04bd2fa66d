import re

import pytest

from muster_analysis.report import checklist, declared
from muster_analysis.report.checklist import Requirement, assess
from muster_analysis.report.findings import Finding
from muster_analysis.report.writer import Writer
from muster_app.operations.checks.advice import undeclared
from muster_station.plan.checks.faults import PlanError
from muster_station.plan.declarations import StudyDeclarations, SystemDeclarations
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
    for name in ("../outside.png", str(tmp_path / "outside.png"), "*.png, absent.jpg"):
        assert "has no file" in fault(name)


@pytest.mark.parametrize(
    ("answer", "measure", "state", "basis"),
    [
        ("Yes", "met", "met", "lab and data"),
        ("Yes", "open", "open", "lab and data"),
        ("Yes", "unknown", "unknown", "lab and data"),
        ("Yes", "not applicable", "met", "lab"),
        ("", "met", "open", "lab and data"),
        ({"not_applicable": "None"}, "open", "open", "lab and data"),
        ({"unknown": "Lost"}, "open", "open", "lab and data"),
        ({"unknown": "Lost"}, "met", "unknown", "lab and data"),
    ],
)
def test_a_row_needs_both_its_declaration_and_its_measure(tmp_path, answer, measure, state, basis):
    def tested(name):
        return [] if measure == "met" else [Finding(measure, "Because")]

    row = Requirement("1", "Text", declared=["tester"], tested=["measure"])
    out = Writer(plan(tester=answer), tmp_path)
    out.section("2", "Section")
    assert assess(row, out.plan, out.evidence, tested).state == "open"
    out.heading("Heading")
    out.declared({"tester": "Tester"})
    out.here("measure")
    finding = assess(row, out.plan, out.evidence, tested)
    assert (finding.state, finding.basis, finding.place.number) == (state, basis, "2.1")
    assert finding.reason or state == "met"


def test_a_placeholder_is_no_answer(tmp_path):
    def state(answer):
        said = door.model_copy(update={"declarations": StudyDeclarations(tester=answer)})
        return declared.standing(said, tmp_path, "tester").state

    door = plan()
    question = StudyDeclarations.questions()["tester"]
    demo = parse_plan(part_text("demo"))
    for text in (
        *("TODO", "todo.", "tbd", "T.B.D.", "n/a", "N.A.", "...", "…", "xxx", "X", "-", "?"),
        *("TODO: ask legal", "Acme Labs, led by XXX", "<name>", "[lab]", "Lorem ipsum dolor"),
        *("tbd (Anna)", "Pending: ask Anna", "About 12 m² (tbc)", "Size tbd", "XX m2", "__ lux"),
        *("[name] checked [what]", "Run by <lab name>", "see above", "Ditto.", "Not declared"),
        *("To be decided", "Not applicable", question, demo.declarations.recruitment),
    ):
        assert state(text) == state({"not_applicable": text}) == "open", text
    for text in (
        *("None", "Nothing.", "No", "12 m²", "无", "Todo el personal", "Test Labs [UK]"),
        *("Via XX Settembre 4", "Model XX-200", "500 [lux]", "Say [your name]", "See SOP 12"),
        *("Not provided", "Lab <lab@example.org>", "Lamps above", "Later visits were alike"),
    ):
        assert state(text) == "met", text
    assert not undeclared(demo, tmp_path)
    (fault,) = (f for f in undeclared(plan(tester="tbd"), tmp_path) if f.key.endswith("tester"))
    assert fault.message == f"A placeholder is no answer. {question} (8.1)"
