"""Issued reports: their numbers and revisions, and their files through a study's life."""

import base64
import hashlib
import re
import shutil
import tomllib
import zipfile
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

from muster_analysis.export.issuing import without_secrets
from muster_analysis.export.request import ExportRequest
from muster_analysis.export.writing import export
from muster_analysis.report import changes
from muster_analysis.report.details import Lab, Particulars
from muster_analysis.report.front import Front
from muster_analysis.report.profiles.building import build
from muster_analysis.report.renderers.html import to_html
from muster_analysis.report.revisions import Draft, IssueRequest, check_issuable, file_stem
from muster_analysis.report.writer import Writer
from muster_app.operations.writing import report, report_details
from muster_station.errors import MusterError
from muster_station.repair import mending
from muster_station.stations import merge
from muster_station.store.backup import backup
from muster_station.store.checks import verify
from muster_station.store.erasure import erasure, out_of_reach
from muster_station.store.merge.split import split
from muster_station.store.records import reports
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study, create
from muster_station.store.vault.vault import Vault
from tests.support.offline import invoke, new_study, run_offline, write_corpus
from tests.support.reports import Page
from tests.support.studies import plan_text, query, simulated

OPEN = IssueRequest(open_items="The declarations will follow.")


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """It has been issued once, and a copy sent out."""
    folder = simulated(tmp_path_factory.mktemp("issuing") / "study", 3, template="door")
    report_details.set_particulars(folder, {"client": "Zenith Ltd", "conclusions": "Nadir lost."})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MUSTER_CONFIG", str(folder.parent))
        report.write(folder, print, [folder.parent / "sent.pdf"], issue=OPEN)
    return folder


@pytest.fixture
def folder(template, tmp_path):
    return shutil.copytree(template, tmp_path / "study")


@pytest.fixture(scope="module")
def built(template):
    with Snapshot(template) as snapshot:
        front = Front(particulars=Particulars.read(template))
        yield Draft(snapshot, *build("scenario", snapshot, front=front), front, False, (), False)


def issue_quickly(built, folder, request=OPEN):
    """The same document again, as HTML alone."""
    with Snapshot(folder) as snapshot:
        document, entry = replace(built, snapshot=snapshot).issued(request)
        html = to_html(document)
        return reports.keep(snapshot, entry, {f"{file_stem(entry)}.html": html}, "AB"), Page(html)


def problems(folder):
    with Snapshot(folder) as snapshot:
        return verify.verify(snapshot, None).problems


def test_an_issue_is_numbered_dated_logged_and_kept(template, built):
    (first,) = report_details.issued(template)
    assert re.fullmatch(
        r"REHEARSAL-20\d\d-[0-9A-F]{6}, revision 1, of 20\d\d-\d\d-\d\d", str(first)
    )
    kept = {name.rpartition(".")[2]: (template / name).read_bytes() for name in first.files}
    assert [hashlib.sha256(data).hexdigest() for data in kept.values()] == [*first.files.values()]
    assert list(kept) == ["html", "pdf", "docx"]
    assert kept["pdf"] == (template.parent / "sent.pdf").read_bytes()
    text = Page(kept["html"]).text
    for words in (str(first), "Zenith Ltd", "Nadir lost.", OPEN.open_items, "required items open"):
        assert words in text
    assert first.audit_digest == built.snapshot.heads_digest
    assert b"Nadir" not in (template / "study.db").read_bytes()
    assert not problems(template)


def test_a_draft_is_not_issued_without_saying_what_is_open(built):
    with pytest.raises(MusterError, match=r"not issued. Annex A lists \d+ required items open"):
        built.issued(IssueRequest())
    with pytest.raises(MusterError, match="placeholder"):
        IssueRequest(open_items="tbd")


def test_a_live_report_must_name_its_lab_client_and_signatories(built):
    live = msgspec.structs.replace(built.document, marks=[])
    live = replace(built, document=live, conformance=replace(built.conformance, rows=[]))
    with pytest.raises(MusterError, match="does not name the lab, author and approver"):
        live.issued(IssueRequest())
    front = Front(
        Lab(name="Ours", number_prefix="EX"), Particulars(client="Co", author="AB", approver="CD")
    )
    document, entry = replace(live, front=front).issued(IssueRequest())
    assert (entry.number[:3], entry.revision, document.marks) == ("EX-", 1, [])


def test_a_later_issue_says_what_it_replaces_and_changes_no_draft(built, folder):
    (first,) = report_details.issued(folder)
    second, page = issue_quickly(
        built, folder, replace(OPEN, number="24/117", reason="Renumbered.")
    )
    assert (second.number, second.revision) == ("24/117", 2)
    for words in (f"This revision replaces {first}.", "Renumbered.", "No other part"):
        assert words in page.text
    assert issue_quickly(built, folder)[0].number == "24/117"
    with Snapshot(folder) as snapshot:
        again, _ = build("scenario", snapshot, front=built.front)
    assert to_html(again) == to_html(built.document)
    assert again.reference == "Not issued"


