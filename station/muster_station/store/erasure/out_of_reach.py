"""What a person has to see to after an erasure, because Muster cannot."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from muster_station.errors import CHECK
from muster_station.plan.load import PLAN_FILE
from muster_station.store.backup import backup
from muster_station.store.erasure import amendments, suppression
from muster_station.store.folder import copies, layout, manifest
from muster_station.store.offline import feature_file, runs
from muster_station.store.records import issued, reports, tombstones
from muster_station.store.records.records import Records
from muster_station.store.study import Study


def lines(study: Study) -> list[str]:
    """One line for each thing. The devices come first."""
    found = [
        f"On {held.system} at {held.station}: {held.removal}."
        for held in tombstones.left_on_devices(study)
    ]
    found += artefact_lines(study)
    if tombstones.is_unfinished(study):
        found.append(f"Some files in the vault could not be cleared. To see which, {CHECK}.")
    found += map(lookalike_line, suppression.lookalikes(study))
    found += (
        f"study.db still names an erased person in {place}, which cannot be changed."
        for place in amendments.names_left(study)
    )
    found += [*other_copies(study), *_unknown_copies(study)]
    exports = {event.detail: event.value for event in study.events.of_kind(issued.KIND)}
    found += (f"Issued earlier: {path} ({what})." for path, what in exports.items())
    found += (
        f"Issued earlier: report {report}. It is kept as it was, with any figures from before."
        for report in reports.all_of(study)
    )
    return found + [f"To check: {path}" for path in _files_to_check(study.folder)]


def artefact_lines(study: Records) -> list[str]:
    return [
        f"Destroy the artefact {code} ({species}), with its moulds and files. Then record that on "
        "the Attacks page, or with 'muster artefacts destroyed'."
        for code, species in study.artefacts.to_destroy().items()
    ]


def lookalike_line(subject: str) -> str:
    return (
        f"{subject} may be an erased person, registered a second time. If so, and they have not "
        f"joined again, erase {subject} too."
    )


def other_copies(study: Records) -> dict[str, Path]:
    """The folder of each copy that the erasure has not reached, by the line that reports it."""
    stale, found = backup.stale(study), {}
    for copy in copies.known(study.folder):
        path = copy.path
        if copy in stale:
            found[f"Backup not reached: {path}. Back up to it again, or destroy it."] = path
        elif copy.kind != "backup":
            found[f"Another copy: {path}. Merge this study into it, or destroy it."] = path
        for at, deletions in copy.away.items():
            if deletions != backup.deletions(study):
                line = f"Backup not reached: another disk's {path}, last written on {at[:10]}."
                found[f"{line} Back up to it again, or destroy it."] = path
    return found


def _unknown_copies(study: Records) -> Iterator[str]:
    if study.station.share[1] > 1:
        yield "The other stations' copies: merge this study into each of them."
    if (study.folder / layout.MANIFEST).exists():
        day = manifest.read(study.folder).at[:10] or "some earlier day"
        yield (
            f"This folder was a backup on {day}. Look for the study that it was taken from, and "
            "for copies made since. Merge this study into each, or destroy it."
        )
    if since := study.station.recall(issued.UNKNOWN_SINCE):
        yield (
            f"study.db was restored from a copy that ends on {since}. Look for exports and "
            "reports that were issued between then and that repair, which are not listed."
        )
    for note in copies.unreadable(study.folder):
        yield f"{note} is damaged. It told where a copy is. Find that copy, then delete this file."


def _files_to_check(folder: Path) -> list[Path]:
    """Each attachment, and whatever else Muster did not put in the study or in its backups."""
    known, here = {copy.path for copy in copies.known(folder)}, layout.contents(folder)
    paths = [folder / name for name in _to_check(here.own, here.strays)]
    paths += folder.glob("before-repair-*")
    for copy in backup.managed(folder):
        if (copy.path / layout.MANIFEST).exists():
            there = layout.contents(copy.path)
            names = _to_check(set(there.own) - set(here.own), there.strays)
            paths += (copy.path / name for name in names)
    return [path for path in paths if path.resolve() not in known]


def _to_check(own: Iterable[str], strays: Iterable[str]) -> list[str]:
    """Without the files that erasure looks after. A folder of the lab's is named as a whole."""
    found = set(strays)
    for file in map(Path, own):
        top = file.parts[0]
        is_note = top == layout.COPIES and file.suffix == ".json"
        if not (is_note or top == PLAN_FILE or file == feature_file.FILE or runs.is_run(file)):
            is_shared = top in (layout.ATTACHMENTS, layout.OFFLINE, layout.COPIES)
            found.add(file.as_posix() if is_shared else top)
    return sorted(found)
