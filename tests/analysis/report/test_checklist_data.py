"""Each row that rests on data is opened by a study that breaks it, whatever the lab declares."""

from dataclasses import replace

import pytest

from muster_analysis.report import checklist, declared
from muster_analysis.report.findings import Anchor, Finding
from muster_analysis.report.profiles.table import PROFILES
from muster_analysis.suppliers.supplier import Supplier
from muster_station.desk import assignment, interim, reception
from muster_station.ports import Reading
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study, write_plan
from tests.support import offline
from tests.support.scripted import Scripted, keyed, system
from tests.support.studies import DAY_S, plan_text, simulated

DENIED = {key: {"not_applicable": "Nobody did."} for key in ("supplier_help", "lab_changes")}


def assessed(name, folder, declarations="met", supplier=()):
    """The rows, had the report shown everything and had every declaration this state."""
    profile, place = PROFILES[name], Anchor("section-2", "2")
    rows = checklist.rows(*profile.checklists)
    with Snapshot(folder) as snapshot:
        source = profile.source(snapshot, Supplier(snapshot, supplier) if supplier else None, None)
        (plan, rivals), tested = source.to_assess(), profile.tested(source)
        shown = {n: [Finding("met", "", place)] for row in rows for n in (*row.shown, *row.tested)}
        keys = [declared.location(*key) for row in rows for key in row.declarations(plan, rivals)]
        found = {}
        for state in {"met", declarations}:
            evidence = shown | {key: [Finding(state, "Said.", place)] for key in keys}
            found[state] = {
                row.clause: checklist.assess(row, plan, evidence, tested, rivals) for row in rows
            }
    assert opened(found[declarations]) == opened(found["met"])
    return found["met"]


def opened(findings):
    return {clause: found.reason for clause, found in findings.items() if found.state == "open"}


def clauses(breaks):
    return {clause: reason for listed, reason in breaks.items() for clause in listed.split("; ")}


def log(lab, kind, visit, **about):
    lab.study.events.add(kind, subject=visit.subject, visit_id=visit.id, **about)


def read_room(lab):
    lab.study.events.add_readings("room", [Reading("temperature", 21)], 180)


def hold(lab, subject, trained=(), practice=0):
    """A visit with a reading of the room, and in a first one the briefing and the training."""
    read_room(lab)
    visit = reception.check_in(lab.study, subject, anyway=True)
    if visit.number == 1:
        log(lab, "briefing", visit)
        for name in trained:
            log(lab, "training", visit, system=name, value=practice)
    return lab.visit(subject)


def intervene(study, name):
    for kind in reception.INTERVENTIONS:
        study.events.add("intervention", system=name, detail=kind)


def sound(folder, monkeypatch):
    taught = keyed(training={"script": "Press gently."}) | {"threshold": 50}
    changes = {"systems": {"a": taught, "b": taught}, "crew.size": 4, "analysis.smallest_group": 2}
    changes |= {"crew.real_users": "practised", "procedure.hide_outcome": True}
    changes |= {"procedure.acclimatization_s": 60}
    with Scripted(folder, changes) as lab:
        crew = [
            *lab.register(2, habituation=dict.fromkeys("ab", "weekly")),
            *lab.register(2, habituation=dict.fromkeys("ab", "daily")),
        ]
        for subject in crew:
            hold(lab, subject, "ab")
        lab.study.clock.sleep(DAY_S)
        for number, subject in enumerate(crew, 5):
            hold(lab, subject)
            if number == 6:
                interim.save(lab.study, number, {})


