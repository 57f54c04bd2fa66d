"""One system's offline run: extract, validate, enrol, compare, seal (Annex A)."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import msgspec

from muster_station.errors import MusterError
from muster_station.offline import aliases, metadata, rules
from muster_station.offline.sources import SampleSource
from muster_station.offline.stage import FailureWatch, saving
from muster_station.plan.modalities import modality_named
from muster_station.plan.systems import DriverPlan, SystemPlan
from muster_station.ports.offline import (
    Gallery,
    JobKind,
    MatcherInfo,
    MatcherOutput,
    MatcherPool,
    Probe,
    SearchCost,
)
from muster_station.store.db.ledger import timestamp
from muster_station.store.offline import runs
from muster_station.store.offline.features import Key
from muster_station.store.offline.records import (
    Collection,
    OfflineRun,
    RunLayout,
    SampleRecord,
    Setup,
    Sitting,
    StoredSample,
    SubjectRecord,
)
from muster_station.store.records.records import Records
from muster_station.store.records.station import host_details

T = TypeVar("T")
Progress = Callable[[str, int, int], None]
"""Takes a stage's name, how much of it is done, and of how much."""

MOST_COMPARISONS = 100_000_000
_SCORES_PER_BATCH = 2**18
_IMAGE_REVISION = 3
"""Raise it when Muster decodes images differently, or nbis or dlib gives other features."""


@dataclass(frozen=True)
class Task:
    name: str
    system: SystemPlan
    driver: DriverPlan
    folder: Path
    """Where the matcher's plug-in is."""
    seed: int = 0
    fresh: bool = False
    """Use nothing from earlier runs."""


