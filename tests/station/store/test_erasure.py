import shutil
from datetime import date, timedelta

import pytest

from muster_station.clock import Clock, VirtualClock
from muster_station.crew import members
from muster_station.desk import corrections, reception
from muster_station.errors import MusterError
from muster_station.store.backup import backup
from muster_station.store.erasure import erasure, out_of_reach
from muster_station.store.records import retention, tombstones
from muster_station.store.study import Study
from tests.support.lab import puppet
from tests.support.safekeeping import (
    Station,
    command,
    decrypted_bytes,
    findings,
    merged,
    plain_bytes,
    plan,
)
from tests.support.studies import DAY_S, PASSPHRASE, muster, query, simulated


def traces(study, subject):
    """Everything that is stored of the person, and of the trials against them."""
    person = study.vault.person(subject)
    found = [subject, person.name, person.contact, person.roster_id, person.pin]
    items = [(subject, digest) for digest in study.vault.files.held(subject)]
    for made in study.transactions.claiming(subject):
        for attempt in study.transactions.attempts(made.id):
            sql = "SELECT sample_sha256 FROM presentation_records WHERE attempt_id = ?"
            items += [(made.subject, digest) for digest in study.ledger.column(sql, attempt.id)]
    found += [digest for _, digest in items]
    return [text.encode() for text in found] + [study.vault.files.get(*item).data for item in items]


def left_of(marks, folder):
    everything = plain_bytes(folder) + decrypted_bytes(folder)
    return [mark for mark in marks if mark in everything]


def test_a_byte_scan_finds_nothing_and_an_older_copy_does_not_bring_them_back(station, tmp_path):
    study, (gone, other, _) = station.study, station.subjects
    name = study.vault.person(gone).name
    study.note("note", "has a scar on the left thumb", subject=gone)
    about_other = study.note("note", f"came with {name.upper()} ({gone}), late", subject=other)
    marks = [*traces(study, gone), b"scar on the left", name.upper().encode()]
    backup.back_up(station.folder, tmp_path / "managed")
    old = shutil.copytree(station.folder, tmp_path / "old")
    assert left_of(marks, old) == marks
    own, targeted = query(
        station.folder,
        """SELECT sum(subject = ?1 AND visit_id NOT NULL), sum(subject <> ?1 AND claimed = ?1)
        FROM transactions""",
        gone,
    )[0]

    erasure.erase(study, gone)
    assert left_of(marks, station.folder) == left_of(marks, tmp_path / "managed") == []
    assert study.vault.note(about_other) == "came with [erased] ([erased]), late"
    assert targeted and query(station.folder, "SELECT transactions FROM erasures") == [
        (own + targeted,)
    ]

    with Station(old) as older:
        older.visit(*older.due())
        later = traces(older.study, gone)
    station.take_in(old)
    merged(tmp_path / "new", old, station.folder)
    for folder in (station.folder, tmp_path / "managed", tmp_path / "new"):
        assert left_of(marks + later, folder) == []
        assert findings(folder).problems == []
        assert len(query(folder, "SELECT * FROM erasures")) == 1
    assert study.vault.note(about_other) == "came with [erased] ([erased]), late"
    assert sum(findings(station.folder).dispositions.values()) == 3 * 10
    assert station.register() not in ([gone], [other])


def test_a_second_registration_goes_with_the_first_and_counts_once(station):
    first, other, second = station.subjects
    corrections.relate(station.study, first, second, "same")
    marks = traces(station.study, first) + traces(station.study, second)
    known_as = station.study.subjects.record_id(first)
    erasure.erase(station.study, second)
    assert station.study.subjects.registered() == {other}
    assert left_of(marks, station.folder) == []
    assert query(station.folder, "SELECT id FROM erasures") == [(known_as,)]
    found = findings(station.folder)
    assert found.problems == [] and sum(found.dispositions.values()) == 10 + 6


def test_a_second_registration_that_is_unlinked_still_accounts_for_its_erased_target(station):
    first, other, second = station.subjects
    station.visit(second)
    corrections.relate(station.study, first, second, "same")
    erasure.erase(station.study, other)
    corrections.relate(station.study, first, second, "distinct")
    assert findings(station.folder).problems == []


