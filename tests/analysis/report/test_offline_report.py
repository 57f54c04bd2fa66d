import json

import msgspec
import pytest
from PIL import Image

from muster_analysis.presentation.model import Cell, Table
from muster_analysis.report import checklist
from muster_analysis.report.profiles.building import build
from muster_analysis.report.renderers.html import to_html
from muster_analysis.stats.wording import percent
from muster_analysis.suppliers.supplier import Supplier
from muster_station.errors import MusterError
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study, write_plan
from tests.support.offline import (
    changes_for,
    invoke,
    matcher,
    new_study,
    run_offline,
    write_corpus,
)
from tests.support.studies import plan_text, simulated

TITLES = [
    "Executive Summary",
    "Characteristics of Corpus Data",
    "Specific Test Processes",
    "Data Collection",
    "Data Analysis",
    "Record Keeping",
    "Performance Results",
    "Full Test Plan",
    "Conformance Checklist",
    "Records and Recomputation",
]


def built(study):
    with Snapshot(study) as snapshot:
        return build("technology", snapshot)


def text_of(part):
    return json.dumps(msgspec.to_builtins(part))


def test_a_bare_plan_gives_a_draft_that_its_declarations_complete(tmp_path):
    corpus, study = write_corpus(tmp_path / "<b>c"), new_study(tmp_path / "s")
    with pytest.raises(MusterError, match="no offline results"):
        built(study)
    printed = invoke("offline", study, "--corpus", f"face={corpus}", "--json")
    found = json.loads(printed.stdout)["systems"]["face"]
    document, assessed = built(study)
    assert ([s.title for s in document.sections], document.marks) == (TITLES, ["Draft"])
    (summary,) = [block for block in document.sections[0].blocks if isinstance(block, Table)]
    shown = dict(zip(summary.columns, summary.rows[0], strict=True))
    assert shown["Comparisons"] == Cell("108")
    assert shown["FMR"].text == percent(found["fmr"]["value"])
    assert shown["EER"].text == percent(found["eer"])
    assert b"<b>c" not in to_html(document)
    reasons = {reason for _, finding in assessed.open for reason in finding.reasons}
    reasons.remove("Close the required rows of 6.1 to 6.3.")
    assert all(reason.startswith("Declare '") for reason in reasons)
    answers = {
        "systems.face." * (" for face" in reason) + "declarations." + reason.split("'")[1]: "So."
        for reason in reasons
    }
    write_plan(study, plan_text("face", changes_for() | answers))
    Study(study).close()
    document, assessed = built(study)
    assert (assessed.open, document.marks) == ([], [])
    assert len(assessed.rows) == len(checklist.rows("technology", "parties"))


@pytest.mark.parametrize("mode", ["closed_set", "open_set"])
def test_identification_meets_its_own_rows(tmp_path, mode):
    corpus, study = write_corpus(tmp_path / "c", 10), new_study(tmp_path / "s", mode=mode)
    sexes = "".join(f"P{n};{'FM'[n % 2]}\n" for n in range(10))
    (corpus / "Subjects.CSV").write_text(f"ID;Sex\n{sexes}")
    run_offline(study, corpus)
    states = {row.clause: finding.state for row, finding in built(study)[1].rows}
    own, other = ("6.3.4 a", "6.3.4 c")[:: 1 if mode == "closed_set" else -1]
    assert (states[own], states["6.3.4 e"]) == ("met", "met")
    assert states[other] == states["6.3.3 a"] == "not applicable"


def test_a_matchers_bins_give_its_binning_error_and_penetration(tmp_path):
    corpus = write_corpus(tmp_path / "c")
    study = new_study(tmp_path / "s", matcher("Binning"))
    run_offline(study, corpus, workers=1)
    bins = [
        [Image.open(file).tobytes()[1] // 64 for file in sorted(person.iterdir())]
        for person in corpus.iterdir()
    ]
    gallery, probes = [own[0] for own in bins], [(own[0], n) for own in bins for n in own[1:]]
    missed = sum(reference != probe for reference, probe in probes)
    reached = sum(gallery.count(probe) for _, probe in probes)
    blocks = built(study)[0].sections[6].blocks
    (table,) = [b for b in blocks if isinstance(b, Table) and b.caption.endswith("Binning")]
    assert missed
    expected = ["face", percent(missed / 18), "18", percent(reached / 18 / 6)]
    assert [cell.text for cell in table.rows[0]] == expected
    wrong = new_study(tmp_path / "wrong", matcher("Binning", first=-9))
    with pytest.raises(MusterError, match="gave a bin outside 0 to 99,999"):
        run_offline(wrong, write_corpus(tmp_path / "one", 1, 1), workers=1)


def test_a_run_without_scores_gives_a_truthful_draft(tmp_path):
    study = new_study(tmp_path / "s", least_quality=240)
    run_offline(study, write_corpus(tmp_path / "c"))
    done = invoke("report", study)
    assert [line.rpartition("report")[2] for line in done.stdout.split()] == [".html", ".pdf"]
    states = {row.clause: finding.state for row, finding in built(study)[1].rows}
    assert (states["6.3.1 i"], states["6.3.3 a"]) == ("met", "open")


def test_a_scenario_report_keeps_offline_results_apart(tmp_path):
    def scenario(*systems):
        with Snapshot(study) as snapshot:
            supplier = Supplier(snapshot, systems) if systems else None
            return build("scenario", snapshot, supplier)

    absent = {"systems.finger-b": None, "systems.voice-d": None}
    study = simulated(tmp_path / "s", 4, changes=absent)
    before, was = scenario()
    invoke("offline", study)
    after, now = scenario()
    assert [s.title for s in after.sections] == [s.title for s in before.sections] + [
        "Offline Results"
    ]
    assert after.sections[6].blocks[:-2] == before.sections[6].blocks
    assert (now, after.subtitle) == (was, before.subtitle)
    assert "face-c" in text_of(after.sections[-1])
    with Snapshot(study) as snapshot:
        own = build("technology", snapshot, Supplier(snapshot, ["finger-a"]))[0]
    assert "Rehearsal" in own.marks
    for part in (own, scenario("finger-a")[0].sections[-1]):
        assert "finger-a" in text_of(part) and "face-c" not in text_of(part)
