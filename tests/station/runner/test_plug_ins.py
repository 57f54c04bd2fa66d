import json
import shutil
import sys

import psutil
import pytest

from tests.support import needs
from tests.support.lab import puppet, puppet_plan
from tests.support.needs import ROOT
from tests.support.studies import muster, plan_text, query

EXAMPLES = ROOT / "docs" / "examples"
ROGUE = ROOT / "tests" / "support" / "rogue.py"


def rogue_plan(misdeed):
    system = puppet(score_range={"least": 0, "most": 100})
    system["system"] = {"command": [sys.executable, str(ROGUE), misdeed]}
    if misdeed == "late":  # On a busy machine, short limits would make the others late too.
        system["answer_s"] = 2
        system["recognition"] |= {"presentation_s": {"most": 2}}
    return puppet_plan({"systems.a": system}, genuine=2)


@pytest.mark.parametrize(
    ("misdeed", "said"),
    [
        ("rubbish", "Loading engine"),
        ("late", "no answer"),
        ("nan", "not the protocol"),
        ("no_score", "no score"),
        ("out_of_range", "declared range"),
        ("wrong_type", "$.score"),
        ("wrong_outcome", "cannot answer 'enrolled'"),
        ("negative_time", "negative time"),
        ("huge_time", "over 30 days"),
        ("huge_dpi", "dpi is not from 0 to 100,000"),
        ("oversized", "over 64 MiB"),
        ("dies", "exit status 3"),
    ],
)
def test_a_misdeed_is_that_systems_failure_and_spoils_nothing_else(make_lab, misdeed, said):
    lab = make_lab(text=rogue_plan(misdeed))
    (subject,) = lab.enrolled()
    lab.visit(subject)
    assert lab.outcomes(subject, 2) == [("undecided", 0), ("decided", 1)]
    assert lab.sql("SELECT score FROM attempts ORDER BY id") == [None, None, 80]
    note = lab.study.vault.note(*lab.events("system_failure", "id"))
    assert said in note and "a line for the log" in note


def test_a_second_answer_is_logged_and_reaches_no_transaction(make_lab):
    lab = make_lab(text=rogue_plan("twice"))
    (subject,) = lab.enrolled()
    lab.visit(subject)
    assert lab.sql("SELECT score FROM attempts ORDER BY id") == [None, 80, 80]
    assert "twice" in lab.study.vault.note(*lab.events("system_failure", "id"))


@pytest.mark.parametrize("example", ["thumbnails.py", "hand_reader.pl"])
def test_the_examples_are_short(example):
    assert len((EXAMPLES / example).read_text().splitlines()) < 60


def test_the_python_example_runs_a_study_once_it_is_approved(tmp_path):
    faces = f"face={needs.data('samples/orl_faces')}"
    study = tmp_path / "study"
    muster("new", study, "--template", "face")
    shutil.copy(EXAMPLES / "thumbnails.py", study)
    changes = {
        "systems.face.matcher": {"python": "thumbnails.py:Thumbnails", "settings": {"side": 16}},
        "systems.face.scores": "similarity",
        "systems.face.threshold": 0.8,
    }
    (study / "plan.toml").write_text(plan_text("face", changes))
    run = ("simulate", study, "--corpus", faces, "--subjects", 6, "--seed", 1)
    refused = muster(*run)
    assert refused.returncode and "thumbnails.py:Thumbnails" in refused.stderr
    assert (
        "face matcher plug-in: It keeps the contract" in muster("check", study, "--approve").stdout
    )
    assert muster(*run).returncode == 0
    mean = "SELECT avg(score) FROM attempts a JOIN transactions t ON t.id = transaction_id"
    genuine, impostor = query(
        study, f"{mean} WHERE kind <> 'enrolment' GROUP BY kind ORDER BY kind"
    )
    assert genuine[0] > impostor[0] + 0.2
    with (study / "thumbnails.py").open("a") as plug_in:
        plug_in.write("# changed\n")
    assert "not approved" in muster(*run).stderr


