"""The host's side of pairing a post."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QWidget

from muster_app.gui import widgets
from muster_app.gui.widgets.dialogs import Dialog
from muster_app.posts.host import Host


class PairingDialog(Dialog):
    """A computer can ask to be paired only while this is open."""

    def __init__(self, parent: QWidget, host: Host, post: str) -> None:
        self.code = widgets.title("…")
        self.code.setAlignment(Qt.AlignmentFlag.AlignCenter)
        is_anywhere = host.address != host.own_address
        address = f"THIS-COMPUTER:{host.address.port}" if is_anywhere else host.address
        text = (
            f"On the post's computer, run 'muster post {address}' and press Pair. "
            "Go on only if both screens then show the same code."
        )
        super().__init__(
            parent, f"Pair post {post}", text, self.code, action="Same code", cautious=True
        )
        self._offer = offer = host.offer_pairing(post)
        self.action.setEnabled(False)
        self.finished.connect(lambda _: offer.answer(same_code=False))
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._follow)
        self._timer.start()

    def submit(self) -> None:
        self._offer.answer(same_code=True)
        self.say("Now confirm the code at the post too.")

    def _follow(self) -> None:
        offer = self._offer
        self.code.setText(offer.code or "…")
        self.action.setEnabled(bool(offer.code) and offer.is_open and offer.outcome is None)
        if offer.outcome:
            self.accept()
        elif offer.outcome is False or not offer.left_s:
            self._timer.stop()
            self.say("Nothing was paired. Close this, and press Pair again.", "bad")
