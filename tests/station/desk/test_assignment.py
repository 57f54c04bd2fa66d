"""The balance of levels, measured on what was run."""

from collections import Counter, defaultdict
from copy import deepcopy
from itertools import groupby, pairwise
from random import Random

import pytest

from muster_app.operations.checks.design_advice import whole_round
from muster_station.crew import members
from muster_station.desk import reception
from muster_station.runner.agenda import waiting
from muster_station.runner.journal import Journal
from tests.support.lab import puppet_plan
from tests.support.studies import open_rehearsal

DESIGNS = {
    "three lights and a mask": {
        "conditions.light.levels": ["office", "dim", "dark"],
        "conditions.mask": {"change": "quick", "levels": ["off", "on"], "systems": ["a"]},
    },
    "a chosen list": {
        "conditions.light.levels": ["office", "dim", "dark"],
        "conditions.noise.levels": ["quiet", "loud"],
        "combinations": [{"light": "office"}, {"light": "dim", "noise": "loud"}],
    },
    "groups and fingers": {
        "conditions.line": {"assigned": "between", "levels": ["fixed", "mobile"]},
        "systems.a.characteristics": None,
        "systems.a.instances": ["one", "two", "three", "four"],
    },
}


def opened(folder, design):
    text = puppet_plan(
        {"visits": [{"genuine": 1}], "crew.pin": False} | deepcopy(DESIGNS[design]), "ab"
    )
    return open_rehearsal(folder, text)


def attend(study, subject, stop_after=None):
    """The blocks that the runner's agenda goes through, with no device. Enrolment is left out."""
    study.crew_is_made_up = True
    visit, blocks = reception.check_in(study, subject, anyway=True), []
    journal = Journal(study, visit, None)
    with study.atomic():
        for made in study.transactions.in_visit(visit.id):
            if made.is_enrolment:
                study.transactions.end(made.id, "not_run", "skipped")
        while len(blocks) != stop_after and (turns := waiting(journal)):
            made = turns[0][0].next()
            study.transactions.end(made.id, "decided", "result")
            blocks.append(made.block)
        reception.close(study, visit, "finished" if stop_after is None else "left")
    return blocks


def sequences(blocks):
    """By what is ordered, the order in which one visit met it."""

    def slow(block):
        return tuple(level for name, level in block.levels if name in ("light", "noise"))

    found = {"room": [setting for setting, _ in groupby(blocks, slow)]}
    found["systems"] = list(dict.fromkeys(block.system for block in blocks))
    found["group"] = [dict(blocks[0].levels).get("line")]
    for setting, turn in groupby((block for block in blocks if block.system == "a"), slow):
        found["within a", setting] = [(dict(b.levels).get("mask"), b.instance) for b in turn]
    return found


def spreads(visits):
    """How far apart the most and the least frequent position, or predecessor, is in each order."""
    orders = defaultdict(list)
    for blocks in visits:
        for name, order in sequences(blocks).items():
            orders[name].append(order)
    for rows in orders.values():
        items = {item for row in rows for item in row}
        places = Counter(cell for row in rows for cell in enumerate(row))
        follows = Counter(pair for row in rows for pair in pairwise(row))
        counts = [places[n, item] for n in range(len(rows[0])) for item in items]
        yield max(counts) - min(counts)
        counts = [follows[one, other] for one in items for other in items - {one}] or [0]
        yield max(counts) - min(counts)


def crew(study, size):
    return members.register(study, [members.Registration()] * size)


@pytest.mark.parametrize("design", DESIGNS)
def test_whole_rounds_are_exactly_even(tmp_path, design):
    with opened(tmp_path / "study", design) as study:
        visits = []
        for _ in range(2):
            visits += [attend(study, subject) for subject in crew(study, whole_round(study.plan))]
            assert set(spreads(visits)) == {0}


@pytest.mark.parametrize("design", DESIGNS)
def test_those_who_stay_are_within_one_round_when_others_drop_out(tmp_path, design):
    chance, stayed = Random(design), []
    with opened(tmp_path / "study", design) as study:
        for subject in crew(study, 24):
            if chance.random() < 0.3:
                attend(study, subject, stop_after=chance.randrange(5))
                reception.withdraw(study, subject)
            else:
                stayed.append(attend(study, subject))
                # One round of an odd number of levels holds each position and predecessor twice.
                assert max(spreads(stayed)) <= (1 if design == "groups and fingers" else 2)


@pytest.mark.parametrize("put_off", [False, True])
def test_the_order_of_someone_who_left_is_handed_out_again_unless_a_system_was_down(
    tmp_path, put_off
):
    with opened(tmp_path / "study", "a chosen list") as study:
        subjects = crew(study, 9)
        attend(study, subjects[0])
        for subject in subjects[1:]:
            visit = reception.check_in(study, subject)
            if put_off:
                study.events.add("deferred", visit_id=visit.id, system="b")
            attend(study, subject, stop_after=3)
        given = {study.visits.of(subject)[0].assigned_order for subject in subjects[1:]}
        assert len(given) == 1 + put_off


@pytest.mark.parametrize(("key", "value"), [("assigned", "between"), ("change", "slow")])
def test_no_level_goes_together_with_an_order_of_systems(tmp_path, key, value):
    light = {key: value, "levels": ["office", "dark"]}
    changes = {"visits": [{"genuine": 1}], "crew.pin": False, "conditions.light": light}
    with open_rehearsal(tmp_path / "study", puppet_plan(changes, "ab")) as study:
        firsts = Counter()
        for rounds in range(1, 5):
            firsts.update(attend(study, subject)[0] for subject in crew(study, 4))
            assert list(firsts.values()) == [rounds] * 4


def test_stations_are_even_together_and_tie_no_group_to_an_order(tmp_path):
    visits = []
    for index in range(2):
        with opened(tmp_path / f"station{index}", "groups and fingers") as study:
            study.station.remember("share_index", index)
            study.station.remember("share_count", 2)
            visits += [attend(study, subject) for subject in crew(study, 10)]
    assert set(spreads(visits)) == {0}
    pairs = {(found["group"][0], found["systems"][0]) for found in map(sequences, visits)}
    assert len(pairs) == 4


def test_a_subject_keeps_the_group_through_an_amendment(tmp_path):
    with opened(tmp_path / "study", "groups and fingers") as study:
        subjects = crew(study, 2)
        first = [dict(attend(study, subject)[0].levels) for subject in subjects]
        more = {"conditions.line.levels": ["fixed", "mobile", "web"], "crew.pin": False}
        changes = {"visits": [{"genuine": 1}] * 2} | deepcopy(DESIGNS["groups and fingers"]) | more
        study.set_plan(puppet_plan(changes, "ab"), "AB", "A second visit")
        sql = "SELECT DISTINCT level FROM transaction_conditions WHERE transaction_id LIKE ?"
        assert study.ledger.column(sql, f"{subjects[0]}/%") == [first[0]["line"]]
        assert [dict(attend(study, subject)[0].levels) for subject in subjects] == first
        assert dict(attend(study, *crew(study, 1))[0].levels) == {"line": "web"}
