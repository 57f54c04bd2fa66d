"""The dialogs that register or correct an artefact, and that begin a session of attacks."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.shell import pages
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import forms
from muster_app.gui.widgets.dialogs import CarefulDialog, Dialog
from muster_app.gui.widgets.table import TableView
from muster_app.operations.attacks import load_photo
from muster_station.crew import artefacts
from muster_station.crew.artefacts import Artefact
from muster_station.desk import attack_sessions
from muster_station.typed import typed_number

_IMAGES = "Images (*.jpg *.jpeg *.png *.webp *.tif *.tiff *.bmp)"


class ArtefactDialog(CarefulDialog):
    """With no `known` artefact, it registers a new one."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, known: Artefact | None = None
    ) -> None:
        self._workspace, self._known = workspace, known
        planned = workspace.plan.attacks.species
        self.badge = forms.CodeLine("The subject's badge")
        self.species = forms.Picker({n: f"{n} (level {s.level})" for n, s in planned.items()})
        self.instance = forms.Picker({})
        self.maker = forms.line("Maker", known.maker if known else workspace.study.station.operator)
        self.materials = forms.line("Materials", known.materials if known else "")
        cost = "" if known is None or known.cost is None else f"{known.cost:.12g}"
        self.cost, self.photo = forms.line("A number", cost), forms.line("A file (optional)")
        photo = widgets.panel(widgets.row(self.photo, widgets.button("Choose…", self._ask_photo)))
        self._form = widgets.form(
            *(("Made from", self.badge), ("Species", self.species), ("Copies", self.instance)),
            *(("Maker", self.maker), ("Materials", self.materials), ("Cost", self.cost)),
            ("New photograph" if known and known.photo_sha256 else "Photograph", photo),
        )
        name = f"Correct {known.code}" if known else "Register an artefact"
        text = "A copy of the photograph goes into the vault. Delete the file itself afterwards."
        super().__init__(parent, name, text, self._form, action="Save" if known else "Register")
        self._first = self._typed()
        self.species.currentIndexChanged.connect(self._offer_instances)
        for field in (self.badge, self.species, self.instance) if known else ():
            self._form.setRowVisible(field, False)
        if known is None:
            self._offer_instances()

    def has_input(self) -> bool:
        return self._typed() != self._first

    def submit(self) -> None:
        study, known = self._workspace.study, self._known
        badge, maker, materials, cost, photo = self._typed()
        amount, chosen = typed_number(cost), (self.species.value(), self.instance.value() or "")

        def work() -> Artefact:
            picture = load_photo(Path(photo).expanduser()) if photo else None
            details = artefacts.Details(maker, materials, amount, picture)
            if known:
                return artefacts.correct(study, known.code, details)
            return artefacts.register(study, badge, chosen[0], details, chosen[1])

        self.attempt(
            self._workspace.change, work, partial(_tell, self._workspace, known), slow=True
        )

    def _typed(self) -> list[str]:
        fields = self.badge, self.maker, self.materials, self.cost, self.photo
        return [field.text().strip() for field in fields]

    def _offer_instances(self) -> None:
        listed = artefacts.instances(self._workspace.plan, self.species.value())
        self.instance.set_options({"": "Choose…"} | {name: name for name in listed})
        self._form.setRowVisible(self.instance, bool(listed))

    def _ask_photo(self) -> None:
        def take(path: Path) -> None:
            self.photo.setText(str(path))

        forms.ask_path(self, "Choose a photograph", "open", take, pattern=_IMAGES)


def _tell(workspace: Workspace, known: Artefact | None, saved: Artefact) -> None:
    label = f"Write {saved.code} on the {saved.species} of {saved.subject}."
    workspace.notify(f"{saved.code} is corrected." if known else label, "good")


def ask_session(parent: QWidget, workspace: Workspace, source: str, codes: list[str]) -> Dialog:
    badge, pin = forms.CodeLine("Badge, if someone is here"), forms.CodeLine("PIN", secret=True)
    text = f"Have these at hand: {', '.join(codes)}. The console asks for them in a shuffled order."
    fields = widgets.form(("Bona fide by", badge), ("PIN", pin))
    has_bona_fide = bool(workspace.plan.attacks.bona_fide)
    if has_bona_fide:
        text += (
            f"\n\nIf {source} or another enrolled subject is here, they can give bona fide "
            "presentations among the attacks. Otherwise leave the badge empty."
        )
    dialog = Dialog(parent, f"Attack the references of {source}", text, fields, action="Begin")
    fields.setRowVisible(badge, has_bona_fide)
    fields.setRowVisible(pin, has_bona_fide and workspace.plan.crew.pin)
    begin = partial(attack_sessions.begin, workspace.study, source)
    return dialog.ask_to(workspace.change, begin, workspace.visit_wanted.emit, badge, pin)


def ask_offline(parent: QWidget, workspace: Workspace) -> Dialog:
    def work() -> tuple[list[str], list[list[str]], list[str]]:
        return pages.load("operations.offline_attacks:in_brief")(workspace.study)  # type: ignore[no-any-return]

    def show(found: tuple[list[str], list[list[str]], list[str]]) -> None:
        headings, rows, notes = found
        table = TableView(*headings, numeric=range(2, len(headings)))
        table.spreads = True
        table.setWordWrap(True)
        table.set_rows(rows)
        table.resizeRowsToContents()
        name = "Stored attacks, offline" + (" (rehearsal)" if workspace.is_rehearsal else "")
        shown = Dialog(parent, name, " ".join(notes), table, action="Close", cancel="")
        shown.resize_within_window(900, 520)
        shown.open()

    text = "Each attack's kept sample goes through its matcher again. The report gets the rates."
    dialog = Dialog(parent, "Run the stored attack samples", text, action="Run")
    return dialog.ask(partial(dialog.attempt, workspace.run, work, show, slow=True))
