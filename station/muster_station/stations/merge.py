"""Combining copies of a study. The order does not matter, and doing it twice changes nothing.

The copies that are taken in are only read. Their samples are stored first and all rows are then
committed at once, so a kill leaves the study as it was, or merged.
"""

import filecmp
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from muster_station.desk import corrections
from muster_station.errors import MusterError
from muster_station.plan.load import PLAN_FILE
from muster_station.stations import same_person
from muster_station.store.backup import backup
from muster_station.store.checks import verify
from muster_station.store.db import schema
from muster_station.store.erasure import amendments, erasure, out_of_reach, redaction, suppression
from muster_station.store.folder import copies, layout, outputs, staging
from muster_station.store.merge import conflicts, split, union, vault_union
from muster_station.store.merge.conflicts import Choices
from muster_station.store.records import reports, retention, tombstones
from muster_station.store.records.records import Records
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import PLAN_FILE_BEHIND, Study, write_plan
from muster_station.store.vault import pairing, vault
from muster_station.store.vault.vault import Vault


@dataclass(frozen=True)
class MergeSource:
    records: Snapshot
    vault: Vault | None

    @property
    def folder(self) -> Path:
        return self.records.folder


@dataclass(frozen=True)
class Merged:
    subjects: int
    visits: int
    new_rows: int
    heads_digest: str
    notes: list[str]
    is_rehearsal: bool
    devices_hold_erased: bool


@contextmanager
def reading(
    folders: Sequence[Path], open_vault: Callable[[Records], Vault]
) -> Iterator[list[MergeSource]]:
    """The copies, each checked. Their stations may be running."""
    with ExitStack() as stack:
        sources = []
        for folder in {folder.resolve(): folder for folder in folders}.values():
            records = stack.enter_context(Snapshot(folder))
            for problem in verify.unopened_problems(records):
                raise MusterError(f"{folder} fails its checks. {problem} Repair it first.")
            opened = open_vault(records) if vault.exists(folder) else None
            if opened is not None:
                stack.callback(opened.close)
                pairing.check_index(records, opened)
            sources.append(MergeSource(records, opened))
        yield sources


def merge_into(
    study: Study, sources: Sequence[MergeSource], choices: Choices | None = None
) -> Merged:
    """Take the copies into a recovered study, which stays the station that it is.

    Raises `conflicts.Unsettled`, with nothing changed, until every conflict has a choice.
    """
    if study.mode is not None:
        study.check_plan_unchanged()
    union.check_compatible([study, *(source.records for source in sources)])
    merged = _merge(study, sources, choices or {}, own_side=True)
    copies.note_once(study.folder, _with_their_copies(sources), "source")
    return merged


def merge_new(
    out: Path,
    sources: Sequence[MergeSource],
    operator: str,
    choices: Choices | None = None,
    passphrase: str | None = None,
) -> Merged:
    """Make a study of the copies, in a new folder. Without a passphrase it takes over a copy's."""
    union.check_compatible([source.records for source in sources])
    outputs.check_not_musters(out)
    sources = sorted(sources, key=_precedence)
    staging.make_folder(out)
    with layout.lock(out), staging.staged(out) as draft:
        sources[0].records.save(draft / schema.DATABASE)
        write_plan(draft, sources[0].records.plans.current().text)
        staging.make_folder(draft / layout.ATTACHMENTS)
        with Study(draft) as study:
            study.station.sign_in(operator)
            if passphrase is not None:
                study.start_vault(passphrase)
            if any(backup.deletions(source.records) for source in sources):
                tombstones.mark_unfinished(study)  # That source may not have cleared its files.
            merged = _merge(study, sources, choices or {}, own_side=False)
            _give_place(study, [source.records for source in sources])
        (draft / layout.LOCK_FILE).unlink(missing_ok=True)
        copies.note_once(draft, set(_with_their_copies(sources)) - {out.resolve()}, "source")
    for source in sources:
        with suppress(OSError):  # It may be on a read-only disk.
            copies.note_once(source.folder, [out], "merged")
    return merged


def _with_their_copies(sources: Sequence[MergeSource]) -> Iterator[Path]:
    """A station's backups outlive the station's copy, and an erasure must still list them."""
    for source in sources:
        yield source.folder
        yield from (copy.path for copy in copies.known(source.folder))


