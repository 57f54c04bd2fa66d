"""The Staff page: who may sign in, and as what."""

from functools import partial

from muster_app.gui import widgets
from muster_app.gui.shell.page import Page
from muster_app.gui.shell.signing_in import NewPin
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.table import TableView
from muster_app.operations import access, staffing
from muster_station.crew import staff
from muster_station.crew.staff import Role, StaffMember

_NOBODY = "With no staff, anyone at the station may do anything.\nAdd an experimenter first."
_NAME = "The name is not encrypted, so avoid full names. Choose a PIN that is used nowhere else."


class StaffPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Staff", "Who may sign in, and in which role")
        self._members: list[StaffMember] = []
        self._own = ""
        self.table = TableView("Name", "Role", "", empty=_NOBODY)
        self.table.spreads = True
        self.add = widgets.primary_button("Add…", self._add)
        self.pin = widgets.button("New PIN…", self._set_pin)
        self.role = widgets.button("Make experimenter", self._change_role)
        self.remove = widgets.button("Remove…", self._remove)
        self.add_buttons(self.add)
        rules = [
            f"•  {rule.what.replace('since', 'if')}" for rule in staff.EXPERIMENTERS_ONLY.values()
        ]
        limit = widgets.paragraph(staff.LIMIT, "strong")
        card = widgets.Card(
            "Only an experimenter may", widgets.paragraph("\n".join(rules)), limit, None
        )
        card.setFixedWidth(440)
        listed = widgets.column(self.table, widgets.row(self.pin, self.role, self.remove, None))
        self.body.addLayout(widgets.row(listed, card, spacing=14), 1)
        self.table.selection_changed.connect(self._enable)
        self._enable()

    def reload(self) -> None:
        study = self.workspace.study
        self.workspace.run(
            lambda: (staff.everyone(study), access.signed_in(study)),
            lambda found: self._show(*found),
        )

    @property
    def _chosen(self) -> StaffMember | None:
        return next((m for m in self._members if m.name == self.table.selected()), None)

    def _show(self, members: list[StaffMember], own: str) -> None:
        self._members, self._own = members, own
        rows = [
            (m.name, str(m.role).capitalize(), "Signed in" if m.name == own else "")
            for m in members
        ]
        self.table.set_rows(rows, [member.name for member in members])
        self._enable()

    def _enable(self) -> None:
        chosen, may = self._chosen, "staff" not in self.workspace.refusals
        self.add.setEnabled(may)
        self.pin.setEnabled(chosen is not None and (may or chosen.name == self._own))
        self.role.setEnabled(chosen is not None and may)
        self.role.setText(f"Make {_other_role(chosen)}")
        self.remove.setEnabled(chosen is not None and may)

    def _add(self) -> None:
        name, pin = forms.line("Initials or staff code"), NewPin()
        roles = ["operator", "experimenter"] if self._members else ["experimenter"]
        role = forms.Picker({each: each.capitalize() for each in roles})
        first = "" if self._members else " You are then signed in under this name."
        fields = widgets.form(("Name", name), ("Role", role), *pin.rows)
        dialog = Dialog(self, "Add to the staff", _NAME + first, fields, action="Add")

        def submit() -> None:
            typed = name.text(), role.value(), pin.text()
            dialog.attempt(
                self.workspace.change, partial(staffing.add, self.workspace.study, *typed)
            )

        dialog.ask(submit, name)

    def _set_pin(self) -> None:
        workspace, name, pin = self.workspace, self.table.selected(), NewPin()
        fields = widgets.form(*pin.rows)
        dialog = Dialog(self, f"A new PIN for {name}", "", fields, action="Set the PIN")

        def submit() -> None:
            work = partial(staffing.set_pin, workspace.study, name, pin.text())
            dialog.attempt(
                workspace.change, work, lambda _: workspace.notify(f"{name} has a new PIN.", "good")
            )

        dialog.ask(submit, pin.first)

    def _change_role(self) -> None:
        name, role = self.table.selected(), _other_role(self._chosen)
        self.workspace.change(partial(staffing.set_role, self.workspace.study, name, role))

    def _remove(self) -> None:
        workspace, name = self.workspace, self.table.selected()
        text = "They can no longer sign in. Their records keep their name."
        dialog = Dialog(self, f"Remove {name}?", text, action="Remove", danger=True)
        dialog.ask_to(workspace.change, partial(staffing.set_role, workspace.study, name, None))


def _other_role(member: StaffMember | None) -> Role:
    return "operator" if member and member.role == "experimenter" else "experimenter"
