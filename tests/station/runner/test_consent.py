"""Consent, the identity photograph, and what the subject's screen keeps to itself."""

from dataclasses import replace
from itertools import pairwise

import pytest

from muster_app.operations.writing import consent_form
from muster_station.crew import consent, members, photographs
from muster_station.desk import corrections, reception
from muster_station.errors import MusterError
from muster_station.ports import Sample
from muster_station.runner.attending.views import Display, Intent, Reply
from muster_station.store.checks import verify
from muster_station.store.erasure import erasure
from tests.support.consent_form import LONG_FORM

INK = (((10, 20), (500, 200)),)
PHOTO = Sample(b"a portrait", "image/jpeg")


def ways(lab):
    sql = "SELECT about, value FROM facts WHERE topic = 'consent_by' ORDER BY about"
    return dict(lab.sql(sql))


def test_the_form_is_read_once_and_each_answer_says_who_gave_it(make_lab):
    lab = make_lab({"consent.text": LONG_FORM, "consent.signature": "screen"})
    (subject,) = lab.register(demographics={"age": 70}, language="de")
    signed = [Reply("signed"), Reply("signed", by_subject=True, ink=INK)]
    answers = [Reply("yes", by_subject=True), "yes"]
    lab.visit(subject, consent_form=["next", "back"], consent=answers, signature=signed)
    read = [
        view for console, view in lab.views if view.page and "Consent" in console.question.title
    ]
    assert [view.text for view in read[2:]] == [f"Seite {n} von 8" for n in range(1, 9)]
    assert ["read" in [c.value for c in view.choices] for view in read] == [False] * 9 + [True]
    assert lab.topics[10:14] == ["consent", "consent", "signature", "signature"]
    assert ways(lab) == {"fingerprint": "subject/screen", "keep_samples": "subject/console"}
    copy = consent_form.copy_for(lab.study, subject)
    assert [(s["name"], s["ink"]) for s in copy["signers"]] == [(f"Test Person 0 ({subject})", INK)]
    assert "von der Testleitung eingegeben" in copy["questions"][1]["note"]
    assert consent_form.render(copy).startswith(b"%PDF")
    corrections.change_consent(lab.study, subject, {"keep_samples": False})
    assert ways(lab)["keep_samples"] == "staff/desk"
    assert consent.signed_by(lab.study, subject, "1")[0].ink == INK  # It outlasts the samples.


def test_a_yes_that_is_not_signed_does_not_count(make_lab):
    lab = make_lab({"consent.signature": "screen"})
    (subject,) = lab.register()
    assert lab.visit(subject, consent=["yes", "no"], signature=[Intent("stop")]) == "stopped"
    assert members.consents(lab.study, subject, lab.study.plan) == {"keep_samples": False}
    lab.visit(subject, signature=["refuses"])
    assert lab.outcomes(subject, 1, "reason") == ["no_consent"]


def test_a_minor_is_refused_unless_the_plan_lets_a_guardian_answer(make_lab):
    lab = make_lab()
    (child,), (unknown,) = lab.register(demographics={"age": 17}), lab.register()
    with pytest.raises(MusterError, match="under 18"):
        lab.check_in(child, anyway=True)
    assert lab.visit(unknown, age=["minor", "back", "minor", "end"]) == "left"
    assert lab.sql("SELECT * FROM facts WHERE topic = 'consent'") == lab.sent() == []

    lab.amend({"consent.minors": "guardian"})
    assert lab.visit(child, name=["absent"]) == "stopped"
    names = [Reply("named", " "), Reply("named", "Zqx Guardian"), Reply("named", "Zqx Witness")]
    lab.visit(child, name=names, consent_form=["paper"])
    assert set(ways(lab).values()) == {"guardian/paper"}
    (signed,) = consent.signed_by(lab.study, child, "1")
    assert (signed.guardian, signed.witness) == ("Zqx Guardian", "Zqx Witness")
    assert not any(b"Zqx" in f.read_bytes() for f in lab.folder.rglob("*") if f.is_file())
    erasure.erase(lab.study, child)
    assert ways(lab) == {} and not lab.study.vault.files.path(child).exists()


