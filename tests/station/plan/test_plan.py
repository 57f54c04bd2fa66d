import pytest

from muster_station.errors import MusterError
from muster_station.plan.checks.faults import PlanError
from muster_station.plan.load import load_plan, parse_plan
from muster_station.plan.templates import template_names, template_text
from muster_station.protocol.schedule import slots
from muster_station.protocol.trial_kinds import GENUINE, INFORMED
from tests.support.studies import plan_text


@pytest.mark.parametrize("name", template_names())
def test_every_template_asks_age_and_gender_and_has_zero_effort_impostors(name):
    plan = parse_plan(template_text(name))
    assert {"age", "gender"} <= set(plan.crew.fields)
    assert sum(visit.impostor for visit in plan.visits) > 0
    assert bool(plan.stand_ins) == (name in ("attacks", "conditions", "fido", "posts", "simulated"))


def test_the_voice_template_is_the_papers_design():
    plan = parse_plan(template_text("voice"))
    system = plan.systems["voice"]
    planned = [slot.trial for visit in (1, 2, 3) for slot in slots(plan, visit, "voice")]
    assert system.enrolment.samples == 4 and system.levels == ("id", "name", "phrase")
    assert (planned.count(GENUINE), planned.count(INFORMED)) == (6, 2)


def faults(text):
    with pytest.raises(PlanError) as caught:
        parse_plan(text, "lab/plan.toml")
    assert str(caught.value).startswith("lab/plan.toml has")
    return {fault.key: fault.message for fault in caught.value.faults}


def test_all_faults_are_named_at_once_with_their_mends():
    found = faults(
        plan_text(
            "multimodal",
            {
                "systems.fingerprint.treshold": 3,
                "systems.fingerprint.modality": "fingerprnt",
                "systems.fingerprint.source.setings": {},
                "systems.face.threshold": None,
                "systems.voice.recognition.attempts_per_transaction": 0,
                "visits.1.latest_day": 2,
                "crew.size": "many",
                "claims": [{"system": "fase", "measure": "far", "below": 0.01}],
            },
        )
    )
    assert len(found) == 8
    assert "'threshold'" in found["systems.fingerprint.treshold"]
    assert "'fingerprint'" in found["systems.fingerprint.modality"]
    assert "'settings'" in found["systems.fingerprint.source.setings"]
    assert "threshold" in found["systems.face.threshold"]
    assert "1" in found["systems.voice.recognition.attempts_per_transaction"]
    assert "earliest_day" in found["visits[2].latest_day"]
    assert "whole number" in found["crew.size"]
    assert "'face'" in found["claims[1].system"]


@pytest.mark.parametrize(
    ("key", "value", "named"),
    [
        ("systems.fingerprint.threshold", float("nan"), None),
        ("systems.fingerprint.threshold", True, None),
        (
            "systems.fingerprint.enrolment.samples",
            9,
            "systems.fingerprint.enrolment.presentations_per_attempt",
        ),
        ("systems.fingerprint.enrolment.attempt_s", {"least": 9, "most": 1}, None),
        ("systems.fingerprint.keyed", True, "systems.fingerprint"),
        (
            "systems.fingerprint.source",
            {"driver": "camera", "settings": {"trigger": "countdown", "countdown_s": 20}},
            "systems.fingerprint.source.settings.countdown_s",
        ),
        ("systems", {}, None),
        ("visits", {"genuine": 1}, None),
        ("analysis.confidence", 95, None),
        ("consent.text", 7, None),
        ("crew.fields.name", {"choices": ["x"]}, None),
    ],
)
def test_one_fault_is_one_message(key, value, named):
    assert list(faults(plan_text("fingerprint", {key: value}))) == [named or key]


def test_broken_toml_names_its_line():
    assert "line 2" in faults('title = "x"\nthreshold = 0,5')[""]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_plan_reads_the_same_however_it_was_saved(tmp_path, encoding):
    clean = template_text("face")
    typed = clean.replace('"distance"', '"Distance"').replace("threshold =", "Threshold =")
    (tmp_path / "plan.toml").write_bytes(typed.replace("\n", "\r\n").encode(encoding))
    assert load_plan(tmp_path) == parse_plan(clean)


def test_a_folder_without_a_plan_is_not_a_study(tmp_path):
    with pytest.raises(MusterError, match="is not a study"):
        load_plan(tmp_path)
