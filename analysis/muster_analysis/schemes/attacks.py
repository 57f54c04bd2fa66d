"""Holds the attacks that a system accepted against a profile's limits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import polars as pl

from muster_analysis.schemes.outcome import Outcome
from muster_analysis.stats.wording import counted
from muster_analysis.study.attacks import AttackResults
from muster_analysis.study.measures.counting import Counted, count
from muster_station.plan.model import Analysis
from muster_station.plan.profiles import AttackLimit

_STRAYS = "Attacks that met equipment or rules under which no visit was held are left out."


def judge_system(limit: AttackLimit, attacks: AttackResults | None, analysis: Analysis) -> Outcome:
    """No pass rests on attacks against a stricter setting than the one that gave FRR and FAR."""
    if attacks is None:
        return judge_attacks(limit, {}, analysis)
    species = {
        name: cast(Counted, attacks.species[name].rates["iapar"])
        for name, level in attacks.levels.items()
        if limit.level in (None, level)
    }
    found = judge_attacks(limit, species, analysis)
    if found.verdict == "fail":
        return found
    remarks, is_stray = [], pl.col("id").is_in(list(attacks.strays))
    if any(rate.rows.filter(is_stray).height for rate in species.values()):
        alike = {
            name: count(rows, pl.col("error"), "transaction", analysis)
            for name, rate in species.items()
            if (rows := rate.rows.filter(~is_stray)).height
        }
        found, remarks = judge_attacks(limit, alike, analysis), [_STRAYS]
    if voided := sum(name in species for name in attacks.voided_accepts):
        remarks.append(f"Voided, and so not counted: {counted(voided, 'accepted attack')}.")
    return replace(found, remark=" ".join(filter(None, (*remarks, found.remark))))


def judge_attacks(
    limit: AttackLimit, species: Mapping[str, Counted], analysis: Analysis
) -> Outcome:
    """`species` has the IAPAR of each species that the limit covers.

    It fails as soon as no further attack that the profile asks for could bring it within the limit.
    """
    lacking = {name: _lacking(limit, rate) for name, rate in species.items()}
    complete = sum(not attacks for attacks in lacking.values())
    absent = max(limit.species - len(species), 0)
    to_come = sum(sorted(lacking.values())[: limit.species])
    to_come += absent * limit.sources * limit.attacks_each
    needed = ""
    if to_come:
        needed = (
            f"{limit.species - complete:,} more species, each with "
            f"{counted(limit.attacks_each, 'attack')} from each of "
            f"{counted(limit.sources, 'source')}: {counted(to_come, 'more attack')}."
        )
    if not species:
        return Outcome(needed=needed)
    if limit.pooled:
        rows = pl.concat(rate.rows for rate in species.values())
        species = {"": count(rows, pl.col("error"), "transaction", analysis)}
        lacking = {"": absent * limit.sources * limit.attacks_each + sum(lacking.values())}
    lost = [n for n, r in species.items() if not limit.allows(r.errors / (r.trials + lacking[n]))]
    name = max(lost or species, key=lambda name: species[name].value or 0)
    worst = species[name]
    if lost:
        return Outcome("fail", worst.value, worst, name, needed)
    if needed or not limit.allows(worst.value or 0):
        remark = "" if needed else "A further species is over the limit so far. Finish its attacks."
        return Outcome("undecided", worst.value, worst, name, needed, remark)
    return Outcome("pass", worst.value, worst, name)


def _lacking(limit: AttackLimit, rate: Counted) -> int:
    """The fewest further attacks that would give the species its sources, each with its attacks."""
    made = rate.rows.group_by("person").len()["len"].sort(descending=True).head(limit.sources)
    return limit.sources * limit.attacks_each - int(made.clip(upper_bound=limit.attacks_each).sum())