def _merge(
    study: Study, sources: Sequence[MergeSource], choices: Choices, *, own_side: bool
) -> Merged:
    every: list[Records] = [study] if own_side else []
    every += (source.records for source in sources)
    sides = [conflicts.Side.of(copy) for copy in every]
    known, plan_text = study.entries, study.plans.current().text
    erased = {copy.folder: union.erased_people(copy) for copy in every}
    latest = max(copy.last_written for copy in every)
    vaults = [(s.records, s.vault) for s in sorted(sources, key=_precedence) if s.vault]
    with study.atomic():
        for source in sources if own_side else sources[1:]:  # A new study began as the first.
            union.take_rows(study, source.records)
        derived = union.repeatable(study, latest)
        conflicts.enforce(derived)
        tombstones.enforce(derived)
        amendments.enforce(derived)
        settled = conflicts.settle(study, sides, choices)
        derived = union.repeatable(study, latest)
        _draw_conclusions(derived, settled)
        notes = _take_vaults(study, derived, vaults, sides, settled) if vaults else []
        study.ledger.restart()
        if study.plans.current().text != plan_text:
            study.plans.show_fields()
            study.station.remember(PLAN_FILE_BEHIND, True)
        _check_result(study)
        notes += [note for source in sources for note in _take_files(study, source, erased)]
    study.write_merged_plan()
    erasure.finish(study)
    if study.is_unlocked and any(
        people != union.erased_people(study) for people in erased.values()
    ):
        notes += map(out_of_reach.lookalike_line, suppression.lookalikes(study))
    notes += out_of_reach.artefact_lines(study)
    counts = len(study.subjects.all()), len(study.visits.all()), study.entries - known
    on_devices = bool(tombstones.left_on_devices(study))
    return Merged(*counts, study.heads_digest, notes, study.mode == "rehearsal", on_devices)


def _draw_conclusions(study: Records, settled: Mapping[str, Path]) -> None:
    """Apply what each copy decided to the rows that it had not seen."""
    corrections.straighten_links(study)
    for visit_id in sorted(settled):
        if study.visits.was_reassigned(visit_id):
            corrections.follow_reassignment(study, visit_id)
    for transaction_id, reason in union.to_void(study):
        corrections.void_and_repeat(study, transaction_id, reason, study.station.operator)
    union.renumber_plans(study)
    retention.apply(study)


def _take_vaults(
    study: Study,
    derived: Records,
    vaults: vault_union.Copies,
    sides: Sequence[conflicts.Side],
    settled: Mapping[str, Path],
) -> list[str]:
    """`derived` adds the rows that follow from what the vaults hold."""
    # The first visit's choice comes last and so stands, since the references are from that visit.
    visits = sorted(map(study.visits.get, settled), key=lambda visit: -visit.number)
    vault_union.take_people(study, vaults, {visit.subject: settled[visit.id] for visit in visits})
    others = [other for _, other in vaults]
    redact = redaction.for_the_erased(study, [study.vault, *others])
    amendments.redact(derived, study.vault, redact)
    vault_union.take_notes(study, study.vault, others, redact)
    notes = list(same_person.link(derived, study.vault.people(), [side.extent for side in sides]))
    retention.apply(derived)  # A second registration may have withdrawn its consent.
    vault_union.take_samples(study, vaults)
    return notes


def _check_result(study: Study) -> None:
    problems = verify.record_problems(study)
    if study.is_unlocked:
        problems += pairing.index_faults(study, study.vault)
    if problems:
        raise MusterError(
            f"The merged study would fail its checks, so nothing was merged. {problems[0]} "
            "Check each copy with 'muster verify', and repair the one that has the fault."
        )


def _take_files(
    study: Study, source: MergeSource, erased: Mapping[Path, set[str]]
) -> Iterator[str]:
    """Attachments and the like, unless one may have been deleted as part of an erasure."""
    for name, why in layout.contents(source.folder).strays.items():
        if name.startswith(layout.ATTACHMENTS):
            yield f"{source.folder / name} was left out: {why}."
    wiser = [folder for folder, people in erased.items() if people - erased[source.folder]]
    issued = {name for report in reports.all_of(source.records) for name in report.files}
    for name in layout.shared_files(source.folder):
        theirs, ours = source.folder / name, study.folder / name
        if name == PLAN_FILE:
            continue
        if ours.exists():
            is_the_labs = name.startswith((layout.ATTACHMENTS, layout.REPORT_DETAILS))
            if is_the_labs and not filecmp.cmp(ours, theirs, shallow=False):
                yield f"{theirs} was left out, since another file has that name."
        elif name not in issued and not all((folder / name).exists() for folder in wiser):
            yield f"{theirs} was left out, since that copy has missed an erasure. Check it by hand."
        else:
            draft = staging.draft_of(ours)
            staging.copy_file(theirs, draft)
            staging.put_in_place(draft, ours)


def _precedence(source: MergeSource) -> tuple[object, ...]:
    """A new study takes its passphrase from the first copy in this order."""
    records, protected = source.records, bool(source.vault and source.vault.protected)
    settled = len(conflicts.aside_ids(records.ledger))
    return not protected, -settled, records.station.name, records.heads_digest


def _give_place(study: Study, merged: Sequence[Records]) -> None:
    """Copies of one station make that station again. A mix registers apart from them all."""
    places = {(copy.station.name, copy.station.share, copy.station.first_number) for copy in merged}
    if len(places) > 1:
        stations = max(count for _, (_, count), _ in places)
        reached = max(*study.subjects.numbers_used(), *(first for *_, first in places))
        # Twice, to leave out the block that went to the study from which these were split.
        first = split.number_beyond(study, split.number_beyond(study, reached, stations), stations)
        split.make_main(study, first)
