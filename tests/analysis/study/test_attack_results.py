"""Attacks in a simulated study: their rates, and that they change nothing else."""

import json
import math
import shutil
from importlib.resources import files
from itertools import pairwise

import pytest

from muster_analysis.presentation.tables import trace
from muster_analysis.study import analyse, as_json
from muster_analysis.study.trace import presentations, trials
from muster_app.operations.rehearsing import rehearsal
from muster_app.operations.review import cases
from muster_station.clock import VirtualClock
from muster_station.runner.attending.unattended import UnattendedCrew
from muster_station.store.offline import samples
from muster_station.store.study import Study
from tests.support.reports import Report
from tests.support.safekeeping import command
from tests.support.scripted import counts
from tests.support.studies import query, simulated

SMALL = {
    "attacks.sources": 6,
    "attacks.transactions": 12,
    "visits": [{}, {"genuine": 2, "impostor": 2}],
    "environment": {},
    "systems.finger.characteristics": [],
    "systems.finger.instances": ["left thumb", "right thumb"],
    "systems.face.matcher.settings.correlation": 0,
    "systems.finger.matcher.settings.correlation": 0,
}
TRUE = {
    ("face", "printed photo"): {"iapar": 0.072, "apcer": 0.1, "iapmr": 0.8, "apnrr": 0.1},
    ("face", "video replay"): {"iapar": 0.342, "apcer": 0.4, "iapmr": 0.9, "apnrr": 0.05},
    ("finger", "gelatine finger"): {"iapar": 0.25, "iapmr": 0.25},
}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """One study after its visits, and a copy of it in which attacks were then made."""
    root = tmp_path_factory.mktemp("attacks")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(UnattendedCrew, "attack", lambda crew, subject: None)
        before = simulated(root / "before", 6, template="attacks", changes=SMALL)
    after = shutil.copytree(before, root / "after")
    with Study(after, VirtualClock(), durable=False) as study:
        study.unlock(None)
        with rehearsal.StandIns(study, {}) as equipment:
            crew = UnattendedCrew(study, equipment)
            for subject in study.subjects.all():
                crew.attack(subject)
    return before, after


@pytest.fixture(scope="module")
def results(studies):
    return analyse(studies[1])


def test_true_rates_are_recovered(results):
    for (system, species), rates in TRUE.items():
        for key, true in rates.items():
            found = results.systems[system].attacks.species[species].rates[key]
            assert abs(found.value - true) < 3.3 * math.sqrt(true * (1 - true) / found.trials)
    assert results.systems["face"].attacks.worst == "video replay"


def test_attacks_change_no_other_number(studies, results, tmp_path):
    before, after = as_json(analyse(studies[0]), full=True), as_json(results, full=True)
    for name in ("face", "finger"):
        assert before["systems"][name].pop("attacks") is None
        assert after["systems"][name].pop("attacks")
    assert before == after

    def others(folder):
        found = [as_json(analyse(folder))["pending"]]
        found.append(command("results", folder, "--json", "--threshold", "face=55").stdout)
        found[-1] = json.loads(found[-1])["systems"]["face"]["at_thresholds"]
        command("export", folder, "--format", "scores", out := tmp_path / folder.name)
        assert (out / "face.txt").exists()
        found.append({file.name: file.read_text() for file in out.glob("*.txt")})
        with Study(folder) as study:
            study.unlock(None)
            stored = samples.collect(study, "face")
        sql = (files("muster_resources") / "report/rates.sql").read_text()
        return [*found, stored.items, stored.removed, query(folder, sql)]

    assert others(studies[0]) == others(studies[1])


def test_each_rate_is_what_plain_sql_counts_and_leads_to_its_rows(studies, results):
    rows = query(
        studies[1],
        """SELECT species, count(*), sum(accepted), sum(attack_detected = 0),
            count(attack_detected), sum(score >= 50), count(DISTINCT t.subject)
        FROM transactions t JOIN attempts a ON a.transaction_id = t.id
        WHERE kind = 'attack' AND system = 'face' GROUP BY 1""",
    )
    face = results.systems["face"]
    assert len(rows) == 2
    for name, made, accepted, missed, answered, matched, sources in rows:
        species = face.attacks.species[name]
        assert counts(species.rates["iapar"]) == (accepted, made)
        assert counts(species.rates["apcer"]) == (missed, answered)
        assert counts(species.rates["iapmr"]) == (matched, answered)
        assert species.rates["iapar"].subjects == species.sources == sources
    assert [counts(face.rate("bpcer"))] == query(
        studies[1],
        """SELECT sum(attack_detected), count(attack_detected)
        FROM transactions t JOIN attempts a ON a.transaction_id = t.id
        WHERE kind IN ('genuine', 'bona_fide') AND system = 'face'""",
    )
    first = trials(results, face.rate("iapar:Video replay")).row(0, named=True)
    assert (first["kind"], first["accepted"]) == ("attack", True)
    assert presentations(results, first["transaction_id"])["outcome"].to_list() == ["match"]


