"""Any mix of visits, corrections, amendments, erasures and merges leaves the books balanced."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from muster_station.desk import corrections, reception
from muster_station.errors import MusterError
from muster_station.runner.attending.views import Intent
from muster_station.store.checks import verify
from muster_station.store.erasure import erasure
from muster_station.store.merge.conflicts import Unsettled
from tests.support.lab import puppet_plan
from tests.support.safekeeping import Station, contents, findings, merged
from tests.support.studies import query

sides, picks = st.sampled_from((0, 1)), st.integers(0, 99)


def plan(genuine=1):
    return puppet_plan(systems="a", genuine=genuine, impostor=1)


class TwoStations(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        with Station.new(self.root / "study", plan()) as first:
            first.visit(*first.register(4))
            folders = first.split(self.root / "a", self.root / "b")
        self.stations = [Station(folder) for folder in folders]
        self.erased = [set(), set()]

    def subject(self, side, pick):
        station = self.stations[side]
        crew = station.study.subjects.all() or station.register()
        return station, crew[pick % len(crew)]

    @rule(side=sides)
    def register_and_enrol(self, side):
        self.stations[side].visit(*self.stations[side].register())

    @rule(side=sides, pick=picks, ending=st.sampled_from((None, None, "stop", "leave")))
    def visit(self, side, pick, ending):
        """At any station, so that some visits are held twice."""
        station = self.stations[side]
        station.on_take = lambda: ending and station.runner.send(Intent(ending))
        if due := station.due(anywhere=True):
            station.visit(due[pick % len(due)])
        station.on_take = lambda: None

    @rule(side=sides, picked=st.lists(picks, min_size=2, max_size=4))
    def several_visits(self, side, picked):
        for pick in picked:
            self.visit(side, pick, None)

    @rule(side=sides, pick=picks, other=picks, kind=st.integers(0, 7))
    def correct(self, side, pick, other, kind):
        station, subject = self.subject(side, pick)
        study, second = station.study, self.subject(side, other)[1]
        made, visits = study.transactions.of(subject), study.visits.of(subject)
        correction = [
            lambda: made and corrections.void(study, made[other % len(made)].id, "equipment", "x"),
            lambda: corrections.re_enrol(study, subject, "a", "wrong finger"),
            lambda: visits and corrections.reassign(study, visits[-1].id, second, "camera"),
            lambda: corrections.relate(study, subject, second, "same"),
            lambda: reception.miss(study, subject),
            lambda: reception.withdraw(study, subject),
            lambda: visits and reception.reopen(study, visits[-1].id),
            lambda: erasure.withdraw_samples(study, subject),
        ][kind]
        with contextlib.suppress(MusterError):  # Not every correction fits every subject.
            correction()

    @rule(side=sides, genuine=st.integers(1, 3))
    def amend(self, side, genuine):
        self.stations[side].study.set_plan(plan(genuine), "AB", "interim analysis")

    @rule(side=sides, pick=picks)
    def erase(self, side, pick):
        station, subject = self.subject(side, pick)
        erasure.erase(station.study, subject)
        self.erased[side].add(subject)

    @rule(side=sides, pick=picks)
    def merge(self, side, pick):
        ours, theirs = self.stations[side], self.stations[1 - side]
        try:
            ours.take_in(theirs.folder)
        except Unsettled as refusal:
            choices = {
                (c.subject, c.visit): list(c.records)[(pick >> n) % len(c.records)]
                for n, c in enumerate(refusal.conflicts)
            }
            ours.take_in(theirs.folder, choices=choices)
        except MusterError as refusal:
            assert "changed separately" in str(refusal)
            ours.study.set_plan(theirs.study.plans.current().text, "AB", "to agree")
            return self.merge(side, pick)
        self.erased[side] |= self.erased[1 - side]
        assert ours.take_in(theirs.folder).new_rows == 0
        return None

    @invariant()
    def dispositions_add_up_to_the_plan(self):
        for station, erased in zip(self.stations, self.erased, strict=True):
            study = station.study
            assert verify.record_problems(study) == []
            assert not erased & study.subjects.registered()
            # From the plans' own text, not from the tables that `verify` reconciles.
            for subject in study.subjects.all():
                held = {visit.number: visit for visit in study.visits.of(subject)}
                for number in (1, 2, 3):
                    visit = held.get(number)
                    asked = (study.plans.plan(visit.plan_id) if visit else study.plan).visits
                    planned = (number == 1) + asked[number - 1].genuine + asked[number - 1].impostor
                    sql = """SELECT (SELECT count(*) FROM transactions WHERE subject = ?
                        AND visit = ? AND purpose = 'planned' AND disposition <> 'void')
                        + (SELECT count(*) FROM erased_slots WHERE visit_id = ?)"""
                    assert study.ledger.value(sql, subject, number, visit and visit.id) == planned

    def teardown(self):
        try:
            self.merge(0, 0)
            a, b = (station.folder for station in self.stations)
            assert contents(merged(self.root / "ba", b, a)) == contents(a)
            self.merge(1, 0)
            assert contents(a) == contents(b)
            assert findings(a).problems == findings(b).problems == []
            assert query(a, "PRAGMA foreign_key_check") == []
        finally:
            for station in self.stations:
                station.study.close()
            shutil.rmtree(self.root)


TestTwoStations = TwoStations.TestCase
TestTwoStations.settings = settings(
    max_examples=int(os.environ.get("MUSTER_EXAMPLES", "5")),
    stateful_step_count=25,
    derandomize="MUSTER_EXAMPLES" not in os.environ,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
