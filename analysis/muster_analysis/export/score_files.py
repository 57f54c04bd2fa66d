"""Scores as bob.measure and pyeer read them. Both take a higher score for a better match."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from muster_analysis.study import SystemResults
from muster_station.errors import MusterError
from muster_station.protocol.trial_kinds import IMPOSTOR_LEVELS, ZERO_EFFORT

_FILE_ENDS = IMPOSTOR_LEVELS | {ZERO_EFFORT: "impostor"}
_README = """\
SYSTEM.txt           for bob.measure: 1 (genuine) or -1 (zero-effort impostor), then the score
SYSTEM-first.txt     the same again, for scripts that read it by this name
SYSTEM-genuine.txt   for pyeer: one score a line; likewise -impostor (zero effort), and any
                     -informed, -trained and -replay

These are the scores behind FNMR, FMR, the EER and the DET curve: the first comparison of each
transaction, without voids or trials between relatives. A system whose equipment or rules changed
has files for each period. In every file a higher score is a better match.
"""
_NUMBERED = (
    "Two systems would have shared a file's name, so each system's files begin with a number."
)


def write_scores(
    systems: Sequence[SystemResults], visits: Sequence[int], folder: Path, heading: str
) -> None:
    """With no visits named, all are meant."""
    found = [_files(system, visits) for system in systems]
    # Windows and macOS take names that differ in letter case or Unicode form for one file.
    names = [unicodedata.normalize("NFKC", name).casefold() for own in found for name in own]
    if not names:
        raise MusterError("No verification has given a score yet. Choose another format.")
    clash = len(set(names)) < len(names)
    remarks = [_NUMBERED] if clash else []
    for number, (system, own) in enumerate(zip(systems, found, strict=True), 1):
        prefix = f"{number}-" if clash else ""
        for name, lines in own.items():
            with (folder / f"{prefix}{name}").open("x", encoding="ascii", newline="\n") as file:
                file.writelines(f"{line}\n" for line in lines)
        where = f" Its files begin with {prefix}{_stem(system)}." if clash and own else ""
        remarks.append(f"{system.label}: {_remark(system, has_files=bool(own))}.{where}")
    (folder / "README").write_text("\n".join([heading, "", _README, *remarks, ""]), "utf-8")


def _files(system: SystemResults, visits: Sequence[int]) -> dict[str, list[str]]:
    """The lines of each file, by its name."""
    if system.selection.searches:
        return {}
    sign = _sign(system)

    def scores(attempts: pl.DataFrame) -> list[str]:
        chosen = attempts.filter(pl.col("visit").is_in(visits) if visits else True)
        return [repr(0.0 + sign * score) for score in chosen["score"].drop_nulls()]

    files = {"-genuine": scores(system.selection.trials("fnmr")), "-impostor": []}
    for level, measures in system.impostor_levels.items():
        if held := scores(measures.selection.trials("fmr")):
            files[f"-{_FILE_ENDS[level]}"] = held
    if not any(files.values()):
        return {}
    files[""] = files["-first"] = _labelled(files["-genuine"], files["-impostor"])
    return {f"{_stem(system)}{end}.txt": lines for end, lines in files.items()}


def _stem(system: SystemResults) -> str:
    is_split = system.label != system.name
    return f"{system.name}-period-{system.periods[0].number}" if is_split else system.name


def _sign(system: SystemResults) -> int:
    return -1 if system.plan.scores == "distance" else 1


def _remark(system: SystemResults, *, has_files: bool) -> str:
    if system.selection.searches:
        return "no files, since a search's scores are not one-to-one comparisons"
    if not has_files:
        return "no files, since it has given no score"
    sign, limit = _sign(system), system.plan.threshold
    rule = "it decides by itself" if limit is None else f"a match is {sign * limit} or more"
    return f"{'distances, negated' if sign < 0 else 'scores as given'}; {rule}"


def _labelled(genuine: list[str], impostor: list[str]) -> list[str]:
    return [*(f"1 {score}" for score in genuine), *(f"-1 {score}" for score in impostor)]