def test_a_detected_attack_is_named_so_and_opens_in_the_viewer(studies, results):
    rate = results.systems["face"].rate("apcer")
    id, *_, result, code = (cell.text for cell in trace.trials(results, "", rate).rows[-1][:6])
    assert (result, code[:2]) == ("rejected: attack detected", "A-")
    with Study(studies[1]) as study:
        assert cases.exhibits(study, cases.Case(id))[0].probe


def test_a_system_without_a_detector_has_no_apcer(results):
    found = as_json(results)["systems"]["finger"]["attacks"]
    assert found["species"]["gelatine finger"]["apcer"]["value"] is found["bpcer"]["value"] is None


def test_the_order_is_shuffled(studies):
    sql = """SELECT coalesce(species, kind) FROM transactions
        WHERE visit = 0 AND system = 'face' ORDER BY subject, started_at LIMIT 27"""
    order = [name for (name,) in query(studies[1], sql)]
    assert set(order) == {"printed photo", "video replay", "bona_fide"}
    assert sum(a != b for a, b in pairwise(order)) > 6


def test_offline_gives_the_live_decisions_again_and_the_report_has_them(studies, results, tmp_path):
    folder = shutil.copytree(studies[1], tmp_path / "study")
    offline = json.loads(command("offline", folder, "--attacks", "--json", "--workers", 1).stdout)
    live = as_json(results)["systems"]["face"]["attacks"]
    again = offline["systems"]["face"]["attacks"]
    for name, species in live["species"].items():
        for key in ("iapar", "iapmr", "apcer", "apnrr"):
            assert again["species"][name][key] == species[key]
    assert again["bpcer"] == live["bpcer"]
    finger = offline["systems"]["finger"]["attacks"]["pooled"]["iapar"]
    assert (finger["errors"], finger["trials"]) == counts(results.systems["finger"].rate("iapar"))
    report = Report(folder)
    rates = [
        [row["IAPAR"] for row in report.table(f"face: attacks, {caption}")][:2]
        for caption in ("offline", "by species")
    ]
    assert rates[0] == rates[1]
    assert "at the threshold 50" in repr(report.document)
    theirs = Report(folder, "face")
    species = [row["Species"] for row in theirs.table("face: attacks, offline")]
    assert species == ["species 1", "species 2"]
    assert "finger: attacks" not in repr(theirs.document)
    command("crew", "erase", folder, results.frames.subjects["subject"][0], "--yes")
    after = repr(Report(folder).document)
    assert "attacks, offline" not in after
    assert "muster offline --attacks" in after


def test_the_report_shows_them_and_a_supplier_gets_no_text_of_the_lab(studies, tmp_path):
    report = Report(studies[1])
    assert [row["Species"] for row in report.table("face: attacks, by species")] == [
        "printed photo",
        "video replay",
        "All together",
    ]
    assert "by video replay, the worst of 2 species" in repr(report.document.sections[0])
    out = tmp_path / "face.db"
    command("export", studies[1], "--format", "sqlite", "--supplier", "face", out)
    for seen in (repr(Report(studies[1], "face").document), out.read_bytes().decode("latin-1")):
        assert "species 2" in seen
        assert "elatine" not in seen
        assert "brightness" not in seen


def test_voice_replays_are_a_species(tmp_path):
    voice = {"modality": "voice", "source": "simulated", "matcher": "simulated", "threshold": 50}
    changes = {"systems": {"v": voice}, "visits": [{}, {"replay": 2}], "environment": {}}
    system = analyse(simulated(tmp_path / "s", 3, changes=changes)).systems["v"]
    replays = system.attacks.species["station replay"].rates["iapar"]
    assert counts(replays) == counts(system.impostor_levels[4].rates["far"])
    assert replays.trials == 6
