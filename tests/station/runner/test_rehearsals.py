from collections import Counter

import pytest

from muster_app.operations.rehearsing import rehearsal
from muster_station.errors import MusterError
from tests.support.studies import muster, open_rehearsal, plan_text, query, simulated

SIMULATED = {"modality": "face", "source": "simulated", "matcher": "simulated", "threshold": 50}
ROWS = """SELECT subject, visit, system, kind, claimed, disposition, accepted, score
    FROM transactions t LEFT JOIN attempts a ON a.transaction_id = t.id
    ORDER BY subject, visit, system, sequence, a.id"""


@pytest.mark.parametrize("n", range(2, 8))
def test_the_orders_that_were_run_are_exactly_even(tmp_path, n):
    crew = 2 * n
    changes = {
        "systems": {f"s{i}": SIMULATED for i in range(n)},
        "systems.s0": {
            **SIMULATED,
            "source": {"driver": "simulated", "settings": {"unusable": 0.5}},
        },
        "visits": [{}, {"genuine": 1}],
    }
    study = simulated(tmp_path / "s", crew, changes=changes)
    assert query(study, "SELECT 1 FROM transactions WHERE disposition = 'barred'")
    for column, cells in (("position", n * n), ("predecessor", n * (n - 1))):
        sql = f"""SELECT count(*) FROM device_order WHERE {column} NOT NULL
            GROUP BY visit, system, {column}"""
        assert query(study, sql) == [(2,)] * (2 * cells)


def test_injected_faults_take_no_real_time_and_the_dispositions_add_up(tmp_path):
    changes = {
        "systems": {"s": SIMULATED},
        "systems.s.source": {"driver": "simulated", "settings": {"unplug": 0.04, "unusable": 0.1}},
        "systems.s.matcher": {"driver": "simulated", "settings": {"hang": 0.02, "crash": 0.02}},
        "systems.s.answer_s": 600,
    }
    study = simulated(tmp_path / "s", 20, changes=changes)
    counts = Counter(
        row[0]
        for row in query(study, "SELECT disposition FROM transactions WHERE purpose = 'planned'")
    )
    assert counts.pop("void") > 0 and set(counts) == {"decided", "undecided", "barred"}
    assert counts.total() == 20 * 9
    assert set(query(study, "SELECT detail FROM events WHERE kind = 'system_failure'")) == {
        ("hang",),
        ("fault",),
    }
    claims = query(
        study,
        """SELECT count(*), sum(claimed = subject) FROM transactions
        WHERE kind = 'impostor' AND claimed NOT NULL AND disposition <> 'void' GROUP BY claimed""",
    )
    assert max(claims)[0] - min(claims)[0] <= 2 and not any(own for _, own in claims)


def test_padded_samples_take_their_room_in_the_vault_and_still_match(tmp_path):
    source = {"driver": "simulated", "settings": {"sample_kb": 100}}
    changes = {"systems": {"s": SIMULATED | {"source": source}}, "visits": [{}, {"genuine": 2}]}
    study = simulated(tmp_path / "s", 2, changes=changes)
    ((samples,),) = query(study, "SELECT sum(sample_kept) FROM presentations")
    held = sum(file.stat().st_size for file in study.glob("vault/subjects/*"))
    assert samples >= 6 and 100_000 < held / samples < 120_000
    assert query(study, "SELECT 1 FROM attempts WHERE outcome = 'match'")


def test_a_seed_gives_the_same_study(tmp_path):
    same, again, other = (
        query(simulated(tmp_path / name, 4, template="face", seed=seed), ROWS)
        for name, seed in (("a", 7), ("b", 7), ("c", 8))
    )
    assert same == again != other


def test_simulate_resumes_and_grows(tmp_path):
    study = tmp_path / "s"
    muster("new", study, "--template", "Face")
    muster("simulate", study, "--subjects", 3, "--seed", 1)
    before = query(study, ROWS)
    assert muster("simulate", study).returncode == 0 and query(study, ROWS) == before
    assert "has the seed 1" in muster("simulate", study, "--seed", 2).stderr
    muster("simulate", study, "--subjects", 5)
    assert query(study, ROWS)[: len(before)] == before
    assert query(study, "SELECT count(*), sum(disposition = 'pending') FROM transactions") == [
        (45, 0)
    ]


def test_an_edit_after_the_start_needs_an_amendment(tmp_path):
    study = tmp_path / "s"
    muster("new", study, "--template", "face")
    plan = study / "plan.toml"
    plan.write_text(plan.read_text().replace("threshold = 0.5", "threshold = 0.45"))
    muster("simulate", study, "--subjects", 1)
    frozen = plan.read_text()
    plan.write_text(f"# A comment changes nothing.\n{frozen}")
    assert muster("simulate", study).returncode == 0
    plan.write_text(frozen.replace("0.45", "0.4"))
    assert "muster amend" in muster("simulate", study).stderr
    muster("amend", study, "--undo")
    assert plan.read_text() == frozen
    plan.write_text(frozen.replace("0.45", "0.4"))
    assert "author and a reason" in muster("amend", study).stderr
    assert "version 2" in muster("amend", study, "--author", "AB", "--reason", "Too lax").stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--corpus", "face"], "MODALITY=FOLDER"),
        (["--corpus", "voice=."], "No system captures 'voice'"),
        (["--corpus", "face=no-such-folder"], "no-such-folder"),
        (["--subjects", "0"], "range"),
    ],
)
def test_a_refused_simulation_leaves_the_study_free_to_go_live(tmp_path, arguments, said):
    muster("new", tmp_path / "s", "--template", "face")
    refused = muster("simulate", tmp_path / "s", *arguments)
    assert refused.returncode and said in refused.stderr
    database = tmp_path / "s/study.db"
    assert not database.exists() or not query(
        database.parent, "SELECT 1 FROM study_facts WHERE key = 'mode'"
    )


def test_new_overwrites_nothing_and_names_the_templates(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "not empty" in muster("new", tmp_path).stderr
    assert "not empty" in muster("demo", tmp_path, "--headless").stderr
    assert "'voice'" in muster("new", tmp_path / "s", "--template", "vioce").stderr
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_device_that_opens_but_never_captures_ends_the_rehearsal(tmp_path):
    source = {"driver": "simulated", "settings": {"unplug": 1}}
    with pytest.raises(MusterError, match="s is not working"):
        simulated(tmp_path / "s", 1, changes={"systems": {"s": SIMULATED | {"source": source}}})


def test_a_rehearsal_keeps_its_corpus(tmp_path):
    first, other = tmp_path / "first", tmp_path / "other"
    first.mkdir()
    with open_rehearsal(tmp_path / "s", plan_text("face")) as study:
        rehearsal.simulate(study, 0, {"face": first})
        assert rehearsal.corpora_for(study, {}) == {"face": first}
        with pytest.raises(MusterError, match="are those of"):
            rehearsal.corpora_for(study, {"face": other})
        assert rehearsal.corpora_for(study, {"face": first.rename(other)}) == {"face": other}
        rehearsal.simulate(study, 1, {})
        with pytest.raises(MusterError, match="without a face corpus"):
            rehearsal.corpora_for(study, {"face": other})


def test_a_visits_events_are_found_without_going_through_every_visit(tmp_path):
    with open_rehearsal(tmp_path / "s", plan_text()) as study:
        steps = query(study.folder, "EXPLAIN QUERY PLAN SELECT * FROM events WHERE visit_id = ''")
    assert not [step for *_, step in steps if step.startswith(("SCAN", "MATERIALIZE"))]