def test_practice_is_not_among_the_erased_transactions(tmp_path):
    text = plan({"systems.a.training": {"script": "Press gently.", "practice": 1}})
    with Station.new(tmp_path / "study", text) as station:
        (subject,) = station.register()
        station.visit(subject)
        erasure.erase(station.study, subject)
    assert query(station.folder, "SELECT transactions FROM erasures") == [(2,)]


def test_a_link_that_was_undone_takes_nobody_along_from_an_older_copy(station, tmp_path):
    first, other, second = station.subjects
    corrections.relate(station.study, first, second, "same")
    old = shutil.copytree(station.folder, tmp_path / "old")
    corrections.relate(station.study, first, second, "distinct")
    erasure.erase(station.study, first)
    station.take_in(old)
    assert station.study.subjects.all() == [other, second]
    assert findings(station.folder).problems == []


@pytest.mark.parametrize("who", [0, 1])
def test_a_reassigned_visit_goes_with_the_person_who_was_there(station, who):
    study, (badge, present, _) = station.study, station.subjects
    station.visit(badge)
    visit = study.visits.of(badge)[-1]
    corrections.reassign(study, visit.id, present, "the door camera shows someone else")
    gone = (badge, present)[who]
    marks = [*traces(study, gone), b"door camera"]
    erasure.erase(study, gone)
    assert left_of(marks, station.folder) == []
    assert (visit.id in [held.id for held in study.visits.all()]) == (gone == badge)
    assert findings(station.folder).problems == []


def test_an_interrupted_erasure_finishes_on_the_next_opening(station, tmp_path):
    gone = station.subjects[0]
    marks = traces(station.study, gone)
    backup.back_up(station.folder, tmp_path / "managed")
    tombstones.bury(station.study, gone)
    station.study.close()
    locked = command("verify", station.folder)
    assert locked.exit_code == 0 and "An erasure is unfinished" in locked.stderr
    assert gone.encode() not in plain_bytes(station.folder)
    with Station(station.folder):
        assert left_of(marks, station.folder) == left_of(marks, tmp_path / "managed") == []


def test_another_subjects_damaged_file_holds_up_neither_the_erasure_nor_the_study(station):
    gone, other, _ = station.subjects
    marks, file = traces(station.study, gone), station.study.vault.files.path(other)
    whole = file.read_bytes()
    file.write_bytes(whole[::-1])
    erasure.erase(station.study, gone)
    assert "could not be cleared" in "".join(out_of_reach.lines(station.study))
    station.study.close()
    with Station(station.folder):
        assert f"{other}.db is damaged" in findings(station.folder).problems[0]
    file.write_bytes(whole)
    with Station(station.folder) as mended:
        assert left_of(marks, mended.folder) == [] and not tombstones.is_unfinished(mended.study)


def test_a_backup_that_was_away_is_listed_and_reached_later(station, tmp_path):
    gone, disk = station.subjects[0], tmp_path / "disk"
    marks = traces(station.study, gone)
    backup.back_up(station.folder, disk / "backup")
    disk.rename(tmp_path / "drawer")
    erasure.erase(station.study, gone)
    assert not disk.exists()
    assert f"Backup not reached: {disk / 'backup'}" in "".join(out_of_reach.lines(station.study))
    station.study.close()
    (tmp_path / "drawer").rename(disk)
    with Station(station.folder) as again:
        assert left_of(marks, disk / "backup") == []
        assert "Backup not" not in "".join(out_of_reach.lines(again.study))


