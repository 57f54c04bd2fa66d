import sys

import pytest

from muster_drivers import catalogue, contract, suitability
from muster_drivers.equipment import Equipment
from muster_drivers.process import host
from muster_drivers.process.loading import load_class
from muster_station.errors import BadSetting
from muster_station.plan.load import parse_plan
from muster_station.plan.templates import template_names, template_text
from muster_station.ports import StandIn
from muster_station.store.study import Study, create
from tests.support.offline import invoke, write_corpus
from tests.support.studies import plan_text

MEND = 'Write scores = "distance"'
PLUG_IN = """
class Declaring:
    scores = "distance"
    def open(self):
        return {"make": "X"}
"""
PROGRAM = """
import json, sys
for line in sys.stdin:
    order = json.loads(line)
    result = {"protocol": 1, "scores": "distance"} if order["call"] == "start" else {"make": "X"}
    print(json.dumps({"id": order["id"], "result": result}), flush=True)
"""


def face(**keys):
    return plan_text("face", {f"systems.face.{key}": value for key, value in keys.items()})


@pytest.mark.parametrize("template", template_names())
def test_every_template_suits_its_drivers(template):
    systems = parse_plan(template_text(template)).systems
    assert suitability.faults(systems) == suitability.warnings(systems) == []


NBIS = {"modality": "fingerprint", "matcher": "nbis", "scores": None, "threshold": 25}


@pytest.mark.parametrize(
    ("keys", "key"),
    [
        (NBIS | {"score_range": {"least": 0, "most": 100}}, "score_range"),
        (NBIS | {"threshold": 0}, "threshold"),
        ({"threshold": 2}, "threshold"),
        ({"least_quality": 50}, "least_quality"),
        ({"answer_s": 0.001}, "answer_s"),
    ],
)
def test_a_key_that_dooms_a_matcher_is_warned_of(keys, key):
    warned = suitability.warnings(parse_plan(face(**keys)).systems)
    assert [fault.key for fault in warned] == [f"systems.face.{key}"]


@pytest.mark.parametrize("name", suitability.SCORES_OF)
def test_the_table_says_what_each_matcher_declares(name):
    declared = load_class(catalogue.find("matcher", name)).scores
    assert declared == suitability.SCORES_OF[name].direction


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"scores": None}, f"scores: The matcher 'dlib' gives distance scores.*{MEND}"),
        ({"threshold": 25}, "threshold: .* no score above 2"),
        (NBIS | {"least_quality": 150}, "least_quality: .* 0 to 100"),
        ({"source": "uru4500"}, "source: 'uru4500' is for fingerprint or palm, but .* is face"),
        ({"matcher": "nbis", "scores": None}, "matcher: 'nbis' is for fingerprint"),
        ({"modality": "other", "source": "microphone"}, "'dlib' cannot read what 'microphone'"),
    ],
)
def test_a_plan_that_contradicts_its_drivers_is_read_but_refused(tmp_path, keys, fault):
    with pytest.raises(suitability.PlanError, match=f"has a fault:\n.*{fault}"):
        suitability.require(parse_plan(face(**keys)).systems, tmp_path)


def test_dlib_without_scores_is_refused_wherever_it_would_run(tmp_path):
    folder, corpus = tmp_path / "study", f"face={write_corpus(tmp_path / 'c')}"
    create(folder, face(scores=None))
    for command, *more in (["check"], ["simulate"], ["offline", "--corpus", corpus]):
        done = invoke(command, folder, *more)
        assert done.exit_code == 1 and MEND in done.stderr
    with Study(folder) as study, Equipment(folder) as equipment:
        assert study.mode is None
        with pytest.raises(BadSetting, match=MEND):
            equipment.rig("face", study.plan.systems["face"]).open()


@pytest.mark.parametrize(
    ("code", "driver"),
    [(PLUG_IN, {"python": "own.py:Declaring"}), (PROGRAM, {"command": [sys.executable, "own.py"]})],
    ids=["class", "program"],
)
def test_a_plug_in_may_declare_its_scores(tmp_path, code, driver):
    folder, corpus = tmp_path / "study", f"face={write_corpus(tmp_path / 'c', 2, 2)}"
    create(folder, face(source="simulated", matcher=driver, scores=None))
    (folder / "own.py").write_text(code)
    for command, *more in (["check"], ["offline", "--workers", 1, "--corpus", corpus]):
        done = invoke(command, folder, "--approve", *more)
        assert done.exit_code == 1 and MEND in done.output
    with Study(folder) as study, Equipment(folder) as equipment:
        system = study.plan.systems["face"]
        with pytest.raises(BadSetting, match=MEND):
            equipment.rig("face", system).open()
        assert equipment.rig("face", system.model_copy(update={"scores": "distance"})).open()


@pytest.mark.parametrize(("dpi", "doubts"), [(72, 1), (500, 0)])
def test_a_fingerprint_source_without_a_resolution_is_doubted(tmp_path, dpi, doubts):
    settings = {"folder": str(write_corpus(tmp_path, 1, 1)), "dpi": dpi}
    inputs = contract.CheckInputs(needs_dpi=True, stand_in=StandIn("p0", 0))
    with host.start("source", "corpus", settings) as source:
        found = contract.check(source, inputs)
    assert (found.broken, len(found.doubts)) == ([], doubts)
