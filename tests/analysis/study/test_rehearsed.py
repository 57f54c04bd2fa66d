"""Studies played through the real runner, against known rates and against plain SQL."""

import json
from importlib.resources import files

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from muster_analysis.study import analyse, as_json
from muster_station.errors import MusterError
from tests.support.needs import ROOT
from tests.support.scripted import counts
from tests.support.studies import muster, query, simulated

ATTEMPTS = """FROM attempts a JOIN transactions t ON t.id = a.transaction_id
    WHERE system = ? AND disposition IN ('decided', 'undecided') AND NOT after_decision"""
FIRST_COMPARISON = """AND number = (SELECT min(number) FROM attempts
    WHERE transaction_id = t.id AND outcome IN ('match', 'non_match'))"""
COMPARED = f"{ATTEMPTS} AND outcome IN ('match', 'non_match') {FIRST_COMPARISON}"
RUN = "FROM transactions WHERE system = ? AND disposition IN ('decided', 'undecided')"
GENERAL = "FROM transactions WHERE system = ? AND disposition IN ('decided', 'undecided', 'barred')"
SQL = {
    "fte": f"""SELECT sum(1 - enrolled), count(*)
        FROM (SELECT max(accepted) AS enrolled {RUN} AND kind = 'enrolment' GROUP BY subject)""",
    "fta": f"""SELECT sum(outcome = 'not_acquired'), count(*) {ATTEMPTS}
        AND number = 1 AND kind = 'genuine'""",
    "fnmr": f"SELECT sum(outcome = 'non_match'), count(*) {COMPARED} AND kind = 'genuine'",
    "fmr": f"SELECT sum(outcome = 'match'), count(*) {COMPARED} AND impostor_level = 1",
    "frr": f"SELECT sum(1 - accepted), count(*) {RUN} AND kind = 'genuine'",
    "far": f"SELECT sum(accepted), count(*) {RUN} AND impostor_level = 1",
    "gfrr": f"SELECT sum(1 - accepted), count(*) {GENERAL} AND kind = 'genuine'",
    "gfar": f"SELECT sum(accepted), count(*) {GENERAL} AND impostor_level = 1",
}


def troubled(name, **more):
    source = {"name": name, "unusable": 0.15, "poor": 0.2, "unplug": 0.01}
    return {
        "modality": "fingerprint",
        "source": {"driver": "simulated", "settings": source},
        "matcher": {"driver": "simulated", "settings": {"fnmr": 0.3, "fmr": 0.1}},
        "threshold": 50,
        "recognition": {"presentations_per_attempt": 1},
        "training": {"script": "Press gently.", "practice": 1},
    } | more


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    search = {"identification": {"candidates": 100}}
    systems = {
        "a": troubled("a", recognition={"presentations_per_attempt": 1, "least_attempts": 2}),
        "open": troubled("open", mode="open_set", **search),
        "closed": troubled("closed", mode="closed_set", identification={"candidates": 2}),
    }
    changes = {"systems": systems, "procedure.satisfaction": True}
    return simulated(tmp_path_factory.mktemp("rehearsed") / "s", 20, changes=changes)


@pytest.fixture(scope="module")
def results(folder):
    return analyse(folder)


def test_the_rates_agree_with_the_true_rates(tmp_path):
    visits = [{}, {"genuine": 4, "impostor": 4}]
    changes = {"visits": visits, "environment": {}, "analysis.confidence": 0.99}
    names = ("finger-a", "face-c")  # A similarity and a distance.
    changes |= {f"systems.{name}.recognition.attempts_per_transaction": 1 for name in names}
    changes |= {"systems.finger-b": None, "systems.voice-d": None}
    results = analyse(simulated(tmp_path / "s", 100, changes=changes))
    for key in ("fnmr", "fmr"):
        expected = errors = 0
        for system in results.systems.values():
            true, found = system.plan.matcher.settings[key], system.rates[key]
            assert found.trials > 330
            assert found.low < true < found.high, (system.name, key)
            expected, errors = expected + true * found.trials, errors + found.errors
        assert abs(errors - expected) < 3 * (1.3 * expected) ** 0.5
    assert not results.flags


@pytest.mark.parametrize("key", SQL)
def test_plain_sql_gives_the_same_rates(folder, results, key):
    assert query(folder, SQL[key], "a") == [counts(results.systems["a"].rates[key])]
    assert results.systems["a"].rates[key].errors


def test_the_reports_query_holds_for_searches_that_run_on(tmp_path):
    """A search that names the wrong person is decided, though nothing matched."""
    changes = {
        "systems": {"open": troubled("open", mode="open_set")},
        "procedure.hide_outcome": True,
        "environment": {},
    }
    folder = simulated(tmp_path / "s", 10, changes=changes)
    sql = (files("muster_resources") / "report" / "rates.sql").read_text()
    found = {key: (errors, trials) for _, key, errors, trials in query(folder, sql)}
    rates = analyse(folder).systems["open"].rates
    assert (found["fnmr"], found["fta"]) == (counts(rates["fnir"]), counts(rates["fta"]))