def test_the_perl_example_runs_a_visit(make_lab, tmp_path):
    hand = tmp_path / "reader"
    command = [needs.tool("perl"), str(EXAMPLES / "hand_reader.pl")]
    system = puppet(modality="palm", scores="distance", threshold=3, characteristics=[])
    system["system"] = {"command": command, "settings": {"device": str(hand)}}
    lab = make_lab({"systems.a": system}, impostor=1)
    first, second = lab.register(2)
    for subject, lengths in ((first, "70 80 75"), (second, "60 71 66"), (first, "70 81 75.5")):
        hand.write_text(f"{lengths}\n")
        lab.visit(subject)
    scores = "SELECT DISTINCT kind, accepted, score FROM transactions t JOIN attempts"
    assert lab.sql(f"{scores} ON t.id = transaction_id WHERE visit = 2 ORDER BY kind") == [
        ("genuine", 1, 1.5),
        ("impostor", 0, 29.5),
    ]
    hand.unlink()
    lab.visit(second, fault=["skip"])
    assert lab.outcomes(second, 2, "reason")[0] == "equipment"


def test_check_says_what_a_plug_in_got_wrong(tmp_path):
    muster("new", tmp_path / "s")
    (tmp_path / "s/plan.toml").write_text(rogue_plan("out_of_range"))
    checked = muster("check", tmp_path / "s", "--approve")
    assert checked.returncode and "outside its declared range" in checked.stdout
    (tmp_path / "s/plan.toml").write_text(puppet_plan({"systems.a.system.settings": {"nam": "x"}}))
    assert "did you mean 'name'" in muster("check", tmp_path / "s", "--approve").stdout


def test_reading_a_study_runs_none_of_its_code(tmp_path):
    study, ran = tmp_path / "theirs", tmp_path / "ran"
    muster("new", study)
    for name in ("theirs.py", "msgspec.py"):
        (study / name).write_text(f"open({str(ran)!r}, 'w')")
    (study / "plan.toml").write_text(puppet_plan({"systems.a.system": {"python": "theirs.py:X"}}))
    for command in (["results"], ["check", "--plan-only"], ["crew", "list"]):
        assert muster(*command, study).returncode == 0
    assert muster("check", study).returncode and muster("simulate", study).returncode
    (study / "plan.toml").write_text(plan_text())
    assert muster("simulate", study, "--subjects", 1).returncode == 0
    assert not ran.exists()


@pytest.mark.parametrize("mode", ["verification", "open_set"])
def test_nothing_sent_to_a_system_tells_who_presents_or_why(make_lab, mode):
    changes = {"systems.a.mode": mode, "systems.a.identification": {"outsiders": 0.5}}
    lab = make_lab(changes, impostor=1)
    subjects = lab.enrolled(2 if mode == "verification" else 4)
    for subject in subjects:
        lab.visit(subject)
    sent = lab.sent()
    text = json.dumps(sent).casefold()
    assert not any(
        word.casefold() in text for word in (*subjects, "Test Person", "genuine", "impostor")
    )
    requests = [json.dumps(call) for call in sent if call["call"] in ("verify", "identify")]
    trials = lab.sql(
        """SELECT kind, subject FROM transactions t JOIN attempts a ON t.id = transaction_id
        WHERE visit = 2 ORDER BY a.id"""
    )
    behind = {}
    for request, trial in zip(requests, trials, strict=True):
        behind.setdefault(request, set()).add(trial)
    # The very same bytes stood for a genuine and an impostor trial, by different people.
    for made in behind.values():
        assert {kind for kind, _ in made} == {"genuine", "impostor"}
        assert len({subject for _, subject in made}) > 1


def test_a_plug_in_does_not_inherit_the_passphrase(make_lab, monkeypatch):
    monkeypatch.setenv("MUSTER_PASSPHRASE", "not for children")
    lab = make_lab()
    lab.enrolled()
    pid = lab.equipment.rig("a", lab.study.plan.systems["a"]).drivers["system"].supervisor.pid
    assert "MUSTER_CONFIG" in (environment := psutil.Process(pid).environ())
    assert "not for children" not in environment.values()
