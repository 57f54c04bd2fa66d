"""Unattended rehearsals: what stands in for each system's people and devices."""

import json
import secrets
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from muster_drivers import suitability
from muster_drivers.equipment import Equipment
from muster_drivers.process.host import Remote
from muster_station.desk.assignment import chance_for
from muster_station.desk.recovery import recover
from muster_station.errors import MusterError
from muster_station.offline import sources
from muster_station.plan.modalities import modality_named
from muster_station.plan.model import Plan
from muster_station.plan.systems import DriverPlan, SystemPlan, Voice
from muster_station.plan.values import Range
from muster_station.runner.attending.unattended import UnattendedCrew, recruit
from muster_station.runner.turn import CAME_INSTEAD
from muster_station.store.study import Study
from muster_station.user_files import resolution
from muster_station.user_files.corpus import Corpus, Location

_CORPORA, _SUBJECT_FROM = "rehearsal_corpora", "rehearsal_subject_from"


class StandIns(Equipment):
    """Replaces whatever needs a person or a room: by a corpus if given, and else by simulation."""

    def __init__(self, study: Study, corpora: Mapping[str, Path]) -> None:
        super().__init__(study.folder, study.clock, adapt=self.stand_in)
        self._corpora = corpora
        self._base, self._subject_from = study.folder, study.station.recall(_SUBJECT_FROM) or ""

    def sensor(self, name: str, driver: DriverPlan) -> Remote:
        return super().sensor(name, self.sensor_stand_in(driver))

    def sensor_stand_in(self, driver: DriverPlan) -> DriverPlan:
        return driver if driver.stands_in else DriverPlan(driver="simulated")

    def stand_in(self, name: str, system: SystemPlan) -> SystemPlan:
        source, corpus = system.source, self._corpora.get(system.modality)
        if source is not None and corpus is not None:
            settings = {"folder": str(corpus.absolute()), **system.corpus_dpi}
            if rule := sources.located(corpus, system, self._base, self._subject_from).subject_from:
                settings["subject_from"] = rule
            source = DriverPlan(driver="corpus", settings=settings)
        if source is not None and source.is_named("corpus"):
            return system.model_copy(update={"source": source, "voice": Voice()})
        if not is_simulated(system, self._corpora):
            return system
        if system.matcher is not None and system.matcher.is_plug_in:
            raise MusterError(
                f"The matcher of {name} needs real samples, which simulated subjects lack. Hold "
                "the visits yourself, or run 'muster simulate' with "
                f"--corpus {system.modality}=FOLDER."
            )
        return _simulated(name, system)


def is_simulated(system: SystemPlan, corpora: Mapping[str, Path]) -> bool:
    """Whether an unattended rehearsal has to make up this system's results."""
    source = system.source
    on_hardware = source is not None and not (source.stands_in or source.is_plug_in)
    return system.keyed or (on_hardware and system.modality not in corpora)


def _simulated(name: str, system: SystemPlan) -> SystemPlan:
    threshold, rule = system.threshold or 0.0, system.rule
    room = min(threshold - rule.least, rule.most - threshold, max(abs(threshold), 1.0))
    scale = {
        "threshold": threshold,
        "spread": room / 10 or 1.0,
        "distance": system.scores == "distance",
    }
    return system.model_copy(
        update={
            "keyed": False,
            "source": DriverPlan(driver="simulated", settings={"name": name, "poor": 0.03}),
            "matcher": DriverPlan(driver="simulated", settings=scale),
            "threshold": threshold,
            "score_range": system.score_range if room > 0 else Range(),
            "least_quality": None,
        }
    )


def begin(study: Study, seed: int | None) -> None:
    """Make the study a rehearsal, or take one up again. Its first seed stays its seed."""
    study.check_plan_unchanged()
    suitability.require(study.plan.systems, study.folder)
    with study.atomic():
        study.begin("rehearsal")
        if study.fact("seed") is None:
            study.set_fact("seed", str(secrets.randbelow(10**6) if seed is None else seed))
        elif seed is not None and study.fact("seed") != str(seed):
            raise MusterError(
                f"This rehearsal has the seed {study.fact('seed')}. Leave out --seed."
            )


def corpora_for(study: Study, given: Mapping[str, Path]) -> dict[str, Path]:
    """Those given, and those that the rehearsal was begun with. A corpus may only have moved."""
    known = json.loads(study.station.recall(_CORPORA) or "{}")
    corpora = {modality: Path(folder) for modality, folder in known.items()}
    for modality, folder in given.items():
        if modality not in corpora and any(
            study.references.valid(name, instance)
            for name, system in study.plan.systems.items()
            for instance in system.instances or (None,)
            if system.modality == modality
        ):
            raise MusterError(
                f"This rehearsal has enrolled its subjects without a {modality} corpus. "
                "Leave out --corpus, or make a new study."
            )
        before = corpora.get(modality, folder)
        if before.is_dir() and before.resolve() != folder.resolve():
            raise MusterError(
                f"This rehearsal's {modality} subjects are those of {before}. "
                "Leave out --corpus, or make a new study."
            )
    return corpora | dict(given)


