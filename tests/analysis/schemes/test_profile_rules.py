import json

import numpy as np
import polars as pl
import pytest

import muster_analysis as ma
from muster_analysis.schemes.attacks import judge_attacks
from muster_analysis.study.measures.counting import TRACE, count
from muster_app.operations.checks import profile_advice
from muster_station.errors import MusterError
from muster_station.plan.load import parse_plan
from muster_station.plan.model import Analysis
from muster_station.plan.profiles import load_profile, profile_names, profile_text
from tests.support import nested_bootstrap
from tests.support.offline import invoke
from tests.support.studies import plan_text

SCHEME = {"confidence": 0.8, "sides": 1, "method": "bootstrap"}


@pytest.mark.parametrize(("people", "far", "frr"), [(25, 0.0054, 0.0644), (245, 0.000054, 0.0066)])
def test_a_crew_without_errors_gives_the_schemes_bounds(people, far, frr):
    _, trials, presenters, targets = nested_bootstrap.crossed(people, 10, 0.01)
    offline = ma.rate(0 * trials, presenters, targets, trials=trials, **SCHEME)
    live = ma.rate(np.zeros(10 * people), np.arange(10 * people) // 10, **SCHEME)
    assert (offline.high, live.high) == pytest.approx((far, frr), rel=0.01)
    name = "fido-biolevel-1" if people == 25 else "FIDO BioLevel 1+"
    size = json.loads(invoke("size", "profile", name, "--json").stdout)
    assert (size["people"], size["visits"], size["attacks"]) == (people, 2 * people, 2100)
    assert [c["best_bound"] for c in size["criteria"][:2]] == pytest.approx(
        [live.high, offline.high]
    )


def test_the_bootstrap_agrees_with_a_nested_loop():
    errors, trials, presenters, targets = nested_bootstrap.crossed(25, 10, 0.01)
    found = ma.rate(errors, presenters, targets, trials=trials, **SCHEME)
    plain = nested_bootstrap.upper_bound(errors, trials, presenters, 1000)
    assert found.high - found.value == pytest.approx(plain - found.value, rel=0.2)


def test_the_chance_of_passing_falls_as_the_true_rate_rises():
    def chance(*more):
        return json.loads(invoke("size", "profile", "fido-biolevel-2", "--json", *more).stdout)[
            "chance"
        ]

    assert chance() is None
    assert (
        chance("--expected", "0") == 1 > chance("--expected", "3%") > chance("--expected", "frr=9%")
    )
    assert chance("--expected", "iapar=1%") > 0.7 > chance("--expected", "iapar=6%")
    assert "asks for 25" in invoke("size", "profile", "fido-biolevel-2", "--people", "9").output


def species(accepted, sources=15, each=10):
    people = np.arange(sources * each) % sources
    rows = pl.DataFrame(dict.fromkeys(TRACE, people)).with_row_index("n")
    return count(rows, pl.col("n") < accepted, "transaction", Analysis())


@pytest.mark.parametrize(
    ("level", "last", "verdict"),
    [
        (2, (10,), "pass"),
        (2, (11,), "fail"),
        (1, (22,), "pass"),
        (1, (23,), "fail"),
        (2, (0, 14, 20), "undecided"),
        (2, (0, 15, 9), "undecided"),
        (2, (10, 2), "undecided"),
        (2, (11, 2), "fail"),
    ],
)
def test_attacks_pass_only_on_the_schemes_counts(level, last, verdict):
    limit = load_profile(f"fido-biolevel-{level}").profile.attacks[0]
    made = {str(number): species(0) for number in range(5)}
    assert judge_attacks(limit, made, Analysis()).verdict == "undecided"
    assert judge_attacks(limit, made | {"last": species(*last)}, Analysis()).verdict == verdict


def test_every_shipped_profile_can_be_copied_and_claims_no_approval(tmp_path):
    assert len(profile_names()) == 8
    for name in profile_names():
        assert invoke("profiles", name, "--out", str(tmp_path / f"{name}.toml")).exit_code == 0
        assert load_profile(f"{name}.toml", tmp_path).sha256 == load_profile(name).sha256
        assert "certif" not in profile_text(name).casefold()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("at_most = 0.07", "at_most = 7", r"rates\[1\].at_most"),
        ("at_most = 0.07", 'at_most = "7%"', "not a number"),
        ("at_most = 0.07", "", "Give one limit"),
        ("at_most = 0.07", "at_most = 0.07\noffline = true", "Only FMR and FAR"),
        ('edition = "4.1"', "", "edition"),
        ("genuine_each", "genuine_eahc", "genuine_each"),
        ("[crew]", "[crew", "line"),
    ],
)
def test_a_faulty_profile_is_refused_by_its_key(tmp_path, old, new, said):
    (tmp_path / "ours.toml").write_text(profile_text("fido-biolevel-1").replace(old, new))
    with pytest.raises(MusterError, match=said):
        load_profile("ours.toml", tmp_path)


def test_a_plan_that_cannot_meet_its_profile_is_told_so(tmp_path):
    def warned(template, changes):
        plan = parse_plan(plan_text(template, changes))
        found = (*profile_advice.faults(plan, tmp_path), *profile_advice.warnings(plan, tmp_path))
        return {fault.key for fault in found}

    assert warned("fido", {"profile.checked": True}) == set()
    assert warned("fido", {"profile.name": "fido-biolevel-3"}) == {"profile.name"}
    lacking = {
        "crew.size",
        "crew.fields",
        "visits",
        "attacks",
        "profile.checked",
        "systems.terminal",
    }
    assert warned("door", {"profile.name": "fido-biolevel-2+"}) >= lacking
    with pytest.raises(MusterError, match="attachments"):
        warned("fido", {"profile.name": "../ours.toml"})
