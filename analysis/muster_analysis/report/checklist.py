"""The conformance checklist. Its rows are data, in resources/muster_resources/checklist/."""

import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Literal

from muster_analysis.report import declared
from muster_analysis.report.findings import Basis, Finding, combined
from muster_station.plan.checks.faults import Fault, Location
from muster_station.plan.model import Plan
from muster_station.plan.systems import SystemPlan

SCENARIO = ("scenario", "parties")
Evidence = Mapping[str | Location, Sequence[Finding]]
"""What a report has shown: by name, or by the location of a declaration."""
Tested = Callable[[str], Sequence[Finding]]
"""Takes the name of a check, and gives what it finds wrong in the data."""

_NOT_SHOWN = Finding("open", "The report has nothing on this.")
_WHEN: dict[str, tuple[Callable[[int, SystemPlan], bool], str]] = {
    "always": (lambda _, s: True, ""),
    "compared": (lambda tested, _: tested > 1, "Only one system is tested."),
    "verification": (lambda _, s: s.mode == "verification", "No system is tested in verification."),
    "identification": (lambda _, s: s.mode != "verification", "No system searches a gallery."),
    "closed_set": (lambda _, s: s.mode == "closed_set", "No system searches a closed set."),
    "open_set": (lambda _, s: s.mode == "open_set", "No system searches an open set."),
    "adapts": (lambda _, s: s.adapts != "no", "The plan says that no reference adapts."),
    "self_test": (lambda _, s: False, "The tester's station runs every comparison."),
}


@dataclass(frozen=True)
class Requirement:
    clause: str
    text: str
    level: Literal["shall", "should", "advised", "optional"] = "shall"
    when: str = "always"
    declared: Sequence[str] = ()
    shown: Sequence[str] = ()
    tested: Sequence[str] = ()
    planned: bool = False
    """What it shows is the lab's own setting or text in the plan."""
    covers: Sequence[str] = ()
    """This row is open, or withheld, while any "shall" row of these clauses is."""

    def systems(self, plan: Plan, rivals: int = 0) -> list[str]:
        """The systems that it applies to. `rivals` counts those tested but not in this plan."""
        applies, tested = _WHEN[self.when][0], len(plan.systems) + rivals
        return [name for name, system in plan.systems.items() if applies(tested, system)]

    def basis(self, *, is_tested: bool = True) -> Basis:
        if not (self.declared or self.planned):
            return "data" if self.tested else "muster"
        return "lab and data" if self.tested and is_tested else "lab"

    def declarations(self, plan: Plan, rivals: int = 0) -> Iterator[tuple[str, str | None]]:
        """The key and system of each declaration that it needs."""
        systems = self.systems(plan, rivals)
        for key in self.declared if systems else ():
            if key.startswith("system."):
                yield from ((key.removeprefix("system."), name) for name in systems)
            else:
                yield key, None


def rows(*lists: str) -> list[Requirement]:
    folder = files("muster_resources") / "checklist"
    texts = ((folder / f"{name}.toml").read_text(encoding="utf-8") for name in lists)
    return [
        Requirement(clause, **row) for text in texts for clause, row in tomllib.loads(text).items()
    ]


def assess_all(
    checklist: Sequence[Requirement],
    plan: Plan,
    evidence: Evidence,
    tested: Tested,
    rivals: int = 0,
) -> list[tuple[Requirement, Finding]]:
    found = [(row, assess(row, plan, evidence, tested, rivals)) for row in checklist]
    required = [(row.clause, one) for row, one in found if row.level == "shall"]
    for index, (row, _) in enumerate(found):
        covered = {one.state for clause, one in required if clause.startswith(tuple(row.covers))}
        if "open" in covered:
            reason = f"Close the required rows of {row.covers[0]} to {row.covers[-1]}."
            found[index] = row, Finding("open", reason, basis=row.basis())
        elif "withheld" in covered:
            found[index] = row, Finding("withheld", basis=row.basis())
    return found


def assess(
    row: Requirement, plan: Plan, evidence: Evidence, tested: Tested, rivals: int = 0
) -> Finding:
    """The worst of its parts decides, so no declaration can close what the data leave open."""
    if not row.systems(plan, rivals):
        return Finding("not applicable", _WHEN[row.when][1], basis=row.basis())
    needed: dict[str, list[str | None]] = {}
    for key, system in row.declarations(plan, rivals):
        needed.setdefault(key, []).append(system)
    said = [one for key, systems in needed.items() for one in _declared(key, systems, evidence)]
    shown = [finding for name in row.shown for finding in evidence.get(name, [_NOT_SHOWN])]
    checked = [
        replace(finding, place=evidence[name][0].place if name in evidence else None)
        for name in row.tested
        for finding in tested(name) or [Finding("met")]
    ]
    if said and all(finding.state == "not applicable" for finding in said):
        # A check with no table of its own can contradict a declaration, but not stand in for it.
        checked = [one for one in checked if one.state != "met" or one.place]
    found = combined([*said, *shown, *checked])
    if found.state == "met" and found.place is None:
        found = _NOT_SHOWN
    is_tested = any(finding.state != "not applicable" for finding in checked)
    return replace(found, basis=row.basis(is_tested=is_tested))


def _declared(key: str, systems: Sequence[str | None], evidence: Evidence) -> Iterator[Finding]:
    unshown = [Finding("open")]
    found = {s: combined(evidence.get(declared.location(key, s), unshown)) for s in systems}
    for finding in found.values():
        standing = finding.state, finding.reason
        alike = [s for s, other in found.items() if s and (other.state, other.reason) == standing]
        yield declared.to_mend(finding, key, alike)


def undeclared(plan: Plan, folder: Path, checklist: Iterable[Requirement]) -> list[Fault]:
    """Each declaration that the checklist still needs, with its question and clauses."""
    needs: dict[tuple[str, str | None], list[Requirement]] = {}
    for row in checklist:
        for need in row.declarations(plan):
            needs.setdefault(need, []).append(row)
    faults = []
    for system in (None, *plan.systems):
        holder = plan if system is None else plan.systems[system]
        for key, question in holder.declarations.questions().items():
            finding = declared.standing(plan, folder, key, system)
            if finding.state == "open" and (asking := needs.get((key, system))):
                clauses = ", ".join(dict.fromkeys(row.clause.split()[0] for row in asking))
                optional = "" if any(row.level == "shall" for row in asking) else "; not required"
                lack = finding.reason or question
                if finding == declared.PLACEHOLDER:
                    lack += f" {question}"
                message = f"{lack} ({clauses}{optional})"
                faults.append(Fault(declared.location(key, system), message))
    return faults