def test_the_command_clears_devices_and_lists_what_it_cannot_reach(make_lab, tmp_path, monkeypatch):
    keyed = {"modality": "fingerprint", "keyed": True, "scores": "none"}
    lab = make_lab({"systems": {"a": puppet("a"), "b": puppet("b"), "door": keyed}})
    gone, other = lab.enrolled(2)
    handles = dict(lab.sql("SELECT system, handle FROM reference_records WHERE subject = ?", gone))
    lab.close()
    monkeypatch.setenv("MUSTER_PASSPHRASE", PASSPHRASE)
    (lab.folder / "attachments" / "room.jpg").write_bytes(b"a photograph")
    (lab.folder / "b.unplugged").touch()
    assert command("export", lab.folder, tmp_path / "out.db").exit_code == 0

    unasked = command("crew", "erase", lab.folder, gone)
    assert unasked.exit_code == 1 and "--yes" in unasked.stderr
    assert len(lab.sql("SELECT subject FROM subjects")) == 2
    done = command("crew", "erase", lab.folder, gone.lower(), "--yes")
    assert done.exit_code == 0 and "b could not be reached" in done.stderr
    assert {"call": "forget", "handle": handles["a"]} in lab.sent("a")
    assert handles["a"] not in done.stdout
    for listed in (handles["b"], handles["door"], "room.jpg", "out.db"):
        assert listed in done.stdout
    assert "already been erased" in command("crew", "erase", lab.folder, gone, "--yes").stderr

    (lab.folder / "b.unplugged").unlink()
    lab.open()
    lab.visit(other)
    assert {"call": "forget", "handle": handles["b"]} in lab.sent("b")
    assert "keyed_forget" in lab.topics
    assert tombstones.left_on_devices(lab.study) == []


def test_candidate_lists_lose_the_person(tmp_path):
    search = {"systems.finger-a.mode": "closed_set", "visits.1.impostor": 0, "visits.2.impostor": 0}
    folder = simulated(tmp_path / "study", 3, changes=search)
    ((gone,),) = query(folder, "SELECT min(subject) FROM subjects")
    searches = "SELECT count(*) FROM transactions WHERE system = 'finger-a' AND subject <> ?"
    before = query(folder, searches, gone)
    assert query(folder, "SELECT 1 FROM candidates WHERE candidate = ?", gone)
    assert muster("crew", "erase", folder, gone, "--yes").returncode == 0
    assert gone.encode() not in plain_bytes(folder)
    assert query(folder, searches, gone) == before
    assert command("verify", folder).exit_code == 0


def test_offline_scores_lose_the_person_too(tmp_path):
    only = {f"systems.{name}": None for name in ("finger-b", "face-c", "voice-d")}
    folder = simulated(tmp_path / "study", 4, changes=only)
    ((gone,),) = query(folder, "SELECT min(subject) FROM subjects")
    assert command("offline", folder).exit_code == 0
    assert command("backup", folder, tmp_path / "backup").exit_code == 0
    assert gone.encode() in plain_bytes(tmp_path / "backup" / "offline")
    assert command("crew", "erase", folder, gone, "--yes").exit_code == 0
    for copy in (folder, tmp_path / "backup"):
        assert gone.encode() not in plain_bytes(copy) and command("verify", copy).exit_code == 0


def samples_in(folder):
    return decrypted_bytes(folder).count(b"specimen ")


def test_withdrawn_consent_deletes_samples_and_keeps_results(station, tmp_path):
    study, (subject, *_) = station.study, station.subjects
    results = query(station.folder, "SELECT * FROM transactions")
    kept = [
        study.vault.files.get(subject, d).data for d in study.transactions.kept_samples(subject)
    ]
    others = samples_in(station.folder) - len(kept)
    old = shutil.copytree(station.folder, tmp_path / "old")
    backup.back_up(station.folder, tmp_path / "managed")
    erasure.withdraw_samples(study, subject)
    station.take_in(old)
    for folder in (station.folder, tmp_path / "managed"):
        assert kept and left_of(kept, folder) == [] and samples_in(folder) == others
        assert findings(folder).problems == []
    assert query(station.folder, "SELECT * FROM transactions") == results

    members.record_consent(study, subject, study.plan, {"keep_samples": True})
    station.visit(subject)
    assert samples_in(station.folder) > others and findings(station.folder).problems == []


@pytest.fixture
def expiring(tmp_path):
    """A closed study with a backup, whose samples were to be kept until yesterday."""
    clock = VirtualClock()
    clock.skipped_s = -5 * DAY_S
    last_day = Clock().date().date() - timedelta(days=1)
    text = plan({"data.delete_samples_after": last_day})
    with Station.new(tmp_path / "study", text, clock=clock) as station:
        station.visit(*station.register(2))
        backup.back_up(station.folder, tmp_path / "backup")
        assert not retention.reminder(station.study)
        with pytest.raises(MusterError, match="none was deleted"):
            erasure.end_retention(station.study, date(9999, 1, 1))
    return station.folder, last_day