def test_an_erasure_lists_the_issue_and_the_next_one_says_what_changed(built, folder):
    with Study(folder) as study:
        study.unlock(None)
        erasure.erase(study, sorted(study.subjects.registered())[0])
        (first,) = reports.all_of(study)
        assert any(f"report {first}. It is kept" in line for line in out_of_reach.lines(study))
    with Snapshot(folder) as snapshot:
        document, conformance = build("scenario", snapshot, front=built.front)
    text = issue_quickly(replace(built, document=document, conformance=conformance), folder)[1].text
    assert f"audit digest was {first.audit_digest[:16]}" in text
    assert re.search(r"Changed: .*section 1 .*section 7 ", text)
    assert re.search(r"\(FTE\): was 0% \([^)]*0 of 3\), is now 0% \([^)]*0 of 2\)\.", text)
    assert not problems(folder)


def test_a_suppliers_copy_has_its_own_number_and_none_of_the_clients_text(folder, tmp_path):
    with Snapshot(folder) as snapshot:
        system = next(iter(snapshot.plan.systems))
    report_details.set_lab({"name": "Example Lab", "accreditation": "Accredited as no. 1"})
    html, _, word = report.write(folder, print, systems=[system], issue=OPEN)
    first, own = report_details.issued(folder)
    assert (own.number, own.revision) == (f"{first.number}-{system}", 1)
    plan = base64.b64decode(re.search(r'download="plan.toml"[^,]*,([^"]*)', html.read_text())[1])
    whole = html.read_bytes() + plan + zipfile.ZipFile(word).read("word/document.xml")
    assert b"Example Lab" in whole
    assert not re.search(b"Zenith|Nadir|Accredited", whole)  # A rehearsal is no accredited work.
    assert b"#" not in plan
    with Snapshot(folder) as snapshot:
        export(snapshot, ExportRequest(tmp_path / "data.db"))
    assert b"report_issued" not in (tmp_path / "data.db").read_bytes()


def test_a_backup_keeps_an_issued_file_whole_and_a_repair_brings_it_back(folder, tmp_path):
    backup.back_up(folder, tmp_path / "backup")
    html, pdf, word = (folder / name for name in report_details.issued(folder)[0].files)
    sound = pdf.read_bytes()
    pdf.write_bytes(sound + b"edited")
    word.unlink()
    assert len(problems(folder)) == 2
    backup.back_up(folder, tmp_path / "backup")
    assert not problems(tmp_path / "backup")
    mending.repair(folder, None, "AB")
    assert (pdf.read_bytes(), problems(folder)) == (sound, [])
    for place in (folder, tmp_path / "backup"):
        (place / html.relative_to(folder)).unlink()
    with pytest.raises(mending.Incomplete, match=html.name):
        mending.repair(folder, None, "AB")
    mending.repair(folder, None, "AB", accept_loss=True)
    assert not problems(folder)


def test_two_copies_issues_are_both_kept_by_a_merge_and_both_replaced(built, folder, tmp_path):
    other = shutil.copytree(folder, tmp_path / "other")
    for place, reason in ((folder, "One copy's."), (other, "The other's.")):
        issue_quickly(built, place, replace(OPEN, reason=reason))
    with Study(folder) as study, merge.reading([other], lambda _: Vault(other, None)) as s:
        study.unlock(None)
        merge.merge_into(study, s)
    third, page = issue_quickly(built, folder)
    assert third.revision == 3
    assert re.search(r"replaces \S+, revision 2, of \S+ and \S+, revision 2", page.text)
    assert page.text.count("No other part") == 2
    assert not problems(folder)


def test_a_figure_that_has_gone_is_named(template):
    (first,) = report_details.issued(template)
    before = msgspec.structs.replace(first, figures={"a": "0% (0 of 9)", "b": "1%", "c": "2%"})
    after = msgspec.structs.replace(first, figures={"a": "0% (0 of 8)", "b": "3%"})
    assert list(changes.since(before, after))[:3] == [
        "b: was 1%, is now 3%.",
        "c: was 2%, is now not given.",
        "a: was 0% (0 of 9), is now 0% (0 of 8).",
    ]


def test_a_revision_is_not_given_out_again_by_another_merge_of_the_stations(
    built, folder, tmp_path
):
    stations = [tmp_path / "a", tmp_path / "b"]
    with Study(folder) as study:
        split(study, stations)
    early, late = tmp_path / "early", tmp_path / "late"
    for whole in (early, late):
        invoke("merge", whole, *stations)
    issue_quickly(built, late)
    with Snapshot(early) as snapshot, pytest.raises(MusterError, match=r"late has issued .* 2,"):
        check_issuable(snapshot, False)
    invoke("merge", early, late)
    shutil.rmtree(stations[1])
    with Snapshot(early) as snapshot:
        check_issuable(snapshot, False)
    assert issue_quickly(built, early)[0].revision == 3
    invoke("simulate", stations[0], "--subjects", "4")
    with Snapshot(early) as snapshot, pytest.raises(MusterError, match="a has visits that"):
        check_issuable(snapshot, False)


