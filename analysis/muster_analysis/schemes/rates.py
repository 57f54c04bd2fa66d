"""Holds a system's error rates against a profile's limits, by the profile's own interval."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from muster_analysis.schemes.crew import CrewJudge
from muster_analysis.schemes.cross_comparison import CrossComparison, Unusable, cross_comparison
from muster_analysis.schemes.outcome import Outcome, Verdict, overall
from muster_analysis.stats.differentials import differential
from muster_analysis.stats.rates import Rate, checked, with_both_limits
from muster_analysis.stats.wording import counted
from muster_analysis.study import NAMES, Results, SystemResults
from muster_analysis.study.anonymity import NO_ANSWER
from muster_station.plan.profiles import Profile, RateLimit

_OPEN = "The data show it neither within the limit nor beyond it. That takes more subjects."
_RANKS: tuple[Verdict, ...] = ("pass", "undecided", "fail")


class RateJudge:
    def __init__(
        self, results: Results, system: SystemResults, profile: Profile, crew: CrewJudge
    ) -> None:
        self._results, self._system, self._profile, self._crew = results, system, profile, crew

    def judge(self, limit: RateLimit) -> Outcome:
        if limit.field and (lacking := self._results.plan.crew.lacking(limit.field)):
            return Outcome(needed=lacking)
        needed, remark, is_complete = "", "", self._crew.is_complete
        if not limit.offline:
            live = self._system.rates[limit.measure]
            trials, paired = live.rows.with_columns(trials=1), live.paired
        elif isinstance(offline := self._offline, str):
            return Outcome(needed=offline)
        else:
            trials, paired = offline.pairs[limit.measure], True
            remark = (
                f"From offline, where all {offline.reproduced:,} live decisions came out alike."
            )
            asked = self._crew.wanted.at_least if self._crew.wanted else 0
            if is_complete and (short := asked - trials["person"].n_unique()) > 0:
                needed, is_complete = (
                    f"The kept samples of {counted(short, 'more subject')}.",
                    False,
                )
        if trials.is_empty():
            return Outcome(needed=f"Trials that count in {NAMES[limit.measure]}.")
        judge = self._by_group if limit.field else self._of_all
        found = judge(limit, trials, paired)
        if not is_complete:
            return replace(found, verdict="undecided", needed=needed, remark=remark)
        return replace(found, remark=" ".join(filter(None, (remark, found.remark))))

    @cached_property
    def _offline(self) -> CrossComparison | str:
        try:
            return cross_comparison(self._results.frames, self._system)
        except Unusable as error:
            return str(error)

    def _rate(self, trials: pl.DataFrame, paired: bool) -> Rate:
        errors, people, targets, counts = _arrays(trials, paired)
        interval = self._profile.confidence, self._profile.sides, self._profile.method
        return with_both_limits(*checked(errors, people, targets, counts), *interval)

    def _of_all(self, limit: RateLimit, trials: pl.DataFrame, paired: bool) -> Outcome:
        """A crew that could not pass without any error passes by no method's quirk either."""
        rate = self._rate(trials, paired)
        faultless = self._rate(trials.with_columns(error=0), paired) if rate.errors else rate
        could_pass = limit.allows(faultless.high or 0)
        if could_pass and limit.allows(rate.high or 0):
            return Outcome("pass", rate.high, rate.for_sides())
        # Where the scheme fixes the crew, its bound decides either way.
        if (could_pass and self._crew.wanted) or not limit.allows(rate.low or 0):
            return Outcome("fail", rate.high, rate.for_sides())
        return Outcome(value=rate.high, rate=rate.for_sides(), remark=_OPEN)

    def _by_group(self, limit: RateLimit, trials: pl.DataFrame, paired: bool) -> Outcome:
        """Every group is judged by itself, and the worst is shown unless it is merged or masked.

        Judged as merged, a small group that fares badly would pass among a large one.
        """
        by_field = self._system.differentials
        breakdown = (
            by_field.get(limit.field or "") or by_field[f"subject_{limit.field}"]
        ).breakdown
        grouping = breakdown.grouping
        (factor,) = grouping.factors
        codes = factor.codes.take(trials["row"].to_numpy())
        groups = [n for n in np.unique(codes).tolist() if factor.groups[n] not in NO_ANSWER]
        if len(groups) < 2:
            return Outcome(needed=f"Subjects of two or more groups by {limit.field}.")
        if limit.times_overall:
            found = self._ratios(limit, trials, paired, codes, groups)
        else:
            found = {n: self._of_all(limit, trials.filter(codes == n), paired) for n in groups}
        # Too few people show nothing either way, and a verdict on them would tell how they fared.
        for n in groups:
            if trials.filter(codes == n)["person"].n_unique() < grouping.smallest:
                few = f"A group has fewer than {grouping.smallest:,} subjects, too few to judge."
                found[n] = Outcome(remark=few)
        worst = max(groups, key=lambda n: (_RANKS.index(found[n].verdict), found[n].value or 0))
        verdict = overall(each.verdict for each in found.values())
        hidden = grouping.hidden(trials) | breakdown.hidden(limit.measure)
        shown = (label for n, label in enumerate(grouping.labels) if n not in hidden)
        if factor.groups[worst] not in shown:
            return Outcome(verdict, remark=found[worst].remark, masked=True)
        return replace(found[worst], verdict=verdict, of=factor.groups[worst])

    def _ratios(
        self,
        limit: RateLimit,
        trials: pl.DataFrame,
        paired: bool,
        codes: np.ndarray,
        groups: list[int],
    ) -> dict[int, Outcome]:
        errors, people, targets, counts = _arrays(trials, paired)
        profile, found = self._profile, {}
        two_sided = max(1 - (1 - profile.confidence) * 2 / profile.sides, 0.5)
        compared = differential(
            errors, people, codes, targets, two_sided, trials=counts, method=profile.method
        )
        for code in groups:
            group = compared.groups[code]
            assert group.against_whole is not None
            ratio = group.against_whole.ratio
            if ratio.value is not None and ratio.high is not None and limit.allows(ratio.high):
                found[code] = Outcome("pass", ratio.high, group.figure)
            elif not limit.allows(ratio.low or 0):
                found[code] = Outcome("fail", ratio.high, group.figure)
            else:
                bound = None if ratio.value is None else ratio.high  # None: nobody erred.
                found[code] = Outcome(value=bound, rate=group.figure, remark=_OPEN)
        return found


def _arrays(
    trials: pl.DataFrame, paired: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None, np.ndarray]:
    errors, people, targets, counts = (
        trials[name].to_numpy() for name in ("error", "person", "target", "trials")
    )
    return errors, people, targets if paired else None, counts
