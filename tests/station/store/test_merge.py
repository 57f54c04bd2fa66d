import itertools
import shutil
from collections import Counter
from random import Random

import pytest

from muster_app.operations.rehearsing import rehearsal
from muster_station.clock import VirtualClock
from muster_station.crew import members, roster
from muster_station.desk import corrections, reception
from muster_station.errors import MusterError
from muster_station.protocol.order import Share, next_order, williams
from muster_station.protocol.person import Person
from muster_station.runner.attending.views import Intent
from muster_station.store.erasure import erasure
from muster_station.store.merge import conflicts
from muster_station.store.merge.conflicts import Unsettled
from muster_station.store.study import Study, create
from tests.support.safekeeping import (
    Station,
    command,
    contents,
    edit,
    findings,
    merged,
    plain_bytes,
    plan,
)
from tests.support.studies import plan_text, query


@pytest.fixture
def pair(station, tmp_path):
    """Two stations, the second with its clock an hour behind."""
    folders = station.split(tmp_path / "a", tmp_path / "b")
    behind = VirtualClock()
    behind.skipped_s = -3600
    with Station(folders[0]) as a, Station(folders[1], clock=behind) as b:
        yield a, b


def both_ways(tmp_path, a, b, choices=None):
    """The merged folder, once every order and repetition has been shown to give the same."""
    ab = merged(tmp_path / "ab", a.folder, b.folder, choices=choices)
    expected = contents(ab)
    if choices is None:
        assert contents(merged(tmp_path / "ba", b.folder, a.folder)) == expected
    assert contents(merged(tmp_path / "again", a.folder, ab, b.folder, a.folder)) == expected
    with Station(ab) as twice:
        assert twice.take_in(b.folder, a.folder).new_rows == 0
    a.take_in(ab)
    b.take_in(a.folder)
    assert contents(ab) == contents(a.folder) == contents(b.folder) == expected
    assert findings(ab).problems == findings(b.folder).problems == []
    return ab


def test_one_person_linked_at_both_stations_in_opposite_directions_stays(station, tmp_path):
    twice = station.register(2)
    folders = station.split(tmp_path / "a", tmp_path / "b")
    with Station(folders[0]) as a, Station(folders[1]) as b:
        for each, subject in zip((a, b), twice, strict=True):
            each.visit(subject)
            corrections.relate(each.study, *twice, "same")
        left = query(both_ways(tmp_path, a, b), "SELECT subject FROM subjects")
    assert len({subject for (subject,) in left} & set(twice)) == 1


def test_order_and_repetition_change_nothing_with_clocks_an_hour_apart(pair, station, tmp_path):
    a, b = pair
    for each in pair:
        each.visit(*each.register(2), *each.due())
        each.study.note("note", f"written at {each.folder.name}")
    members.update(
        b.study, station.subjects[0], members.Registration(members.Person("Corrected Name"))
    )
    (b.folder / "attachments" / "room.txt").write_text("room b")
    before = plain_bytes(b.folder / "vault"), contents(b.folder)
    merged(tmp_path / "first", a.folder, b.folder)
    assert (plain_bytes(b.folder / "vault"), contents(b.folder)) == before
    ab = both_ways(tmp_path, a, b)
    _, people, notes, _ = contents(ab)
    assert len(people) == 7 and people[station.subjects[0]].name == "Corrected Name"
    assert sorted(notes.values()) == ["written at a", "written at b"]
    assert (a.folder / "attachments" / "room.txt").read_text() == "room b"
    assert sum(findings(ab).dispositions.values()) == 7 * 10


def test_no_two_copies_issue_the_same_pseudonym(pair, station, tmp_path):
    a, b = pair
    issued = a.register(3) + b.register() + station.register()
    with Station(merged(tmp_path / "ab", a.folder, b.folder)) as office:
        issued += office.register(2)
        a.take_in(office.folder, b.folder, station.folder)
        issued += a.register(2) + b.register(2) + office.register() + station.register()
        for folder in office.split(*(tmp_path / name for name in "xyz")):
            with Station(folder) as third:
                issued += third.register(2)
    assert len(set(issued + station.subjects)) == len(issued) + 3
    assert [each.study.station.name for each in pair] == ["station-1", "station-2"]


