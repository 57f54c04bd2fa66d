"""Offline evaluation of a study: which matcher runs on which samples, and where."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from muster_analysis.offline import paired
from muster_analysis.offline.measures import RunMeasures, measure
from muster_analysis.offline.results import OfflineResults, offline_results
from muster_app.operations import access
from muster_drivers import suitability
from muster_drivers.capture.simulated import MEDIA_TYPE as SIMULATED
from muster_drivers.offline.cluster import ClusterPool, Scheduler
from muster_drivers.offline.pool import LocalPool, MatcherRecipe, cores
from muster_station.errors import MusterError
from muster_station.offline import engine, sources
from muster_station.plan.checks.faults import suggest
from muster_station.plan.model import Plan
from muster_station.plan.systems import SystemPlan
from muster_station.ports.offline import MatcherOutput
from muster_station.store.offline import runs, samples
from muster_station.store.offline.records import OfflineRun
from muster_station.store.records.records import Records
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study
from muster_station.user_files import resolution
from muster_station.user_files.corpus import OTHER_CHARACTERISTIC, Location

Measured = tuple[dict[str, RunMeasures], list[paired.Paired]]
AfterRun = Callable[
    [sources.SampleSource, Mapping[str, MatcherOutput], LocalPool, OfflineRun], None
]
READ_FROM = "corpus read from/{}"
"""By a corpus's place, the station's note of its folder and `subject_from`, for the review."""
IMPORTED = "corpus/{}"
"""The station's own note of where a modality's imported corpus is."""


@dataclass(frozen=True)
class OfflineRequest:
    corpora: Mapping[str, Path] = field(default_factory=dict)
    systems: Sequence[str] = ()
    matchers: tuple[Plan, Path] | None = None
    """Another plan whose systems are run in place of the study's, and the folder that it is in."""
    scheduler: Scheduler | None = None
    workers: int | None = None
    seed: int = 0
    fresh: bool = False
    subject_from: str = ""
    """A regular expression whose group is the person's part of a corpus's paths."""


@dataclass(frozen=True)
class Job:
    task: engine.Task
    samples: Path | str
    """A corpus, or the name of a collection of the study's own."""


def jobs(study: Records, request: OfflineRequest, tell: Callable[[str], None]) -> list[Job]:
    """With a corpus, only its modality runs. Else each system runs on the samples that it has."""
    access.require(study, "export" if request.scheduler else "results")
    plan, folder = request.matchers or (study.plan, study.folder)
    matched = {name: s for name, s in plan.systems.items() if s.matcher is not None}
    for name in set(request.systems) - set(matched):
        raise MusterError(f"No system '{name}' has a matcher. {suggest(name, list(matched))}")
    chosen = {name: s for name, s in matched.items() if name in (request.systems or matched)}
    modalities = sorted({system.modality for system in chosen.values()})
    if not chosen:
        raise MusterError("No system has a 'matcher', and only a matcher can take stored samples.")
    for modality in request.corpora.keys() - set(modalities):
        raise MusterError(f"No matcher takes '{modality}'. The plan has: {', '.join(modalities)}.")
    # The source is not used, so only the matcher has to suit the plan.
    used = {name: system.model_copy(update={"source": None}) for name, system in chosen.items()}
    suitability.require(used, folder)
    found, stored = [], samples.collections(study)
    for name, system in chosen.items():
        assert system.matcher is not None
        task = engine.Task(
            name, system, system.matcher, folder.absolute(), request.seed, request.fresh
        )
        if request.corpora:
            origin: Path | str | None = request.corpora.get(system.modality)
        else:
            origin = _usual_samples(study, task, set(stored))
        if isinstance(origin, str):
            found += [Job(task, collection) for collection in stored[origin]]
        elif origin is not None:
            found.append(Job(task, origin))
    if not found:
        raise MusterError(
            f"{study.folder} has no stored samples yet. For a folder of samples, run "
            f"'muster offline' with --corpus {modalities[0]}=FOLDER."
        )
    if request.subject_from and not any(isinstance(job.samples, Path) for job in found):
        raise MusterError("--subject-from is for a corpus. Name one with --corpus MODALITY=FOLDER.")
    for name in (
        plan.systems.keys() - {job.task.name for job in found} if not request.systems else ()
    ):
        tell(f"{name} is left out: it has no {'samples' if name in matched else 'matcher'}.")
    return found


def _usual_samples(study: Records, task: engine.Task, stored: set[str]) -> Path | str | None:
    modality, source = task.system.modality, task.system.source
    alike = [n for n, s in study.plan.systems.items() if s.modality == modality and n in stored]
    if task.name in alike:
        return task.name
    if alike and task.name not in study.plan.systems:
        if len(alike) > 1:
            raise MusterError(
                f"{task.name} could run on the samples of {' or '.join(alike)}. "
                "Give it the name of the one that you mean."
            )
        return alike[0]
    if imported := study.station.recall(IMPORTED.format(modality)):
        return Path(imported)
    if source is not None and source.is_named("corpus"):
        return Location.of_source(source.settings, task.folder).folder
    return None


