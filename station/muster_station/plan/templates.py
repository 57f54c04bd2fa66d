"""The plans that a new study can start from."""

import tomllib
from importlib.resources import files

from muster_station.errors import MusterError
from muster_station.plan.checks.faults import suggest
from muster_station.plan.model import Plan
from muster_station.plan.values import in_language
from muster_station.user_files.litter import is_litter

_FOLDER = files("muster_resources") / "plans"


def template_names() -> list[str]:
    names = (file.name for file in _FOLDER.iterdir() if not is_litter(file.name))
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def template_text(name: str) -> str:
    if name.casefold() not in template_names():
        raise MusterError(f"There is no template '{name}'. {suggest(name, template_names())}")
    return _expand(f"{name.casefold()}.toml")


def template_summary(name: str) -> str:
    """What the template is for: its first line."""
    return template_text(name).partition("\n")[0].removeprefix("# ")


def part_text(part: str, system: str = "") -> str:
    return _expand(f"parts/{part}.toml").replace(".NAME.", f".{system}.")


def _expand(path: str) -> str:
    """Templates share their common parts, through lines such as `#include effort face`."""
    lines = _FOLDER.joinpath(path).read_text(encoding="utf-8").splitlines(keepends=True)
    return "".join(
        part_text(*line.split()[1:]) if line.startswith("#include ") else line for line in lines
    )


def consent_fault(plan: Plan) -> str:
    """Why the consent text is not yet the lab's own, in some language. Otherwise empty."""
    examples = tomllib.loads(part_text("lab"))["consent"]["text"].values()
    text = plan.consent.text
    given = text if isinstance(text, dict) and text else {plan.crew.language: in_language(text, "")}
    left = [
        code
        for code, words in given.items()
        if not in_language(text, code).strip()
        or any(" ".join(words.split()) == example for example in examples)
    ]
    codes = ", ".join(f"'{code}'" for code in left)
    return f"The consent text in {codes} is empty, or still the template's example." if left else ""
