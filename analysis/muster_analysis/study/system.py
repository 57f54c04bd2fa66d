"""The results of one system, or of one period of it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import polars as pl

from muster_analysis.stats.summaries import Summary
from muster_analysis.stats.wording import counted
from muster_analysis.study import thresholds
from muster_analysis.study.attacks import AttackResults
from muster_analysis.study.breakdown import Breakdown
from muster_analysis.study.conditions.differences import Effect, corrected_together, effects
from muster_analysis.study.conduct import conduct
from muster_analysis.study.conduct.progress import completers
from muster_analysis.study.differentials import Differentials, share_of_risk
from muster_analysis.study.factors import Factors
from muster_analysis.study.frames import Frames
from muster_analysis.study.grouping import Grouping
from muster_analysis.study.measures import searches
from muster_analysis.study.measures.counting import Counted, SelectedRows
from muster_analysis.study.measures.definitions import RATES
from muster_analysis.study.measures.measures import Measures
from muster_analysis.study.measures.times import summary
from muster_analysis.study.periods import Period
from muster_analysis.study.rows import BARRED, ENROLMENT, IMPOSTOR, RUN
from muster_station.errors import MusterError
from muster_station.protocol.trial_kinds import ZERO_EFFORT

_MOST_HANDSETS = 12
_MOST_CROSSED = 4
_MOST_CELLS = 24


class SystemResults(Measures):
    """Its own `rates` are for zero-effort impostors who are not related to their target."""

    def __init__(
        self,
        name: str,
        label: str,
        periods: tuple[Period, ...],
        selection: SelectedRows,
        frames: Frames,
        factors: Factors,
        share: float,
        attacks: Callable[[], AttackResults | None],
    ) -> None:
        super().__init__(selection)
        self.name = name
        """As in the plan."""
        self.label = label
        """Its key in `Results.systems`: the name, with the period if the system is split."""
        self.periods = periods
        """More than one only if they were pooled."""
        self.plan = selection.system
        self._frames, self._factors = frames, factors
        self._attacks, self._share = attacks, share
        """Of the study's risk of reporting a differential that is not there."""
        self._breakdowns: dict[str, Breakdown] = {}

    @cached_property
    def meaningful(self) -> list[str]:
        """The keys of the `rates` that are worth showing for this kind of system."""
        return [
            key
            for key in self.rates
            if self.selection.measures(key) and RATES[key].variant != "first_attempts"
            if self.plan.mode != "closed_set" or not RATES[key].of_impostors
        ]

    @cached_property
    def impostor_levels(self) -> dict[int, Measures]:
        """Each level that was planned, apart. Their genuine rates are all the system's."""
        levels = self._transactions["impostor_level"].drop_nulls().unique().sort()
        return {
            level: self
            if level == ZERO_EFFORT
            else Measures(replace(self.selection, impostor_level=level))
            for level in levels
        }

    @cached_property
    def related(self) -> dict[int, Measures]:
        """Impostors against their twin or relative, by impostor level. They are in nothing else."""
        levels = self._transactions.filter(RUN, related=True)["impostor_level"].unique().sort()
        return {
            level: Measures(replace(self.selection, impostor_level=level, related=True))
            for level in levels
        }

    @cached_property
    def attacks(self) -> AttackResults | None:
        """None if it met no artefact and no voice replay."""
        return self._attacks()

    def rate(self, typed: str) -> Counted:
        """Also a rate of attacks, such as "iapar:printed photo"."""
        is_of_attacks = typed.strip().casefold() not in self.rates and self.attacks
        return (is_of_attacks and is_of_attacks.rate(typed)) or super().rate(typed)

    @cached_property
    def with_voids(self) -> Measures:
        """With each void recognition counted, beside its repeat."""
        if not (self._transactions["disposition"] == "void").any():
            return self
        return Measures(replace(self.selection, rows=self.selection.rows.with_voids()))

    @cached_property
    def completers(self) -> Measures:
        """Only presenters who finished every visit."""
        keep = self._frames.transactions["subject"].is_in(completers(self._frames))
        return self if keep.all() else Measures(self.selection.where(keep.to_numpy()))

    @cached_property
    def identification(self) -> searches.SearchResults | None:
        if not self.selection.searches:
            return None
        return searches.identification(self.selection, self._frames)

    @cached_property
    def enrolment_to_probe_days(self) -> Summary:
        """Of genuine transactions, from the enrolment of the reference that was used."""
        run = self.selection.genuine.filter(RUN)
        return summary(run, "reference_age_days", self.selection.analysis.confidence)

    @cached_property
    def training_delay_s(self) -> Summary:
        return conduct.training_delay_s(self.selection, self._frames)

    @cached_property
    def satisfaction(self) -> conduct.Satisfaction | None:
        return conduct.satisfaction(self.selection, self._frames)

    @cached_property
    def adaptation(self) -> dict[str, Counted] | None:
        """The shares of "genuine" and "impostor" transactions that adapted. None if unknown."""
        return conduct.adaptation(self.selection)

    @cached_property
    def voids(self) -> conduct.Voids:
        return conduct.voids(self.selection)

    @cached_property
    def guidance(self) -> conduct.GuidanceGiven:
        return conduct.guidance(self.selection, self._frames)

    @property
    def order_effects(self) -> tuple[Breakdown, Breakdown]:
        """By position and by predecessor (7.1.2.5 d)."""
        return self.by("position"), self.by("predecessor")

    def by(self, factor: str) -> Breakdown:
        """`factor` is one of `Results.factors`, or several to cross, such as "age,gender"."""
        name = ",".join(found.name for found in self._factors.crossed(factor))
        if name not in self._breakdowns:
            self._breakdowns[name] = self.break_down(name)
        return self._breakdowns[name]

    def break_down(self, factor: str) -> Breakdown:
        """As `by`, but it is not kept, which saves memory."""
        factors, fields = self._factors.crossed(factor), self._factors.demographics
        grouping = Grouping(factors, self._transactions, self.selection.analysis)
        if any(found.name not in fields for found in factors):
            return Breakdown(self, grouping)
        return Breakdown(self, grouping, self._share * share_of_risk(len(factors), len(fields)))

    @cached_property
    def differentials(self) -> dict[str, Differentials]:
        """By each demographic field."""
        return {name: self.differentials_by(name) for name in self._factors.demographics}

    @cached_property
    def crossed_differentials(self) -> dict[str, Differentials]:
        """By each two of the first four fields, such as "age,gender"."""
        pairs = map(",".join, combinations(self._factors.demographics[:4], 2))
        return {name: self.differentials_by(name) for name in pairs}

    def differentials_by(self, factor: str) -> Differentials:
        """`factor` is a demographic field, or several to cross."""
        if not (breakdown := self.by(factor)).share:
            fields = ", ".join(self._factors.demographics) or "none"
            raise MusterError(f"Differentials go by demographic fields. The plan has: {fields}.")
        return Differentials(self, breakdown, self._factors.transactions)

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        """The planned conditions that it ran under."""
        planned = self._factors.planned
        if not planned.conditions:
            return ()
        return tuple(planned.met_in(self._transactions.filter(RUN | BARRED)))

    @cached_property
    def baselines(self) -> dict[str, str]:
        """Of each of its `conditions`, by the plan that it ran under: a later one may differ."""
        if not self.conditions:
            return {}
        versions = self._transactions.filter(RUN | BARRED, ~ENROLMENT)["plan_version"].unique()
        return {name: self._factors.planned.baseline(name, versions) for name in self.conditions}

    @cached_property
    def varied(self) -> list[str]:
        """The factors that the plan varies on it: its conditions, instances and handsets."""
        own = {
            "characteristic": len(self.plan.instances) > 1,
            "handset": 1 < len(self.plan.handsets) <= _MOST_HANDSETS,
        }
        return [*self.varied_conditions, *(name for name, several in own.items() if several)]

    @cached_property
    def varied_conditions(self) -> list[str]:
        """The factors of those `conditions` that have several levels."""
        levels, names = self._factors.planned.levels, self._factors.of_planned
        return [names[name] for name in self.conditions if len(levels[name]) > 1]

    @cached_property
    def crossed_conditions(self) -> list[str]:
        """The factor that crosses them, such as "lighting,mask", if that is worth a table."""
        names = self.varied_conditions
        is_shown = 1 < len(names) <= _MOST_CROSSED and self._combinations <= _MOST_CELLS
        return [",".join(names)] if is_shown else []

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        """Of each level of its planned conditions against the baseline, corrected together."""
        parts = map(self.by, self.varied_conditions)
        return corrected_together(
            e for by in parts for e in effects(self, by, self._factors.planned)
        )

    def effects_by(self, factor: str) -> tuple[Effect, ...]:
        """For conditions, "characteristic" and "handset", alone or crossed. Others have none."""
        by = self.by(factor)
        if by.factor in self.varied_conditions:
            return tuple(effect for effect in self.effects if effect.factor == by.factor)
        if all(f.condition or f.name in ("characteristic", "handset") for f in by.grouping.factors):
            return corrected_together(effects(self, by, self._factors.planned))
        return ()

    @cached_property
    def _combinations(self) -> int:
        """How many combinations of levels its recognitions were run under."""
        run = self._transactions.filter(RUN, ~ENROLMENT)
        return len(self._factors.planned.combinations(run, self.conditions))

    def at_threshold(self, threshold: float) -> thresholds.AtThreshold:
        return thresholds.at_threshold(self.selection, self.name, threshold)

    @property
    def changes(self) -> list[str]:
        """How each of its periods differs from the one before."""
        return [
            f"Period {period.number} differs from the one before in {'; '.join(period.changes)}."
            for period in self.periods
            if period.changes
        ]

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know to read these rates rightly."""
        run, notes = self._transactions.filter(RUN, ~ENROLMENT), []
        if len(self.periods) > 1:
            notes.append(f"Pooled on request over {len(self.periods)} periods that differ.")
        notes += self.changes
        if len(self.plan.levels) > 1:
            notes.append(
                "FTA, FNMR, FMR and the curve count each transaction once, so they rest on the "
                f"first of its {len(self.plan.levels)} levels, or on the first that gave a sample. "
                "The rates of transactions follow the combined decision."
            )
        if self.conditions and self._combinations > 1:
            notes.append(
                f"These rates pool {self._combinations:,} planned levels or combinations of "
                "levels. They hold for that mix only: see the results by condition."
            )
        if instances := self.plan.instances:
            notes.append(
                f"Each person is tested with {len(instances)} instance(s): {', '.join(instances)}. "
                "FTE counts each of them. The intervals count people."
            )
        if self.selection.searches:
            notes.append(
                "Searches are not one-to-one comparisons, so FNMR and FMR are unknown. FNIR and "
                "FPIR count each transaction's first search, and FRR and FAR its decision."
            )
        if self.rates["fte"].value == 1:
            notes.append("Nobody who tried could enrol.")
        if self.plan.scores == "none":
            notes.append("It gives decisions without scores, so it has one point and no curve.")
        counts = {
            "barred by a failed enrolment, counted in GFRR and GFAR alone": (
                self._transactions.filter(BARRED).height
            ),
            "between related people, shown apart": run.filter(IMPOSTOR, related=True).height,
            "against a reference made with earlier equipment": int(run["carried"].sum()),
        }
        return (*notes, *(f"{counted(n, 'transaction')} {why}." for why, n in counts.items() if n))

    @property
    def _transactions(self) -> pl.DataFrame:
        return self.selection.rows.transactions