def test_a_subject_continues_at_another_station_after_a_merge(pair):
    a, b = pair
    (subject,) = a.register()
    a.visit(subject)
    with pytest.raises(MusterError, match="not registered at this station"):
        b.visit(subject)
    b.take_in(a.folder)
    b.visit(subject)
    a.take_in(b.folder)
    sql = "SELECT DISTINCT visit, station FROM transactions WHERE subject = ? AND accepted NOT NULL"
    assert sorted(query(a.folder, sql, subject)) == [(1, "station-1"), (2, "station-2")]
    assert findings(a.folder).problems == []


def test_a_reference_that_one_stations_device_holds_is_never_tried_on_anothers(pair):
    a, b = pair
    a.devices_store = True
    (subject,) = a.register()
    a.visit(subject)
    b.take_in(a.folder)
    b.visit(*b.due(anywhere=True))
    assert query(b.folder, "SELECT 1 FROM transactions WHERE claimed = ?", subject) == []
    sql = """SELECT DISTINCT disposition, reason FROM transactions
        WHERE subject = ? AND visit = 2 AND kind = 'genuine'"""
    assert query(b.folder, sql, subject) == [("not_run", "reference_elsewhere")]
    a.take_in(b.folder)
    reception.reopen(a.study, a.study.visits.of(subject)[-1].id)
    a.visit(subject)
    assert query(a.folder, sql, subject) == [("decided", "result")]
    erasure.erase(b.study, subject)
    b.visit(*b.register())
    a.take_in(b.folder)
    a.visit(*a.register())
    assert len(a.forgotten) == 2 and b.forgotten == []


def test_attachments_that_every_copy_kept_survive_their_erasures(pair, station, tmp_path):
    for each, gone in zip(pair, station.subjects, strict=False):
        (each.folder / "attachments" / "layout.svg").write_text("<svg/>")
        erasure.erase(each.study, gone)
    assert (both_ways(tmp_path, *pair) / "attachments" / "layout.svg").exists()


def test_an_erasure_wins_over_later_work_at_the_other_station(pair, station, tmp_path):
    a, b = pair
    gone = station.subjects[0]
    b.visit(*station.subjects)
    (b.folder / "attachments" / "portrait.jpg").write_text("may show them")
    erasure.erase(a.study, gone)
    ab = both_ways(tmp_path, a, b)
    assert all(gone.encode() not in plain_bytes(folder) for folder in (ab, a.folder, b.folder))
    assert sum(findings(ab).dispositions.values()) == 30
    assert not (ab / "attachments" / "portrait.jpg").exists()


def test_a_reference_voided_at_one_station_voids_its_comparisons_at_the_other(
    pair, station, tmp_path
):
    a, b = pair
    wrong = station.subjects[0]
    b.visit(wrong)
    corrections.re_enrol(a.study, wrong, "a", "the wrong finger")
    sql = "SELECT DISTINCT disposition FROM transactions WHERE claimed = ? AND system = 'a'"
    assert query(both_ways(tmp_path, a, b), sql, wrong) == [("void",)]


def scores(folder, subject, visit):
    return query(
        folder,
        """SELECT t.id, t.station, a.id, a.score FROM transactions t
        JOIN attempts a ON a.transaction_id = t.id WHERE subject = ? AND visit = ? ORDER BY a.id""",
        subject,
        visit,
    )


