import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from muster_analysis import det_curve
from muster_analysis.export.issuing import without_secrets
from muster_analysis.export.request import ExportRequest
from muster_analysis.export.writing import export
from muster_analysis.presentation.det_chart import staircase
from muster_analysis.report.checks.table import SCENARIO
from muster_analysis.report.document import CodeBlock, Heading
from muster_analysis.report.pictures import picture
from muster_analysis.report.renderers.html import to_html
from muster_analysis.report.renderers.pdf import to_pdf
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writing import check, save
from muster_analysis.stats.wording import percent
from muster_analysis.study import NAMES
from muster_app.operations.checks.advice import undeclared
from muster_app.operations.rehearsing import rehearsal
from muster_station.desk import corrections, interim, reception
from muster_station.errors import MusterError
from muster_station.plan.checks.consistency import warnings
from muster_station.plan.load import parse_plan
from muster_station.runner.attending.unattended import UnattendedCrew, recruit
from muster_station.store.checks.verify import record_problems
from muster_station.store.records import tombstones
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study, create
from tests.support import needs, scripted
from tests.support.reports import Page, Report, pdf_pages
from tests.support.studies import muster, open_rehearsal, plan_text, query, simulated

HEADINGS = [
    *("Executive Summary", "Scenario Description", "Specific Test Processes", "Data Collection"),
    *("Data Analysis", "Record Keeping", "Performance Results", "Full Test Plan"),
]
MARKUP = '<script>alert(1)</script> #read("x") $a_b$ {{ 7*7 }} *b* <img src="http://a.invalid/">'
SCRIPTS = "指纹识别 بصمة"
CHANGES = {
    "title": f"{SCRIPTS} </title><b>",
    "systems.voice-d": None,
    "analysis.smallest_group": 4,
    "systems.finger-b.source.settings.unusable": 1.0,
    "systems.finger-a.source.settings.unplug": 0.05,
    "systems.finger-a.matcher.settings.fnmr": 0.4,
    "systems.finger-a.matcher.settings.fmr": 0.1,
    "systems.finger-a.declarations.supplier": "Zenith Ltd, Leeds",
    "systems.finger-a.recognition.least_attempts": 2,
    "crew.fields.site.choices": ["$\\x$ <i>\x07&", "北京"],
    "declarations.application": MARKUP,
    "declarations.independence": "Zenith Ltd lent finger-a.",
    "declarations.interim_analysis": "After ten visits.",
    "declarations.drawing": "layout.svg",
    "declarations.photographs": "photo.jpg, broken.png",
    "claims": [
        {"system": "face-c", "measure": "frr", "below": 0.3, "good": 0.05, "method": "sequential"}
    ],
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Half finished, with voids, twins, an erasure, an amendment and awkward text."""
    folder = tmp_path_factory.mktemp("report") / "study"
    with open_rehearsal(folder, plan_text(changes=CHANGES)) as opened:
        crew = recruit(opened, 15)
        with rehearsal.StandIns(opened, {}) as equipment:
            unattended = UnattendedCrew(opened, equipment)
            for subject in crew + crew[:13] + crew[:3]:
                unattended.hold_visit(subject)
        interim.save(opened, 10, {"flags": []})
        reception.log_intervention(opened, "supplier", "finger-a", "Cleaned the glass")
        tombstones.bury(opened, crew[-1])
        sql = "SELECT subject, claimed FROM transactions WHERE kind = 'impostor' AND accepted = 0"
        corrections.relate(opened, *opened.ledger.rows(sql)[0], "twin")
        opened.set_plan(plan_text(changes=CHANGES | {"crew.size": 20}), "AB", "Fewer volunteers")
    attachments = folder / "attachments"
    (attachments / "layout.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20">'
        '<script>alert(2)</script><rect width="30" height="10"/></svg>'
    )
    (attachments / "broken.png").write_text("not a picture")
    Image.new("RGB", (40, 30), "teal").save(attachments / "photo.jpg")
    return folder


@pytest.fixture(scope="module")
def report(study):
    return Report(study)


@pytest.fixture(scope="module")
def pdf(report):
    return to_pdf(report.document)


def recomputed(report, folder, out):
    """By the query that the report itself prints, from an export."""
    with Snapshot(folder) as snapshot:
        export(snapshot, ExportRequest(out))
    sql = next(b.text for b in report.blocks if type(b) is CodeBlock and b.text.startswith("WITH"))
    with closing(sqlite3.connect(out)) as connection:
        return connection.execute(sql).fetchall()


def check_printed(report, system, name, errors, trials):
    (line,) = [row for row in report.table(f". {system}") if row["Measure"] == name]
    assert (line["Errors"], line["Trials"]) == (f"{errors:,}", f"{trials:,}"), (system, name)
    assert line["Rate"] == percent(errors / trials)


def test_plain_sql_on_the_export_gives_the_headline_rates(study, report, tmp_path):
    found = recomputed(report, study, tmp_path / "data.db")
    assert len(found) == 8 + 8 + 3  # finger-b has only FTE, GFRR and GFAR.
    assert sum(errors > 0 for _, _, errors, _ in found) > 8
    summary = {row["System"]: row for row in report.table("lower is better")}
    for system, key, errors, trials in found:
        check_printed(report, system, NAMES[key], errors, trials)
        for column in (name for name in summary[system] if f"({NAMES[key]})" in name):
            assert summary[system][column] == percent(errors / trials)


def test_it_has_the_eight_sections_and_every_kind_of_figure(report):
    assert [section.title for section in report.document.sections][:8] == HEADINGS
    captions = " ".join(figure.caption for figure in report.figures)
    for kind in (
        "DET",
        "scores",
        "attempts allowed",
        "Times",
        "by group",
        "Wald",
        "room",
        "Layout",
    ):
        assert kind in captions
    for figure in report.figures:
        ElementTree.fromstring(figure.svg)


def test_each_row_has_a_link_that_leads_somewhere_or_a_reason(report):
    places = {block.id for block in report.blocks if type(block) is Heading}
    places |= {section.id for section in report.document.sections}
    for clause, finding in report.findings.items():
        assert finding.place.id in places if finding.state == "met" else finding.reason, clause
        assert "has nothing on this" not in finding.reason, clause
    states = {clause: report.findings[clause].state for clause in ("7.3.7 a", "7.4.4 d", "7.4.4 e")}
    assert states == {"7.3.7 a": "met", "7.4.4 d": "met", "7.4.4 e": "open"}
    assert "broken.png cannot be read" in report.findings["7.4.4 e"].reason


def test_a_half_finished_study_says_what_happened(report):
    text = Page(to_html(report.document)).text
    for words in (
        "unfinished",
        "Nobody who tried could enrol on finger-b",
        "1 subject were erased",
    ):
        assert words in text
    assert "certif" not in text.casefold()
    assert report.findings["7.3.4 b1"].state == "unknown"
    assert {r["Measure"]: r["Rate"] for r in report.table(". finger-b")}["FRR"] == "unknown"
    assert report.table("Amendments to the plan")[0]["Keys changed"] == "crew.size: 150 to 20"
    assert report.table("the set-up")[0]["By the"] == "supplier"
    for row in report.table("by disposition"):
        parts = ("Pending", "Decided", "Undecided", "Barred", "Not run")
        assert sum(int(row[part]) for part in parts) == int(row["Planned"])
    assert report.results.frames.snapshot.heads_digest in text


def test_the_summary_says_what_its_rates_cannot_be_read_without(tmp_path):
    voice = scripted.system(modality="voice", voice={"levels": ["id"]}, enrolment={})
    with scripted.Scripted(tmp_path / "s", {"systems.a": voice, "visits.1.replay": 1}) as lab:
        first, second = lab.enrolled(2)
        lab.visit(first, impostor=[[90], [90]])
        lab.firmware = "2.0"
        lab.visit(second)
    html = to_html(Report(lab.folder).document).decode()
    assert "The FAR of a (period 1) was 100% (1 of 1; 95% interval 2.5% to 100%) for replay" in html
    assert "Equipment or rules changed for a" in html


def test_small_groups_are_merged_and_nobody_is_named(study, report):
    crew = report.table("The registered crew") + report.table("such a device before")
    groups = report.table("finger-a, by group and condition")
    personal = [row for row in groups if row["Factor"] in ("Age", "Gender", "Familiarity")]
    assert any(" or " in row["Group"] for row in personal)
    assert {row["Group"] for row in personal} <= {r.get("Group") or r["Answer"] for r in crew}
    assert not [row for row in crew + personal if re.match(r"[1-3]\b", row["Subjects"])]
    html = to_html(report.document).decode()
    assert not [
        subject for (subject,) in query(study, "SELECT subject FROM subjects") if subject in html
    ]


def test_the_html_is_inert_and_asks_for_nothing(report):
    html = to_html(report.document)
    page = Page(html)
    assert MARKUP in page.text
    assert not page.tags & {"script", "img", "b", "i", "iframe", "object", "foreignobject"}
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    for name, value in page.attributes:
        assert not name.startswith("on")
        if name in ("href", "src", "xlink:href"):
            assert value.startswith("data:") or value[1:] in ids
    assert not re.search(rb"url\((?!#)|@import|alert\(2\)", html)


def test_the_pdf_keeps_text_as_text_and_is_marked_on_every_page(report, pdf):
    pages = pdf_pages(pdf)
    assert report.results.frames.snapshot.heads_digest in "".join(pages)
    assert all("REHEARSAL" in page and "DRAFT" in page for page in pages)
    assert "Approved by" in pages[0]
    assert "Executive Summary" in pages[1]
    assert "".join(MARKUP.split()) in "".join("".join(pages).split())


def test_chinese_and_arabic_are_drawn_in_a_font_that_has_them(pdf):
    import typst

    if not any("CJK" in family for family in typst.Fonts().families()):
        needs.missing("a font for Chinese")
    assert re.search(rb"/BaseFont ?/\w+\+Noto\w*CJK", pdf)
    first = pdf_pages(pdf)[0]
    assert set(SCRIPTS) <= set(first)


def test_a_suppliers_version_holds_only_its_system(study):
    report = Report(study, "face-c")
    html = to_html(report.document).decode()
    assert not [
        word for word in ("finger-", "Zenith", "Fewer volunteers", "image/") if word in html
    ]
    assert "After Other A" in html
    assert [row["System"] for row in report.table("lower is better")] == ["face-c"]
    assert report.findings["7.1.2.5 a"].state == "met"


def test_the_command_gives_the_same_files_each_time_beside_a_station(study, report, pdf, tmp_path):
    copy = shutil.copytree(study, tmp_path / "copy")
    (copy / "plan.toml").write_text(plan_text())
    with Study(copy) as station:
        done = muster("report", copy)
        logged = [event.detail for event in station.events.of_kind("export")]
    assert (
        done.stdout.split() == logged[-2:] == [str(copy / "report.html"), str(copy / "report.pdf")]
    )
    assert "muster amend" in done.stderr
    with Snapshot(copy) as snapshot:
        assert not record_problems(snapshot)
        assert snapshot.heads_digest.encode() in (copy / "report.html").read_bytes()
    assert (copy / "report.html").read_bytes() == to_html(report.document)
    assert (copy / "report.pdf").read_bytes() == pdf


def test_a_table_says_whose_it_is_on_each_of_its_pages(pdf):
    pages = [page for page in pdf_pages(pdf) if re.search(r"Clause +Level +Requirement", page)]
    assert len(pages) > 1
    assert all("The checklist" in page for page in pages)


def test_a_det_curve_is_not_drawn_along_the_far_edges():
    curve = det_curve([-np.inf, 1.5, 2.5, 2.5], [0, 1, 2, 3])  # One mate is never found.
    corners = list(zip(*staircase(curve.fmr, curve.fnmr, (0.8, 0.8)), strict=True))
    assert corners == [(1, 0.25), (0.5, 0.25), (0.5, 0.5), (0.25, 0.5), (0.25, 1)]


def test_a_file_that_another_program_holds_is_named(study, tmp_path, monkeypatch):
    def refuse(*paths):  # As Windows does.
        raise PermissionError(13, "Access is denied")

    with Snapshot(shutil.copytree(study, tmp_path / "copy")) as snapshot:
        monkeypatch.setattr(Path, "replace", refuse)
        with pytest.raises(MusterError, match=r"held\.html cannot be replaced"):
            save(snapshot, {".html": b"page"}, [tmp_path / "held.html"], "report")


def test_only_a_report_is_ever_replaced(report, pdf, tmp_path):
    (tmp_path / "old.pdf").write_bytes(pdf)
    (tmp_path / "old.html").write_bytes(to_html(report.document))
    (tmp_path / "thesis.pdf").write_text("years of work")
    check([tmp_path / "old.pdf", tmp_path / "old.html", tmp_path / "new.HTML"])
    for name, message in (("thesis.pdf", "not a Muster report"), ("a.odt", "must end in")):
        with pytest.raises(MusterError, match=message):
            check([tmp_path / name])


@pytest.mark.parametrize("template", ["door", "watchlist", "multimodal"])
def test_a_bare_plan_gives_a_draft_that_lists_exactly_what_is_missing(tmp_path, template):
    create(tmp_path / "study", plan_text(template))
    report = Report(tmp_path / "study")
    assert report.document.marks == ["Draft"]
    listed = set()
    for row in report.table("keeps the report a draft"):
        if found := re.fullmatch(r"Declare '(\w+)'(?: for (.*))?\.", row["What is missing"]):
            places = [f"systems.{name}." for name in found[2].split(", ")] if found[2] else [""]
            listed |= {f"{place}declarations.{found[1]}" for place in places}
    assert listed == {fault.key for fault in undeclared(report.results.plan, tmp_path / "study")}
    unmet = ("7.3.2 i", "7.3.6", "7.1.6 c", "7.4.1 b")
    assert {report.findings[clause].state for clause in unmet} == {"open"}
    assert not any("has nothing on this" in finding.reason for finding in report.findings.values())
    assert not report.figures
    assert "no results yet" in Page(to_html(report.document)).text


def test_a_system_without_scores_has_rates_and_no_curve(tmp_path):
    report = Report(simulated(tmp_path / "study", 3, template="door"))
    assert report.findings["7.3.4 a1"].state == "met"
    assert report.findings["7.3.4 c"].state == "not applicable"
    assert not [f for f in report.figures if "DET" in f.caption or "scores" in f.caption]


@pytest.mark.parametrize(("mode", "clause"), [("open_set", "7.3.5 b"), ("closed_set", "7.3.5 i")])
def test_searches_have_their_own_measures(tmp_path, mode, clause):
    changes = {"systems.face.mode": mode, "visits.2": None}
    folder = simulated(tmp_path / "study", 5, template="watchlist", changes=changes)
    report = Report(folder)
    assert report.findings[clause].state == "met"
    assert report.findings["7.3.4 a1"].state == "not applicable"
    assert any("CMC" in figure.caption for figure in report.figures)
    for system, key, errors, trials in recomputed(report, folder, tmp_path / "data.db"):
        check_printed(
            report, system, {"fnmr": "FNIR", "fmr": "FPIR"}.get(key, NAMES[key]), errors, trials
        )


def test_the_watchlist_template_gives_fmr_and_fnmr(tmp_path):
    changes = {"visits": [{}, {"genuine": 1}]}
    folder = simulated(tmp_path / "study", 15, template="watchlist", changes=changes)
    with Snapshot(folder) as snapshot:
        source = ScenarioSource(snapshot, None, None)
        assert not list(SCENARIO["search_comparisons"](source))
        found = source.systems[0].identification
    assert found.gallery.most > 10
    sql = """SELECT c.candidate = t.subject, sum(c.score <= 0.5), count(*) FROM candidates c
        JOIN attempts a ON a.id = c.attempt_id JOIN transactions t ON t.id = a.transaction_id
        WHERE a.id = (SELECT min(id) FROM attempts WHERE transaction_id = t.id AND gallery_size)
        GROUP BY 1 ORDER BY 1"""
    (_, false_matches, others), (_, matches, mates) = query(folder, sql)
    assert scripted.counts(found.derived_fmr) == (false_matches, others)
    assert scripted.counts(found.derived_fnmr) == (mates - matches, mates)
    cut = plan_text("watchlist", {"systems.face.identification.candidates": 10})
    assert not list(warnings(parse_plan(plan_text("watchlist"))))
    assert "gallery will hold 112" in next(warnings(parse_plan(cut))).message


def test_the_demo_ends_with_a_report_that_is_no_draft(tmp_path):
    done = muster("demo", tmp_path / "demo", "--headless", "--subjects", 3, "--seed", 1)
    assert done.returncode == 0, done.stderr
    html = (tmp_path / "demo" / "report.html").read_bytes()
    # Three subjects are too few for every system to take every position.
    assert re.findall(r"(\d+) open", Page(html).text)[0] == "1"
    assert "never took position" in Page(html).text
    assert "<title>Rehearsal: Muster demo" in html.decode()


def test_a_photograph_is_upright_and_loses_its_metadata(tmp_path):
    import base64
    import io

    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "The photographer's name"
    Image.new("RGB", (40, 20)).save(tmp_path / "a.jpg", exif=exif)
    encoded = base64.b64decode(re.search(r'base64,([^"]*)', picture(tmp_path / "a.jpg"))[1])
    assert Image.open(io.BytesIO(encoded)).size == (20, 40)
    assert b"photographer" not in encoded


def test_a_plan_is_printed_without_logins():
    text = """a = { device = "rtsp://me:hush@camera/1?token=hush&b=1", Password = 'hush hush' }"""
    assert without_secrets(text) == (
        """a = { device = "rtsp://***@camera/1?token=***&b=1", Password = "***" }"""
    )
    assert without_secrets(plan_text("voice")) == plan_text("voice")


def test_room_readings_may_span_a_year(tmp_path):
    changes = {"visits": [{}, {"genuine": 1, "earliest_day": 401}]}
    report = Report(simulated(tmp_path / "study", 1, changes=changes))
    assert any("room over time" in figure.caption for figure in report.figures)
