import json

import pytest
from click.testing import CliRunner

from muster_app.cli.main import main


def invoke(line):
    return CliRunner().invoke(main, ["size", *line.split()], catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("rule-of-3 --trials 85", {"bound": 0.035294, "exact_bound": 0.03463}),
        ("rule-of-3 --trials 85 --confidence 90%", {"bound": 0.02706, "exact_bound": 0.02673}),
        ("rule-of-3 --trials 112", {"exact_bound": 0.02639}),
        ("rule-of-3 --claim 1%", {"trials": 299}),
        ("rule-of-30 --rate 0.01", {"errors": 30.06, "trials": 3000}),
        ("rule-of-30 --rate 0,1%", {"trials": 30_000}),
        ("rule-of-30 --precision 0.1", {"errors": 270.6, "trials": None}),
        ("interval --errors 0 --trials 85 --confidence 0.995", {"low": 0, "high": 0.08484}),
        ("interval --errors 0 --trials 85 --confidence 0.995 --sides 1", {"high": 0.07241}),
        ("hypothesis --p0 0.01 --p1 0.04", {"min_trials": 263}),
        ("hypothesis --p0 0.1 --p1 0.2 --errors 16 --trials 100", {"z": 2.0, "p_value": 0.02275}),
        (
            "wald --p1 0.01 --p2 0.05 --alpha 0.01 --beta 0.01",
            {"a": 2.7838, "b": 2.7838, "c": 0.024985, "min_trials": 112},
        ),
        ("wald --p1 0.01 --p2 0.05 --alpha 0.05 --beta 0.1", {"a": 1.3639, "b": 1.7510}),
        ("bem --claim 0.01 --errors 0 --trials 85", {"verdict": "undecided", "min_trials": 299}),
        ("bem --claim 0.01 --errors 0 --trials 299", {"verdict": "supported"}),
        ("bem --claim 0.01 --errors 4 --trials 85", {"verdict": "rejected"}),
        ("bem --claim 0.0001", {"people_cross_compared": 246}),
        ("crew --claim 1% --sides 1 --people 85", {"people": 299, "best_bound": 0.03463}),
    ],
)
def test_the_papers_corrected_values(line, expected):
    found = json.loads(invoke(f"{line} --json").stdout)
    for key, value in expected.items():
        assert found[key] == (pytest.approx(value, rel=2e-4) if isinstance(value, float) else value)
    per_subject = line.startswith(("crew", "wald"))
    assert ("assumes independent" in invoke(line).stdout) != per_subject


def test_wald_says_what_acceptance_shows():
    text = invoke("wald --p1 1% --p2 5% --alpha 1% --beta 1%").stdout
    assert "224 for FAR" in text
    assert "It does not show a rate below 1%" in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("wald --p1 0.05 --p2 0.01", "must be below p2"),
        ("wald --p1 1 --p2 5", "5% is 0.05"),
        ("wald --p1 nan --p2 0.05", "between 0 and 1"),
        ("wald --p1 1e-320 --p2 2e-320", "too small"),
        ("wald --p1 0.01 --p2 0.05 --alpha 0.95", "below 0.5"),
        ("crew --claim much", "not a fraction"),
        ("crew --claim 1% --expected 2%", "below the claimed limit"),
        ("crew --claim 1e-11", "Not even"),
        ("interval --errors 9 --trials 5", "9 errors in 5 trials"),
        ("bem --claim 1% --errors 1", "both --errors and --trials"),
        ("rule-of-3", "either --trials or --claim"),
    ],
)
def test_impossible_requests_give_a_message(line, message):
    result = invoke(line)
    assert result.exit_code != 0
    assert message in result.stderr
