"""Stored attack samples, run again through a matcher: the study's own, or a later release."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

from muster_analysis.offline.attacks import measure
from muster_analysis.presentation import cells
from muster_analysis.stats.rates import Rate
from muster_analysis.stats.wording import exact
from muster_analysis.study import plain
from muster_analysis.study.attacks import OF_ATTACKS, AttackResults
from muster_app.operations import offline
from muster_app.operations.offline import Job, OfflineRequest
from muster_station.errors import MusterError
from muster_station.offline import attacks
from muster_station.store.offline import attack_runs, attack_samples, samples
from muster_station.store.offline.attack_runs import AttackRun
from muster_station.store.study import Study


def run(
    study: Study, jobs: Sequence[Job], request: OfflineRequest, tell: Callable[[str], None]
) -> dict[str, AttackResults]:
    """By system. The totals are stored for the report."""
    found = {}
    for job in {job.task.name: job for job in jobs}.values():  # Instances are run together.
        name, system = job.task.name, job.task.system
        captured_by = samples.system_of(job.samples) if isinstance(job.samples, str) else None
        stored = attack_samples.collect(study, captured_by) if captured_by else None
        if not (captured_by and stored and stored.enrolments):
            tell(f"{name} is left out: it has no attack samples that may be used.")
        elif (threshold := system.rule.threshold) is None:
            tell(f"{name} is left out: it has no threshold.")
        else:
            basis = attack_runs.basis_of(study, captured_by)
            with offline.pool_for(job.task, request, threading.Event()) as pool:
                reruns = attacks.run(study, stored, system, pool)
                said = pool.matcher().identity
            if any(rerun.trial.species for rerun in reruns):
                planned, made = (
                    sum(bool(trial.species) for trial in trials)
                    for trials in (stored.trials, [rerun.trial for rerun in reruns])
                )
                matcher = " ".join(filter(None, (said.make, said.model, said.firmware)))
                setup = f"The matcher was {matcher}, at the threshold {exact(threshold)}."
                own = found[name] = measure(study, reruns, stored.left_out + planned - made, setup)
                about = name, captured_by, matcher, attack_runs.matcher_digest(system), threshold
                species = {
                    n: {key: _fields(rate) for key, rate in one.rates.items()}
                    for n, one in own.species.items()
                }
                bpcer = _fields(own.bona_fide["bpcer"])
                attack_runs.save(study, AttackRun(*about, basis, species, bpcer, [*own.notes]))
            else:
                tell(f"{name} is left out: it could enrol none of the sources.")
    if not found:
        raise MusterError(f"{study.folder} has no stored attack samples that can be run.")
    return found


def _fields(rate: Rate) -> dict[str, Any]:
    return dict(plain({field.name: getattr(rate, field.name) for field in fields(Rate)}))


def in_brief(study: Study) -> tuple[list[str], list[list[str]], list[str]]:
    """Runs the study's own matchers. Gives a table's headings and rows, and its notes."""
    request, notes, keys = OfflineRequest(), list[str](), ("iapar", "iapmr", "apcer", "apnrr")
    study.check_plan_unchanged()
    found = run(study, offline.jobs(study, request, notes.append), request, notes.append)
    rows = [
        [system, name, *(f"{c.text}\n{c.detail}".strip() for c in shown)]
        for system, own in found.items()
        for name, species in own.species.items()
        for shown in [(cells.rate(species.rates[key]) for key in keys)]
    ]
    notes += dict.fromkeys(note for own in found.values() for note in own.notes)
    return ["System", "Species", *(OF_ATTACKS[key].name for key in keys)], rows, notes
