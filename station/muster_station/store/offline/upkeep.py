"""Keeping a study's offline files in step with its records: erasure, and checking."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from muster_station.errors import MusterError
from muster_station.store.db import schema
from muster_station.store.offline import feature_file, runs
from muster_station.store.offline.records import OfflineRun, RunLayout
from muster_station.store.records import tombstones
from muster_station.store.records.records import Records


def erase(study: Records) -> None:
    """Remove from every run the subjects and samples erased from study.db. Safe to repeat.

    Features of the study's own samples need no step here: they go with their sample.
    """
    runs.discard_draft(study.folder)
    for file in runs.files(study.folder):
        try:
            with runs.RunFile(file) as run:
                run.erase(*_due(study, run.layout()))
        except runs.DamagedRun:  # It may hold the person, and cannot be mended.
            schema.remove(file)
    feature_file.keep_only(study.folder, study.subjects.registered())


def faults(study: Records, files: Iterable[Path]) -> Iterator[str]:
    """Each finished run that is damaged, or is not as the study's records have it."""
    if tombstones.is_unfinished(study):  # It is about to change them.
        return
    for file in files:
        try:
            with runs.RunFile(file) as stored:
                if not stored.is_finished:
                    continue
                if fault := _fault(study, stored.id, stored.seal(), stored.layout()):
                    yield f"{file} {fault}"
        except MusterError as error:
            yield str(error)


def fault_in(study: Records, run: OfflineRun) -> str:
    return _fault(study, run.id, run.seal, run.layout)


def _fault(study: Records, id: str, seal: str, layout: RunLayout) -> str:
    if any(_due(study, layout)):
        return "holds samples that were erased. Open the study with its passphrase to remove them."
    if not runs.is_vouched_for(study, id, seal, layout.setup):
        return "is not a run that this study recorded. Delete it, and repeat the offline run."
    return ""


def _due(study: Records, layout: RunLayout) -> tuple[set[str], set[str]]:
    """The subjects and the samples' labels that must go.

    A sample may go without the subject it is filed under: its visit was since found to be the
    erased person's, or it was an impostor's against them.
    """
    if not layout.setup.origin.own:
        return set(), set()
    labels = {entry.label for entry in layout.entries} & tombstones.erased_ids(study)
    subjects = {entry.subject for entry in layout.entries} - {"", *study.subjects.registered()}
    spoilt = {e.subject for e in layout.entries if e.role == "reference" and e.label in labels}
    return subjects | spoilt, labels
