"""The table of report profiles. A new kind of report is one more row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from muster_analysis.report import checklist
from muster_analysis.report.checks.table import SCENARIO, TECHNOLOGY, Check
from muster_analysis.report.conformance import Conformance
from muster_analysis.report.sections import (
    collection,
    curves,
    description,
    groups,
    methods,
    performance,
    processes,
    summary,
)
from muster_analysis.report.sections.optional import (
    attacks,
    conditions,
    differentials,
    offline,
    offline_attacks,
    profile,
    review,
)
from muster_analysis.report.sections.source import ReportSource, ScenarioSource, TechnologySource
from muster_analysis.report.sections.technology import corpus, method
from muster_analysis.report.sections.technology import performance as offline_performance
from muster_analysis.report.sections.technology import summary as offline_summary
from muster_analysis.report.writer import Writer

_Source = TypeVar("_Source", bound=ReportSource)


@dataclass(frozen=True)
class Profile(Generic[_Source]):
    title: str
    method: str
    """As the cover names it."""
    source: type[_Source]
    sections: Sequence[Callable[[Writer, _Source], None]]
    """Each starts a numbered section, or adds to the last one."""
    checklists: Sequence[str]
    """The names of files in resources/muster_resources/checklist/."""
    checks: Mapping[str, Check[_Source]]
    """The tests of the data that those rows name."""
    summary: Callable[[Writer, _Source, Conformance], None]
    """Section 1. It is written last, since it gives the checklist's outcome."""

    def tested(self, source: _Source) -> checklist.Tested:
        """Each check runs once, when a row first needs it."""
        return cache(lambda name: list(self.checks[name](source)))


PROFILES: dict[str, Profile[Any]] = {
    "scenario": Profile(
        "Biometric scenario test report",
        "Scenario evaluation under ISO/IEC 19795-2:2007, clauses 5, 7 and 8",
        ScenarioSource,
        (
            description.write,
            processes.write,
            collection.write,
            methods.write,
            performance.rates,
            performance.differences,
            performance.claims,
            profile.write,
            attacks.write,
            offline_attacks.write,
            conditions.results,
            performance.enrolment,
            performance.acquisition,
            performance.effort,
            curves.scores,
            curves.searches,
            curves.times,
            curves.quality,
            performance.other_views,
            differentials.write,
            groups.write,
            review.write,
            offline.write,
        ),
        checklist.SCENARIO,
        SCENARIO,
        summary.write,
    ),
    "technology": Profile(
        "Biometric technology test report",
        "Technology evaluation under ISO/IEC 19795-2:2007, clauses 5, 6 and 8",
        TechnologySource,
        (corpus.write, review.write_technology, method.write, offline_performance.write),
        ("technology", "parties"),
        TECHNOLOGY,
        offline_summary.write,
    ),
}
