"""Whether the crew is as large, and as mixed, as a profile asks."""

from functools import cached_property

import polars as pl

from muster_analysis.schemes.outcome import Outcome
from muster_analysis.stats.wording import counted
from muster_analysis.study import Results, SystemResults
from muster_analysis.study.rows import GENUINE, PENDING, RUN
from muster_station.plan.profiles import CrewShare, CrewSize


class CrewJudge:
    """Those who have made a genuine transaction on the system."""

    def __init__(self, results: Results, system: SystemResults, wanted: CrewSize | None) -> None:
        self._results, self._system, self.wanted = results, system, wanted
        self._made = system.selection.genuine.filter(RUN).group_by("subject").len()

    @cached_property
    def finished(self) -> set[str]:
        each = self.wanted.genuine_each if self.wanted else 1
        return set(self._made.filter(pl.col("len") >= each)["subject"])

    @property
    def is_complete(self) -> bool:
        return len(self.finished) >= (self.wanted.at_least if self.wanted else 1)

    def size(self, wanted: CrewSize) -> Outcome:
        if self.is_complete:
            return Outcome("pass", len(self.finished))
        short, each = wanted.at_least - len(self.finished), wanted.genuine_each
        needed = f"{counted(short, 'more subject')} with {counted(each, 'genuine transaction')}."
        rows = self._results.rows.transactions.filter(GENUINE, system=self._system.name)
        possible = (
            rows.filter(RUN | PENDING).group_by("subject").len().filter(pl.col("len") >= each)
        )
        if (unregistered := wanted.at_least - possible.height) > 0:
            needed += f" The visits now planned leave {unregistered:,} lacking."
        return Outcome(value=len(self.finished), needed=needed)

    def share(self, wanted: CrewShare) -> Outcome:
        """Of the finished subjects. Those who gave no answer are in no group, but in the total."""
        plan = self._results.plan
        if lacking := wanted.lacking(plan.crew):
            return Outcome(needed=lacking)
        answers = dict(self._results.frames.subjects.select("subject", wanted.field).rows())
        members = {subject for subject, answer in answers.items() if wanted.holds(answer)}
        count, total = len(members & self.finished), len(self.finished)
        value = count / total if total else None
        masked = 0 < min(count, total - count) < plan.analysis.smallest_group
        shown = None if masked else value
        if not self.is_complete or value is None:
            goal = max(self.wanted.at_least if self.wanted else 1, plan.crew.size, len(answers))
            return Outcome(value=shown, masked=masked, needed=_advice(wanted, len(members), goal))
        if not wanted.at_least <= value <= wanted.at_most:
            return Outcome("fail", shown, masked=masked, needed=_advice(wanted, count, total))
        # Nobody may be in the group, and whoever gave no answer might be.
        if wanted.at_most == 0 and any(answers.get(one) is None for one in self.finished):
            return Outcome(value=shown, needed=f"Every subject's {wanted.field}. Some have none.")
        return Outcome("pass", shown, masked=masked)


def _advice(wanted: CrewShare, count: int, crew: int) -> str:
    least, most = wanted.subjects(crew)
    if count < least:
        return f"{counted(least - count, 'more subject')} of this group, for a crew of {crew:,}."
    return (
        f"This group has {count - most:,} too many for a crew of {crew:,}." if count > most else ""
    )
