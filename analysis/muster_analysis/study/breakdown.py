"""Results by group, and what another mix of groups would give."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from muster_analysis.stats.comparisons import holm
from muster_analysis.stats.groups import Grouped, could_miss, p_value
from muster_analysis.stats.intervals.design import Design
from muster_analysis.stats.reweighting import Reweighted, reweight
from muster_analysis.stats.summaries import Summary, safe_unit
from muster_analysis.study.grouping import Grouping
from muster_analysis.study.measures.counting import Counted, count
from muster_analysis.study.measures.definitions import OF_IMPOSTORS
from muster_analysis.study.measures.measures import Measures
from muster_analysis.study.measures.times import summary, timed
from muster_analysis.study.rows import BARRED, RUN
from muster_station.errors import MusterError
from muster_station.plan.checks.faults import suggest

TESTED = ("fte", "fta", "fnmr", "fmr", "fnir", "fpir", "frr", "far")
TIMES = ("enrolment_s", "recognition_s")
MOST_FALSE_DIFFERENTIALS = 0.05


@dataclass(frozen=True)
class Group:
    """None means masked, since it would give away the results of too few people."""

    label: str
    subjects: int | None
    rates: dict[str, Counted | None]
    enrolment_s: Summary | None
    recognition_s: Summary | None


class Breakdown:
    """One system by one factor, or by several crossed. Impostor trials go by the presenter's group.

    Small groups of the crew are merged. Where a personal factor still leaves too few people
    behind a measure, as in a study that is under way, that measure is masked.
    """

    def __init__(self, whole: Measures, grouping: Grouping, share: float | None = None) -> None:
        self.factor, self.grouping = grouping.name, grouping
        self.share = share
        """For demographic fields, this table's share of the study's risk of a false finding."""
        self._whole, self._labels = whole, grouping.labels
        self._too_few: dict[str, set[int]] = {}

    @property
    def merged(self) -> list[str]:
        """The groups that are shown as one."""
        return [g for shown in self.grouping.shown_as for g, label in shown.items() if label != g]

    @cached_property
    def subjects(self) -> dict[int, int | None]:
        """By the number of each group that has any data."""
        crew = self._whole.selection.rows.transactions
        sizes = self.grouping.sizes(
            crew.select("row", "person", "disposition").filter(RUN | BARRED)
        )
        hidden = self.grouping.hidden(crew, counts=True)
        return {n: None if n in hidden else size for n, size in enumerate(sizes.tolist()) if size}

    @cached_property
    def groups(self) -> tuple[Group, ...]:
        """Those with any data, in their natural order."""
        rates = {key: self._rates(key) for key in self._whole.rates}
        times = [self._times(key) for key in TIMES]
        return tuple(
            Group(
                self._labels[code],
                subjects,
                {key: found.get(code) for key, found in rates.items()},
                *(found.get(code) for found in times),
            )
            for code, subjects in self.subjects.items()
        )

    @cached_property
    def p_values(self) -> dict[str, float | None]:
        """For one rate in all groups, after Holm's correction over the rates tested.

        Demographic fields are also tested for times, and corrected for the whole study.
        """
        keys = [key for key in TESTED if key in self._whole.rates]
        keys += TIMES if self.share else ()
        family = len(keys) / self.share if self.share else 1
        found = holm([self._p_value(key, family) for key in keys])
        corrected = (p and min(p / (self.share or 1), 1.0) for p in found)
        return dict(zip(keys, corrected, strict=True))

    @cached_property
    def could_miss(self) -> dict[str, float | None]:
        """Where a test found none: the largest difference of two groups that is not ruled out."""
        groups = dict(zip(self.subjects, self.groups, strict=True))
        tested = [group for code, group in groups.items() if code not in self.grouping.no_answer]
        return {
            key: could_miss(rate for group in tested if (rate := group.rates[key]))
            for key, p in self.p_values.items()
            if p is not None and key not in (*self.differing, *TIMES)
        }

    @property
    def differing(self) -> list[str]:
        """The measures in which the groups differ by more than chance explains."""
        alpha = 1 - self._whole.selection.analysis.confidence
        alpha = min(alpha, MOST_FALSE_DIFFERENTIALS) if self.share else alpha
        return [key for key, p in self.p_values.items() if p is not None and p < alpha]

    def reweighted(self, population: Mapping[str, float]) -> dict[str, Reweighted]:
        """A model of another population, from its shares. A group left out has none."""
        shown_as, *crossed = self.grouping.shown_as
        shown_as = {label: label for label in self._labels} if crossed else shown_as
        known = {name.casefold(): pair[1] for pair in shown_as.items() for name in pair}
        shares = dict.fromkeys(shown_as.values(), 0.0)
        for typed, share in population.items():
            if (label := known.get(typed.strip().casefold())) is None:
                mend = suggest(typed, list(shown_as))
                raise MusterError(f"{self.factor} has no group '{typed}'. {mend}")
            shares[label] += share
        analysis, found = self._whole.selection.analysis, {}
        for key, whole in self._whole.rates.items():
            rows = self._without(whole.rows, self.hidden(key))
            found[key] = reweight(
                rows["error"].to_numpy(),
                rows["person"].to_numpy(),
                np.array(self._labels, object)[self.grouping.codes(rows)],
                shares,
                rows["target"].to_numpy() if whole.paired else None,
                analysis.confidence,
                sides=analysis.sides,
                method=analysis.method,
            )
        return found

    def rows(self, key: str) -> pl.DataFrame:
        """What is behind a rate, or behind one of `TIMES`."""
        return self._timed[key] if key in TIMES else self._whole.rates[key].rows

    def hidden(self, key: str) -> set[int]:
        """The numbers of the groups in which this rate or time is masked."""
        keys = (_leading(key), key)
        for each in set(keys) - self._too_few.keys():
            self._too_few[each] = self.grouping.hidden(self.rows(each))
        return self._too_few[keys[0]] | self._too_few[keys[1]]

    @cached_property
    def _timed(self) -> dict[str, pl.DataFrame]:
        return timed(self._whole.selection)

    def _without(self, rows: pl.DataFrame, groups: set[int]) -> pl.DataFrame:
        return rows.filter(~np.isin(self.grouping.codes(rows), list(groups))) if groups else rows

    def _parts(self, key: str) -> dict[int, pl.DataFrame]:
        """The rows of each group in which `key` is not masked."""
        rows, masked = self.rows(key), self.hidden(key)
        codes = self.grouping.codes(rows)
        return {code: rows.filter(codes == code) for code in self.subjects if code not in masked}

    def _rates(self, key: str) -> dict[int, Counted]:
        whole, analysis = self._whole.rates[key], self._whole.selection.analysis
        return {
            code: count(rows, pl.col("error"), whole.unit, analysis, paired=whole.paired)
            for code, rows in self._parts(key).items()
        }

    def _times(self, key: str) -> dict[int, Summary]:
        confidence = self._whole.selection.analysis.confidence
        return {n: summary(part, "duration_s", confidence) for n, part in self._parts(key).items()}

    def _p_value(self, key: str, family: float) -> float | None:
        """A large group that is masked only to cover a small one is still tested."""
        rows, grouping = self.rows(key), self.grouping
        small = np.flatnonzero(grouping.sizes(rows) < grouping.smallest).tolist()
        rows = self._without(rows, grouping.no_answer.union(small))
        values = rows["duration_s" if key in TIMES else "error"].to_numpy().astype(np.float64)
        paired = key not in TIMES and self._whole.rates[key].paired
        design = Design.of(rows["person"].to_numpy(), rows["target"].to_numpy() if paired else None)
        names, codes = np.unique(grouping.codes(rows), return_inverse=True)
        data = Grouped(design, values / safe_unit(values), names.tolist(), codes)
        return p_value(data, family=family)


def _leading(key: str) -> str:
    """Figures of the same transactions are masked together, as GFRR with FTE would tell FRR."""
    return "fte" if key in ("fte", "enrolment_s") else "far" if key in OF_IMPOSTORS else "frr"