@pytest.mark.parametrize("winner", [0, 1])
@pytest.mark.parametrize("begun", [False, True])
def test_the_same_visit_on_both_is_refused_until_settled_and_then_one_counts(
    pair, station, tmp_path, begun, winner
):
    a, b = pair
    subject = station.subjects[0]
    if begun:  # Then both run the very same pending transactions.
        reception.check_in(a.study, subject, a.study.vault.person(subject).pin, anyway=True)
        b.take_in(a.folder)
    for each in pair:
        each.visit(subject)
    expected, before = scores(pair[winner].folder, subject, 3), contents(a.folder)
    with pytest.raises(Unsettled) as refusal:
        a.take_in(b.folder)
    (conflict,) = refusal.value.conflicts
    assert (conflict.subject, conflict.visit) == (subject, 3)
    assert list(conflict.records) == [a.folder, b.folder] and contents(a.folder) == before

    ab = both_ways(tmp_path, a, b, {(subject, 3): pair[winner].folder})
    assert scores(ab, subject, 3) == expected
    assert sum(findings(ab).dispositions.values()) == 30
    assert query(ab, "SELECT 1 FROM set_aside WHERE source = 'attempt_ends'")
    edit(ab, "UPDATE set_aside SET content = json_set(content, '$.score', 1)")
    assert "edited" in findings(ab).problems[0]
    for gone in (station.subjects[1], subject):
        erasure.erase(a.study, gone)
        a.take_in(b.folder)
        assert gone.encode() not in plain_bytes(a.folder) and findings(a.folder).problems == []


def test_a_settled_visit_whose_target_was_erased_stays_as_it_is(pair, station, tmp_path):
    subject, *others = station.subjects
    for each in pair:
        each.visit(subject)
    for gone in others:
        erasure.erase(pair[0].study, gone)
    both_ways(tmp_path, *pair, {(subject, 3): pair[0].folder})


def test_what_was_set_aside_goes_with_the_badge_it_was_first_under_and_with_its_target(
    pair, station
):
    (a, b), (badge, really, _) = pair, station.subjects
    a.visit(really)
    b.visit(badge)
    corrections.reassign(b.study, b.study.visits.of(badge)[-1].id, really, "The door log")
    a.take_in(b.folder, choices={(really, 3): a.folder})
    erasure.erase(a.study, badge)
    assert badge.encode() not in plain_bytes(a.folder)
    aside = Counter(source for (source,) in query(a.folder, "SELECT source FROM set_aside"))
    assert aside["transaction_records"] == aside["transaction_starts"] == 2


def test_a_void_conflicts_with_a_reassignment_that_it_did_not_know_of(pair, station):
    (a, b), (badge, really, _) = pair, station.subjects
    a.visit(badge)
    b.take_in(a.folder)
    last = a.study.transactions.of(badge)[-1]
    corrections.void(a.study, last.id, "equipment")
    corrections.reassign(b.study, last.visit_id, really, "The door log")
    with pytest.raises(Unsettled):
        a.take_in(b.folder)


def test_copies_that_settled_a_visit_in_opposite_ways_are_refused(pair, station, tmp_path):
    subject, folders = station.subjects[0], [each.folder for each in pair]
    for each in pair:
        each.visit(subject)
    settled = [
        merged(tmp_path / f"for-{kept.name}", *folders, choices={(subject, 3): kept})
        for kept in folders
    ]
    with pytest.raises(MusterError, match="opposite ways"):
        merged(tmp_path / "both", *settled)


def test_a_plan_that_was_renumbered_twice_has_its_last_number(station):
    plans = station.study.plans
    for number in (2, 3):
        station.study.ledger.add("plan_renumberings", plan_id=plans.current().id, number=number)
    assert plans.current().plan_version == 3


def test_the_command_lists_conflicts_and_takes_a_choice(pair, station, tmp_path, with_passphrase):
    a, b = pair
    subject = station.subjects[0]
    a.visit(subject)
    reception.miss(b.study, subject)
    refused = command("merge", tmp_path / "out", a.folder, b.folder)
    assert refused.exit_code == 1 and f"{subject}, visit 3" in refused.stderr
    assert "finished on" in refused.stderr and "missed on" in refused.stderr
    keep = f"--keep={subject.lower()}:3={a.folder}"
    assert command("merge", tmp_path / "out", a.folder, b.folder, keep).exit_code == 0
    assert scores(tmp_path / "out", subject, 3) == scores(a.folder, subject, 3)
    assert command("merge", tmp_path / "out", b.folder).exit_code == 0


def test_two_voids_of_one_transaction_conflict_but_of_two_do_not(pair, station, tmp_path):
    a, b = pair
    first, second, third = [t.id for t in a.study.transactions.of(station.subjects[0])[-3:]]
    corrections.void(a.study, first, "equipment")
    corrections.void(b.study, second, "equipment")
    both_ways(tmp_path, a, b)
    for each in pair:
        corrections.void(each.study, third, "equipment")
    with pytest.raises(Unsettled):
        a.take_in(b.folder)


