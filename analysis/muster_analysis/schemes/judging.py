"""A study's results against every criterion of one profile."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from muster_analysis.schemes.attacks import judge_system
from muster_analysis.schemes.crew import CrewJudge
from muster_analysis.schemes.late_changes import late_changes
from muster_analysis.schemes.outcome import Outcome, Verdict, overall
from muster_analysis.schemes.rates import RateJudge
from muster_analysis.study import Results, SystemResults, plain
from muster_analysis.study.rows import RUN
from muster_station.errors import MusterError
from muster_station.plan.profiles import (
    AttackLimit,
    CrewShare,
    CrewSize,
    Profile,
    ProfileFile,
    RateLimit,
    load_profile,
)

AnyCriterion = CrewSize | CrewShare | RateLimit | AttackLimit
_STANDING = (
    "A verdict compares this lab's figures with the limits in the profile. It is no approval by "
    "the scheme's owner."
)


@dataclass(frozen=True)
class JudgedCriterion:
    system: str
    """Its key in `Results.systems`."""
    criterion: AnyCriterion
    source: str
    edition: str
    outcome: Outcome

    @property
    def limit(self) -> float:
        """Of a share with two limits, the one that matters more for its value."""
        wanted = self.criterion
        if isinstance(wanted, CrewSize):
            return wanted.at_least
        if isinstance(wanted, CrewShare):
            is_low = (self.outcome.value or 0) < (wanted.at_least + wanted.at_most) / 2
            return wanted.at_least if is_low and wanted.at_least else wanted.at_most
        return wanted.limit

    def as_json(self) -> dict[str, Any]:
        named = {"system": self.system, "source": self.source, "edition": self.edition}
        terms = self.criterion.model_dump(exclude_none=True)
        return dict(plain(terms | named | {"limit": self.limit} | vars(self.outcome)))


@dataclass(frozen=True)
class JudgedProfile:
    file: ProfileFile
    checked: bool
    """The lab has ticked that it checked the limits against its own copy of the scheme."""
    planned: bool
    """The plan named this profile before any transaction was run."""
    final: bool
    """The planned crew is complete, and has no transaction still to come."""
    criteria: tuple[JudgedCriterion, ...]
    changed_after_outcomes: tuple[str, ...] = ()
    pooled: bool = False
    """Periods with different equipment or rules were judged together."""

    @property
    def caveats(self) -> list[str]:
        """These go wherever a verdict does."""
        changes = ", and ".join(self.changed_after_outcomes)
        doubts = {
            f"After outcomes existed, {changes}. So this verdict may not have its stated "
            "confidence.": changes,
            "Periods with different equipment or rules are pooled, so this verdict holds for none "
            "of them alone.": self.pooled,
            "The study is not finished, so a verdict may still change.": not self.final,
        }
        return [note for note, holds in doubts.items() if holds]

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """By system, over the criteria that are not optional."""
        binding = [each for each in self.criteria if not each.criterion.optional]
        return {
            system: overall(each.outcome.verdict for each in binding if each.system == system)
            for system in dict.fromkeys(each.system for each in binding)
        }

    @property
    def notes(self) -> list[str]:
        """What a reader must know to read the verdicts rightly."""
        doubts = {
            "The lab has not ticked that it checked these limits against its own copy of the "
            "scheme. Those that come with Muster are second-hand.": not self.checked,
            "The lab has checked these limits against its own copy of the scheme.": self.checked,
            "The plan did not name this profile before the first outcome.": not self.planned,
        }
        return [_STANDING, *(note for note, holds in doubts.items() if holds), *self.caveats]

    def as_json(self) -> dict[str, Any]:
        keys = {"title", "source", "edition", "confidence", "sides", "method", "not_judged"}
        return {
            "name": self.file.name,
            "sha256": self.file.sha256,
            **self.file.profile.model_dump(mode="json", include=keys),
            **{name: getattr(self, name) for name in ("checked", "planned", "final", "notes")},
            "changed_after_outcomes": list(self.changed_after_outcomes),
            "verdicts": self.verdicts,
            "criteria": [each.as_json() for each in self.criteria],
        }


def judge_profile(results: Results, name: str = "") -> JudgedProfile:
    """`name` is a shipped profile or a file. By default it is the one that the plan names."""
    frames, chosen = results.frames, results.plan.profile
    if not (name or chosen.name):
        raise MusterError("The plan names no profile. Name one, such as fido-biolevel-1.")
    file = load_profile(name) if name else load_profile(chosen.name, frames.snapshot.folder)
    versions = results.rows.transactions.filter(RUN)["plan_version"].unique()
    is_the_plans = not name or _is_same(file, chosen.name, results)
    planned = is_the_plans and all(frames.plans[n].profile.name == chosen.name for n in versions)
    recruited = frames.subjects.height + frames.erased >= results.plan.crew.size
    profile = file.profile
    criteria = (
        JudgedCriterion(
            label, wanted, wanted.source or profile.source, wanted.edition or profile.edition, found
        )
        for label, system in results.systems.items()
        for wanted, found in _judged(results, system, profile)
    )
    checked = profile.checked or (is_the_plans and chosen.checked)
    final = recruited and not results.pending
    changes = late_changes(frames, profile, is_planned=planned)
    pooled = results.pooled and len(Results(frames).systems) > len(results.systems)
    return JudgedProfile(file, checked, planned, final, tuple(criteria), changes, pooled)


def _is_same(file: ProfileFile, planned: str, results: Results) -> bool:
    try:
        return load_profile(planned, results.frames.snapshot.folder).sha256 == file.sha256
    except MusterError:
        return False


def _judged(
    results: Results, system: SystemResults, profile: Profile
) -> Iterator[tuple[AnyCriterion, Outcome]]:
    crew = CrewJudge(results, system, profile.crew)
    if profile.crew:
        yield profile.crew, crew.size(profile.crew)
    yield from ((share, crew.share(share)) for share in profile.shares)
    rates = RateJudge(results, system, profile, crew)
    yield from ((limit, rates.judge(limit)) for limit in profile.rates)
    for limit in profile.attacks:
        yield limit, judge_system(limit, system.attacks, system.selection.analysis)
