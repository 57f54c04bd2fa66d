"""The manual says what the product does."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

from muster_station.plan.load import parse_plan
from muster_station.store.records.events import EVENT_KINDS
from scripts import make_reference
from tests.support.studies import PASSPHRASE, muster

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def test_the_references_are_what_the_code_gives():
    for page, text in make_reference.pages().items():
        assert page.read_text() == text, "run 'make docs'"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ], link


def test_the_data_page_lists_exactly_the_kinds_of_event():
    section = (ROOT / "docs/data.md").read_text(encoding="utf-8").partition("## Kinds of event")[2]
    first_cells = re.findall(r"(?m)^\| (`.*?) \|", section.partition("\n## ")[0])
    assert sorted(re.findall(r"`(\w+)`", " ".join(first_cells))) == sorted(EVENT_KINDS)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_plug_in_pages_plans_are_valid():
    plans = blocks(ROOT / "docs/plug-ins.md", "toml")
    assert [list(parse_plan(f"[[visits]]\n{text}").systems) for text in plans] == [
        ["face"],
        ["hand"],
    ]


@pytest.mark.parametrize("name", ["README.md", "docs/tutorial.md"])
def test_the_commands_run(name, tmp_path, monkeypatch):
    """Blocks marked `sh` need no device and no display. Those marked `shell` do."""
    monkeypatch.setenv("MUSTER_PASSPHRASE", PASSPHRASE)
    page = ROOT / name
    for roster in blocks(page, "csv"):
        (tmp_path / "roster.csv").write_text(roster)
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("muster ")]
    assert commands
    for command in commands:
        done = muster(*command[1:], cwd=tmp_path)
        assert done.returncode == 0, (command, done.stderr)
    examples = blocks(page, "python")
    monkeypatch.chdir(tmp_path)
    for example in examples:
        exec(example, {})


def test_the_licences_page_names_every_library():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    required = (*project["dependencies"], *extras["reference"], *extras["cluster"])
    page = (ROOT / "docs/licences.md").read_text()
    assert [line for line in required if re.match(r"[\w-]+", line)[0] not in page] == []