def cluster_warning(address: str, unencrypted: bool) -> str:
    """To be shown before a cluster is used."""
    clear = ", and may travel unencrypted" if unencrypted else ""
    return (
        f"Samples and features will leave this machine for the cluster at {address}{clear}. "
        "Erasure cannot reach what its workers keep."
    )


def run(
    study: Study,
    planned: Sequence[Job],
    request: OfflineRequest,
    progress: engine.Progress = lambda stage, done, total: None,
    tell: Callable[[str], None] = lambda message: None,
    stop: threading.Event | None = None,
    then: AfterRun | None = None,
) -> list[OfflineRun]:
    """One system after another, each on every core. The study's own samples need its vault.

    `then` is called after each run, with its features and while its matchers are still there.
    """
    made, refusals = [], []
    for job in planned:
        with pool_for(job.task, request, stop or threading.Event()) as pool:
            source = _source(study, job, request, tell)  # Meanwhile the matchers load.
            if reason := _why_not(source, job.task.system):
                refusals.append(f"{job.task.name} cannot be run: {reason}")
                continue
            if described := source.collection.origin.facts.get(resolution.FACT):
                tell(resolution.notice(job.task.name, described))
            named = partial(_named, progress, job.task.name)
            running = engine.OfflineEngine(study, job.task, source, pool, named)
            made.append(running.run())
            if isinstance(job.samples, Path):
                asked = json.dumps([str(job.samples.resolve()), request.subject_from])
                study.station.remember(READ_FROM.format(source.collection.origin.place), asked)
            if then is not None:
                then(source, running.features, pool, made[-1])
    if not made:
        raise MusterError("\n".join(refusals))
    for reason in refusals:
        tell(reason)
    return made


def measure_and_compare(study: Records, made: list[OfflineRun]) -> Measured:
    """Earlier runs on the same samples are compared too."""
    analysis = study.plan.analysis
    results = paired.named([measure(run, analysis) for run in made])
    earlier = [measure(run, analysis) for run in runs.alike(study.folder, made)]
    return results, paired.compare(paired.named([*earlier, *results.values()]), analysis)


def left_out(made: Sequence[OfflineRun], most: int = 5) -> list[str]:
    """A corpus's first unused files by name, which only a run that was just made knows."""
    found = {
        f"Left out: {entry.subject}/{entry.label} {entry.reason}.": None
        for layout in (each.layout for each in made)
        for entry in layout.entries
        if layout.setup.origin.kind != "study" and entry.label and entry.is_left_out
        if entry.reason != OTHER_CHARACTERISTIC
    }
    return list(found)[:most]


def _named(progress: engine.Progress, system: str, stage: str, done: int, total: int) -> None:
    progress(f"{stage} of {system}", done, total)


def _source(
    study: Study, job: Job, request: OfflineRequest, tell: Callable[[str], None]
) -> sources.SampleSource:
    if isinstance(job.samples, Path):
        system = job.task.system
        folder, rule = sources.located(job.samples, system, job.task.folder, request.subject_from)
        return sources.from_folder(study, folder, system, rule, tell)
    return sources.from_study(study, job.samples)


def _why_not(source: sources.SampleSource, system: SystemPlan) -> str:
    collection = source.collection
    if not collection.items:
        reasons = ", or ".join(sorted({entry.reason for entry in collection.removed}))
        return f"every sample {reasons or 'is gone'}."
    simulated = getattr(source.read(collection.items[0]), "media_type", "") == SIMULATED
    if simulated and system.matcher is not None and not system.matcher.stands_in:
        return (
            "its samples were only simulated. For a folder of real ones, run 'muster offline' "
            f"with --corpus {system.modality}=FOLDER."
        )
    return ""


def pool_for(task: engine.Task, request: OfflineRequest, stop: threading.Event) -> LocalPool:
    recipe = MatcherRecipe(task.driver, task.folder, task.system.answer_s, task.system.rule)
    if request.scheduler is None:
        return LocalPool(recipe, request.workers or cores(), stop)
    return ClusterPool(recipe, request.scheduler, stop)


def latest(folder: Path) -> tuple[OfflineResults, list[str], bool]:
    """The results so far, the collections of stored samples, and whether a run was cut short."""
    with Snapshot(folder) as study:
        access.require(study, "results")
        stored = samples.collections(study)
        systems = [one for name in study.plan.systems for one in stored.get(name, ())]
        return offline_results(study), systems, runs.is_last_unfinished(folder)
