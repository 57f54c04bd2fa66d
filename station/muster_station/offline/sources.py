"""Where a run's samples come from: a corpus folder, or the study's vault."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from muster_station.crew.roster import reading
from muster_station.errors import MusterError
from muster_station.offline import manifest, rules
from muster_station.offline.manifest import CorpusManifest
from muster_station.plan import wording
from muster_station.plan.modalities import modality_named
from muster_station.plan.systems import SystemPlan
from muster_station.ports import MOST_DPI, Sample
from muster_station.ports.offline import SampleFile
from muster_station.store.offline import samples
from muster_station.store.offline.features import Cache, CorpusCache, VaultCache
from muster_station.store.offline.records import (
    Collection,
    Origin,
    Role,
    SampleRecord,
    StoredSample,
)
from muster_station.store.records import reviews
from muster_station.store.records.records import Records
from muster_station.store.study import Study
from muster_station.store.vault.subject_files import sha256
from muster_station.user_files import resolution, tables
from muster_station.user_files.corpus import (
    OTHER_CHARACTERISTIC,
    Corpus,
    Location,
    UnreadableSample,
    read_file,
)

CHANGED, MISSING, UNLISTED = "differs from its hash", "is missing", "is not in the manifest"

_TABLES = {".csv", ".tsv", *tables.WORKBOOKS}
_SHOWN = 10


@dataclass(frozen=True)
class SampleSource:
    collection: Collection
    read: Callable[[StoredSample], SampleFile | Sample]
    cache: Cache
    paths: Mapping[tuple[str, str], Path] = field(default_factory=dict)
    """A corpus's files, by subject and label."""


def from_study(study: Study, name: str) -> SampleSource:
    """The vault must be unlocked."""
    collection = samples.collect(study, name)
    return SampleSource(collection, partial(samples.read, study), VaultCache(study.vault))


def located(folder: Path, system: SystemPlan, base: Path, subject_from: str = "") -> Location:
    """The corpus of the plan in `base` is read as that plan says, unless told otherwise."""
    if not subject_from and system.source is not None and system.source.is_named("corpus"):
        planned = Location.of_source(system.source.settings, base)
        if planned.folder.resolve() == folder.resolve():
            subject_from = planned.subject_from
    return Location(folder, subject_from)


def from_folder(
    study: Records,
    folder: Path,
    system: SystemPlan,
    subject_from: str = "",
    tell: Callable[[str], None] = lambda summary: None,
) -> SampleSource:
    """`tell` hears what was found, before any file is read."""
    exported = manifest.read(folder)
    if exported is not None and exported.modality != system.modality:
        raise MusterError(f"{folder} is a {exported.modality} corpus, not a {system.modality} one.")
    media = modality_named(system.modality).media
    corpus = located(folder, system, study.folder, subject_from).listed(media)
    tell(corpus.summary)
    collection = _listed(study, corpus, system)
    paths = {
        (subject, corpus.label(subject, path)): path
        for subject, own in (*corpus.subjects.items(), *corpus.others.items())
        for path in own
    }
    if exported is not None:
        collection = _as_exported(study, collection, exported)
    # Whatever the place, so that a verdict holds when the corpus is moved or copied.
    void = {r.file for r in reviews.every(study) if r.place and r.verdict == "void"}
    voided = [item for item in collection.items if void and _file_mark(item) in void]
    collection = replace(collection, voided=frozenset(voided))
    origin = replace(collection.origin, digest=samples.digest_of([*collection.items, *voided]))
    if modality_named(system.modality).has_scale and collection.items:
        dpis = (item.dpi for item in collection.items)
        described = resolution.describe(dpis, for_nbis=system.uses_nbis)
        origin = replace(origin, facts=origin.facts | {resolution.FACT: described})

    def read(item: StoredSample) -> SampleFile:
        path = paths[item.subject, item.label]
        if sha256(data := read_file(path)) != item.key:
            raise MusterError(f"{path} changed during the run. Run the command again.")
        return SampleFile(data, path.suffix, item.dpi)

    cache = CorpusCache(study.folder, own=origin.own)
    return SampleSource(replace(collection, origin=origin), read, cache, paths)


def place_of(folder: Path) -> str:
    return hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]


def mark_of(origin: Origin, item: StoredSample) -> str:
    """What the review calls a corpus's file. Without the file, it names nobody."""
    return f"{origin.place}/{_file_mark(item)}"


def _file_mark(item: StoredSample) -> str:
    return sha256(f"{item.key}/{item.subject}/{item.label}".encode())[:24]


def dpi_settings(system: SystemPlan) -> dict[str, int]:
    for dpi in system.corpus_dpi.values():
        if not (isinstance(dpi, int | float) and 0 <= dpi <= MOST_DPI):
            raise MusterError(f"The source's dpi in the plan must be from 0 to {MOST_DPI:,}.")
    return {name: round(dpi) for name, dpi in system.corpus_dpi.items()}


