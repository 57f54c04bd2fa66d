"""The results of presentation attacks on one system. Each transaction counts once."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from muster_analysis.stats.attacks import AttackRates, Species
from muster_analysis.stats.summaries import Summary
from muster_analysis.stats.wording import counted
from muster_analysis.study.frames import Frames, attach
from muster_analysis.study.measures.counting import TRACE, Counted, SelectedRows, count
from muster_analysis.study.measures.scores import reaches
from muster_analysis.study.measures.times import summary
from muster_analysis.study.periods import KEYS, Setups
from muster_analysis.study.rows import COMPARED, ENROLMENT, GENUINE, MATCH, RUN, VOID, Rows
from muster_station.plan.attacks import STATION_REPLAY
from muster_station.plan.model import Analysis, Plan
from muster_station.plan.systems import SystemPlan
from muster_station.protocol.trial_kinds import REPLAY

_ALL, _ANSWERED, _DETECTED = pl.lit(True), pl.col("answered"), pl.col("detected")
_ACCEPTED, _MATCHED = pl.col("accepted"), pl.col("matched")
_ATTACK, _BONA_FIDE = pl.col("species").is_not_null(), pl.col("kind") == "bona_fide"
_SETUP = [key for key in KEYS if key != "enrolment_rules"]


@dataclass(frozen=True, eq=False)
class AttackRate:
    name: str
    trials: pl.Expr
    errors: pl.Expr
    needs_detector: bool = False
    """It is unknown unless the system has said whether it saw an attack."""


OF_ATTACKS = {
    "iapar": AttackRate("IAPAR", _ALL, _ACCEPTED),
    "iapar_responded": AttackRate("IAPAR of those answered", _ANSWERED, _ACCEPTED),
    "iapmr": AttackRate("IAPMR", _ANSWERED, _MATCHED),
    "iapmr_all": AttackRate("IAPMR of all", _ALL, _MATCHED),
    "apcer": AttackRate("APCER", _ANSWERED, ~_DETECTED, needs_detector=True),
    "apcer_all": AttackRate("APCER of all", _ALL, _ANSWERED & ~_DETECTED, needs_detector=True),
    "apnrr": AttackRate("APNRR", _ALL, ~_ANSWERED),
}
OF_BONA_FIDE = {
    "bpcer": AttackRate("BPCER", _ANSWERED, _DETECTED, needs_detector=True),
    "bpcer_all": AttackRate("BPCER of all", _ALL, _DETECTED, needs_detector=True),
    "bpnrr": AttackRate("BPNRR", _ALL, ~_ANSWERED),
}


@dataclass(frozen=True)
class AttackResults(AttackRates):
    """Every rate is a `Counted`, whose clusters are the sources, and so hold their artefacts."""

    levels: dict[str, str]
    """Each species' level of attack potential."""
    bona_fide: dict[str, Counted]
    """Over the genuine transactions of the visits, and the bona fide ones among the attacks."""
    among_attacks: dict[str, Counted]
    """Over the latter alone."""
    has_detector: bool
    by_artefact: dict[str, dict[str, Counted]]
    """IAPAR by species, and then by the artefact's code."""
    duration_s: dict[str, Summary]
    """By species."""
    notes: tuple[str, ...]
    strays: frozenset[str] = frozenset()
    """The attacks that met equipment or rules under which no visit was held."""
    voided_accepts: tuple[str, ...] = ()
    """The species of each attack that was accepted, and then voided."""

    def rate(self, typed: str) -> Counted | None:
        """As "bpcer", "iapar" for the worst species, or "iapar:SPECIES"."""
        key, _, name = (part.strip().casefold() for part in typed.partition(":"))
        if key in self.bona_fide and not name:
            return self.bona_fide[key]
        chosen = name or (self.worst_by(key) or "").casefold()
        found = (one.rates.get(key) for n, one in self.species.items() if n.casefold() == chosen)
        return next((rate for rate in found if isinstance(rate, Counted)), None)

    def as_json(self) -> dict[str, Any]:
        found = super().as_json()
        for name, species in found["species"].items():
            species |= {"level": self.levels[name], "by_artefact": self.by_artefact[name]}
            species["duration_s"] = self.duration_s[name]
        about = {"has_detector": self.has_detector, "notes": self.notes}
        return found | self.bona_fide | {"among_attacks": self.among_attacks} | about


