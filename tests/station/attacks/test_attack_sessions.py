"""Artefacts and sessions of attacks, on the real runner, store and child processes."""

from collections import Counter
from contextlib import suppress

import pytest

from muster_analysis.study import analyse
from muster_station.crew import artefacts
from muster_station.crew.artefacts import Details
from muster_station.desk import attack_sessions, corrections, reception
from muster_station.errors import MusterError
from muster_station.ports import Sample
from muster_station.runner.attending.views import Intent
from muster_station.store.backup import backup
from muster_station.store.checks import verify
from muster_station.store.erasure import erasure, out_of_reach
from muster_station.store.records.transactions import Transactions
from tests.support.lab import Lab, keyed, puppet_plan
from tests.support.safekeeping import Station, decrypted_bytes, findings, merged, plan
from tests.support.scripted import counts

PHOTO = Sample(b"a photograph of a mould", "image/jpeg")
SPECIES = {name: {"modality": "fingerprint", "presented": "Press it."} for name in ("glue", "wax")}
ATTACKS = {"attacks.species": SPECIES, "attacks.transactions": 2, "attacks.bona_fide": 2}


@pytest.fixture
def attacked(tmp_path):
    labs = []

    def make(changes=None, subjects=2):
        labs.append(lab := Lab(tmp_path / "study", puppet_plan(ATTACKS | (changes or {}))))
        return lab, *lab.enrolled(subjects)

    yield make
    for lab in labs:
        lab.close()


def made_from(lab, subject, species="glue", **details):
    return artefacts.register(lab.study, subject, species, Details(**details))


def session(lab, source, giver="", **answers):
    lab.views, lab.answers = [], {topic: list(replies) for topic, replies in answers.items()}
    pin = lab.study.vault.person(giver).pin
    return lab.runner.run(attack_sessions.begin(lab.study, source, giver, pin))


def problems(lab):
    return verify.verify(lab.study, lab.study.vault).problems


def test_detected_unmatched_and_unanswered_are_told_apart(attacked):
    one_attempt = {"systems.a.recognition.attempts_per_transaction": 1, "attacks.transactions": 6}
    lab, source = attacked(keyed(scores="none") | one_attempt, subjects=1)
    made_from(lab, source)
    keys = ["yes", "no", "no", "attack_detected", "attack_detected", "not_acquired"]
    session(lab, source, keyed_outcome=keys)

    assert Counter(lab.outcomes(source, 0)) == {
        ("decided", 1): 1,
        ("decided", 0): 4,
        ("undecided", 0): 1,
    }
    found = analyse(lab.folder).systems["a"].attacks
    assert {key: counts(rate) for key, rate in found.species["glue"].rates.items()} == {
        "iapar": (1, 6),
        "iapar_responded": (1, 5),
        "iapmr": (1, 5),
        "iapmr_all": (1, 6),
        "apcer": (3, 5),
        "apcer_all": (3, 6),
        "apnrr": (1, 6),
    }
    (wrong,) = lab.sql("SELECT transaction_id, id FROM attempts WHERE outcome = 'match'")
    corrections.correct_attempt(lab.study, *wrong, "attack_detected", None, "A slip")
    rates = analyse(lab.folder).systems["a"].attacks.species["glue"].rates
    assert (counts(rates["iapar"]), counts(rates["apcer"])) == ((0, 6), (2, 5))
    assert lab.study.transactions.get(wrong[0]).disposition == "decided"