def test_a_copy_from_mid_visit_merges_with_its_own_future(station, tmp_path):
    station.on_take = lambda: station.runner.send(Intent("stop"))
    station.visit(station.subjects[0])
    old = shutil.copytree(station.folder, tmp_path / "old")
    station.on_take = lambda: None
    station.visit(station.subjects[0])
    with Station(merged(tmp_path / "new", old, station.folder)) as new:
        assert contents(new.folder) == contents(station.folder)
        assert new.study.station.name == "station-1"
        assert new.register() == station.register()


def test_plans_that_differ_are_refused_until_they_agree(pair, tmp_path):
    a, b = pair
    strict, lax = (plan({"systems.a.threshold": value}) for value in (90, 20))
    for each, text in ((a, strict), (b, lax)):
        each.study.set_plan(text, "AB", "interim analysis")
        each.visit(*each.due())
    with pytest.raises(MusterError, match="changed separately"):
        a.take_in(b.folder)
    b.study.set_plan(strict, "AB", "to agree")
    ab = both_ways(tmp_path, a, b)
    texts = dict(query(ab, "SELECT plan_version, text FROM plans"))
    sql = "SELECT DISTINCT station, plan_version FROM transactions WHERE visit = 3"
    assert {name: texts[v] for name, v in query(ab, sql)} == {"station-1": strict, "station-2": lax}


def test_an_amendment_at_one_station_reaches_the_others_plan_file(pair, tmp_path):
    a, b = pair
    a.study.set_plan(plan({"systems.a.threshold": 90}), "AB", "interim analysis")
    b.visit(*b.due())
    both_ways(tmp_path, a, b)
    assert b.study.plan.systems["a"].threshold == 90 and not b.study.plan_is_edited


def test_what_cannot_be_merged_is_refused(station, tmp_path):
    with Station(shutil.copytree(station.folder, tmp_path / "copied")) as copied:
        (clash,) = copied.register()
        station.register()
        with pytest.raises(MusterError, match=f"each registered someone as {clash}"):
            station.take_in(copied.folder)
        erasure.erase(copied.study, clash)
    station.take_in(copied.folder)
    assert station.study.vault.person(clash).name and findings(station.folder).problems == []

    with Station.new(tmp_path / "draft") as draft:
        live, rehearsed = draft.split(tmp_path / "live", tmp_path / "rehearsed")
    with pytest.raises(MusterError, match="different studies"):
        station.take_in(live)
    with Station(live) as one, Station(rehearsed) as other:
        one.visit(*one.register())
        rehearsal.begin(other.study, 1)
        with pytest.raises(MusterError, match="one is live and one is a rehearsal"):
            one.take_in(rehearsed)
        with pytest.raises(MusterError, match="already one station's copy"):
            one.split(tmp_path / "x", tmp_path / "y")
    edit(copied.folder, "UPDATE attempt_ends SET score = 1")
    with pytest.raises(MusterError, match="edited from outside"):
        station.take_in(copied.folder)


def test_a_rehearsal_without_a_passphrase_splits_simulates_and_merges(tmp_path):
    study, a, b, out = (tmp_path / name for name in ("study", "a", "b", "out"))
    create(
        study, plan_text(changes={f"systems.{s}": None for s in ("finger-b", "face-c", "voice-d")})
    )
    assert command("split", study, a).exit_code == command("split", study, a, a).exit_code == 1
    assert command("split", study, a, b).exit_code == 0
    for folder in (a, b):
        assert command("simulate", folder, "--subjects", 2).exit_code == 0
    assert command("merge", out, a, b).exit_code == 0
    done = command("verify", out)
    assert done.exit_code == 0 and "rehearsal" in done.stdout
    with Study(out) as whole:
        assert len(whole.subjects.all()) == 4


def spread(counts, rows):
    return max(counts[row] for row in rows) - min(counts[row] for row in rows)


