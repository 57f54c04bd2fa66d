"""The report describes what was run, whatever the plan says now."""

import pytest

from muster_analysis.presentation.tables import conduct
from muster_analysis.report.checks import crew
from muster_analysis.report.sections import description, processes
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import Writer
from muster_station.ports import Reading
from muster_station.store.snapshot import Snapshot
from tests.support.scripted import Scripted

SCRIPTS = ("procedure.briefing", "systems.a.training.script", "guidance.enrolment.script")
EVIDENCE = ("briefing", "training", "guidance_policy")
BEFORE = dict.fromkeys(SCRIPTS, "TODO") | {
    "crew.real_users": "practised",
    "environment": {"limits": {"temperature": {"most": 20}}},
}
AFTER = dict.fromkeys(SCRIPTS, "Look ahead.") | {
    "systems.a.threshold": 45,
    "systems.a.recognition.attempts_per_transaction": 5,
    "visits.1.genuine": 4,
    "crew.size": 1,
    "crew.real_users": "mixed",
    "environment": {"longest_gap_s": 9000, "limits": {"temperature": {"most": 30}}},
}


@pytest.fixture
def lab(tmp_path):
    with Scripted(tmp_path / "study", BEFORE, impostor=0) as lab:
        lab.study.events.add_readings("room", [Reading("temperature", 21)], 180)
        lab.visit(*lab.enrolled(1, habituation={"a": "never"}))
        yield lab


def described(lab):
    """The blocks that describe the conduct, the evidence that is open, and other findings."""
    with Snapshot(lab.folder) as snapshot:
        source = ScenarioSource(snapshot, None, None)
        out = Writer(source.plan, lab.folder)
        description.write(out, source)
        processes.write(out, source)
        findings = [*crew.size(source), *crew.like_real_users("practised", source)]
        room = conduct.room(source.results)
        assert source.systems[0].plan.threshold == 50
    blocks = [str(block) for section in out.sections for block in section.blocks]
    opened = [n for n in EVIDENCE if any(one.state == "open" for one in out.evidence[n])]
    return blocks, opened, (findings, room)


def test_an_amendment_after_the_last_visit_describes_nothing(lab):
    blocks, opened, found = described(lab)
    lab.amend(AFTER | {"declarations.tester": "Our own lab."})
    later, *rest = described(lab)
    assert rest == [list(EVIDENCE), found] == [opened, found]
    gone = [block for block in blocks if block not in later]
    assert len(gone) == 2 and "Tester" in gone[0] and "not been amended" in gone[1]
    assert "Nothing was run under version 2" in str(later) and "Our own lab." in str(later)


def test_each_setting_counts_from_when_its_own_stage_is_run(lab):
    lab.amend(AFTER)
    (newcomer,) = lab.enrolled(1)
    blocks, opened, _ = described(lab)
    assert opened == list(EVIDENCE), "the first subject still saw the placeholders"
    assert "Briefing (plan version 2)" in str(blocks) and "45 or more" not in str(blocks)
    lab.visit(newcomer)
    text = str(described(lab)[0])
    assert all(words in text for words in ("Decision (plan version 1)", "50 or more", "45 or more"))
