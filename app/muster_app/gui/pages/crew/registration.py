"""The form that registers a subject, or corrects a registration."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import cast

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.crew.listing import CrewListing, spelled_out
from muster_app.gui.pages.crew.swatches import Swatches
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets.dialogs import CarefulDialog
from muster_app.gui.widgets.forms import PickDialog, Picker
from muster_station.crew import members
from muster_station.crew.members import LACKS, Registration
from muster_station.desk import corrections
from muster_station.desk.corrections import Relation
from muster_station.plan.crew import DECLINED, HABITUATION, SCALES, DemographicField
from muster_station.protocol.person import Person

_MOST_LOOKALIKES = 3
_UNANSWERED = {"": "Not asked yet"}
_LOOKALIKE: dict[str, str] = {
    "same": "The same person: register nobody",
    "distinct": "Someone else",
    "twin": "Their twin",
    "relative": "Another relative",
}


class _Number(QWidget):
    """A whole number, or declined."""

    def __init__(self, declared: DemographicField, value: str | int) -> None:
        super().__init__()
        bounded = declared.least is not None and declared.most is not None
        hint = f"{declared.least:g} to {declared.most:g}" if bounded else "A whole number"
        self.line = QLineEdit("" if value == DECLINED else str(value), placeholderText=hint)
        self.declined = QCheckBox("Declined")
        self.declined.toggled.connect(self.line.setDisabled)
        self.declined.setChecked(value == DECLINED)
        self.setLayout(widgets.row(self.line, self.declined))

    def value(self) -> str:
        return DECLINED if self.declined.isChecked() else self.line.text().strip()


class RegistrationDialog(CarefulDialog):
    """With a `subject` it corrects that registration. `done` gets the pseudonym."""

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        listing: CrewListing,
        done: Callable[[str], object],
        subject: str = "",
    ) -> None:
        plan = workspace.plan
        known = listing.lines[subject].member.registration if subject else Registration()
        person, line = known.person, partial(QLineEdit, maxLength=members.LONGEST_TEXT)
        self.name = line(person.name, placeholderText="Optional")
        self.contact = line(person.contact, placeholderText="E-mail or phone; optional")
        self.roster_id = line(person.roster_id, placeholderText="Optional")
        self.language = Picker(listing.languages, known.language or plan.crew.language)
        self.fields = {
            name: _field(declared, known.demographics.get(name, ""))
            for name, declared in plan.crew.fields.items()
        }
        uses = (*HABITUATION, DECLINED)
        self.habituation = {n: _choice(uses, known.habituation.get(n, "")) for n in plan.systems}
        self.characteristics = {
            name: _characteristic(system.characteristics, known.characteristics.get(name, ""))
            for name, system in plan.systems.items()
        }
        super().__init__(
            parent,
            f"Correct {subject}" if subject else "Register a subject",
            "",
            self._forms(),
            action="Save" if subject else "Register",
        )
        self._workspace, self._listing, self._done = workspace, listing, done
        self._subject = subject
        self._untouched = self.typed()
        self.resize_within_window(844, 640)
        self.name.setFocus()

    def has_input(self) -> bool:
        return self.typed() != self._untouched

    def typed(self) -> Registration:
        def answers(fields: Mapping[str, Picker | _Number | Swatches]) -> dict[str, str]:
            return {name: field.value() for name, field in fields.items()}

        texts = (field.text().strip() for field in (self.name, self.contact, self.roster_id))
        return Registration(
            Person(*texts),
            answers(self.fields),
            self.language.value(),
            answers(self.habituation),
            answers(self.characteristics),
        )

    def _forms(self) -> QWidget:
        def card(name: str, about: str, fields: list[tuple[str, QWidget]]) -> widgets.Card:
            caption = widgets.paragraph(about, "caption")
            return widgets.Card(name, caption, widgets.form(*fields), None)

        person: list[tuple[str, QWidget]] = [
            ("Name", self.name),
            ("Contact", self.contact),
            ("Lab's id", self.roster_id),
        ]
        about: list[tuple[str, QWidget]] = [(spelled_out(n), f) for n, f in self.fields.items()]
        left = widgets.column(
            card("Who", "Kept in the vault, apart from the results.", person),
            card("About them", "Kept under the pseudonym.", [*about, ("Language", self.language)]),
        )
        use = "How often have they used a device like this?"
        fallback = "Change it only if they lack the usual one."
        right = widgets.column(
            card("Habituation", use, list(self.habituation.items())),
            card("What they present", fallback, list(self.characteristics.items())),
        )
        content = widgets.panel(widgets.row(left, right, grow=[left, right]))
        area = widgets.scrolling(content)
        area.setMinimumSize(800, min(max(content.sizeHint().height() + 50, 400), 440))
        return area

    def submit(self) -> None:
        study, typed = self._workspace.study, self.typed()
        if self._subject:
            correct = partial(members.update, study, self._subject, typed)
            self.attempt(self._workspace.change, correct, lambda _: self._done(self._subject))
            return
        self._set_working(True)
        self._workspace.run(
            lambda: members.registered_like(study, typed)[:_MOST_LOOKALIKES],
            partial(self._decide, typed, {}),
            self._failed,
        )

    def _decide(self, typed: Registration, decided: dict[str, Relation], alike: list[str]) -> None:
        """Ask about each lookalike in turn, and then register."""
        self._set_working(False)
        if not alike:
            add = partial(corrections.register_related, self._workspace.study, typed, decided)
            self.attempt(self._workspace.change, add, self._done)
            return
        other, *rest = alike
        text = f"{describe(self._listing, other)}\n\nIs this who you are registering?"
        question = PickDialog(self, "Registered already?", text, _LOOKALIKE, action="Go on")

        def picked(relation: str) -> None:
            question.accept()
            if relation == "same":
                self.accept()
                self._done(other)
            else:
                self._decide(typed, decided | {other: cast(Relation, relation)}, rest)

        question.ask_pick(picked)


def describe(listing: CrewListing, subject: str) -> str:
    """Enough for a person to tell two registrations apart."""
    if subject not in listing.lines:
        return subject
    known = listing.lines[subject].member.registration
    person = known.person
    facts = [person.name, person.contact, person.roster_id and f"id {person.roster_id}"]
    facts += [f"{name} {value}" for name, value in known.demographics.items()]
    return f"{subject}: {', '.join(filter(None, facts))}"


def _choice(choices: tuple[str, ...], value: str | int) -> Picker:
    return Picker(_UNANSWERED | {choice: choice for choice in choices}, value)


def _field(declared: DemographicField, value: str | int) -> Picker | _Number | Swatches:
    if declared.scale and (scale := SCALES[declared.scale]).colours:
        return Swatches(scale, value)
    if declared.kind == "integer":
        return _Number(declared, value)
    return _choice((*declared.choices, DECLINED), value)


def _characteristic(listed: tuple[str, ...], value: str) -> Picker:
    options = {"": listed[0] if listed else "as usual"}
    options |= {fallback: f"{fallback} (fallback)" for fallback in listed[1:]}
    return Picker(
        options | {LACKS: "nothing: lacks the characteristic"}, "" if value in listed[:1] else value
    )
