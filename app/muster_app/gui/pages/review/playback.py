"""Plays a stored recording through the computer's loudspeaker."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QPushButton

from muster_app.gui.shell.workspace import Workspace
from muster_app.gui.widgets import Banner
from muster_app.gui.widgets.tasks import call_if_alive
from muster_drivers.process import host
from muster_station.errors import MusterError
from muster_station.ports import Sample


def play(
    workspace: Workspace, recording: Sample, buttons: Sequence[QPushButton], banner: Banner
) -> None:
    """The buttons are disabled meanwhile, so that two recordings never sound at once."""

    def played(error: MusterError | None) -> None:
        for button in buttons:
            call_if_alive(button.setEnabled, True)
        call_if_alive(banner.say, str(error or ""), "bad")

    if workspace.visit_running:
        banner.say("Play it after the visit: a microphone under test might hear it.")
    elif all(button.isEnabled() for button in buttons):
        banner.clear()
        for button in buttons:
            button.setEnabled(False)
        workspace.run(partial(_sound, recording), played, played, slow=True)


def _sound(recording: Sample) -> None:
    with host.start("player", "speaker") as speaker:
        speaker.play(recording)
