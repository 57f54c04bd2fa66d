"""Sends the page's requests to its worker process, without waiting for the replies."""

import logging
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path

import msgspec
from PySide6.QtCore import QObject, QProcess

from muster_app.gui.pages.results.messages import ResultsReply, ResultsRequest

_WORKER = "muster_app.gui.pages.results.worker"
_STOPPED = "The analysis stopped unexpectedly. The study is not affected. Press Refresh."


class Analyst(QObject):
    """One snapshot of the study, held by a process of its own. Replies come in order."""

    def __init__(self, parent: QObject, folder: Path, *, pool: bool) -> None:
        super().__init__(parent)
        self._waiting: deque[Callable[[ResultsReply], object]] = deque()
        self._gone = self._dismissed = False
        self.process = QProcess(self)
        self.process.readyReadStandardOutput.connect(self._read)
        self.process.finished.connect(self._ended)
        self.process.errorOccurred.connect(self._failed)
        arguments = ["-P", "-m", _WORKER, str(folder.absolute()), *(["--pool"] if pool else [])]
        self.process.start(sys.executable, arguments)

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def ask(self, request: ResultsRequest, done: Callable[[ResultsReply], object]) -> None:
        if self._gone:
            done(ResultsReply(error=_STOPPED))
        else:
            self._waiting.append(done)
            self.process.write(msgspec.json.encode(request) + b"\n")

    def dismiss(self) -> None:
        """Drop the snapshot, and whatever was still to be answered."""
        self._waiting.clear()
        self._dismissed = True
        self.process.kill()
        if self._gone:
            self.deleteLater()

    def _read(self) -> None:
        while self._waiting and self.process.canReadLine():
            reply = msgspec.json.decode(self.process.readLine().data(), type=ResultsReply)
            self._waiting.popleft()(reply)

    def _failed(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self._ended()

    def _ended(self) -> None:
        self._gone = True
        if self._dismissed:
            self.deleteLater()
            return
        log = bytes(self.process.readAllStandardError().data()).decode(errors="replace")
        logging.getLogger("muster").error("The analysis stopped. %s", log)
        while self._waiting:
            self._waiting.popleft()(ResultsReply(error=_STOPPED))