def careless(folder, monkeypatch):
    """The plan is put right only after the last visit."""
    monkeypatch.setattr(assignment, "next_order", lambda systems, *_, **__: tuple(systems))
    changes = {
        "visits": [{"genuine": 1}, {"genuine": 1, "impostor": 1}],
        "systems.a.training": {"script": "Press gently.", "practice": 3},
        "systems.b.training": {"script": "Press gently."},
        "systems.a.declarations": DENIED,
        "systems.b.enrolment.transactions": 4,
        "crew.fields.education.choices": ["school", "university"],
        "procedure.acclimatization_s": 60,
    }
    declined = dict.fromkeys(("age", "gender", "education"), "declined")
    with Scripted(folder, changes, systems="ab") as lab:
        ledger, habituation = lab.study.transactions, dict.fromkeys("ab", "declined")
        crew = lab.register(2, demographics=declined, habituation=habituation)
        for subject in crew * 2:
            visit = lab.visit(subject)
            log(lab, "acclimatization_skipped", visit)
            log(lab, "training", visit, system="a", value=3)
            for made in (made for made in ledger.in_visit(visit.id) if made.system == "a"):
                log(lab, "guidance", visit, system="a", transaction_id=made.id)
        attempt = ledger.attempts(made.id)[0]
        ledger.end_attempt(attempt.id, replace(attempt.result, adapted=True))
        intervene(lab.study, "a")
        mended = {"systems.b.training": changes["systems.a.training"]}
        lab.amend(mended | {"systems.b.enrolment.transactions": 2, "procedure.hide_outcome": True})


def only_enrolled(folder, monkeypatch):
    systems = {
        "a": system(adapts="yes"),
        "open": system(mode="open_set"),
        "closed": system(mode="closed_set"),
    }
    with Scripted(folder, {"systems": systems, "crew.size": 6, "crew.real_users": "new"}) as lab:
        used = {"a": "never", "open": "daily", "closed": "daily"}
        first, *others = lab.register(6, habituation=used)
        hold(lab, first)
        lab.study.clock.sleep(600)
        for subject in others:
            log(lab, "briefing", lab.visit(subject))
        interim.save(lab.study, 6, {})


def not_begun(folder, monkeypatch):
    with Scripted(folder, {"crew.real_users": "practised"}) as lab:
        lab.register(2, habituation={"a": "never"})


def short_lists(folder, monkeypatch):
    changes = {"systems.face.identification.candidates": 2, "visits.2": None}
    simulated(folder, 4, template="watchlist", changes=changes)


def run(folder, name="face", corpus=None, driver=None, workers=1, twice=False, **more):
    """An offline run of one system, which is then the plan's only one.

    With `twice`, one sample is filed under two people.
    """
    if not folder.exists():
        offline.new_study(folder)
    face = {"modality": "face", "source": "camera", "scores": "distance", "threshold": 110}
    face |= {"matcher": driver or offline.matcher()} | more
    write_plan(folder, plan_text("face", {"systems": {name: face}}))
    samples = offline.write_corpus(folder.parent / name, **corpus or {})
    (samples / "subjects.csv").write_text(
        "id,gender\n"
        + "".join(f"{p.name},{'FM'[int(p.name[1:]) % 2]}\n" for p in samples.glob("p*"))
    )
    if twice:
        (samples / "p1" / "copy.png").write_bytes((samples / "p0" / "3.png").read_bytes())
    offline.run_offline(offline.approved(folder), samples, workers=workers)


def sound_runs(folder, monkeypatch):
    run(folder, corpus={"people": 12})