def test_a_session_is_no_visit_and_asks_the_source_nothing(attacked):
    lab, source, other = attacked({"procedure.satisfaction": True})
    due = reception.appointment(lab.study, source)
    glue, wax = made_from(lab, source), made_from(lab, source, "WAX")
    assert session(lab, source, other) == "finished"

    assert reception.appointment(lab.study, source) == due
    assert set(lab.topics) <= {"turn", "presenter", "parting"}
    assert Counter(lab.outcomes(source, 0, "kind, claimed, artefact")) == {
        ("attack", source, glue.code): 2,
        ("attack", source, wax.code): 2,
        ("bona_fide", other, None): 2,
    }
    asked = {c.question.title for c, _ in lab.views if c.question}
    assert {f"Attack: glue, {glue.code}", f"Bona fide: {other}"} <= asked
    with pytest.raises(MusterError, match="No attack is due"):
        session(lab, source)

    erasure.erase(lab.study, other)
    assert lab.outcomes(source, 0, "kind") == ["attack"] * 4
    assert not problems(lab)


def test_what_is_left_out_voided_or_stopped_is_owed_to_the_next_session(attacked):
    lab, source = attacked(subjects=1)
    made_from(lab, source), made_from(lab, source, "wax")
    session(lab, source, presenter=["leave_out"])
    done = lab.sql("SELECT id FROM transactions WHERE visit = 0 AND disposition = 'decided'")
    corrections.void(lab.study, done[0], "operator_slip")
    assert session(lab, source, presenter=[Intent("stop")]) == "stopped"
    session(lab, source)

    run = "SELECT species FROM transactions WHERE visit = 0 AND disposition = 'decided'"
    assert Counter(lab.sql(run)) == {"glue": 2, "wax": 2}
    assert not lab.study.visits.open()
    assert not problems(lab)
    assert "1 attack, 1 accepted" in analyse(lab.folder).systems["a"].attacks.notes[0]


def test_an_attack_never_adapts_a_reference(attacked):
    lab, source = attacked({"systems.a.adapts": "yes"}, subjects=1)
    made_from(lab, source)
    before = lab.study.references.of(source)
    lab.script(*["adapt"] * 4)
    session(lab, source, source)
    assert lab.study.references.of(source) == before
    assert len(lab.events("reference_restored")) == 4


def test_a_device_that_may_adapt_by_itself_is_attacked_only_after_the_last_visit(attacked):
    lab, source = attacked(keyed(scores="none", adapts="unknown"), subjects=1)
    made_from(lab, source)
    with pytest.raises(MusterError, match="may adapt"):
        session(lab, source)
    lab.visit(source), lab.visit(source)
    assert session(lab, source) == "finished"


def test_an_attack_on_a_search_succeeds_if_it_names_the_source(attacked):
    lab, source, _ = attacked({"systems.a.mode": "closed_set", "systems.a.threshold": None})
    made_from(lab, source)
    session(lab, source)
    first = "SELECT candidate FROM candidates WHERE rank = 1 AND attempt_id = a.id"
    rows = lab.sql(
        f"SELECT outcome = 'match', ({first}) = ? FROM attempts a WHERE gallery_size", source
    )
    assert rows
    assert all(matched == named for matched, named in rows)


def test_consent_is_needed_and_its_withdrawal_lists_the_artefact(attacked, tmp_path):
    lab, source = attacked(subjects=1)
    (refuser,) = lab.register()
    lab.visit(refuser, consent=["yes", "yes", "no"])
    with pytest.raises(MusterError, match="refused consent"):
        made_from(lab, refuser)
    made = made_from(lab, source, photo=PHOTO)
    assert artefacts.photo(lab.study, made) == PHOTO
    deleted = backup.deletions(lab.study)

    corrections.change_consent(lab.study, source, {"artefacts": False})
    assert made.photo_sha256 not in lab.study.vault.files.held(source)
    assert backup.deletions(lab.study) > deleted
    assert made.code in out_of_reach.lines(lab.study)[0]
    with pytest.raises(MusterError, match="refused consent"):
        session(lab, source)
    assert not problems(lab)


