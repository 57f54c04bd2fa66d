"""Scores and limits as large as a float can be give right results in every output."""

import json
import sys

import pytest

from muster_analysis.study import Frames, Results
from muster_app.gui.pages.results.messages import Plot, ResultsRequest
from muster_app.gui.pages.results.sheets import Sheets
from muster_app.operations.rehearsing import rehearsal
from muster_station.store.snapshot import Snapshot
from tests.support.offline import approved, invoke, new_study, write_corpus
from tests.support.studies import open_rehearsal

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PLAN = f"""
[[visits]]
genuine = 4
[systems.a]
modality = "face"
threshold = 50
recognition.attempts_per_transaction = 1
system.python = "huge.py:Huge"
[environment]
sensors.room = "simulated"
limits.temperature = {{ least = {-sys.float_info.max}, most = {sys.float_info.max} }}
"""
PLUG_IN = """
class Huge:
    score = 1e308
    def open(self): return {"make": "Test"}
    def forget(self, handle): pass
    def enrol(self, request): return {"outcome": "enrolled", "reference": b"r", "quality": 1e308}
    def verify(self, request):
        self.score *= -1
        return {"outcome": "compared", "score": self.score, "quality": self.score}
    def extract(self, sample): return {"data": sample.data}
    def make_reference(self, features): return features[0]
    def compare(self, probe, references): return [1e308 * (-1) ** sum(r) for r in references]
"""


def output(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.fixture
def study(tmp_path):
    with open_rehearsal(tmp_path / "study", PLAN) as opened:
        (opened.folder / "huge.py").write_text(PLUG_IN)
        approved(opened.folder)
        rehearsal.simulate(opened, 2, {})
    return opened.folder


def test_a_study(study):
    fnmr = json.loads(output("results", study, "--json"))["systems"]["a"]["fnmr"]
    assert (fnmr["errors"], fnmr["trials"]) == (4, 8)
    assert ["8", "0", "0", "-1e+308", "1e+308", "1.07e+308"] in [
        line.split()[-6:] for line in output("results", study, "--full").splitlines()
    ]
    output("report", study, "--out", study.parent / "report.html")
    assert "Similarity, in units of 1e+308" in (study.parent / "report.html").read_text()
    output("export", study, study.parent / "out.xlsx")
    with Snapshot(study) as snapshot:
        parts = Sheets(Results(Frames(snapshot))).answer(ResultsRequest("room")).parts
    (chart,) = (part for part in parts if isinstance(part, Plot))
    assert "Temperature" in chart.svg and "e+308" not in chart.svg and "1e308" not in chart.svg


def test_an_offline_run(tmp_path):
    (tmp_path / "huge.py").write_text(PLUG_IN)
    study = new_study(tmp_path / "study", {"python": f"{tmp_path / 'huge.py'}:Huge"})
    output("offline", study, "--corpus", f"face={write_corpus(tmp_path / 'corpus')}")
    output("report", study, "--technology", "--out", tmp_path / "report.html")
    assert "in units of 1e+308" in (tmp_path / "report.html").read_text()


def test_a_corpus_with_a_huge_dpi_in_the_plan_is_refused(tmp_path):
    study = new_study(tmp_path / "study", source={"driver": "camera", "settings": {"dpi": 10**30}})
    result = invoke("offline", study, "--corpus", f"face={write_corpus(tmp_path / 'corpus')}")
    assert result.exit_code == 1 and "dpi in the plan must be from 0 to 100,000" in result.stderr


def test_a_score_file(tmp_path):
    rows = ["label,score", *["genuine,1e308"] * 3, "genuine,-1e308", *["impostor,-1e308"] * 40]
    (tmp_path / "scores.csv").write_text("\n".join(rows))
    found = json.loads(output("scores", tmp_path / "scores.csv", "--json"))
    assert found["at_fmr"]["0.1"] == {"threshold": 1e308, "fmr": 0, "fnmr": 0.25}
    assert "1e+308" in output("scores", tmp_path / "scores.csv")