def test_the_clock_alone_puts_samples_out_of_use_and_deletes_none(
    expiring, tmp_path, with_passphrase
):
    folder, last_day = expiring
    held = samples_in(folder)
    assert "muster crew erase" in command("verify", folder).stderr
    assert "that day has passed" in command("crew", "erase", folder, "--yes").stderr
    assert "out of use" in command("export", folder, tmp_path / "x", "--samples").stderr
    corpus = command("corpus", "export", folder, tmp_path / "x", "--system", "a")
    assert "out of use" in corpus.stderr and not (tmp_path / "x").exists()
    assert command("crew", "erase", folder, "--expired", last_day, "--yes").exit_code == 1
    assert command("crew", "erase", folder, "--expired", "9999-01-01").exit_code == 1
    for copy in (folder, tmp_path / "backup", merged(tmp_path / "merged", folder)):
        assert samples_in(copy) == held > 0


def test_expired_samples_go_on_a_persons_word_from_every_copy(expiring, tmp_path, with_passphrase):
    folder, last_day = expiring
    other = shutil.copytree(folder, tmp_path / "other", ignore=shutil.ignore_patterns("copies"))
    with Station(other) as station:
        station.visit(station.due()[0])
    done = command("crew", "erase", folder, "--expired", last_day + timedelta(days=1), "--yes")
    assert done.exit_code == 0 and "passed" not in command("verify", folder).stderr
    said = query(folder, "SELECT detail FROM events WHERE kind = 'retention_ended'")
    assert said == [(str(last_day + timedelta(days=1)),)]
    for copy in (folder, tmp_path / "backup", merged(tmp_path / "merged", other, folder)):
        assert samples_in(copy) == 0 and findings(copy).problems == []
        assert query(copy, "SELECT max(sample_kept) FROM presentations") == [(0,)]
    with Station(folder) as later:
        later.visit(later.due()[0])
    assert query(folder, "SELECT 1 FROM transactions WHERE visit = 2 AND accepted NOT NULL")


def test_the_report_says_whether_expired_samples_were_deleted(expiring, with_passphrase):
    folder, last_day = expiring

    def report():
        assert command("report", folder, "--out", folder.parent / "r.html").exit_code == 0
        return (folder.parent / "r.html").read_text(encoding="utf-8")

    assert f"until {last_day}. They have not yet been deleted." in report()
    command("crew", "erase", folder, "--expired", last_day + timedelta(days=1), "--yes")
    assert f"until {last_day}. They have since been deleted." in report()


def test_a_withdrawn_subject_can_be_erased_and_a_stranger_cannot(station):
    reception.withdraw(station.study, station.subjects[0])
    erasure.erase(station.study, station.subjects[0])
    assert findings(station.folder).problems == []
    with pytest.raises(MusterError, match="not a subject"):
        erasure.erase(station.study, "S0099H")
    station.study.close()
    with Study(station.folder) as study:
        assert not tombstones.is_unfinished(study)


def test_an_amendment_s_reason_is_in_the_vault_and_loses_the_name(
    station, tmp_path, with_passphrase, monkeypatch
):
    folder, gone = station.folder, station.subjects[0]
    name = station.study.vault.person(gone).name
    station.study.close()
    (folder / "plan.toml").write_text(plan({"crew.size": 9}))
    reason = f"{name} ({gone}) has a bandaged finger"
    assert command("amend", folder, "--author", "AB", "--reason", reason).exit_code == 0
    assert b"bandaged" not in plain_bytes(folder)
    assert command("crew", "erase", folder, gone, "--yes").exit_code == 0
    command("report", folder, "--out", tmp_path / "with" / "report.html")
    command("export", folder, tmp_path / "notes", "--format=csv", "--notes")
    command("export", folder, tmp_path / "without", "--format=csv")
    monkeypatch.delenv("MUSTER_PASSPHRASE")
    done = command("report", folder, "--out", tmp_path / "without" / "report.html")
    assert "reasons are in the vault" in done.stderr
    for out in ("with", "notes"):
        assert b"[erased] ([erased]) has a bandaged finger" in plain_bytes(tmp_path / out)
    assert b"bandaged" not in plain_bytes(tmp_path / "without")