class AttackRows:
    """The transactions of the visits and of the sessions of attacks, together."""

    def __init__(self, frames: Frames, of_visits: Rows) -> None:
        self.frames, self._of_visits = frames.with_sessions, of_visits
        self._has_sessions = self.frames is not frames

    @cached_property
    def rows(self) -> Rows:
        return Rows.of(self.frames) if self._has_sessions else self._of_visits

    def results(
        self, name: str, parts: Mapping[str, SelectedRows], label: str
    ) -> AttackResults | None:
        """`parts` holds each of the system's periods by its label."""
        replays = self._of_visits.transactions["impostor_level"] == REPLAY.impostor_level
        if not (self._has_sessions or replays.any()):
            return None
        own, selection = self._placed(name, parts).filter(part=label), parts[label]
        if own.filter(_ATTACK, RUN).is_empty():
            return None
        run = _with_answers(own.filter(RUN), self.rows.attempts, selection.system)
        levels = levels_in(self.frames.plans.values())
        is_mixed = own.filter(RUN).n_unique(_SETUP) > 1
        strays = frozenset(own.filter(_ATTACK, RUN, "stray")["id"] if is_mixed else ())
        notes = tuple(self._notes(own, len(strays)))
        voided = own.filter(_ATTACK, VOID, pl.col("accepted_at").is_not_null())["species"]
        found = of_trials(run, selection.analysis, levels, notes)
        return replace(found, strays=strays, voided_accepts=tuple(voided))

    @cached_property
    def _table(self) -> pl.DataFrame:
        """`person` is whoever's characteristic was presented: for an attack, the source."""
        made = self.rows.transactions
        is_replay = pl.col("impostor_level").eq_missing(REPLAY.impostor_level)
        return made.with_columns(
            *Setups(self.frames, made).table.select(_SETUP),
            species=pl.when(is_replay).then(pl.lit(STATION_REPLAY)).otherwise("species"),
            person="target",
        ).filter(~ENROLMENT, RUN | VOID)

    def _placed(self, name: str, parts: Mapping[str, SelectedRows]) -> pl.DataFrame:
        """A session belongs to the period that has its equipment and rules. If none has, it goes
        to the period that was under way, and is marked as `stray`."""
        table = self._table.filter(system=name)
        of_visits = pl.concat(
            part.rows.transactions.filter(~ENROLMENT).select("id", part=pl.lit(label))
            for label, part in parts.items()
        )
        table = attach(table, of_visits.unique("id"), "id").sort("turn")
        known = table.filter(RUN).drop_nulls("part").unique(_SETUP, keep="last")
        table = attach(table, known.select(*_SETUP, alike="part"), *_SETUP)
        is_session = pl.col("visit") == 0
        nearest = pl.col("part").forward_fill().backward_fill().fill_null(list(parts)[-1])
        return table.with_columns(
            part=pl.when(is_session).then(pl.coalesce("alike", nearest)).otherwise("part"),
            stray=is_session & pl.col("alike").is_null(),
        ).sort("row")

    def _notes(self, own: pl.DataFrame, stray: int) -> Iterator[str]:
        attacks = own.filter(_ATTACK, RUN)
        if stray:
            yield (
                f"{counted(stray, 'attack')} met equipment or rules under which no visit was held. "
                "Their rates do not belong with this system's FRR and FAR."
            )
        voids = own.filter(_ATTACK, VOID)
        if voids.height:
            matched = voids["accepted_at"].is_not_null().sum()
            yield f"Void and in no rate: {counted(voids.height, 'attack')}, {matched:,} accepted."
        polluted = self.frames.events.filter(kind="reference_polluted")
        if changed := attacks.join(polluted, "transaction_id", "semi").height:
            yield f"In {counted(changed, 'attack')} the system changed a reference that it keeps."


def levels_in(plans: Iterable[Plan]) -> dict[str, str]:
    """Each species' level, as the last version of the plan that has it says."""
    planned = {name: one.level for plan in plans for name, one in plan.attacks.species.items()}
    return {**planned, STATION_REPLAY: "A"}


def _with_answers(run: pl.DataFrame, attempts: pl.DataFrame, system: SystemPlan) -> pl.DataFrame:
    """The first attempt that got an answer says whether it was detected, and whether matched."""
    detected = pl.col("attack_detected")
    # A system may compare a sample that it takes for an attack. The score then tells of a match.
    matched = MATCH
    if system.mode == "verification" and system.threshold is not None:
        matched |= detected.eq_missing(True) & reaches(
            pl.col("any_score"), system.threshold, system
        )
    first = attempts.filter("counted", COMPARED | detected).unique("row", keep="first")
    answers = first.select("row", answered=True, matched=matched, said=detected)
    return attach(run, answers, "row").with_columns(
        pl.col("answered", "matched").fill_null(False), detected=pl.col("said").fill_null(False)
    )


def of_trials(
    run: pl.DataFrame, analysis: Analysis, levels: Mapping[str, str], notes: tuple[str, ...] = ()
) -> AttackResults:
    has_detector = bool(run["said"].is_not_null().any())

    def rates(rows: pl.DataFrame, table: Mapping[str, AttackRate]) -> dict[str, Counted]:
        found = {}
        for key, rate in table.items():
            known = (
                rows.filter(rate.trials) if has_detector or not rate.needs_detector else rows[:0]
            )
            found[key] = count(known, rate.errors, "transaction", analysis)
        return found

    def species(rows: pl.DataFrame) -> Species:
        sources, artefacts = rows["person"].n_unique(), rows["artefact"].drop_nulls().n_unique()
        return Species(rows.height, sources, artefacts, dict(rates(rows, OF_ATTACKS)))

    def by_artefact(rows: pl.DataFrame) -> dict[str, Counted]:
        listed = rows.drop_nulls("artefact").select(*TRACE, "artefact", "accepted")
        parts = listed.partition_by("artefact", as_dict=True)
        return {c: count(parts[c,], _ACCEPTED, "transaction", analysis) for (c,) in sorted(parts)}

    attacks = run.filter(_ATTACK)
    parts = {n: rows for n in levels if (rows := attacks.filter(species=n)).height}
    return AttackResults(
        {name: species(rows) for name, rows in parts.items()},
        species(attacks),
        {name: levels[name] for name in parts},
        rates(run.filter(GENUINE | _BONA_FIDE), OF_BONA_FIDE),
        rates(run.filter(_BONA_FIDE), OF_BONA_FIDE),
        has_detector,
        {name: by_artefact(rows) for name, rows in parts.items()},
        {name: summary(rows, "duration_s", analysis.confidence) for name, rows in parts.items()},
        notes,
    )
