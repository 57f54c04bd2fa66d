"""The plan editor's questions: a name for something new, a driver, and why it is amended."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from muster_app.gui import widgets
from muster_app.gui.device_picker.picker import DevicePicker
from muster_app.gui.pages.model_offer import ModelOffer
from muster_app.gui.pages.plan.draft import Draft
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.operations.checks.advice import role_at
from muster_station.plan import editing
from muster_station.plan.checks.faults import Location


class NameDialog(Dialog):
    """`edit` takes the plan's text, the name that was typed and the kind that was picked."""

    def __init__(
        self,
        parent: QWidget,
        draft: Draft,
        title: str,
        edit: Callable[[str, str, str], str],
        kinds: Mapping[str, str] | None = None,
        done: Callable[[str], object] = lambda name: None,
    ) -> None:
        self.name, self.kind = forms.line(), forms.Picker(kinds or {})
        rows = [("Name", self.name), *([("Kind", self.kind)] if kinds else [])]
        super().__init__(parent.window(), title, "", widgets.form(*rows), action=title.split()[0])
        self._draft, self._edit, self._done = draft, edit, done
        self.name.setFocus()

    def submit(self) -> None:
        name, kind = self.name.text().strip(), self.kind.value()
        self._set_working(True)
        self._draft.restructure(
            lambda text: self._edit(text, name, kind), partial(self._applied, name), self._failed
        )

    def _applied(self, name: str) -> None:
        self.accept()
        self._done(name)


class DriverDialog(Dialog):
    def __init__(self, parent: QWidget, draft: Draft, location: Location) -> None:
        of_system = location[0] == "systems"
        role = role_at(location)
        modality = str(draft.value((*location[:2], "modality"))) if of_system else ""
        none = "None" if of_system and role != "player" else ""
        tasks = draft.workspace.tasks
        self.picker = DevicePicker(tasks, role, draft.value(location), modality.casefold(), none)
        self.picker.setMinimumSize(760, 180 if role == "matcher" else 400)
        self.models = ModelOffer(tasks)
        what = "capture device" if role == "source" else location[-1]
        name = f"The {what} of “{location[1]}”" if of_system else f"Sensor “{location[-1]}”"
        super().__init__(parent.window(), name, "", self.picker, self.models, action="Use it")
        self._draft, self._location = draft, location
        if role == "matcher":
            self.picker.note.say("Scores differ between matchers. Check the Decision tab after.")
            self.picker.choice.activated.connect(self._look_for_models)
            self._look_for_models()
        elif role != "system":
            self.picker.search()

    def _look_for_models(self) -> None:
        self.models.look({self.picker.choice.value()})

    def submit(self) -> None:
        driver = self.picker.complete_value()
        edit = partial(editing.set_value, location=self._location, value=driver or None)
        self._draft.restructure(edit)
        self.accept()


class AmendDialog(Dialog):
    def __init__(
        self, parent: QWidget, draft: Draft, changes: list[str], done: Callable[[str], object]
    ) -> None:
        self.author = forms.line("Initials or staff code")
        self.reason = forms.line("It is printed in the report")
        self.changes = QPlainTextEdit("\n".join(changes), readOnly=True, tabChangesFocus=True)
        self.changes.setMinimumWidth(620)
        text = "This makes a new version of the plan. Visits that have begun keep the old one."
        form = widgets.form(("Author", self.author), ("Reason", self.reason))
        super().__init__(parent, "Amend the plan", text, self.changes, form, action="Amend")
        self._draft, self._done = draft, done
        self.author.setFocus()
        keys = {change.partition(":")[0] for change in changes}
        if "consent.version" not in keys and any(key.startswith("consent.text") for key in keys):
            note = "The consent text changes, but not its version, so nobody is asked again."
            self.banner.say(note, "warning")

    def submit(self) -> None:
        save = partial(self._draft.save, self.author.text(), self.reason.text())
        self.attempt(self._draft.workspace.change, save, self._done)