@pytest.mark.parametrize("systems", ["ab", "abc", "abcd"])
@pytest.mark.parametrize("sizes", [(2, 2, 2, 2), (3, 3, 3, 3), (2, 3, 2, 3), (4, 4, 3, 3)])
def test_the_combined_order_stays_balanced_over_merges_and_new_splits(systems, sizes):
    rows, chance = williams(systems), Random(1)
    for _ in range(20):
        total = Counter()
        for stations in sizes:
            at_split, own = total.copy(), [Counter() for _ in range(stations)]
            weights = [chance.random() for _ in own]
            for index in chance.choices(range(stations), weights, k=chance.randrange(30)):
                share = Share(index, stations, at_split, visit=2)
                uses = {(row, row): count for row, count in own[index].items()}
                order = next_order(systems, uses, chance, share=share)
                own[index][order] += 1
                total[order] += 1
                assert spread(total, rows) <= max((stations + 1) // 2, spread(at_split, rows))
                assert spread(own[index], rows) <= 2


@pytest.mark.parametrize("stations", [2, 3])
def test_the_orders_that_stations_really_ran_are_balanced(tmp_path, stations):
    folder, chance, names = tmp_path / "study", Random(stations), itertools.count()
    with Station.new(folder, plan(systems="abcd")) as first:
        first.visit(*first.register())
    for _ in range(2):
        with Station(folder) as whole:
            parts = whole.split(*(tmp_path / f"part{next(names)}" for _ in range(stations)))
        for part in parts:
            with Station(part) as station:
                station.visit(*station.register())
                station.take_in(parts[0])
                station.visit(*station.register(chance.randrange(3)))
        folder = merged(tmp_path / f"whole{next(names)}", *parts)
        sql = """SELECT group_concat(system, '')
            FROM (SELECT * FROM device_order ORDER BY visit_id, position) GROUP BY visit_id"""
        run = Counter(tuple(order) for (order,) in query(folder, sql))
        assert spread(run, williams("abcd")) <= stations - 1


def test_every_merged_copy_notices_an_erased_person_in_a_roster(station, tmp_path):
    person = station.study.vault.person(station.subjects[0])
    (tmp_path / "roster.csv").write_text(f"name\n{person.name}\n")
    a, b = station.split(tmp_path / "a", tmp_path / "b")
    with Station(b) as second:
        erasure.erase(second.study, station.subjects[0])
    with Station(a) as first, Station(merged(tmp_path / "whole", a, b)) as whole:
        first.take_in(b)
        for copy in (first, whole):
            shown = roster.preview(copy.study, tmp_path / "roster.csv")
            assert shown.summary == "0 new, 1 not added again"


def third_visits(folder):
    return dict(query(folder, "SELECT subject, id FROM all_visits WHERE visit = 3"))


def reassign(station, badge, really):
    visit = station.study.visits.of(badge)[-1]
    corrections.reassign(station.study, visit.id, really, "The door log")
    return visit.id


@pytest.mark.parametrize("winner", [0, 1])
def test_a_reassigned_visit_is_never_counted_twice(station, tmp_path, winner):
    badge, really, _ = station.subjects
    station.visit(badge)
    folders = station.split(tmp_path / "a", tmp_path / "b")
    with Station(folders[0]) as a, Station(folders[1]) as b:
        reassign(b, badge, really)
        b.visit(badge)
        a.visit(really)
        expected = third_visits(b.folder) | {really: third_visits(folders[winner])[really]}
        whole = both_ways(tmp_path, a, b, {(really, 3): folders[winner]})
    assert third_visits(whole) == expected


def test_a_reassigned_visit_that_loses_does_not_return_to_its_badge(station, tmp_path):
    first, second, really = station.subjects
    station.visit(first, second)
    folders = station.split(tmp_path / "a", tmp_path / "b")
    with Station(folders[0]) as a, Station(folders[1]) as b:
        kept, lost = reassign(a, first, really), reassign(b, second, really)
        with pytest.raises(Unsettled, match=f"reassigned from {second} to {really}"):
            a.take_in(b.folder)
        whole = both_ways(tmp_path, a, b, {(really, 3): a.folder})
        assert third_visits(whole) == {really: kept}
        a.take_in(station.folder)
        assert query(a.folder, "SELECT subject FROM set_aside WHERE id = ?", lost) == [(really,)]


@pytest.mark.parametrize("winner", [0, 1])
def test_a_reassignment_stands_whichever_correction_is_chosen(pair, station, tmp_path, winner):
    (a, b), (badge, really, _) = pair, station.subjects
    a.visit(badge)
    b.take_in(a.folder)
    voided = a.study.transactions.of(badge)[-1].id
    corrections.void(a.study, voided, "equipment")
    visit = reassign(b, badge, really)
    whole = both_ways(tmp_path, a, b, {(really, 3): pair[winner].folder})
    assert third_visits(whole) == {really: visit}
    assert (a.study.transactions.get(voided).disposition == "void") == (winner == 0)


@pytest.mark.parametrize("winner", [0, 1])
def test_of_two_reassignments_of_one_visit_the_chosen_one_stands(pair, station, tmp_path, winner):
    (a, b), (badge, *others) = pair, station.subjects
    a.visit(badge)
    b.take_in(a.folder)
    visit, _ = (reassign(each, badge, who) for each, who in zip(pair, others, strict=True))
    whole = both_ways(tmp_path, a, b, {(who, 3): pair[winner].folder for who in others})
    assert third_visits(whole) == {others[winner]: visit}


@pytest.mark.parametrize("erased", [0, 1])
def test_a_visit_that_one_copy_gives_to_an_erased_person_is_erased(pair, station, tmp_path, erased):
    (a, b), (badge, *others) = pair, station.subjects
    a.visit(badge)
    b.take_in(a.folder)
    for each, who in zip(pair, others, strict=True):
        reassign(each, badge, who)
    erasure.erase(pair[1 - erased].study, others[erased])
    assert third_visits(both_ways(tmp_path, a, b)) == {}


def test_a_merge_whose_result_would_fail_its_checks_changes_no_row(pair, station, monkeypatch):
    a, b = pair
    for each in pair:
        each.visit(station.subjects[0])
    before = contents(a.folder)[0]
    monkeypatch.setattr(conflicts, "settle", lambda *_: {})
    with pytest.raises(MusterError, match="recorded more than once"):
        a.take_in(b.folder)
    assert contents(a.folder)[0] == before and findings(a.folder).problems == []


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ("015,Test Late,late@example.org", "15,Late Test,", "now one person"),
        (",Test Late,", ",Test Late,", "now one person"),
        ("015,Test Late,late@example.org", "015,Test Lait,late@example.org", "now one person"),
        ("1,Test Late,", "1,Another Name,", "Decide on the Crew page"),
        (",Test Late,home@example.org", ",Child Late,home@example.org", "Decide on the Crew page"),
    ],
)
def test_one_roster_at_two_stations_makes_one_person(pair, tmp_path, first, second, words):
    subjects = []
    for each, row in zip(pair, (first, second), strict=True):
        (tmp_path / "late.csv").write_text(f"id,name,e-mail\n{row}\n")
        shown = roster.preview(each.study, tmp_path / "late.csv")
        subjects += roster.apply(each.study, shown).values()
    pair[1].visit(subjects[1])
    whole = merged(tmp_path / "whole", *(each.folder for each in pair))
    (note,) = pair[0].take_in(pair[1].folder).notes
    assert words in note and contents(whole) == contents(pair[0].folder)
    erasure.erase(pair[0].study, subjects[0])
    left = set(subjects) & pair[0].study.subjects.registered()
    assert left == (set() if "one person" in words else {subjects[1]})


def test_links_made_at_two_stations_leave_one_registration_standing(pair, station, tmp_path):
    first, second, third = station.subjects
    corrections.relate(pair[0].study, first, third, "same")
    corrections.relate(pair[1].study, second, third, "same")
    whole = both_ways(tmp_path, *pair)
    assert sorted(query(whole, "SELECT * FROM duplicates")) == [(second, first), (third, first)]


def test_someone_erased_at_one_station_and_registered_at_the_other_is_pointed_out(pair):
    person = members.Registration(Person("Test Late", "late@example.org"))
    (gone,), (again,) = (members.register(each.study, [person]) for each in pair)
    erasure.erase(pair[0].study, gone)
    assert f"{again} may be an erased person" in pair[0].take_in(pair[1].folder).notes[0]