def _listed(study: Records, corpus: Corpus, system: SystemPlan) -> Collection:
    folder, items, settings = corpus.folder, [], dpi_settings(system)
    removed = [
        SampleRecord(_text(name), _text(corpus.label(name, path)), "excluded", OTHER_CHARACTERISTIC)
        for name, paths in corpus.others.items()
        for path in paths
    ]
    for subject, paths in corpus.subjects.items():
        for path in paths:
            label = corpus.label(subject, path)
            if _text(name := f"{subject}/{label}") != name:
                reason = "has a name that is not valid text"
                removed.append(SampleRecord(_text(subject), _text(label), "excluded", reason))
                continue
            try:
                key, dpi = sha256(read_file(path)), resolution.of_file(path, **settings)
                items.append(StoredSample(subject, label, key, dpi=dpi))
            except UnreadableSample as error:
                removed.append(rules.unreadable(subject, label, error.reason))
    listings = [
        path
        for path in corpus.passed_over
        if (path.parent, path.stem.casefold()) == (folder, manifest.SUBJECTS)
        if path.suffix.lower() in _TABLES
    ]
    if len(listings) > 1:
        raise MusterError(f"{folder} has {' and '.join(p.name for p in listings)}. Keep one.")
    known = {*listings, folder / manifest.FILE}
    stray = [_text(p.relative_to(folder).as_posix()) for p in corpus.passed_over if p not in known]
    place = place_of(folder)
    origin = Origin(_text(folder.resolve().name), "folder", place, "", passed_over=tuple(stray))
    groups = _groups(study, listings[0], set(corpus.subjects)) if listings else {}
    dpi = settings.get("dpi") or settings.get("default_dpi")
    return Collection(origin, items, removed, groups, dpi=dpi)


def _as_exported(study: Records, found: Collection, exported: CorpusManifest) -> Collection:
    """Check a corpus against its manifest. In the study that made it, check consent too."""
    own = exported.study == study.id
    allowed = samples.consenting(study, exported.modality) if own else None
    listed = {tuple(each.file.partition("/")[::2]): each for each in exported.samples}
    items, removed = [], list(found.removed)
    for entry in found.removed:
        listed.pop((entry.subject, entry.label), None)
    for item in found.items:
        known = listed.pop((item.subject, item.label), None)
        if known is not None and known.sha256 == item.key:
            items.append(replace(item, day=known.day, dpi=known.dpi or exported.dpi or item.dpi))
        else:
            removed.append(
                SampleRecord(item.subject, item.label, "excluded", CHANGED if known else UNLISTED)
            )
    removed += [SampleRecord(subject, label, "excluded", MISSING) for subject, label in listed]
    if allowed is not None:
        gone = sum(each.subject not in allowed for each in items)
        items = [item for item in items if item.subject in allowed]
        removed = [entry for entry in removed if entry.subject in allowed]
        removed += [SampleRecord("", "", "excluded", samples.NO_CONSENT)] * gone
    for earlier in exported.removed:
        role: Role = "at_source" if earlier.at_source else "excluded"
        removed += [SampleRecord("", "", role, earlier.reason)] * earlier.count
    facts = exported.facts | {"Exported": exported.exported_at[:10]}
    origin = replace(
        found.origin, kind="export", own=own, rehearsal=exported.rehearsal, facts=facts
    )
    if own and exported.exported_from:
        origin = replace(origin, exported_from=exported.exported_from)
    outside = None if exported.outsiders is None else frozenset(exported.outsiders)
    return Collection(origin, items, removed, found.groups, exported.levels, outside, exported.dpi)


def _groups(study: Records, table: Path, subjects: set[str]) -> dict[str, dict[str, str]]:
    """From a table like a roster, whose ids are the names of the corpus's folders."""
    fields = study.plan.crew.fields
    sheet = reading.read(table, study.plan, wording.languages(study.folder))
    problems = list(map(str, sheet.errors))
    groups: dict[str, dict[str, str]] = {}
    loose = {_loosely(subject): subject for subject in subjects}
    if len(loose) < len(subjects):
        loose = {}
    for row, registration in sheet.people.items():
        id = registration.person.roster_id or registration.person.name
        own = {name: fields[name].group_of(v) for name, v in registration.demographics.items()}
        subject = id if id in subjects else loose.get(_loosely(id))
        if subject is not None and groups.setdefault(subject, own) != own:
            problems.append(f"Row {row}: an earlier row says something else of {id}.")
    if not (groups or problems):
        problems.append(f"No id in it is a subject of the corpus, such as {min(subjects)}.")
    if problems:
        first = f"{table} cannot be used. Mend it, or take it out to do without demographics."
        raise MusterError("\n  ".join([first, *problems[:_SHOWN]]))
    return groups


def _loosely(id: str) -> str:
    """A spreadsheet drops the zeros from 0120."""
    return id.casefold().lstrip("0")


def _text(name: str) -> str:
    return name.encode(errors="replace").decode()