def test_a_supplier_reads_no_rivals_name_in_the_reason(built, tmp_path):
    makers = {"finger-a": "Nadir Ltd, Leeds", "finger-b": "Zenith Inc.", "face-c": "Zenith Inc."}
    named = {f"systems.{name}.declarations.supplier": maker for name, maker in makers.items()}
    create(tmp_path / "four", plan_text("simulated", named))
    with Snapshot(tmp_path / "four") as snapshot:
        snapshot.plans.add(plan_text("simulated", named), 1)
        draft = replace(built, snapshot=snapshot, supplier=["face-c"])
        draft.issued(replace(OPEN, reason="Zenith asked for a retest of face-c."))
        for typed in ({"reason": "Finger-B withdrew."}, {"open_items": "NADIR's firmware."}):
            with pytest.raises(MusterError, match="would read"):
                draft.issued(replace(OPEN, **typed))


@pytest.mark.parametrize(
    "setting",
    [
        'password = """hush\nhush"""',
        "password = '''hush'''",
        'aws_secret_access_key = "hush"',
        'licence-key = "hush"',
        'headers = { Authorization = "Bearer hush" }',
        'header = "Authorization: Bearer hush"',
        'command = ["match", "--api-key", "hush", "--fast"]',
        'command = "match --password hush --fast"',
    ],
)
def test_the_attached_plan_holds_no_key_however_it_is_written(setting):
    hidden = without_secrets(f'{setting}\nname = "kept"')
    assert "hush" not in hidden
    assert tomllib.loads(hidden)["name"] == "kept"


def test_a_revision_that_the_log_has_lost_is_not_given_out_again(built, folder):
    (first,) = report_details.issued(folder)
    (folder / next(iter(first.files))).with_name(f"{first.number}-r2.pdf").touch()
    entry, page = issue_quickly(built, folder)
    assert entry.revision == 3
    assert "Revision 2, which is not in the study's log" in page.text


def test_of_two_issues_at_once_the_second_is_refused(built, folder):
    with Snapshot(folder) as stale:
        entry, _ = issue_quickly(built, folder)
        with pytest.raises(MusterError, match="meanwhile"):
            reports.keep(stale, entry, {"late.html": b"late"}, "CD")
    assert len(query(folder, "SELECT 1 FROM events WHERE kind = 'report_issued'")) == 2
    assert not list(folder.rglob("late.html"))


def test_no_part_of_a_study_and_no_other_plan_is_issued(folder, tmp_path):
    create(tmp_path / "new", plan_text("door"))
    with Study(folder) as study:
        split(study, [tmp_path / "a", tmp_path / "b"])
    (folder / "plan.toml").write_text(plan_text("door", {"title": "Another"}))
    for name, message in (("new", "no results"), ("a", "Merge the"), ("study", "muster amend")):
        with Snapshot(tmp_path / name) as snapshot, pytest.raises(MusterError, match=message):
            check_issuable(snapshot, False)
    with pytest.raises(MusterError, match="keeps 'issued'"):
        report.write(folder, print, [folder / "issued" / "report.pdf"])


def test_the_commands_issue_a_technology_report(tmp_path):
    study = new_study(tmp_path / "study")
    run_offline(study, write_corpus(tmp_path / "corpus"), workers=1)
    assert "Example Lab" in invoke("lab", "name=Example Lab", "number_prefix=EX").stdout
    assert "go with --issue" in invoke("report", study, "--reason", "Corrected.").stderr
    options = ["report", study, "--issue", "--open-items", OPEN.open_items]
    invoke(*options)
    html = invoke(*options, "--set", "client=Zenith Ltd").stdout.splitlines()[0]
    text = Page(Path(html).read_bytes()).text
    assert "Changed: the cover (client)." in text
    assert "records have changed" not in text
    assert re.findall(r"EX-\S+-T, revision (\d)", invoke("report", study, "--list").stdout) == [
        "1",
        "2",
    ]


def test_an_annex_is_written_from_within_any_section(built):
    out = Writer(built.snapshot.plan, built.snapshot.folder)
    for number in ("2", "7"):
        out.section(number, "Section")
        with out.annex("Unused"):
            pass
        with out.annex("Detail") as letter:
            out.heading("More")
        out.say(f"See annex {letter}.")
    two, seven, annex = out.sections
    assert [block.text for block in two.blocks + seven.blocks] == ["See annex B."] * 2
    assert [block.number for block in annex.blocks] == ["B.1", "B.2"]
    assert annex.is_annex
