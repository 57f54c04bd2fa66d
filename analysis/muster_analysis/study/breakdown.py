"""Results by group, and what another mix of groups would give."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from muster_analysis.stats.comparisons import holm
from muster_analysis.stats.groups import Grouped, could_miss, p_value
from muster_analysis.stats.reweighting import Reweighted, reweight
from muster_analysis.stats.summaries import Summary
from muster_analysis.study import anonymity
from muster_analysis.study.factors import UNKNOWN, Factor
from muster_analysis.study.measures.counting import Counted, count
from muster_analysis.study.measures.definitions import OF_IMPOSTORS
from muster_analysis.study.measures.measures import Measures
from muster_analysis.study.measures.times import summary, timed
from muster_analysis.study.rows import BARRED, RUN
from muster_station.errors import MusterError
from muster_station.plan.checks.faults import suggest

TESTED = ("fte", "fta", "fnmr", "fmr", "fnir", "fpir", "frr", "far")


@dataclass(frozen=True)
class Group:
    """None means masked, since it would give away the results of too few people."""

    label: str
    subjects: int
    rates: dict[str, Counted | None]
    enrolment_s: Summary | None
    recognition_s: Summary | None


class Breakdown:
    """One system by one factor. Impostor trials go by the presenter's group.

    Small groups of the crew are merged. Where a personal factor still leaves too few people
    behind a measure, as in a study that is under way, that measure is masked.
    """

    def __init__(self, whole: Measures, factor: Factor) -> None:
        self.factor = factor.name
        self._whole, self._labels = whole, factor.labels
        self._smallest = (
            1 if factor.describes == "test" else whole.selection.analysis.smallest_group
        )
        self._shown_as = {label: label for label in factor.groups}
        if factor.describes == "subject":
            # Those still to come count, so that the groups are those of the report's crew tables.
            crew = self._people(whole.selection.rows.transactions)
            sizes = {label: len(crew.get(label, ())) for label in factor.groups}
            self._shown_as = anonymity.merged(sizes, self._smallest)
            self._labels = factor.labels.replace(self._shown_as)

    @property
    def merged(self) -> list[str]:
        """The factor's groups that are shown as one."""
        return [label for label, shown in self._shown_as.items() if shown != label]

    @cached_property
    def groups(self) -> tuple[Group, ...]:
        """Those with any data, in their natural order."""
        people = self._people(self._whole.selection.rows.transactions.filter(RUN | BARRED))
        labels = [label for label in dict.fromkeys(self._shown_as.values()) if label in people]
        rates = {key: self._rates(key, labels) for key in self._whole.rates}
        behind = timed(self._whole.selection)
        enrolment_s = self._times(behind["enrolment_s"], "fte", labels)
        recognition_s = self._times(behind["recognition_s"], "frr", labels)
        return tuple(
            Group(
                label,
                len(people[label]),
                {key: found.get(label) for key, found in rates.items()},
                enrolment_s.get(label),
                recognition_s.get(label),
            )
            for label in labels
        )

    @cached_property
    def p_values(self) -> dict[str, float | None]:
        """For one rate in all groups shown, after Holm's correction over the rates tested."""
        keys = [key for key in TESTED if key in self._whole.rates]
        return dict(zip(keys, holm([self._p_value(key) for key in keys]), strict=True))

    @cached_property
    def could_miss(self) -> dict[str, float | None]:
        """Where a test found none: the largest difference of two groups that is not ruled out."""
        tested = [group for group in self.groups if group.label != UNKNOWN]
        return {
            key: could_miss(rate for group in tested if (rate := group.rates[key]))
            for key, p in self.p_values.items()
            if p is not None and key not in self.differing
        }

    @property
    def differing(self) -> list[str]:
        """The rates in which the groups differ by more than chance explains."""
        alpha = 1 - self._whole.selection.analysis.confidence
        return [key for key, p in self.p_values.items() if p is not None and p < alpha]

    def reweighted(self, population: Mapping[str, float]) -> dict[str, Reweighted]:
        """A model of another population, from its shares. A group left out has none."""
        known = {name.casefold(): pair[1] for pair in self._shown_as.items() for name in pair}
        shares = dict.fromkeys(self._shown_as.values(), 0.0)
        for typed, share in population.items():
            if (label := known.get(typed.strip().casefold())) is None:
                mend = suggest(typed, list(self._shown_as))
                raise MusterError(f"{self.factor} has no group '{typed}'. {mend}")
            shares[label] += share
        analysis, found = self._whole.selection.analysis, {}
        for key in self._whole.rates:
            errors, subjects, labels, targets = self._trials(key)
            found[key] = reweight(
                errors,
                subjects,
                labels,
                shares,
                targets,
                analysis.confidence,
                sides=analysis.sides,
                method=analysis.method,
            )
        return found

    def _labelled(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(label=self._labels.gather(rows["row"]))

    def _people(self, rows: pl.DataFrame) -> dict[str, set[int]]:
        people = (
            self._labelled(rows.select("row", "person"))
            .group_by("label")
            .agg(pl.col("person").unique())
        )
        return {label: set(members) for label, members in people.rows()}

    @cached_property
    def _masked(self) -> dict[str, list[str]]:
        """By `_leading` rate."""
        return {key: self._too_few(self._whole.rates[key].rows) for key in ("fte", "frr", "far")}

    def _hidden(self, rows: pl.DataFrame, key: str) -> list[str]:
        """Fewer people may be behind some rows than behind `key`, as when few were accepted."""
        return [*self._masked[_leading(key)], *self._too_few(rows)]

    def _too_few(self, rows: pl.DataFrame) -> list[str]:
        if self._smallest == 1:
            return []
        people = self._people(rows)
        return anonymity.too_few(
            {label: len(members) for label, members in people.items()},
            self._smallest,
            lambda labels: len(set[int]().union(*(people[label] for label in labels))),
        )

    def _parts(self, rows: pl.DataFrame, key: str, labels: list[str]) -> dict[str, pl.DataFrame]:
        """The rows of each group in which the rate `key` is not masked."""
        own, masked = self._labels.gather(rows["row"]), self._hidden(rows, key)
        return {label: rows.filter(own == label) for label in labels if label not in masked}

    def _rates(self, key: str, labels: list[str]) -> dict[str, Counted]:
        whole, analysis = self._whole.rates[key], self._whole.selection.analysis
        return {
            label: count(rows, pl.col("error"), whole.unit, analysis, paired=whole.paired)
            for label, rows in self._parts(whole.rows, key, labels).items()
        }

    def _times(self, rows: pl.DataFrame, key: str, labels: list[str]) -> dict[str, Summary]:
        confidence, parts = (
            self._whole.selection.analysis.confidence,
            self._parts(rows, key, labels),
        )
        return {label: summary(part, "duration_s", confidence) for label, part in parts.items()}

    def _trials(self, key: str, *without: str) -> tuple[Any, Any, Any, Any]:
        """Errors, presenters, groups and targets, of the groups that are not masked."""
        whole = self._whole.rates[key]
        left_out = [*self._hidden(whole.rows, key), *without]
        rows = self._labelled(whole.rows.select("row", "error", "person", "target"))
        rows = rows.filter(~pl.col("label").is_in(left_out))
        errors, people, labels, targets = (
            rows[column].to_numpy() for column in ("error", "person", "label", "target")
        )
        return errors, people, labels, targets if whole.paired else None

    def _p_value(self, key: str) -> float | None:
        return p_value(Grouped.of(*self._trials(key, UNKNOWN)))


def _leading(key: str) -> str:
    """Rates of the same transactions are masked together, as GFRR with FTE would tell FRR."""
    return key if key == "fte" else "far" if key in OF_IMPOSTORS else "frr"
