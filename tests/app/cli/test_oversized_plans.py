"""TOML beyond any real plan is refused at once, wherever a user can bring it."""

import pytest

from muster_app.gui.pages.plan.draft import review
from muster_station.errors import MusterError
from muster_station.plan import editing, wording
from muster_station.plan.checks.faults import PlanError
from muster_station.plan.load import parse_plan
from tests.support.offline import invoke
from tests.support.studies import plan_text

OVERSIZED = {
    "long key": ("a" + ".a" * 60_000 + "=1", "32 levels"),
    "quoted key": ("a" + " . 'a'.\"a\"" * 30_000 + "=1", "32 levels"),
    "nested": ("a=" + "[" * 100 + "]" * 100, "32 levels"),
    "deeply nested": ("a=" + "[" * 5000 + "]" * 5000, "32 levels"),
    "digits": ("size=" + "9" * 5000, "300 digits"),
    "hex digits": ("size=0x" + "f" * 5000, "300 digits"),
    "many keys": ("".join(f"k{i}x=1\n" for i in range(80_000)), "50,000 keys"),
    "many parts": ("".join(f"k{i}{'.a' * 20}=1\n" for i in range(9000)), "50,000 keys"),
    "long": ("#" * 2**21, "1 MiB"),
}


@pytest.mark.parametrize(("text", "said"), OVERSIZED.values(), ids=OVERSIZED)
def test_it_is_refused_as_a_plan_in_the_editor_and_as_a_translation(tmp_path, text, said):
    (tmp_path / "plan.toml").write_text(text)
    result = invoke("check", tmp_path, "--plan-only")
    assert result.exit_code == 1 and said in result.stderr
    assert said in review(text, tmp_path).faults[0].message
    with pytest.raises(MusterError, match=said):
        editing.set_value(text, ("title",), "New")
    (tmp_path / "translations").mkdir()
    (tmp_path / "translations/fr.toml").write_text(text)
    with pytest.raises(MusterError, match=rf"fr\.toml.*{said}"):
        wording.languages(tmp_path)


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_text_and_comments_count_towards_no_limit(quote):
    words = "a.b.c, =[" * 10_000 + "." * 80
    plan = plan_text(changes={"title": None})
    assert parse_plan(f"# {words} it's\ntitle = {quote}{words}{quote}\n{plan}").title == words


def test_a_drivers_settings_may_be_large():
    settings = {"serial": 10**30, "curve": [0.5] * 10_000}
    text = plan_text("face", {"systems.face.matcher": {"python": "a.py:A", "settings": settings}})
    assert parse_plan(text).systems["face"].matcher.settings == settings


def test_only_the_first_hundred_faults_are_listed():
    with pytest.raises(PlanError, match="There are more faults") as caught:
        parse_plan("".join(f"k{i}=1\n" for i in range(20_000)) + plan_text())
    assert len(caught.value.faults) == 101


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"crew.fields": {f"f{i}": {"kind": "integer"} for i in range(501)}}, "at most 500"),
        ({"visits": [dict.fromkeys(("genuine", "impostor", "replay"), 200)] * 50}, "is 50,000"),
    ],
)
def test_a_plan_too_large_to_store_is_refused(changes, said):
    with pytest.raises(PlanError, match=said):
        parse_plan(plan_text(changes=changes))
