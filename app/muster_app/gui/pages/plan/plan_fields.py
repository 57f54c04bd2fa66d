"""Which widget edits which key of a plan."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QLineEdit, QWidget

from muster_app.gui import widgets
from muster_app.gui.device_picker.picker import summary
from muster_app.gui.pages.plan import editors
from muster_app.gui.pages.plan.draft import Draft
from muster_app.gui.pages.plan.plan_dialogs import DriverDialog
from muster_app.gui.widgets.forms import ask_path
from muster_app.operations.plan_draft import attach
from muster_station.plan import editing
from muster_station.plan.checks import shapes
from muster_station.plan.checks.faults import Location
from muster_station.plan.declarations import Withheld
from muster_station.plan.model import Plan, SystemCounts
from muster_station.plan.systems import DriverPlan, Duration
from muster_station.plan.values import Range, Text
from muster_station.store.study import ATTACHMENTS

_RESHAPING = ("kind", "modality", "mode", "method")
"""A change to one of these changes which other keys apply."""
_REGROUPING = ("choices", "bands")
"""Quotas have a row for each group that these make."""
_IMAGES = "Pictures (*.png *.jpg *.jpeg *.svg)"


def editor_for(draft: Draft, location: Location) -> QWidget | None:
    """None for a table or a list of tables, whose keys each get their own."""
    annotation = shapes.type_at(Plan, location)
    section, value = shapes.section_of(annotation), draft.value(location)
    put = partial(draft.reshape if location[-1] in _RESHAPING else draft.put, location)
    if location == ("crew", "language"):
        return editors.choice(draft.stored.languages, value, put)
    if location[0] == "claims" and location[-1] == "system":
        return editors.choice({name: name for name in draft.names(("systems",))}, value, put)
    if location[0] == "combinations" and len(location) == 3:
        return _level(draft, str(location[2]), "each level", value, put)
    if location[0] == "conditions" and location[2:] == ("systems",) and isinstance(value, list):
        return editors.Ticks(draft.names(("systems",)), value, put)
    if location[0] == "conditions" and location[2:] == ("enrolment",):
        return _level(draft, str(location[1]), "the default", value, put)
    if location[0] == "conditions" and location[2:] == ("levels",) and isinstance(value, list):
        described: dict[str, Any] = {str(name): {} for name in value}
        names = widgets.paragraph(", ".join(described))
        return _beside(names, "Edit", partial(draft.reshape, location, described))
    if annotation == Text:
        own = str(draft.value(("crew", "language")))
        languages = sorted(draft.stored.languages.items(), key=lambda item: item[0] != own)
        return editors.Translated(value, put, dict(languages))
    if section is Withheld:
        return _declaration(draft, location)
    if section is DriverPlan:
        text = widgets.paragraph(summary(value))
        return _beside(text, "Choose…", lambda: DriverDialog(text, draft, location).open())
    if section in (Range, Duration):
        return _pair(draft, location, float, least="from", most="to")
    if section is SystemCounts:
        return _pair(draft, location, int, genuine="genuine", impostor="impostor")
    field = editors.simple(annotation, value, put, editing.default_at(location))
    return _helped(draft, location, field) if isinstance(field, QLineEdit) else field


def _level(
    draft: Draft, condition: str, none: str, value: Any, put: Callable[[Any], None]
) -> QWidget:
    levels = draft.value(("conditions", condition, "levels"))
    named = map(str, levels if isinstance(levels, list | dict) else ())
    options = {"": f"({none})", **{name: name for name in named}}
    return editors.choice(options, value or "", lambda chosen: put(chosen or None))


def _helped(draft: Draft, location: Location, field: QLineEdit) -> QWidget:
    def take(path: Path | str) -> None:
        draft.reshape(location, str(path))

    def regroup() -> None:
        if field.isModified():
            field.setModified(False)
            draft.restructure(lambda text: text)

    if location[-1] in _REGROUPING:
        field.editingFinished.connect(regroup)
    if location == ("data", "backup_folder"):
        return _beside(field, "Choose…", partial(ask_path, field, "Backups go to", "folder", take))
    if location[0] == "systems" and location[-1] == "picture":
        ask = partial(_ask_picture, field, draft, lambda name: take(f"{ATTACHMENTS}/{name}"))
        return _beside(field, "Choose…", ask)
    return field


def _declaration(draft: Draft, location: Location) -> QWidget:
    answer = editors.Declaration(draft.value(location), partial(draft.put, location))
    if location[-1] in ("drawing", "photographs"):
        ask = partial(_ask_picture, answer, draft, answer.add_file)
        answer.side.insertWidget(1, widgets.button("Attach a picture…", ask))
    return answer


def _ask_picture(parent: QWidget, draft: Draft, then: Callable[[str], object]) -> None:
    workspace = draft.workspace

    def chosen(path: Path) -> None:
        workspace.run(partial(attach, workspace.folder, path), then)

    ask_path(parent, "Choose a picture", "open", chosen, pattern=_IMAGES)


def _pair(draft: Draft, location: Location, kind: type, **words: str) -> QWidget:
    layout = widgets.row()
    for key, word in words.items():
        at = (*location, key)
        field = editors.simple(kind, draft.value(at), partial(draft.put, at))
        assert field is not None
        field.setAccessibleName(word)
        field.setFixedWidth(90)
        layout.addWidget(widgets.label(word))
        layout.addWidget(field)
    layout.addStretch()
    pair = widgets.panel(layout)
    pair.setFixedWidth(270 if kind is float else 360)
    return pair


def _beside(field: QWidget, action: str, then: Callable[[], object]) -> QWidget:
    return widgets.panel(widgets.row(field, widgets.button(action, then), grow=[field]))