def flawed_runs(folder, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    wrong = {"scores": "similarity", "score_range": {"most": 150}, "metadata": ["age"]}
    run(folder, "reversed", driver=offline.matcher("Told"), **wrong)
    cohort = offline.matcher("Cohort")
    run(folder, "cohort", {"seed": 1}, cohort, workers=2, twice=True, declarations=DENIED)
    with Study(folder) as study:
        intervene(study, "cohort")


def empty_runs(folder, monkeypatch):
    run(folder, "no-probes", {"each": 1}, offline.matcher("Binning"))
    run(folder, "too-few", {"each": 1}, mode="closed_set", enrolment={"samples": 2})
    run(folder, "alone", {"people": 1}, mode="open_set")


def own_samples(folder, monkeypatch):
    changes = {"systems": {"a": system()}, "environment": {}, "visits.2": None}
    offline.run_offline(simulated(folder, 2, changes=changes), workers=1)


# For each study, the rows that it breaks, with words of the reason. All its other rows hold.
BREAKS = {
    "scenario": {
        sound: {"7.1.5 b": "the device itself shows the outcome"},  # No keyed device can meet it.
        careless: {
            "5 notes 2, 3": "No presentation's sample",
            "7.1.1.3 b; 7.1.1.3 c": "No reading of the room",
            "7.1.2.1": "100% (2 of 2) of the subjects had no briefing",
            "7.1.2.2 a": "had no training on b",
            "7.1.2.2 c; 8.2 a": "practice transactions differ: 3 on a and 0 on b",
            "7.1.2.2 d": "not used after any training",
            "7.1.2.4 c": "100% (8 of 8) on a and 0% (0 of 8) on b",
            "7.1.2.5 a": "In 4 visits, b never came first",
            "7.1.2.5 b": "a never took position 2",
            "7.1.2.5 c": "a never came just after b",
            "7.1.2.5 d": "a and b had one position",
            "7.1.2.5 e": "100% (4 of 4) of visits began without the full wait",
            "7.1.3.3 a": "a does not adapt, but it did in 1 transaction",
            "7.1.3.4 b": "different limits: enrolment.transactions",
            "7.1.4 a": "Nobody came back to a and b",
            "7.1.5 b": "saw the result of 100% (12 of 12)",
            "7.2.1": "Only 2 of the 150",
            "7.2.2 a; 7.2.2 b; 7.2.2 c; 7.2.2 e; 7.2.2 f; 7.2.2 g": "(0 of 2) of the crew said",
            "7.2.3 a": "(0 of 2) of the crew gave their gender",
            "7.2.3 b": "gave their education",
            "7.3.7 a; 7.3.7 b": "No interim analysis",
            "7.4.3 b": "'supplier_help' is declared not applicable to a, but the log has 3",
            "7.4.2.1 b; 8.2 d; 8.2 e": "'lab_changes' is declared not applicable to a",
            "8.1 d": "did more than set up a",
        },
        only_enrolled: {
            "5 notes 2, 3": "No presentation's sample",
            "7.1.1.3 c": "of attempts have no fresh reading of temperature",
            "7.1.4 a": "Nobody came back",
            "7.1.5 b": "No recognition",
            "7.2.2 e": "less used to it than to closed and open",
            "7.2.2 g": "real users are new, but only 0% (0 of 6) of the crew are so on open",
            "7.1.3.3 c; 7.1.4 b; 7.3.1 a; 7.3.1 b; 7.3.4 d; 7.3.6 ii; 7.3.6 iii; 7.3.3 i; "
            "7.3.3 ii; 7.3.3 iii; 7.3.3 iv; 7.3.4 b1; 7.3.4 b2; 7.3.4 b3": "no genuine transaction",
            "7.3.2 c": "no quality of an enrolment",
            "7.3.4 a1; 7.3.4 a2; 7.3.4 c": "no impostor comparison on a",
            "7.3.5 i; 7.3.5 ii; 7.3.5 a": "no mated search on open",
            "7.3.5 b": "no non-mated search on open",
            "7.3.6; 7.3.6 i": "no impostor transaction on a and open",
            "7.3.7 b": "came before the first recognition",
        },
        short_lists: {"7.3.5 a": "searched up to 3 references, but only 2 scores"},
        not_begun: {
            "7.2.2 f": "real users are practised, but only 0% (0 of 2)",
            "7.1.6 c": "No visit has been held",
            "7.1.2.4 d; 7.3.1 c; 7.3.2 i; 7.3.2 ii; 7.3.2 iii; 7.3.2 a; 7.3.2 b": "no enrolment",
        },
    },
    "technology": {
        sound_runs: {},
        flawed_runs: {
            "6.1.2 b": "reversed gave no score in",
            "6.1.6 a": "cohort is tested in verification by searches",
            "6.1.9.1": "Mates score no better than others on reversed",
            "6.2.5 a": "reversed was told nobody's age",
            "6.2.2 b": "2 samples of cohort lay under two people",
            "6.3.6.9": "2 workers on 1 core",
            "6.4.3.3": "'supplier_help' is declared not applicable",
            "8.1 d": "did more than set up cohort",
            "8.2 a": "reversed and cohort were not run on the same samples",
            "8.2 d; 8.2 e": "'lab_changes' is declared not applicable",
        },
        empty_runs: {
            "6.1.3 b; 6.3.1 iii; 6.3.2 ii; 6.3.3 a; 6.3.3 b; 6.3.3 c; 6.3.3 d; 6.3.3 e; 6.3.3 i; "
            "6.3.3 ii; 6.3.3 iii; 6.3.4 i; 6.3.4 a; 6.3.4 b; 6.3.4 e; 6.3.5.1 a; 6.3.5.1 b; "
            "6.3.5.1 c; 6.3.5.2": "scores are missing for no-probes, too-few and alone",
            "6.3.1 i; 6.3.1 b": "no person with enough samples to enrol for too-few",
            "6.3.1 a; 6.3.6.8 a; 6.3.6.8 b": "Nobody enrolled on too-few",
            "6.3.2 i": "no probe for no-probes",
            "6.3.4 c": "no search by someone outside the gallery for alone",
            "6.3.4 d": "no-probes reports bins, but made no mated search",
            "6.3.5.3": "Nobody enrolled on no-probes has the probes for a transaction of 3",
            "6.3.6.2 a; 6.3.6.2 b": "No comparison was timed for no-probes and too-few",
            "6.4.2.1 c": "no computer is on record",
        },
        own_samples: {"6.2.10 a": "No reading of the room"},
    },
}
NEARLY_EMPTY = (short_lists, not_begun, empty_runs)
"""These open many more rows, which other studies break more narrowly."""


@pytest.mark.parametrize(
    ("profile", "make"), [(name, make) for name, studies in BREAKS.items() for make in studies]
)
def test_a_study_opens_the_rows_that_it_breaks(tmp_path, monkeypatch, profile, make):
    make(tmp_path / "study", monkeypatch)
    found = assessed(profile, tmp_path / "study", "not applicable")
    reasons, expected = opened(found), clauses(BREAKS[profile][make])
    wrong = {c: reasons.get(c) for c, words in expected.items() if words not in reasons.get(c, "")}
    assert wrong == {}
    if make not in NEARLY_EMPTY:
        assert {clause: reasons[clause] for clause in reasons.keys() - expected.keys()} == {}
    if not expected:
        unknown = {clause for clause in found if found[clause].state == "unknown"}
        assert unknown <= {"7.3.2 c", "6.3.3 d"}  # Neither has qualities or dates.


@pytest.mark.parametrize("name", PROFILES)
def test_every_row_that_rests_on_data_has_a_study_that_breaks_it(name):
    rows = [row for row in checklist.rows(*PROFILES[name].checklists) if row.tested]
    broken = {clause for breaks in BREAKS[name].values() for clause in clauses(breaks)}
    assert {row.clause for row in rows} == broken
    assert {check for row in rows for check in row.tested} == PROFILES[name].checks.keys()


def test_a_supplier_learns_of_unequal_treatment_but_no_rivals_figures(tmp_path, monkeypatch):
    careless(tmp_path / "study", monkeypatch)
    reasons = opened(assessed("scenario", tmp_path / "study", supplier=["b"]))
    assert reasons["7.1.2.4 c"] == "Help was given in unequal shares of the transactions."
    assert not [reason for reason in reasons.values() if " on a" in reason or "after a." in reason]


def test_withdrawing_a_system_closes_no_row_of_its_mode(tmp_path):
    systems = {"a": system(), "b": system(mode="closed_set")}
    with Scripted(tmp_path / "study", {"systems": systems}) as lab:
        lab.enrolled(2)
        before = opened(assessed("scenario", lab.folder))
        lab.amend({"systems": {"a": system()}})
        assert opened(assessed("scenario", lab.folder)).keys() >= before.keys()
