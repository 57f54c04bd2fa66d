"""The plan editor's unsaved text, and saving it as plan.toml."""

import filecmp
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from muster_app.operations import access
from muster_app.operations.checks import advice
from muster_station.errors import MusterError
from muster_station.plan import wording
from muster_station.plan.checks.faults import PlanError
from muster_station.plan.load import PLAN_FILE, parse_plan, read_plan_text
from muster_station.store.erasure import amendments
from muster_station.store.records.plans import PlanVersion
from muster_station.store.study import ATTACHMENTS, Study

DRAFT_FILE = f"{PLAN_FILE}.draft"
"""Holds unsaved edits, so that closing the window loses none."""
Edit = Callable[[str], str]


@dataclass(frozen=True)
class StoredPlan:
    """The plan as the study has it, which the draft is compared with."""

    text: str = ""
    versions: list[PlanVersion] = field(default_factory=list)
    languages: dict[str, str] = field(default_factory=dict)
    words: dict[str, dict[str, str]] = field(default_factory=dict)
    """By language, the subject's screen as it is without the plan's own wording."""
    in_force: bool = True
    """False if plan.toml was edited by hand, and the study does not follow it yet."""


class DraftFile:
    """The draft's text and files. Only the workspace's queue of quick tasks touches it."""

    def __init__(self, study: Study) -> None:
        self._study, self._draft = study, study.folder / DRAFT_FILE
        self.text, self.stored = "", StoredPlan()
        self._base = ""

    def load(self) -> None:
        first, unedited = not self.stored.versions, self.text == self.stored.text
        self.stored = _stored(self._study)
        if unedited:
            self.text = self._base = self.stored.text
        if first and self._draft.is_file():
            self.text = self._draft.read_text(encoding="utf-8", errors="replace")
            written = self._study.folder / PLAN_FILE
            if written.is_file() and written.stat().st_mtime > self._draft.stat().st_mtime:
                self._base = ""

    def edit(self, edit: Edit) -> None:
        self.text = edit(self.text)
        if self.text == self.stored.text:
            self._draft.unlink(missing_ok=True)
        else:
            self._draft.touch(mode=0o600)
            self._draft.write_text(self.text, encoding="utf-8")

    def discard(self) -> None:
        """Back to plan.toml, or from there to the plan in force."""
        edited = self.text != self.stored.text
        self.stored = stored = _stored(self._study)
        self._base = stored.text
        self.edit(lambda text: stored.text if edited else stored.versions[-1].text)

    def save(self, author: str, reason: str) -> str:
        study, folder = self._study, self._study.folder
        access.require(study, "amend")
        if faults := advice.faults(parse_plan(self.text), folder):
            raise PlanError(PLAN_FILE, faults)
        outside, kept = _stored(study).text, ""
        study.set_plan(self.text, author, reason)
        if outside not in (self._base, self.text):
            aside = folder / f"{PLAN_FILE}.replaced"
            aside.write_text(outside, encoding="utf-8")
            kept = f" Another program had changed the file too. That text is kept as {aside}."
        self.stored, self._base = _stored(study), self.text
        self.text = self.stored.text
        self._draft.unlink(missing_ok=True)
        number = self.stored.versions[-1].plan_version
        return (
            "The plan is saved." if study.mode is None else f"Plan version {number} is in force."
        ) + kept


def _stored(study: Study) -> StoredPlan:
    reasons = amendments.reasons(study, study.vault if study.is_unlocked else None)
    versions = [replace(v, reason=reasons.get(v.plan_version)) for v in study.plans.all()]
    present = (study.folder / PLAN_FILE).exists()
    text = read_plan_text(study.folder) if present else versions[-1].text
    try:
        in_force = parse_plan(text) == study.plan
    except PlanError:
        in_force = False
    languages, bare = wording.languages(study.folder), study.plan.model_copy(update={"wording": {}})
    says, keys = (wording.Wording(bare, study.folder, code) for code in languages), wording.keys()
    words = {say.language: {key: say(key) for key in keys} for say in says}
    return StoredPlan(text, versions, languages, words, in_force)


def attach(folder: Path, file: Path) -> str:
    """Copy the file into the study, so that it travels with it, and give its name there."""
    copy = folder / ATTACHMENTS / file.name
    copy.parent.mkdir(exist_ok=True)
    if not copy.exists():
        shutil.copyfile(file, copy)
    elif not filecmp.cmp(file, copy, shallow=False):
        raise MusterError(f"The study has another {file.name} already. Rename this one first.")
    return file.name