def test_a_child_of_unknown_age_is_not_passed_as_an_adult_by_the_usual_key(make_lab):
    lab = make_lab({"consent.minors": "guardian"})
    (child,), guardian = lab.register(), [Reply("named", "A Guardian")]
    lab.visit(child, age=["minor"], name=guardian[:])
    lab.amend({"consent.minors": "guardian", "consent.version": "2"})
    lab.visit(child, name=guardian[:])
    assert {who for who, _ in consent.given_by(lab.study, child, lab.study.plan).values()} == {
        "guardian"
    }


def test_a_child_found_out_later_needs_a_guardian_and_may_itself_refuse(make_lab):
    lab = make_lab({"consent.minors": "guardian"})
    (subject,) = lab.enrolled()
    members.update(lab.study, subject, members.Registration(demographics={"age": 15}))
    lab.visit(subject, name=[Reply("named", "A Guardian")], consent=["yes", "yes", "no"])
    assert lab.outcomes(subject, 2, "reason") == ["no_consent"]


@pytest.mark.parametrize("ending", ["replaced", "refused", "withdrawn"])
def test_a_photograph_needs_consent_and_goes_with_it(make_lab, ending):
    lab = make_lab({"crew.photograph": True})
    (subject,), study = lab.register(), lab.study
    with pytest.raises(MusterError, match="not agreed"):
        photographs.put(study, subject, PHOTO)
    lab.visit(subject)
    assert photographs.is_wanted(study, subject)
    photographs.put(study, subject, PHOTO)
    digest, other = study.subjects.photograph(subject), Sample(b"another", "image/jpeg")
    study.sweep(subject)
    assert photographs.of(study, subject) == PHOTO
    if ending == "replaced":
        photographs.put(study, subject, other)
    elif ending == "refused":
        corrections.change_consent(study, subject, {"photograph": False})
    else:
        reception.withdraw(study, subject)
    assert photographs.of(study, subject) == (other if ending == "replaced" else None)
    assert digest not in study.vault.files.held(subject)
    assert not verify.vault_problems(study, study.vault, [subject])[0]


def test_an_impostors_attempts_look_like_genuine_transactions(make_lab):
    changes = {"systems.a.recognition.attempts_per_transaction": 3, "procedure.sounds": True}
    lab = make_lab(changes | {"procedure.satisfaction": True}, genuine=3, impostor=1)
    subject, _ = lab.enrolled(2)
    times = []

    def reject_impostors(console):
        times.append(lab.clock.now_s())
        if console.step:
            is_mated = lab.study.transactions.get(console.step.transaction_id).trial.is_mated
            lab.script("match" if is_mated else "non_match")

    lab.on_show = reject_impostors
    lab.visit(subject)
    views = [view for _, view in lab.views]
    starts = [place for place, view in enumerate(views) if view.cue == "present"]
    assert len(starts) == 6
    cycles = {
        (tuple(replace(view, progress=0) for view in views[a:b]), round(times[b] - times[a]))
        for a, b in pairwise(starts)
    }
    assert len(cycles) == 1
    assert [views[place].progress for place in starts] == [0, 17, 33, 50, 67, 83]
    assert {view.tone for view in views} == {"neutral"}
    assert "meant to fail" in views[-2].text and views[-1].progress == 100
    assert "Not accepted" in [console.outcome for console, _ in lab.views]


def test_large_type_interrupts_no_presentation_and_is_kept(make_lab):
    lab = make_lab()
    (subject,), large = lab.register(), Display(large_type=True)
    lab.visit(subject, lambda prompt: Intent("display", display=large))
    assert len(lab.prompts) == 1
    lab.visit(subject)
    assert {view.display for _, view in lab.views} == {large}


def test_a_child_found_out_later_is_no_target_until_a_guardian_agrees(make_lab):
    lab = make_lab({"consent.minors": "guardian"}, impostor=1)
    adult, child = lab.enrolled(2)
    members.update(lab.study, child, members.Registration(demographics={"age": 15}))
    lab.visit(adult)
    assert child not in lab.outcomes(adult, 2, "claimed")
    lab.visit(child, name=[Reply("named", "A Guardian")])
    lab.visit(adult)
    assert child in lab.outcomes(adult, 3, "claimed")