def test_that_study_has_voids_practice_and_late_attempts(folder):
    for rows in (
        "transactions WHERE disposition = 'void'",
        "all_transactions WHERE purpose = 'practice'",
        "attempts WHERE after_decision",
    ):
        assert query(folder, f"SELECT 1 FROM {rows}")


def test_the_same_study_gives_the_same_numbers(folder, results):
    printed = json.loads(muster("results", folder, "--json", "--full").stdout)
    assert printed == json.loads(json.dumps(as_json(results, full=True)))


def test_the_curve_is_of_first_comparisons(folder, results):
    sql = f"SELECT kind = 'genuine', score {COMPARED}"
    mated, scores = np.array(query(folder, sql, "a")).T
    fmr, found, _ = roc_curve(mated, scores, drop_intermediate=False)
    system = results.systems["a"]
    point = system.curve.points[0]
    assert point.fnmr.value == pytest.approx(1 - found[fmr <= 0.1].max())
    assert point.fmr.value <= 0.1
    assert system.curve.eer_interval.low < system.curve.eer < system.curve.eer_interval.high
    assert sum(system.distributions.mated.counts) == mated.sum()
    assert system.distributions.mated.summary.mean == pytest.approx(scores[mated == 1].mean())


def test_searches_are_not_passed_off_as_comparisons(folder, results):
    rates = results.systems["open"].rates
    assert [rates[key].value for key in ("fnmr", "fmr", "fnmr_first", "fmr_first")] == [None] * 4
    missed = "coalesce(mate_rank > 1 OR score < 50, 1)"
    fnir = f"SELECT sum({missed}), count(*) {COMPARED} AND kind = 'genuine'"
    fpir = f"SELECT sum(top_score >= 50), count(*) {COMPARED} AND kind = 'impostor'"
    assert query(folder, fnir, "open") == [counts(rates["fnir"])]
    assert query(folder, fpir, "open") == [counts(rates["fpir"])]
    curve = results.systems["open"].curve
    live = curve.det.at_threshold(50)
    assert (curve.axes, live.fmr, live.fnmr) == (
        ("FPIR", "FNIR"),
        rates["fpir"].value,
        rates["fnir"].value,
    )


def test_one_to_one_rates_are_derived_only_from_full_lists(folder, results):
    sql = f"""SELECT sum(c.score >= 50), count(*) FROM candidates c
        JOIN (SELECT a.id, subject {COMPARED}) s ON s.id = c.attempt_id
        WHERE candidate <> subject"""
    assert query(folder, sql, "open") == [
        counts(results.systems["open"].identification.derived_fmr)
    ]
    assert results.systems["closed"].identification.derived_fmr is None


def test_searches_are_counted_from_first_comparisons(folder, results):
    found = results.systems["open"].identification
    sql = f"SELECT count(*), sum(kind = 'genuine') {COMPARED}"
    assert query(folder, sql, "open") == [(found.gallery.count, found.beyond_rank[1].trials)]
    assert (found.derived_fmr.paired, found.derived_fnmr.paired) == (True, False)


def test_the_cmc(folder, results):
    found = results.systems["closed"].identification
    ranks = np.array(query(folder, f"SELECT mate_rank {COMPARED}", "closed"), float)
    assert found.cmc == pytest.approx([(ranks <= n + 1).mean() for n in range(len(found.cmc))])
    assert found.cmc[0] < found.cmc[-1] == 1
    for limit, rates in results.systems["closed"].effort.items():
        assert found.cmc_within[limit][0] == pytest.approx(1 - rates["frr"].value)
    with pytest.raises(MusterError, match="closed set"):
        results.systems["closed"].at_threshold(60)


@pytest.mark.parametrize("name", ["a", "open"])
def test_the_live_threshold_gives_the_live_rates(results, name):
    system = results.systems[name]
    for key, bounded in system.at_threshold(50).rates.items():
        assert counts(bounded.least) == counts(bounded.most) == counts(system.rates[key])


def test_ratings_training_and_the_room(folder, results):
    system = results.systems["a"]
    sql = "SELECT count(value), avg(value) FROM events WHERE kind = 'rating' AND system = 'a'"
    ((count, mean),) = query(folder, sql)
    assert (sum(system.satisfaction.counts), system.satisfaction.ratings.mean) == (
        count,
        pytest.approx(mean),
    )
    assert system.training_delay_s.count == 20
    assert 0 < system.training_delay_s.most < 120
    sql = """SELECT count(*), avg(value) FROM attempt_environment e
        JOIN attempts a ON a.id = e.attempt_id JOIN transactions t ON t.id = a.transaction_id
        WHERE quantity = 'temperature' AND disposition IN ('decided', 'undecided')"""
    room = results.room[0]
    assert query(folder, sql) == [(room.covered, pytest.approx(room.during_attempts.mean))]


def test_the_manuals_example_runs(folder):
    page = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    code = page.split("```python\n")[1].split("```")[0]
    names = {}
    exec(code.replace('"my-study"', repr(str(folder))).replace("finger-a", "a"), names)
    assert names["rejected"].height == names["frr"].errors
    assert set(names["scores"]["system"]) == {"a", "open", "closed"}
