"""A corpus under review: its offline run with the real names, and its folders' own comparisons."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from muster_analysis.review.corpus import CorpusScores
from muster_app.operations import offline
from muster_app.operations.offline import OfflineRequest
from muster_app.operations.review.cases import Corpus
from muster_drivers.capture.blank import is_blank
from muster_drivers.capture.sample_files import load_sample
from muster_station.errors import MusterError
from muster_station.offline import engine, peers, sources
from muster_station.offline.aliases import Aliases
from muster_station.offline.sources import SampleSource
from muster_station.ports.offline import MatcherOutput, MatcherPool
from muster_station.store.offline import runs
from muster_station.store.offline.records import Collection, OfflineRun, Setup
from muster_station.store.records.records import Records
from muster_station.store.study import Study


@dataclass(frozen=True)
class Scored:
    corpus: Corpus
    scores: CorpusScores


def run_on(study: Records) -> list[Setup]:
    """The current runs on corpora, by the systems that the plan still has."""
    return [
        setup
        for setup in runs.current(study.folder).values()
        if setup.origin.kind != "study"
        and getattr(study.plan.systems.get(setup.system), "matcher", None)
    ]


def requests(
    study: Records, given: OfflineRequest, tell: Callable[[str], None]
) -> list[OfflineRequest]:
    """One for each system: on the given corpora, or else on all that it has been run on.

    An earlier run's seed is kept, so that the run need not be made again.
    """
    earlier = {(s.system, s.origin.place): _request(study, s) for s in run_on(study)}
    if not given.corpora:
        for setup in run_on(study):
            if earlier[setup.system, setup.origin.place] is None:
                option = f"--corpus {setup.modality}=FOLDER"
                tell(f"The corpus {setup.origin.name} was not found. Give it with {option}.")
        return list(filter(None, earlier.values()))
    found = []
    for job in offline.jobs(study, given, lambda _: None):
        name, modality = job.task.name, job.task.system.modality
        known = earlier.get((name, sources.place_of(given.corpora[modality]))) or given
        rule = given.subject_from or known.subject_from
        corpus = {modality: given.corpora[modality]}
        found.append(OfflineRequest(corpus, [name], seed=known.seed, subject_from=rule))
    return found


def score(
    study: Study,
    asked: Sequence[OfflineRequest],
    progress: engine.Progress = lambda stage, done, total: None,
    tell: Callable[[str], None] = lambda message: None,
    stop: threading.Event | None = None,
) -> list[Scored]:
    """Each offline run is made first, unless it has been made already."""
    found: list[Scored] = []

    def look(
        source: SampleSource,
        features: Mapping[str, MatcherOutput],
        pool: MatcherPool,
        run: OfflineRun,
    ) -> None:
        collection, run = source.collection, _named(run, source.collection)
        items = [item for item in collection.items if item not in collection.voided]
        files = {(item.subject, item.label): features[item.key] for item in items}
        entries = run.layout.entries
        empty = [(e.subject, e.label) for e in entries if e.label and e.role == "at_source"]
        empty += [
            file
            for file, output in files.items()
            if output.content and output.data is None and is_blank(load_sample(source.paths[file]))
        ]
        contents = {file: output.content for file, output in files.items() if output.content}
        within = peers.compare(items, features, pool, progress)
        found.append(Scored(_corpus(source, run), CorpusScores(run, within, contents, empty)))

    for request in asked:
        offline.run(study, offline.jobs(study, request, tell), request, progress, tell, stop, look)
    return found


def opened(study: Records, run: OfflineRun) -> tuple[Corpus, OfflineRun]:
    """A stored run's corpus, and the run with that corpus's own names."""
    setup = run.layout.setup
    if (request := _request(study, setup)) is None:
        raise MusterError(f"The corpus {setup.origin.name} was not found. Run it again first.")
    system = study.plan.systems.get(setup.system, setup.system_plan)
    source = sources.from_folder(
        study, request.corpora[setup.modality], system, request.subject_from
    )
    named = _named(run, source.collection)
    return _corpus(source, named), named


def _request(study: Records, setup: Setup) -> OfflineRequest | None:
    """How this station last asked for the run, if its corpus is still there."""
    known = study.station.recall(offline.READ_FROM.format(setup.origin.place))
    folder, rule = json.loads(known or '["", ""]')
    if not (folder and Path(folder).is_dir()):
        return None
    corpus = {setup.modality: Path(folder)}
    return OfflineRequest(corpus, [setup.system], seed=setup.seed, subject_from=rule)


def _named(run: OfflineRun, collection: Collection) -> OfflineRun:
    """What has changed in the corpus since the run keeps its alias."""
    aliases, items = Aliases(collection), collection.items
    names = {aliases.label(item.subject, item.label): item.label for item in items}
    names |= {aliases.subject(item.subject): item.subject for item in items}
    people = [replace(p, subject=names.get(p.subject, p.subject)) for p in run.layout.people]
    entries = [
        replace(e, subject=names.get(e.subject, e.subject), label=names.get(e.label, e.label))
        for e in run.layout.entries
    ]
    return replace(run, layout=replace(run.layout, people=people, entries=entries))


def _corpus(source: SampleSource, run: OfflineRun) -> Corpus:
    collection = source.collection
    marks, enrolled = defaultdict[str, dict[str, str]](dict), defaultdict(list)
    for item in collection.items:
        if item not in collection.voided:
            marks[item.subject][item.label] = sources.mark_of(collection.origin, item)
    for entry in run.layout.entries:
        if entry.role == "reference":
            enrolled[entry.subject].append(entry.label)
    return Corpus(source.paths, dict(marks), dict(enrolled))
