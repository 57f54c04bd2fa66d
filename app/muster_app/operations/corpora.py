"""A study's samples as a corpus for later tests, taking one in again, and tracing its files."""

import csv
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from muster_analysis.export import issuing
from muster_analysis.export.formats import CSV_ENCODING, inert
from muster_app.operations import access
from muster_app.operations.offline import IMPORTED
from muster_station.errors import MusterError
from muster_station.offline import manifest, sources
from muster_station.offline.aliases import Aliases
from muster_station.offline.manifest import CorpusManifest, ListedSample, RemovedSamples
from muster_station.plan.checks.faults import suggest
from muster_station.plan.systems import SystemPlan
from muster_station.store.db.ledger import timestamp
from muster_station.store.folder import outputs
from muster_station.store.offline import samples
from muster_station.store.offline.records import Collection
from muster_station.store.records.records import Records
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study

_SUFFIXES = {"image/png": ".png", "audio/flac": ".flac"}
_SHOWN = 10
_CORPUS = outputs.Kind("a corpus", private="samples", is_folder=True)


def exportable(study: Records, out: Path, system: str | None) -> str:
    """The collection that would go. It refuses before anyone is asked for a passphrase."""
    access.require(study, "export")
    held = samples.collections(study)
    stored = [one for name in study.plan.systems for one in held.get(name, ())]
    if not stored:
        raise MusterError(f"{study.folder} has no stored samples.")
    if system is None and len(stored) > 1:
        raise MusterError(f"A corpus is one system's. Add --system with: {', '.join(stored)}.")
    if system in held and system not in stored:
        named = ", ".join(f'"{one}"' for one in held[system])
        raise MusterError(f"A corpus is of one instance. Give --system one of: {named}.")
    if system is not None and system not in stored:
        raise MusterError(f"No system '{system}' has samples. {suggest(system, stored)}")
    outputs.check(out, _CORPUS)
    return system or stored[0]


def export_corpus(study: Study, out: Path, system: str | None = None) -> CorpusManifest:
    """Write the samples that may be used offline, under pseudonyms. It needs the vault."""
    chosen = exportable(study, out, system)
    name, collection = samples.system_of(chosen), samples.collect(study, chosen)
    if not collection.items:
        raise MusterError(f"No sample of {name} is both kept and consented to.")
    with outputs.scratch_beside(out) as scratch:
        draft = scratch / "corpus"
        listed, dpi = _write_samples(study, collection, draft)
        subjects = {item.subject for item in collection.items}
        _write_subjects(study, subjects, draft)
        removed = Counter((e.reason, e.role == "at_source") for e in collection.removed)
        written = CorpusManifest(
            manifest.FORMAT,
            study.id,
            name,
            study.plan.systems[name].modality,
            study.mode == "rehearsal",
            timestamp(study.clock.date()),
            listed,
            [RemovedSamples(*kind, count) for kind, count in removed.items()],
            collection.origin.facts,
            collection.levels,
            None if collection.outsiders is None else sorted(collection.outsiders & subjects),
            dpi,
            (chosen, samples.fingerprint(study, chosen, study.plan.systems[name].modality)),
        )
        (draft / manifest.FILE).write_bytes(written.encoded())
        what = f"Corpus of {len(listed)} samples of {name}"
        issuing.issue(study, [(draft, out, _CORPUS)], what, study.station.operator)
    return written


def _write_samples(
    study: Study, collection: Collection, folder: Path
) -> tuple[list[ListedSample], int | None]:
    """Numbered in the order of capture, which is the order in which a corpus is read."""
    listed, numbers, dpis = [], Counter[str](), set()
    for item in collection.items:
        sample = samples.read(study, item)
        if sample.media_type not in _SUFFIXES:
            raise MusterError("These samples were only simulated, and make no corpus.")
        numbers[item.subject] += 1
        file = f"{item.subject}/{numbers[item.subject]:03d}{_SUFFIXES[sample.media_type]}"
        (folder / item.subject).mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(sample.data)
        listed.append(ListedSample(file, item.key, item.day, sample.dpi))
        dpis.add(sample.dpi)
    return listed, dpis.pop() if len(dpis) == 1 else None


def _write_subjects(study: Study, subjects: set[str], folder: Path) -> None:
    fields = list(study.plan.crew.fields)
    crew = [known for known in study.subjects.demographics() if known["subject"] in subjects]
    with (folder / f"{manifest.SUBJECTS}.csv").open("w", encoding=CSV_ENCODING, newline="") as file:
        rows = ([known["subject"], *map(known.get, fields)] for known in crew)
        csv.writer(file).writerows([["id", *fields], *map(inert, rows)])


def import_corpus(study: Study, corpus: Path) -> tuple[CorpusManifest, int]:
    """Check every file against its hash, and have `muster offline` use the corpus where it lies.

    It also gives the number of samples that will be used.
    """
    exported = manifest.read(corpus)
    if exported is None:
        raise MusterError(
            f"{corpus} has no {manifest.FILE}, so Muster did not export it. "
            "Any other corpus needs no import: give it to 'muster offline --corpus'."
        )
    modality = exported.modality
    takers = _takers(study, modality, corpus)
    collection = sources.from_folder(study, corpus, next(iter(takers.values()))).collection
    if faults := [f"{e.subject}/{e.label} {e.reason}" for e in collection.removed if e.label]:
        first = f"{corpus} is not as it was exported, in {len(faults):,} file(s). Copy it again."
        raise MusterError("\n  ".join([first, *faults[:_SHOWN]]))
    if takers.keys() <= samples.collections(study).keys():
        raise MusterError(
            f"The corpus is whole, but this study has {modality} samples of its own. Use it with "
            f"'muster offline --corpus {modality}=FOLDER', or import it into a new study."
        )
    with study.atomic():
        study.events.add("corpus_imported", detail=modality, value=collection.origin.digest)
        study.station.remember(IMPORTED.format(modality), str(corpus.resolve()))
    return exported, len(collection.items)


def trace_folder(
    folder: Path, corpora: Mapping[str, Path], subject_from: str = ""
) -> list[tuple[str, str, Path]]:
    with Snapshot(folder) as study:
        return [row for pair in corpora.items() for row in trace_files(study, *pair, subject_from)]


def trace_files(
    study: Records, modality: str, corpus: Path, subject_from: str = ""
) -> list[tuple[str, str, Path]]:
    """For each file of a corpus: its subject and label in a stored run, and its path."""
    system = next(iter(_takers(study, modality, corpus).values()))
    source = sources.from_folder(study, corpus, system, subject_from)
    collection = source.collection
    aliases = Aliases(collection)
    names = [(item.subject, item.label) for item in collection.items]
    names += [(entry.subject, entry.label) for entry in collection.removed if entry.label]
    return [
        (aliases.subject(s), aliases.label(s, name), source.paths.get((s, name), corpus / s / name))
        for s, name in names
    ]


def _takers(study: Records, modality: str, corpus: Path) -> dict[str, SystemPlan]:
    systems = study.plan.systems
    if takers := {n: s for n, s in systems.items() if s.modality == modality and s.matcher}:
        return takers
    raise MusterError(f"{corpus} is a {modality} corpus, and no matcher in the plan takes one.")
