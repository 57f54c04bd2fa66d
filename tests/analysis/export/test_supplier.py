"""Nothing that a supplier gets holds text that the lab typed about anything but its own system."""

import re
import tomllib
from typing import get_args

import pytest
from pydantic import BaseModel

from muster_analysis.export.request import Format
from muster_analysis.export.supplier_tables import rewrites
from muster_analysis.report import document as d
from muster_analysis.report.profiles.building import build
from muster_analysis.report.renderers.html import to_html
from muster_analysis.report.renderers.pdf import to_pdf
from muster_analysis.suppliers.supplier import NOTICE, Supplier
from muster_app.operations.rehearsing import rehearsal
from muster_station.desk import corrections, reception
from muster_station.plan.declarations import StudyDeclarations, SystemDeclarations
from muster_station.plan.load import parse_plan
from muster_station.plan.model import Plan
from muster_station.store.db.dictionary import ColumnEntry, TableEntry
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study
from tests.analysis.export.test_export import every_byte, exported, rows
from tests.support.offline import invoke, new_study, run_offline, write_corpus
from tests.support.reports import Page, Report, pdf_pages
from tests.support.studies import open_rehearsal, plan_text, query, simulated

MARKER = re.compile(r"zqx[\w-]*", re.IGNORECASE)
OWN, RIVAL = "systems.face-c", "systems.zqx-rival"
CHANGES = {
    **{f"systems.{name}": None for name in ("finger-a", "finger-b", "voice-d")},
    "visits.2": None,
    "analysis.smallest_group": 2,
    "claims": [
        {"system": name, "measure": "far", "below": 0.1} for name in ("face-c", "zqx-rival")
    ],
    RIVAL: {
        "modality": "fingerprint",
        "source": {"driver": "simulated", "settings": {"name": "zqx-reader"}},
        "matcher": "simulated",
        "threshold": 50,
        "characteristics": ["zqx-finger"],
        "training": {"script": "zqx-training", "origin": "zqx-origin"},
        "declarations": {key: f"zqx-rival-{key}" for key in SystemDeclarations.model_fields},
    },
    f"{OWN}.declarations": {key: f"Halcyon's {key}" for key in SystemDeclarations.model_fields},
    f"{OWN}.training": {"script": "Look at the Halcyon.", "origin": "supplier"},
    "declarations": {key: f"zqx-{key}" for key in StudyDeclarations.model_fields},
    "declarations.fairness": {"unknown": "zqx-unknown"},
    "declarations.agreements": {"not_applicable": "zqx-not-applicable"},
    "title": "zqx-title",
    "profile.name": "attachments/zqx-profile.toml",
    "crew.language": "zqx-language",
    "consent": {"version": "zqx-version", "text": "zqx-consent"},
    "procedure.briefing": {"en": "zqx-briefing", "zqx-language": "zqx-translated"},
    "procedure.conditions": {"zqx-queue": ["zqx-long", "zqx-short"], "station": ["zqx-a", "zqx-b"]},
    "conditions.zqx-light": {
        "assigned": "between",
        "systems": ["face-c", "zqx-rival"],
        "enrolment": "zqx-lit",
        "levels": {"zqx-lit": {"operator": "zqx-switch", "subject": "zqx-look"}, "zqx-dark": {}},
    },
    "combinations": [{"zqx-light": "zqx-lit"}, {"zqx-light": "zqx-dark"}],
    "visits.1.systems": {"zqx-rival": {"genuine": 1}},
    "attacks.species.zqx-mask": {"modality": "face", "made": "zqx-made", "presented": "zqx-held"},
    "attacks.sources": 2,
    "attacks.transactions": 1,
    "guidance.enrolment.script": "zqx-enrolment-help",
    "guidance.recognition.script": "zqx-recognition-help",
    "crew.fields.zqx_phone": {
        "choices": ["zqx-one, or so", "zqx-two", "zqx-three"],
        "quotas": {"ZQX-two": 2},
    },
    "crew.fields.zqx_years": {"kind": "integer", "least": 0, "most": 9, "bands": [5]},
    "environment.sensors": {"zqx-sensor": {"driver": "simulated"}},
    "posts": {"zqx-post": {"systems": ["face-c", "zqx-rival"], "sensors": ["zqx-sensor"]}},
    "data.backup_folder": "../zqx-backups",
    "wording": {"en": {"welcome": "zqx-welcome"}},
}
AMENDED = {
    "guidance.recognition.script": "zqx-new-help",
    "crew.fields.zqx_phone.quotas": {"zqx-two": 3},
    "crew.fields.zqx_late.choices": ["zqx-early", "zqx-late"],
    f"{RIVAL}.threshold": 51,
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("supplier") / "zqx-folder"
    with open_rehearsal(folder, "# zqx-comment\n" + plan_text(changes=CHANGES)) as opened:
        opened.station.remember("station", "zqx-station")
        rehearsal.simulate(opened, 6, {})
        opened.station.sign_in("zqx-staff")
        opened.set_plan(plan_text(changes=CHANGES | AMENDED), "zqx-author", "zqx-reason")
        opened.station.remember("station", "zqx-annex")
        rehearsal.simulate(opened, 14, {})
        crew = opened.subjects.all()
        for subject in crew:
            used = {"face-c": "never", "zqx-rival": "weekly" if subject == crew[0] else "daily"}
            opened.subjects.set_facts(subject, "habituation", used)
        for subject in crew[:4]:
            opened.subjects.set_facts(subject, "status", {"language": "zqx-language"})
        for subject in crew[4:]:
            opened.subjects.set_facts(subject, "status", {"language": "de"})
        for system in (None, "face-c", "zqx-rival"):
            reception.log_intervention(opened, "zqx-kind", system, "zqx-note")
        reception.log_intervention(opened, reception.INTERVENTIONS[1], "face-c", "zqx-note")
        opened.events.add("note", system="face-c", detail="zqx-detail", value="zqx-value")
        sql = "SELECT id FROM transactions WHERE kind = 'genuine' AND system = 'face-c'"
        corrections.void(opened, opened.ledger.value(sql), "equipment", "zqx-void")
    assert invoke("offline", folder).exit_code == 0
    return folder


@pytest.fixture(scope="module")
def labs(study):
    return Report(study)


@pytest.fixture(scope="module")
def theirs(study):
    return Report(study, "face-c")


def markers(text):
    return {marker.casefold() for marker in MARKER.findall(text)}


def text_keys(model, within=""):
    """The keys of the plan's model that hold free text, outside the tables of named things."""
    for key, field in model.model_fields.items():
        kind = field.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            yield from text_keys(kind, f"{within}{key}.")
        elif re.search(r"\bstr\b", repr(kind)):
            yield within + key


def test_the_plan_has_a_marker_wherever_it_can_hold_text():
    plan, unmarked = parse_plan(plan_text(changes=CHANGES)), []
    for key in text_keys(Plan):
        value = plan
        for part in key.split("."):
            value = getattr(value, part)
        unmarked += [] if markers(repr(value)) else [key]
    assert unmarked == []


def test_no_report_holds_a_marker(study, labs, theirs):
    with Snapshot(study) as snapshot:
        offline, checklist = build("technology", snapshot, Supplier(snapshot, ["face-c"]))
    assert {row.clause: found.state for row, found in checklist.rows}["8.2 b"] == "withheld"
    assert len(markers(to_html(labs.document).decode())) > 70
    for document in (theirs.document, offline):
        html, pdf = to_html(document), to_pdf(document)
        assert not markers(html.decode() + "".join(pdf_pages(pdf)))
        assert b"zqx-" not in pdf
        text = Page(html).text
        assert document.title == "Results of face-c"
        assert NOTICE in text
        assert "Halcyon's algorithm" in text and "Look at the Halcyon." in text


def test_the_folder_of_a_corpus_gets_an_alias(tmp_path):
    study = new_study(tmp_path / "study")
    run_offline(study, write_corpus(tmp_path / "zqx-corpus"))
    with Snapshot(study) as snapshot:
        lab, theirs = (
            to_html(build("technology", snapshot, reader)[0]).decode()
            for reader in (None, Supplier(snapshot, ["face"]))
        )
    assert (markers(lab), markers(theirs)) == ({"zqx-corpus"}, set())
    assert "Corpus: corpus 1" in theirs


def test_checks_on_the_data_name_no_rival_and_no_field(labs, theirs):
    def findings(report):
        return " ".join(item for b in report.blocks if type(b) is d.Bullets for item in b.items)

    assert "than to zqx-rival." in findings(labs) and "No zqx_late is" in findings(labs)
    assert "than to Other A." in findings(theirs) and "No field_3 is" in findings(theirs)


def test_aliases_change_no_figure(labs, theirs):
    def tables(report):
        found = [b for b in report.blocks if type(b) is d.Table]
        ends = ("The registered crew", "by group and condition")
        return [t for t in found if t.caption.endswith(ends) and "zqx-rival" not in t.caption]

    assert len(tables(labs)) == 3  # The amendment has split the system's results in two.
    for lab, shown in zip(tables(labs), tables(theirs), strict=True):
        figures = slice(2, 3) if "crew" in lab.caption else slice(2, None)
        kept = [row for row in lab.rows if row[0].text != "Operator"]
        assert [row[figures] for row in shown.rows] == [row[figures] for row in kept]
    groups = [(row["Field"], row["Group"]) for row in theirs.table("The registered crew")]
    assert {field for field, _ in groups} == {"Age", "Gender", "Field 1", "Field 2", "Field 3"}
    changed = theirs.table("Amendments to the plan")[0]["Keys changed"].splitlines()
    assert changed == [
        "crew.fields.field_1.quotas.choice 2: 2 to 3",
        "crew.fields.field_3",
        "guidance.recognition.script",
    ]


def test_the_checklist_claims_nothing_that_is_withheld(labs, theirs):
    withheld = {
        clause for clause, finding in theirs.findings.items() if finding.state == "withheld"
    }
    assert {"7.1.1.1", "7.1.2.1", "7.1.2.4 b2", "7.2.4 c", "7.3.7 d", "7.4.5", "8.1 a"} <= withheld
    assert {labs.findings[clause].state for clause in withheld} <= {"met", "unknown"}
    for row, finding in theirs.conformance.rows:
        if any(not key.startswith("system.") for key in row.declared):
            assert finding.state != "met", row.clause
        elif row.clause not in withheld:
            assert finding.state == labs.findings[row.clause].state, row.clause
    assert theirs.findings["8.1 b"].state == "met"
    assert theirs.findings["7.4.4 e"].state == "open"  # The photograph is missing.
    assert f"{len(withheld)} withheld" in str(theirs.conformance)
    assert "withheld" not in str(labs.conformance)


@pytest.mark.parametrize("format", get_args(Format))
def test_no_export_holds_a_marker(study, tmp_path, format):
    exported(study, tmp_path / "lab" / f"out.{format}", format)
    exported(study, tmp_path / "theirs" / f"out.{format}", format, supplier=("face-c",))
    assert b"zqx-title" in every_byte(tmp_path / "lab")
    found = every_byte(tmp_path / "theirs")
    assert not re.findall(rb"zqx[-_]\w*", found, re.IGNORECASE)
    assert b"Text that the lab typed is withheld" in found


def test_an_export_keeps_what_is_theirs_and_tells_the_rest_apart(study, tmp_path):
    file = exported(study, tmp_path / "theirs.db", supplier=("face-c",))
    assert rows(file, "SELECT DISTINCT station FROM visits ORDER BY 1") == [
        ("station 1",),
        ("station 2",),
    ]
    assert rows(file, "SELECT DISTINCT sensor FROM environment") == [("sensor 1",)]
    assert rows(file, "SELECT detail FROM events WHERE kind = 'intervention'") == [
        ("withheld",),
        (reception.INTERVENTIONS[1],),
    ]
    attempts = "SELECT a.id, outcome, score, a.reason, kind, claimed, disposition FROM attempts a"
    attempts += " JOIN transactions t ON t.id = transaction_id WHERE system = 'face-c' ORDER BY 1"
    assert rows(file, attempts) == query(study, attempts)
    tables = [name for (name,) in rows(file, "SELECT DISTINCT table_name FROM dictionary")]
    assert [t for t in tables if "'withheld'" in str(rows(file, f"SELECT * FROM {t}"))] == [
        "study",
        "artefacts",
        "events",
    ]
    plan = tomllib.loads(rows(file, "SELECT text FROM plans")[0][0])
    with Snapshot(study) as snapshot:
        own = snapshot.plan.systems["face-c"]
    assert type(own).model_validate(plan["systems"].pop("face-c")) == own
    assert (plan["title"], plan["systems"], len(plan["claims"])) == ("withheld", {}, 1)
    assert plan["crew"]["fields"]["field_1"]["quotas"] == {"choice 2": 2}
    assert plan["crew"]["fields"]["gender"]["choices"] == ["female", "male", "other"]


def test_a_new_column_is_withheld_unless_its_row_says_otherwise(study):
    columns = {kind: ColumnEntry(kind, "") for kind in ("text", "any", "number", "time")}
    columns |= {"id": ColumnEntry("text", ""), "open": ColumnEntry("text", "", supplier="as_is")}
    with Snapshot(study) as snapshot:
        found = rewrites(Supplier(snapshot, ["face-c"]), TableEntry("visits", "", columns))
    assert {name: rewrite(1) for name, rewrite in found.items()} == {
        **dict.fromkeys(("text", "any", "id"), "withheld"),
        **dict.fromkeys(("number", "time")),
    }


def test_names_that_differ_only_in_case_are_two_suppliers(tmp_path):
    system = {"modality": "face", "source": "simulated", "matcher": "simulated", "threshold": 50}
    changes = {"systems": {"acme": system}, "visits": [{"genuine": 1}], "claims": []}
    folder = simulated(tmp_path / "study", 1, changes=changes)
    with Study(folder) as opened:
        opened.unlock(None)
        opened.set_plan(plan_text(changes=changes | {"systems": {"ACME": system}}), "AB", "New")
    with Snapshot(folder) as snapshot:
        assert Supplier(snapshot, ["acme"]).aliases == {"ACME": "Other A"}
        assert Supplier(snapshot, ["ACME"]).aliases == {"acme": "Other A"}
