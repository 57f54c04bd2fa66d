"""The plan's declarations as evidence, and the files that they name."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from muster_analysis.report.findings import Finding
from muster_analysis.report.placeholders import is_from_the_demo, is_placeholder
from muster_station.plan.checks.faults import Location
from muster_station.plan.declarations import Answer, Withheld
from muster_station.plan.model import Plan
from muster_station.store.study import ATTACHMENTS
from muster_station.user_files.litter import is_litter

FILE_KEYS = ("drawing", "photographs")
PLACEHOLDER = Finding("open", "A placeholder is no answer.")
_MENDS = {"": "Declare", PLACEHOLDER.reason: "Replace the placeholder in"}


def location(key: str, system: str | None = None) -> Location:
    return ("declarations", key) if system is None else ("systems", system, "declarations", key)


def answer(plan: Plan, key: str, system: str | None = None) -> Answer:
    holder = plan if system is None else plan.systems[system]
    given: Answer = getattr(holder.declarations, key)
    return given.strip() if isinstance(given, str) else given


def standing(plan: Plan, folder: Path, key: str, system: str | None = None) -> Finding:
    given = answer(plan, key, system)
    text = (given.unknown + given.not_applicable).strip() if isinstance(given, Withheld) else given
    if not text:
        return Finding("open")
    # "*" is a pattern of files. The demo's answers can be true where drivers stand in.
    is_pattern = key in FILE_KEYS and given in ("*", "*.*")
    if (is_placeholder(text) and not is_pattern) or (is_from_the_demo(text) and not plan.stand_ins):
        return PLACEHOLDER
    if isinstance(given, Withheld):
        return Finding("unknown" if given.unknown.strip() else "not applicable", text)
    if key in FILE_KEYS:
        missing = [name for name, found in attachments(folder, given).items() if not found]
        if missing:
            return Finding("open", f"{ATTACHMENTS}/ has no file {', '.join(missing)}.")
    return Finding("met")


def to_mend(finding: Finding, key: str, systems: Sequence[str] = ()) -> Finding:
    """A blank or a placeholder, with a reason that says where it is. Any other stays as it is."""
    if finding.state != "open" or finding.reason not in _MENDS:
        return finding
    where = f" for {', '.join(systems)}" if systems else ""
    return Finding("open", f"{_MENDS[finding.reason]} '{key}'{where}.", finding.place)


def attachments(folder: Path, names: str) -> dict[str, list[Path]]:
    """The files that match each name or pattern in the comma-separated `names`.

    Nothing outside attachments/ is ever found, since a plan may come from someone else.
    """
    root = (folder / ATTACHMENTS).resolve()
    held = {
        file.relative_to(root).as_posix().casefold(): file
        for file in sorted(root.rglob("*"))
        if file.is_file() and file.resolve().is_relative_to(root)
        if not (file.name.startswith(".") or any(map(is_litter, file.relative_to(root).parts)))
    }

    def matching(name: str) -> list[Path]:
        wanted = name.replace("\\", "/").casefold().removeprefix(f"{ATTACHMENTS}/")
        return [file for path, file in held.items() if path == wanted or fnmatchcase(path, wanted)]

    parts = [names] if matching(names) else [part.strip() for part in names.split(",")]
    return {name: matching(name) for name in filter(None, parts)} or {names: []}
