"""150 subjects on one system, with every number worked out by hand beforehand."""

import json

import pytest

from muster_analysis.study import analyse
from muster_station.desk import reception
from muster_station.store.erasure import erasure
from tests.support.scripted import LACKS, Scripted, Voided, counts
from tests.support.studies import muster

POOR = "quality"
GENUINE = (
    [[20, 80]] * 16
    + [[POOR, 80]] * 6
    + [[POOR, POOR, 80]] * 6
    + [[20]] * 8
    + [[POOR]] * 4
    + [[80]] * 520
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with Scripted(tmp_path_factory.mktemp("worked") / "s", genuine=2, impostor=2, visits=3) as lab:
        erased, lacking, *poor = lab.register(5)
        lab.visit(erased)
        lab.visit(lacking, enrolment=[LACKS])
        for subject in poor:
            lab.visit(subject, enrolment=[[POOR], [POOR]])
        crew, genuine = lab.enrolled(145), iter(GENUINE)
        for visit in (2, 3):
            for subject in (erased, lacking, *poor):
                lab.visit(subject, genuine=[[20]], impostor=[[90]], target=crew[0])
            for number, subject in enumerate(crew):
                if visit == 3 and number < 10:
                    reception.miss(lab.study, subject)
                    continue
                voids = [Voided([20])] if visit == 2 and number < 3 else []
                lab.visit(
                    subject,
                    genuine=[*voids, next(genuine), next(genuine)],
                    impostor=[[10, 70]] if (visit, number) == (3, 20) else [],
                    target=crew[number - visit],
                )
        assert next(genuine, None) is None
        erasure.erase(lab.study, erased)
    return lab.folder


@pytest.fixture(scope="module")
def results(folder):
    return analyse(folder)


def test_the_table(folder):
    found = json.loads(muster("results", folder, "--json").stdout)["systems"]["a"]
    table = {
        (4, 149, "2.68"): found["fte"],
        (1, 149, "0.671"): found["enrolment"]["lacking"],
        (16, 560, "2.86"): found["fta"],
        (24, 556, "4.32"): found["fnmr"],
        (30, 618, "4.85"): found["effort"]["3"]["fta"],
        (40, 588, "6.8"): found["effort"]["3"]["fnmr"],
        (40, 560, "7.14"): found["effort"]["1"]["frr"],
        (18, 560, "3.21"): found["effort"]["2"]["frr"],
        (12, 560, "2.14"): found["effort"]["3"]["frr"],
        (28, 576, "4.86"): found["gfrr"],
        (1, 560, "0.179"): found["far"],
        (1, 576, "0.174"): found["gfar"],
        (24, 544, "4.41"): found["fnmr_first"],
    }
    for expected, rate in table.items():
        assert (rate["errors"], rate["trials"], f"{100 * rate['value']:.3g}") == expected
        assert rate["low"] < rate["value"] < rate["high"]
    assert (found["fnmr"]["unit"], found["fnmr"]["transactions"]) == ("attempt", 556)
    assert found["frr"] == found["effort"]["3"]["frr"]
    assert (found["frr"]["subjects"], found["gfrr"]["subjects"]) == (145, 149)


def test_every_planned_transaction_has_one_disposition(results):
    sums = results.reconciliation["a"]
    enrolment, genuine, impostor = sums.lines
    assert genuine.dispositions == {
        "pending": 0,
        "decided": 556,
        "undecided": 4,
        "barred": 16,
        "not_run": 20,
    }
    assert (genuine.planned, genuine.void, genuine.not_run_reasons) == (596, 3, {"absent": 20})
    assert (impostor.planned, impostor.dispositions["barred"]) == (596, 16)
    assert (enrolment.planned, enrolment.extra) == (149, 3)
    assert (sums.expected, sums.erased, sums.unexplained) == (149 * 9, 0, 0)


def test_completers_are_a_second_view_beside_the_attrition(results):
    progress, system = results.progress, results.systems["a"]
    assert (progress.registered, progress.completers, progress.erased) == (149, 139, 1)
    assert [(visit.finished, visit.missed) for visit in progress.visits] == [
        (149, 0),
        (149, 0),
        (139, 10),
    ]
    # The ten who missed a visit made the first twenty genuine transactions, which needed a retry.
    assert counts(system.completers.effort[1]["frr"]) == (20, 540)
    assert counts(system.completers.rates["fte"]) == (4, 139)
    assert counts(system.rates["frr"]) == (12, 560)


def test_rates_with_voids(results):
    system = results.systems["a"]
    assert counts(system.with_voids.rates["frr"]) == (15, 563)
    assert counts(system.with_voids.rates["fnmr"]) == (27, 559)
    assert system.voids.reasons == {"equipment": 3}


def test_effort_and_stages(results):
    system = results.systems["a"]
    assert [system.effort[n]["far"].errors for n in (1, 2, 3)] == [0, 1, 1]
    assert [system.effort[n]["gfrr"].errors for n in (1, 2, 3)] == [56, 34, 28]
    genuine = system.acquisition["genuine"]
    assert counts(genuine.by_stage["quality"]) == (16, 560)
    assert (genuine.presentations, genuine.fta.transactions) == (560, 560)
    assert counts(system.acquisition["pooled"].fta) == (16, 2 * 560)


def test_each_rate_lists_the_rows_behind_it(folder, results):
    for rate in results.systems["a"].rates.values():
        assert (rate.rows["error"].sum(), rate.rows["id"].n_unique()) == counts(rate)
    rows = json.loads(muster("results", folder, "--rows", "A=GFRR", "--json").stdout)["systems"][
        "a"
    ]
    assert len(rows) == 576
    wrong = [row["disposition"] for row in rows if row["error"]]
    assert [wrong.count(name) for name in ("decided", "undecided", "barred")] == [8, 4, 16]