def subject_from_for(study: Study, given: str, corpora: Mapping[str, Path]) -> str:
    """That given, or that of the rehearsal so far. Another would make other people of its crew."""
    known = study.station.recall(_SUBJECT_FROM) or ""
    if given and not corpora:
        raise MusterError("--subject-from is for a corpus. Name one with --corpus MODALITY=FOLDER.")
    if given not in ("", known) and study.station.recall(_CORPORA) not in (None, "{}"):
        raise MusterError(
            "This rehearsal's subjects are settled. Leave out --subject-from, or make a new study."
        )
    return given or known


def listed(
    plan: Plan, corpora: Mapping[str, Path], folder: Path, subject_from: str = ""
) -> dict[str, Corpus]:
    """By system: the corpus that stands in for its people, whether given or the plan's own."""
    replayable = {system.modality for system in plan.systems.values() if system.source}
    for modality in corpora.keys() - replayable:
        known = ", ".join(sorted(replayable)) or "none"
        raise MusterError(f"No system captures '{modality}' for a matcher. The plan has: {known}.")
    found = {}
    for name, system in plan.systems.items():
        source, corpus = system.source, corpora.get(system.modality)
        if source and corpus:
            found[name] = sources.located(corpus, system, folder, subject_from).listed()
        elif source and source.is_named("corpus"):
            found[name] = Location.of_source(source.settings, folder).listed()
    return found


def corpus_size(corpora: Mapping[str, Corpus]) -> int | None:
    """The subjects of the smallest."""
    return min((len(corpus.subjects) for corpus in corpora.values()), default=None)


def resolutions(plan: Plan, corpora: Mapping[str, Corpus]) -> Iterator[str]:
    """How the resolution of each system's corpus is understood, where it matters."""
    for name, corpus in corpora.items():
        system = plan.systems[name]
        if modality_named(system.modality).has_scale:
            paths = chain.from_iterable(corpus.subjects.values())
            settings = sources.dpi_settings(system)
            dpis = (resolution.of_file(path, **settings) for path in paths)
            yield resolution.notice(name, resolution.describe(dpis, for_nbis=system.uses_nbis))


def plant_wrong_person(study: Study, subject: str, visit: int, comer: str) -> None:
    """When this visit of a rehearsal is held, the stand-in of `comer` attends in its place."""
    study.station.remember(CAME_INSTEAD.format(subject, visit), comer)


def plant_at_random(study: Study, subjects: int, count: int) -> list[tuple[str, int, str]]:
    """In last visits that are still to come. Gives each one's subject, number and comer."""
    recruit(study, subjects)
    visit, crew = len(study.plan.visits), study.subjects.all()
    due = [subject for subject in crew if len(study.visits.of(subject)) < visit]
    if visit < 2 or len(due) < 2 * count:
        raise MusterError(
            f"For {count} wrong-person visit(s), the plan needs a visit after the first, and "
            f"{2 * count} subjects who have not had the last one."
        )
    chosen = chance_for(study, "wrong person").sample(due, 2 * count)
    planted = [(s, visit, comer) for s, comer in zip(chosen[::2], chosen[1::2], strict=True)]
    for each in planted:
        plant_wrong_person(study, *each)
    return planted


def one_by_one(study: Study, stand_ins: StandIns, on_visit: Callable[[int, int], None]) -> None:
    UnattendedCrew(study, stand_ins).play(on_visit)


def simulate(
    study: Study,
    subjects: int,
    corpora: Mapping[str, Path],
    on_visit: Callable[[int, int], None] = lambda done, total: None,
    subject_from: str = "",
    play: Callable[[Study, StandIns, Callable[[int, int], None]], None] = one_by_one,
) -> None:
    """Play a begun, unlocked rehearsal until this many subjects have had every visit."""
    study.station.sign_in("unattended")
    recover(study)
    folders = {modality: str(folder.resolve()) for modality, folder in corpora.items()}
    study.station.remember(_CORPORA, json.dumps(folders))
    if subject_from:
        study.station.remember(_SUBJECT_FROM, subject_from)
    with StandIns(study, corpora) as equipment:
        recruit(study, subjects)
        play(study, equipment, on_visit)
