import re
import tomllib
from datetime import date
from random import Random

import pytest

from muster_station.errors import MusterError
from muster_station.plan import editing
from muster_station.plan.load import parse_plan, read_plan_text
from muster_station.plan.templates import template_names, template_text

BARE = "[[visits]]\n[systems.a]\nmodality = 'face'\nkeyed = true\n"


def comments(text):
    return sorted(re.findall(r"# .*", text))


def edits(system, visits=3):
    own = ("systems", system)
    return [
        (("title",), 'A "quoted" # title'),
        (("visits", 0, "genuine"), 1),
        (("visits", visits - 1, "latest_day"), 99),
        (("visits", visits), {"genuine": 4, "earliest_day": 100}),
        ((*own, "answer_s"), 7.5),
        ((*own, "enrolment", "presentation_s", "most"), 11),
        ((*own, "score_range", "least"), -5),
        ((*own, "training", "script"), {"en": "Two\nlines", "de": "Grüße"}),
        ((*own, "voice", "plays"), 3),
        ((*own, "voice", "speaker"), {"driver": "speaker", "settings": {"device": "USB"}}),
        ((*own, "declarations", "supplier"), {"unknown": "Nobody says"}),
        ((*own, "characteristics"), ["left thumb"]),
        (("crew", "fields", "gender", "quotas", "female"), 70),
        (("crew", "fields", "hand"), {"choices": ["left", "right"]}),
        (("consent", "text"), {"en": "Agreed?", "de": "Ja?"}),
        (("procedure", "briefing", "en"), "Hello"),
        (("procedure", "conditions", "light"), ["on", "off"]),
        (("environment", "sensors", "wall 2"), {"driver": "lines", "settings": {"port": "C\\3"}}),
        (("environment", "limits", "humidity", "most"), 70),
        (("claims", 0), {"system": system, "measure": "far", "below": 0.01}),
        (("data", "delete_samples_after"), date(2031, 1, 2)),
        (("wording", "de", "welcome"), "Hallo"),
        (("declarations", "tester"), "The lab"),
    ]


@pytest.mark.parametrize("template", template_names())
def test_every_edit_lands_in_any_order_and_no_comment_is_lost(template):
    text = original = template_text(template)
    plan = parse_plan(text)
    wanted = edits(next(iter(plan.systems)), len(plan.visits))
    Random(template).shuffle(wanted)
    for location, value in wanted:
        text = editing.set_value(text, location, value)
    assert [editing.value_at(tomllib.loads(text), at) for at, _ in wanted] == [v for _, v in wanted]
    assert comments(text.replace(" # title", "")) == comments(original)
    assert parse_plan(text).visits[-1].genuine == 4
    for location, _ in sorted(wanted, key=str, reverse=True):
        text = editing.set_value(text, location, None)
    assert editing.value_at(tomllib.loads(text), ("title",)) == "Untitled study"


def test_an_edit_changes_one_line():
    text = template_text("face")
    edited = editing.set_value(text, ("crew", "pin"), False)
    assert edited == text.replace("pin = true ", "pin = false ")


def test_writing_into_a_default_keeps_the_rest_of_it():
    text = editing.set_value(BARE, ("crew", "fields", "age", "least"), 18)
    text = editing.set_value(text, ("systems", "a", "enrolment", "attempt_s", "least"), 2)
    plan = parse_plan(text)
    assert (plan.crew.fields["age"].least, plan.crew.fields["age"].most) == (18, 120)
    assert list(plan.crew.fields) == ["age", "gender"]
    assert plan.systems["a"].enrolment.attempt_s.most == 120


def test_removing_the_last_field_does_not_bring_the_usual_ones_back():
    text = template_text("face")
    for field in ("age", "gender"):
        text = editing.set_value(text, ("crew", "fields", field), None)
    assert parse_plan(text).crew.fields == {}


def test_keys_are_found_as_the_file_spells_them():
    text = editing.set_value(BARE + "[Crew]\nSIZE = 3 # few\n", ("crew", "size"), 9)
    assert text.endswith("[Crew]\nSIZE = 9 # few\n")


def test_removing_a_visit_keeps_the_comment_above_the_next_heading():
    text = editing.set_value(template_text("simulated"), ("visits", 2), None)
    assert len(parse_plan(text).visits) == 2
    assert "# A source's 'unusable'" in text


@pytest.mark.parametrize("kind", editing.SYSTEM_KINDS)
def test_systems_are_added_renamed_and_removed_with_their_claims(kind):
    start = template_text("face")
    text = editing.add_system(start, "Reader 2.0", kind)
    claim = {"system": "Reader 2.0", "measure": "frr", "below": 0.1}
    text = editing.set_value(text, ("claims", 0), claim)
    text = editing.rename_system(text, "Reader 2.0", "b")
    assert list(parse_plan(text).systems) == ["face", "b"]
    assert parse_plan(text).claims[0].system == "b"
    assert re.search(r"\[systems.b.enrolment\] +# The effort limits", text)
    assert parse_plan(editing.remove_system(text, "b")) == parse_plan(start)


@pytest.mark.parametrize("name", ["FACE", "", "a]\nb"])
def test_a_taken_or_faulty_name_is_refused(name):
    with pytest.raises(MusterError, match="name"):
        editing.add_system(template_text("face"), name, "Camera")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode("cp1252"),
        lambda text: text.replace(" = ", "\xa0=\xa0").encode(),
        lambda text: text.replace("sides = 2", 'Sides = "2"').encode(),
    ],
)
def test_a_plan_as_editors_save_it_is_the_same_plan_and_can_be_edited(tmp_path, resave):
    clean = template_text("face")
    (tmp_path / "plan.toml").write_bytes(resave(clean))
    edited = editing.set_value(read_plan_text(tmp_path), ("crew", "size"), 9)
    assert parse_plan(edited) == parse_plan(clean.replace("size = 150", "size = 9"))
