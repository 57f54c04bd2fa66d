"""The demo: a rehearsal that needs no device, no model and no passphrase."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import platformdirs
import tomlkit

from muster_app.operations import results
from muster_app.operations.rehearsing import rehearsal
from muster_station.clock import Clock, VirtualClock
from muster_station.errors import MusterError
from muster_station.plan.templates import part_text
from muster_station.runner.attending.unattended import UnattendedCrew, recruit
from muster_station.store.db import schema
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import Study, create

CREW = 36
_TITLE = "Muster demo"
_DAYS_AGO = 10
_SMALLEST_WITH_ERROR = 6


def _make(folder: Path | None, subjects: int) -> Path:
    """Make the demo's folder, by default among the user's data. An earlier demo is taken up."""
    if folder is None:
        stamp = f"{Clock().date():%Y%m%d-%H%M%S}"
        folder = platformdirs.user_data_path("muster", False) / "demos" / f"demo-{stamp}"
    if not (folder / schema.DATABASE).exists():
        create(folder, _plan_text(subjects))
        return folder
    with Snapshot(folder) as study:
        if study.mode == "live" or study.plan.title != _TITLE:
            raise MusterError(f"{folder} holds another study. Choose a new folder.")
    return folder


def prepare(folder: Path | None, subjects: int = CREW, seed: int | None = None) -> Path:
    """A study in mid-course: a third of the crew is new, a third is due back, a third has finished.

    The wrong person came to one of the second visits, for the review to find.
    """
    folder = _make(folder, subjects)
    clock = VirtualClock()
    clock.skipped_s = -_DAYS_AGO * 86_400
    with Study(folder, clock, durable=False) as study:
        rehearsal.begin(study, seed)
        if study.subjects.all():
            return folder
        study.unlock(None)
        crew = recruit(study, subjects)
        if subjects >= _SMALLEST_WITH_ERROR:
            rehearsal.plant_wrong_person(study, crew[0], 2, crew[subjects // 3])
        with rehearsal.StandIns(study, {}) as equipment:
            unattended = UnattendedCrew(study, equipment)
            for subject in crew[: 2 * subjects // 3] + crew[: subjects // 3]:
                unattended.hold_visit(subject)
        if study.visits.all():
            results.save_interim(study, results.interim_summary(results.compute(folder)))
    return folder


def _plan_text(subjects: int) -> str:
    plan: Any = tomlkit.parse(part_text("demo"))
    plan["crew"]["size"], plan["crew"]["pin"] = subjects, False
    plan["attacks"]["sources"] = max(subjects // 5, 1)
    if find_spec("nbis") is None:
        system = plan["systems"]["fingerprint"]
        system["source"]["driver"] = system["matcher"]["driver"] = "simulated"
    return tomlkit.dumps(plan)
