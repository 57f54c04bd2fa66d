"""The dialogs for a consent form on paper, and for a subject's identity photograph."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QImage
from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.pages.crew.listing import CrewListing
from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.gui.widgets.forms import Picker, ask_path
from muster_app.gui.widgets.preview import Preview
from muster_app.operations.attacks import load_photo
from muster_app.operations.writing import consent_form
from muster_station.crew import photographs
from muster_station.ports import Sample

_IMAGES = "Images (*.jpg *.jpeg *.png *.webp *.bmp *.tif *.tiff);;All files (*)"


class ConsentFormDialog(Dialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, listing: CrewListing, selected: str | None
    ) -> None:
        options = {("", code): f"Blank, in {name}" for code, name in listing.languages.items()}
        wanted = ("", workspace.plan.crew.language)
        if selected and listing.lines[selected].member.consents:
            options[wanted := (selected, "")] = f"The copy for {listing.named(selected)}"
        self.which = Picker(options, wanted if wanted in options else None)
        text = (
            "A blank form is signed before a witness. A subject's copy has their answers, name "
            "and any signature: choose the subject in the list first."
        )
        form = widgets.form(("Form", self.which))
        super().__init__(parent, "Print the consent form", text, form, action="Save as PDF…")
        self._workspace = workspace

    def save(self, out: Path) -> None:
        workspace, (subject, language) = self._workspace, self.which.value()

        def write() -> None:
            if subject:
                consent_form.write_copy(workspace.study, subject, out)
            else:
                consent_form.write_blank(workspace.folder, out, language)

        def show(_: None) -> None:
            advice = " Delete the file once it is printed." if subject else ""
            workspace.notify(f"The form is in {out}.{advice}", "good")
            QDesktopServices.openUrl(QUrl.fromLocalFile(out))

        self.attempt(workspace.change, write, show, slow=True)

    def submit(self) -> None:
        start = Path.home() / f"consent-{''.join(self.which.value())}.pdf"
        ask_path(self, "Save the form", "save", self.save, start=start, pattern="PDF (*.pdf)")


class PhotographDialog(Dialog):
    def __init__(
        self, parent: QWidget, workspace: Workspace, listing: CrewListing, subject: str
    ) -> None:
        self.picture = Preview(drawing_share=0.5)
        self.picture.setMinimumHeight(280)
        text = (
            "Check-in shows it, and no system under test gets it. It needs the subject's consent."
        )
        name = f"Photograph of {listing.named(subject)}"
        super().__init__(parent, name, text, self.picture, action="Close", cancel="")
        self._workspace, self._subject = workspace, subject
        self.remove = widgets.button("Delete it", self._remove, "danger")
        choose = partial(ask_path, self, "Choose a photograph", "open", self.take, pattern=_IMAGES)
        self.add_buttons(widgets.button("Choose a file…", choose), self.remove)
        self._show(None)
        self._load()

    def take(self, file: Path) -> None:
        study, subject = self._workspace.study, self._subject
        told = f"It is in the vault. Delete {file.name}, which is not."
        self._workspace.change(
            lambda: photographs.put(study, subject, load_photo(file)),
            lambda _: self._load(told),
            self._failed,
            slow=True,
        )

    def _remove(self) -> None:
        remove = partial(photographs.remove, self._workspace.study, self._subject)
        self._workspace.change(
            remove, lambda _: self._load("It is deleted."), self._failed, slow=True
        )

    def _load(self, told: str = "") -> None:
        self.say(told, "good")
        look = partial(photographs.of, self._workspace.study, self._subject)
        self._workspace.run(look, self._show, self._failed)

    def _show(self, photo: Sample | None) -> None:
        image = QImage.fromData(photo.data) if photo else None
        self.picture.set_drawing("pictures/face", "outline", image)
        self.remove.setEnabled(photo is not None)