def test_an_erasure_lists_the_artefacts_until_they_are_destroyed(attacked):
    lab, source = attacked(subjects=1)
    kept, gone = made_from(lab, source, materials="Secret glue"), made_from(lab, source, "wax")
    session(lab, source)
    artefacts.note_destroyed(lab.study, gone.code.lower())
    assert erasure.describe(lab.study, source).endswith(f"artefacts: {kept.code}.")
    erasure.erase(lab.study, source)

    assert b"Secret glue" not in (lab.folder / "study.db").read_bytes()
    assert not lab.sql("SELECT id FROM transactions")
    assert lab.study.artefacts.to_destroy() == {kept.code: "glue"}
    artefacts.note_destroyed(lab.study, kept.code)
    assert not out_of_reach.artefact_lines(lab.study)
    assert not problems(lab)


def test_a_replaced_photograph_leaves_the_vault(attacked):
    lab, source = attacked(subjects=1)
    first = made_from(lab, source, photo=PHOTO, cost=3, maker="AB")
    second = artefacts.correct(lab.study, first.code, Details(photo=Sample(b"new", "image/jpeg")))
    assert (second.cost, second.maker) == (3, "AB")
    assert first.photo_sha256 not in lab.study.vault.files.held(source)
    assert not problems(lab)
    for details in (Details(cost=-1), Details(cost=float("nan")), Details("x" * 201)):
        with pytest.raises(MusterError):
            artefacts.correct(lab.study, first.code, details)


def test_a_sessions_transactions_are_current_after_every_kind_of_change(attacked):
    lab, source, other = attacked()
    made_from(lab, source)
    visit = attack_sessions.begin(lab.study, source, other, lab.study.vault.person(other).pin)
    held = lab.study.transactions

    def current():
        made = held.in_visit(visit.id)
        assert made == Transactions(lab.study.ledger, lab.study.station).in_visit(visit.id)
        return made

    first = current()[0]
    with suppress(ZeroDivisionError), lab.study.atomic():
        held.end(first.id, "not_run", "absent")
        assert current()[0].disposition == "not_run"
        raise ZeroDivisionError
    assert current()[0] == first
    lab.runner.run(visit)
    corrections.void_and_repeat(lab.study, current()[0].id, "equipment", "AB")
    assert [(t.disposition, t.repeats) for t in current()[:2]] == [
        ("void", None),
        ("not_run", first.id),
    ]
    erasure.erase(lab.study, source)
    assert current() == []


def test_sessions_go_through_a_split_and_a_merge(tmp_path):
    with Station.new(tmp_path / "s", plan(ATTACKS, "a")) as station:
        (source,) = station.register()
        station.visit(source)
        artefacts.register(station.study, source, "glue", Details())
        folders = station.split(tmp_path / "a", tmp_path / "b")
    for folder, species in zip(folders, SPECIES, strict=True):
        with Station(folder) as each:
            artefacts.register(each.study, source, species, Details(photo=PHOTO))
            each.runner.run(attack_sessions.begin(each.study, source))
    both = merged(tmp_path / "both", *folders)
    assert findings(both).problems == []
    found = analyse(both).systems["a"].attacks.pooled
    assert (found.attacks, found.artefacts, found.sources) == (8, 3, 1)

    with Station(both) as whole:
        erasure.erase(whole.study, source)
    with Station(folders[0]) as first:
        assert sum("Destroy the artefact" in note for note in first.take_in(both).notes) == 3
        assert len(first.study.artefacts.to_destroy()) == 3
    assert PHOTO.data not in decrypted_bytes(folders[0])


def test_attacks_go_to_the_period_whose_threshold_they_met(attacked):
    lab, source = attacked(subjects=1)
    lab.visit(source)
    made_from(lab, source)
    lab.amend(ATTACKS | {"systems.a.threshold": 60})
    session(lab, source)
    assert "under which no visit was held" in analyse(lab.folder).systems["a"].attacks.notes[0]
    lab.visit(source)
    first, second = analyse(lab.folder).systems.values()
    assert (first.attacks, second.attacks.pooled.attacks, second.attacks.notes) == (None, 2, ())
