"""The warning that the planned crew cannot support a claim."""

import re

import pytest

from muster_app.operations.checks import advice
from muster_station.plan.load import parse_plan
from tests.support.scripted import Scripted
from tests.support.studies import plan_text

WALD = {"method": "sequential", "good": 0.01, "below": 0.05, "alpha": 0.01, "beta": 0.01}


def warning(tmp_path, size=150, template="simulated", **claim):
    system = {"simulated": "finger-a", "watchlist": "face"}[template]
    plan = parse_plan(
        plan_text(template, {"claims": [{"system": system, **claim}], "crew.size": size})
    )
    found = [fault for fault in advice.warnings(plan, tmp_path) if fault.key == "claims[1]"]
    return found[0].message if found else None


def test_a_claim_beyond_the_crew_names_the_crew_that_it_needs(tmp_path):
    message = warning(tmp_path, measure="far", below=0.0001)
    needed = int(re.search(r"at least ([\d,]+)", message)[1].replace(",", ""))
    assert warning(tmp_path, needed - 1, measure="far", below=0.0001)
    assert not warning(tmp_path, needed, measure="far", below=0.0001)


def test_fte_needs_the_exact_binomial_crew(tmp_path):
    assert "at least 368 subjects" in warning(tmp_path, measure="fte", below=0.01)
    assert not warning(tmp_path, measure="fte", below=0.03)


def test_150_people_are_too_few_disjoint_pairs(tmp_path):
    message = warning(tmp_path, measure="far", **WALD)
    assert all(words in message for words in ("at most 75", "step 112", "224 subjects"))
    assert "may end undecided" in warning(tmp_path, measure="frr", **WALD)
    assert not warning(tmp_path, 400, measure="frr", **WALD)


def test_searches_give_no_fmr_and_only_outsiders_give_far(tmp_path):
    assert "no trials" in warning(tmp_path, template="watchlist", measure="fmr", below=0.5)
    assert warning(tmp_path, template="watchlist", measure="far", below=0.05)
    assert not warning(tmp_path, template="watchlist", measure="frr", below=0.05)


@pytest.mark.parametrize("below", [0.2, 0.3])
def test_the_warning_foretells_a_study_without_errors(tmp_path, below):
    changes = {"claims": [{"system": "a", "measure": "frr", "below": below}], "crew.size": 12}
    with Scripted(tmp_path / "s", changes, genuine=2, impostor=0) as lab:
        for subject in lab.enrolled(12):
            lab.visit(subject)
        warned = any(
            fault.key == "claims[1]" for fault in advice.warnings(lab.study.plan, tmp_path)
        )
        assert warned == (lab.results().claims[0].verdict == "undecided") == (below == 0.2)