class OfflineEngine:
    """Does whatever an earlier run of the same task left undone."""

    def __init__(
        self,
        study: Records,
        task: Task,
        source: SampleSource,
        pool: MatcherPool,
        progress: Progress,
    ) -> None:
        self._study, self._task, self._source = study, task, source
        self._pool, self._progress = pool, progress
        self._collection = source.collection
        self.features: dict[str, MatcherOutput] = {}
        """By sample's key, once it has run."""
        self._needed = task.system.enrolment.samples * source.collection.levels
        self._matcher = pool.matcher()
        self._maker = _maker(task, self._matcher, source.collection)
        if task.system.metadata and not self._matcher.takes_metadata:
            raise MusterError(
                f"{task.name}: the plan lists metadata, but the matcher has no call "
                "'extract_with_metadata'. Add it, or remove 'metadata' from the plan."
            )
        people = _by_subject(source.collection.items)
        self._told = metadata.for_matcher(people, source.collection.groups, task.system.metadata)

    def run(self) -> OfflineRun:
        _check_size(self._task.name, self._collection.items, self._needed)
        self.features = features = self._extract()
        items, voided = self._collection.items, self._collection.voided
        valid, removed = rules.validate([item for item in items if item not in voided], features)
        removed += [
            SampleRecord(i.subject, i.label, "excluded", rules.VOIDED) for i in items if i in voided
        ]
        if not valid:
            first = f"{removed[0].subject}/{removed[0].label} {removed[0].reason}"
            raise MusterError(f"{self._task.name}: no sample can be used. For example, {first}.")
        own = _by_subject(valid)
        enrolments = self._enrol(own, features)
        people, references = self._references(own, enrolments, features)
        entries = {
            item: _entry(item, features[item.key], enrolments[subject], index)
            for subject, items in own.items()
            for index, item in enumerate(items)
        }
        probes = [item for item, entry in entries.items() if entry.role == "probe"]
        probes = rules.shuffled(probes, self._task.seed, "probes")
        ordered = [entries.pop(item) for item in probes]
        others = [*entries.values(), *removed, *self._collection.removed]
        layout = RunLayout(self._setup(), people, ordered + others)
        stored = aliases.Aliases(self._collection).conceal(layout)
        made = self._compare(stored, references, [features[item.key] for item in probes])
        return replace(made, layout=aliases.naming_the_left_out(stored, layout))

    def _extract(self) -> dict[str, MatcherOutput]:
        """By sample's key. Where no rule reads a probe's quality, the matcher need not rate it."""
        made: dict[str, MatcherOutput] = {}
        least, watch = self._task.system.least_quality, FailureWatch(self._task.name)
        described = bool(self._task.system.metadata)
        quick = self._matcher.quick_probes and least is None and not described

        def arguments(key: Key) -> tuple[object, ...]:
            sample = self._source.read(key[0])
            return (sample, self._told[key[0].subject]) if described else (sample,)

        def extract(stage: str, method: JobKind, items: Iterable[StoredSample]) -> None:
            distinct = {item.key: item for item in items if item.key not in made}.values()
            order = rules.shuffled(distinct, self._task.seed, "samples")
            keys = [
                (item, f"{self._maker_for(item.subject)}/{method}{_at_dpi(item)}") for item in order
            ]
            found = self._make(stage, method, keys, arguments, watch)
            made.update({item.key: rules.acquired(one, least) for (item, _), one in found.items()})

        people = _by_subject(self._collection.items).values() if quick else ()
        while due := [
            i for own in people for i in rules.next_for_enrolment(own, made, self._needed)
        ]:
            extract("Enrolment features", "extract", due)
        usual: JobKind = "extract_with_metadata" if described else "extract"
        extract("Features", "extract_probe" if quick else usual, self._collection.items)
        watch.close()
        return made

    def _maker_for(self, subject: str) -> str:
        """Features depend on what the matcher was told of their owner, too."""
        return _digest(self._maker, told)[:16] if (told := self._told[subject]) else self._maker

    def _enrol(
        self, own: dict[str, list[StoredSample]], features: dict[str, MatcherOutput]
    ) -> dict[str, rules.OfflineEnrolment]:
        system, outside = self._task.system, self._collection.outsiders
        if outside is None or system.mode != "open_set":
            outside = rules.outsiders(list(own), system, self._task.seed)
        usable = {who: [features[i.key].data is not None for i in own[who]] for who in own}
        return {
            subject: rules.OfflineEnrolment("outsider")
            if subject in outside
            else rules.enrol(usable[subject], system.enrolment, self._needed)
            for subject in rules.shuffled(own, self._task.seed, "gallery")
        }

    def _references(
        self,
        own: dict[str, list[StoredSample]],
        enrolments: dict[str, rules.OfflineEnrolment],
        features: dict[str, MatcherOutput],
    ) -> tuple[list[SubjectRecord], list[MatcherOutput]]:
        """Whoever's reference cannot be made is marked as failed in `enrolments`."""
        keys, parts = {}, {}
        for subject, enrolment in enrolments.items():
            offered = (own[subject][index] for index in enrolment.reference)
            if used := [item for item in offered if features[item.key].data is not None]:
                made_from = [item.key + _at_dpi(item) for item in used]
                keys[subject] = used[0], _digest(self._maker_for(subject), made_from)
                parts[keys[subject]] = [features[item.key].data for item in used]
        watch = FailureWatch(self._task.name)
        made = self._make(
            "References", "make_reference", list(parts), lambda key: (parts[key],), watch
        )
        watch.close()
        people, references = [], []
        for subject, enrolment in enrolments.items():
            reference = made[keys[subject]] if subject in keys else MatcherOutput(None)
            if reference.data is not None:
                references.append(replace(reference, content=keys[subject][1]))
            elif subject in keys:
                enrolments[subject] = rules.OfflineEnrolment("failed", enrolment.offered)
            spent_s = sum(features[item.key].seconds for item in own[subject][: enrolment.offered])
            seconds = spent_s + reference.seconds if enrolment.offered else None
            groups = self._collection.groups.get(subject, {})
            standing = enrolments[subject].standing
            people.append(SubjectRecord(subject, standing, seconds, groups, reference.restarts))
        return people, references

    def _make(
        self,
        stage: str,
        method: JobKind,
        keys: list[Key],
        arguments: Callable[[Key], tuple[object, ...]],
        watch: FailureWatch,
    ) -> dict[Key, MatcherOutput]:
        """From the cache where it can be. A crash is not kept, so the next run tries again."""
        cache = self._source.cache
        made = {} if self._task.fresh else cache.get(keys)
        jobs = ((key, arguments(key)) for key in keys if key not in made)
        watch.worked |= any(each.was_seen for each in made.values())
        self._progress(stage, len(made), len(keys))
        with saving(cache.put) as save:
            for key, result in self._pool.each(method, jobs):
                made[key] = result
                if result.was_seen:
                    watch.see(result.failure)
                if not result.failure:
                    save((key, result))
                self._progress(stage, len(made), len(keys))
        return made

    def _compare(
        self, layout: RunLayout, references: list[MatcherOutput], probes: list[MatcherOutput]
    ) -> OfflineRun:
        task, rule = self._task, self._task.system.rule
        inputs = [[each.content if each.data is not None else "" for each in made]
                  for made in (references, probes)]  # fmt: skip
        if any(dpis := list(map(_at_dpi, self._collection.items))):
            inputs.append(dpis)
        if task.system.metadata:
            inputs.append([self._maker_for(subject) for subject in sorted(self._told)])
        place = layout.setup.origin.place
        id = _digest(task.name, place, self._maker, rule.least, rule.most, task.seed, inputs)[:16]
        file = runs.file_of(self._study.folder, id)
        resumed = file.exists() and not task.fresh
        with runs.RunFile(file) if resumed else runs.RunFile.create(file, layout) as stored:
            done = stored.done()
            columns = {subject: column for column, subject in enumerate(layout.gallery)}
            usable = [(n, made.data) for n, made in enumerate(probes) if made.data is not None]
            owners, todo = layout.probes, []
            for rank, (number, data) in enumerate(usable if references else ()):
                if number not in done:
                    mate, timed = columns.get(owners[number].subject), rank < rules.TIMED_PROBES
                    alone = rules.timed_alone(mate, len(columns), task.seed, rank) if timed else ()
                    todo.append((number, Probe(data, alone, mate)))
            if todo and not stored.is_finished:
                gallery = Gallery(id, [each.data or b"" for each in references])
                self._search(stored, gallery, todo, len(done))
            return stored.finish(layout, self._study)

    def _search(
        self, stored: runs.RunFile, gallery: Gallery, todo: list[tuple[int, Probe]], done: int
    ) -> None:
        pool, width, total = self._pool, len(gallery.references), done + len(todo)
        at = timestamp(self._study.clock.date())
        stored.add_sitting(Sitting(at, pool.workers, pool.is_cluster, host_details()))
        even = math.ceil(len(todo) / (8 * pool.workers))
        size = max(min(_SCORES_PER_BATCH // width, even), 1) if self._matcher.batch else 1
        shared, watch = pool.share(gallery), FailureWatch(self._task.name, worked=done > 0)
        jobs = (
            ([number for number, _ in part], (shared, [probe for _, probe in part]))
            for part in _parts(todo, size)
        )
        self._progress("Comparisons", done * width, total * width)
        held: list[tuple[int, SearchCost, bytes]] = []
        with saving(stored.add_scores) as save:
            for numbers, rows in pool.each("compare", jobs):
                for number, row in zip(numbers, rows, strict=True):
                    watch.see(row.failure)
                    held.append((number, row.search, row.scores))
                while watch.worked and held:  # A broken matcher's failures are no result.
                    save(held.pop())
                done += len(rows)
                self._progress("Comparisons", done * width, total * width)
        watch.close()

    def _setup(self) -> Setup:
        system, driver = self._task.system, self._task.driver
        return Setup(
            system=self._task.name,
            modality=system.modality,
            mode=system.mode,
            distance=system.scores == "distance",
            threshold=system.rule.threshold,
            rank=system.identification.rank,
            driver=driver.driver or driver.python or Path(driver.command[0]).name,
            matcher=self._matcher.identity,
            maker=self._maker,
            batch=self._matcher.batch,
            least_samples=self._needed,
            most_samples=rules.most_samples(system.enrolment),
            least_quality=system.least_quality,
            seed=self._task.seed,
            origin=self._collection.origin,
            simulated=driver.stands_in,
            planned=system.model_dump_json(exclude_defaults=True, exclude={"source"}),
        )


def _by_subject(items: Iterable[StoredSample]) -> dict[str, list[StoredSample]]:
    own = defaultdict(list)
    for item in items:
        own[item.subject].append(item)
    return own


def _entry(
    item: StoredSample, made: MatcherOutput, enrolment: rules.OfflineEnrolment, index: int
) -> SampleRecord:
    role = enrolment.role(index, made.data is not None)
    return SampleRecord(
        item.subject,
        item.label,
        role,
        made.reason,
        made.quality,
        made.seconds,
        item.day,
        made.restarts,
        tuple(sorted(set(made.bins))) or msgspec.UNSET,
    )


def _check_size(name: str, items: list[StoredSample], needed: int) -> None:
    people = sum(count >= needed for count in Counter(item.subject for item in items).values())
    if (len(items) - people * needed) * people > MOST_COMPARISONS:
        raise MusterError(
            f"{name}: {len(items):,} samples and {people:,} references make over "
            f"{MOST_COMPARISONS:,} comparisons, the limit for one run. Divide the corpus."
        )


def _maker(task: Task, matcher: MatcherInfo, collection: Collection) -> str:
    """A digest of all that features depend on, apart from the sample. It keys the cache."""
    driver, media = task.driver, modality_named(task.system.modality).media
    code = matcher.plug_in_digests if driver.is_plug_in else version("muster-station")
    parts = [
        driver.model_dump(mode="json", exclude={"files"}),
        code,
        matcher.identity,
        collection.dpi,
    ]
    if driver.is_named("nbis", "dlib") or (collection.origin.kind != "study" and media != "audio"):
        parts.append(_IMAGE_REVISION)
    return _digest(*parts, *sorted(set(task.system.metadata)))[:16]


def _at_dpi(item: StoredSample) -> str:
    """Part of a key, since the same pixels give other features at another resolution."""
    return f"@{item.dpi}" if item.dpi else ""


def _digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()


def _parts(values: Sequence[T], size: int) -> Iterable[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))
