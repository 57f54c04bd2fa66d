"""The lab's details, a study's particulars, and the reports that it has issued."""

from collections.abc import Mapping
from pathlib import Path

from muster_analysis.report import lab_files
from muster_analysis.report.details import Details, Lab, Particulars
from muster_app.operations import access
from muster_station.plan.load import read_plan_text
from muster_station.plan.values import fold_key
from muster_station.store.records import reports
from muster_station.store.snapshot import Snapshot
from muster_station.user_settings import settings_folder

FILE_KEYS = ("logo", "word_template")


def lab() -> Lab:
    return Lab.read(settings_folder())


def set_lab(values: Mapping[str, str]) -> Lab:
    """The other keys stay. A logo or template that is given must be readable."""
    values = {fold_key(key): value for key, value in values.items()}
    files = {key: values[key].strip() for key in FILE_KEYS if values.get(key, "").strip()}
    files = {key: str(Path(name).expanduser().absolute()) for key, name in files.items()}
    changed = Lab.checked(_with(lab(), {**values, **files}))
    lab_files.check(Lab.checked(files))
    changed.save(settings_folder())
    return changed


def set_particulars(folder: Path, values: Mapping[str, str]) -> None:
    read_plan_text(folder)  # It refuses a folder that is no study.
    access.require_at(folder, "export")
    Particulars.checked(_with(Particulars.read(folder), values)).save(folder)


def issued(folder: Path) -> list[reports.IssuedReport]:
    with Snapshot(folder) as snapshot:
        return reports.all_of(snapshot)


def _with(known: Details, values: Mapping[str, str]) -> dict[str, str]:
    return known.model_dump() | {fold_key(key): value for key, value in values.items()}
