"""Verdicts and consent in a study with two fingers and attacks, and what then leaves it."""

import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from muster_analysis.review import outcome
from muster_analysis.study import analyse
from muster_app.operations.rehearsing import rehearsal
from muster_app.operations.review import cases
from muster_station.crew import artefacts, members
from muster_station.desk import corrections, verdicts
from muster_station.desk.verdicts import Ruling
from muster_station.store.offline import samples
from muster_station.store.study import Study
from tests.support.offline import invoke
from tests.support.station import simulated_system
from tests.support.studies import open_rehearsal, plan_text, query

RIGHT, LEFT = "right thumb", "left thumb"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    reader = simulated_system("reader") | {"instances": [RIGHT, LEFT]}
    reader["matcher"]["settings"]["iapmr"] = {"cast": 0.999999}
    changes = {
        "systems": {"reader": reader},
        "visits": [{}, {"genuine": 1, "other_instance": 1}],
        "attacks": {"transactions": 1, "species": {"cast": {"modality": "fingerprint"}}},
        "environment": None,
    }
    folder = tmp_path_factory.mktemp("fingers") / "s"
    with open_rehearsal(folder, plan_text("simulated", changes)) as study:
        rehearsal.simulate(study, 3, {})
    return folder


@pytest.fixture
def study(original, tmp_path):
    with Study(shutil.copytree(original, tmp_path / "s")) as opened:
        opened.unlock(None)
        yield opened


def first(study, condition):
    sql = f"SELECT id FROM transactions WHERE {condition} ORDER BY id"
    return study.transactions.get(study.ledger.value(sql))


def exported(study):
    """By folder, the subject, kind and finger of each sample."""
    study.close()
    out, found = study.folder.with_name("out"), defaultdict(set)
    out.mkdir()
    assert invoke("export", study.folder, out / "study.db", "--samples").exit_code == 0
    sql = """SELECT file, t.subject, t.kind, t.instance FROM samples
        JOIN presentations p ON p.id = presentation_id JOIN attempts a ON a.id = attempt_id
        JOIN transactions t ON t.id = transaction_id"""
    for file, *about in query(out, sql):
        assert (out / "study-samples" / file).is_file()
        found[Path(file).parts[0]].add(tuple(about))
    return found


def test_the_reference_that_was_shown_is_voided_and_its_sample_stays_behind(study):
    made = first(study, f"impostor_level = 5 AND instance = '{RIGHT}'")
    case = cases.Case(made.id)
    shown = cases.exhibits(study, case)[0]
    assert shown.about == f"visit 2, {RIGHT}, planned against the {LEFT}"
    cases.rule(study, case, shown, Ruling("re_enrol", "wrong_subject", other=made.subject))
    assert [known.instance for known in study.references.valid_of(made.subject)] == [RIGHT]

    found = exported(study)
    assert (made.subject, "enrolment", LEFT) not in found[f"reader ({LEFT})"]
    assert (made.subject, "enrolment", RIGHT) in found[f"reader ({RIGHT})"]
    assert {kind for _, kind, _ in found.pop("reader (set apart)")} == {"attack"}
    assert len(found) == 2
    for finger in (RIGHT, LEFT):
        assert all(k != "attack" and f == finger for _, k, f in found[f"reader ({finger})"])


def test_a_verdict_on_an_attack_shows_in_the_rates_before_and_after(study):
    verdicts.give(study, first(study, "kind = 'attack'").id, Ruling("void", "empty_sample"))
    (iapar,) = (c for c in outcome.live(analyse(study.folder))["reader"] if c.key == "iapar")
    assert (iapar.before.errors, iapar.after.errors) == (3, 2)


def test_no_sample_leaves_without_a_consent_that_stands(study):
    child, refuser, unwilling_source = study.subjects.all()
    for age, stands in ((17, False), (18, True), (17, False)):
        members.update(study, child, members.Registration(demographics={"age": age}))
        assert (child in samples.consenting(study, "fingerprint")) == stands
        assert (artefacts.why_not(study, child, "fingerprint") == "") == stands
    corrections.change_consent(study, refuser, {"fingerprint": False})
    corrections.change_consent(study, unwilling_source, {"artefacts": False})
    found = exported(study)
    assert {subject for rows in found.values() for subject, _, _ in rows} == {unwilling_source}
    assert "reader (set apart)" not in found
