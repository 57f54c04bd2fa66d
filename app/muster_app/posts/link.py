"""One connection between the host and a post. Nothing that is sent on it outlives it."""

import itertools
import logging
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import msgspec
from websockets.exceptions import WebSocketException
from websockets.sync.connection import Connection

from muster_app.posts import messages
from muster_app.posts.messages import BadMessage, Beat, Done, Failure, Message
from muster_station.clock import Clock
from muster_station.errors import EquipmentFault, MusterError

PATH = "/post"
SILENCE_S = 10.0
"""A link on which nothing comes for this long is taken to be broken."""
BREAKS = (WebSocketException, OSError, BadMessage)
_QUIET = logging.Logger("muster.link", logging.CRITICAL)  # Its details would hold samples.
OPTIONS: dict[str, Any] = {
    "compression": None,
    "ping_interval": None,
    "open_timeout": 5,
    "close_timeout": 1,
    "max_size": messages.MOST_BYTES_UNPAIRED,
    "logger": _QUIET,
}


class LinkLost(EquipmentFault):
    def __init__(self) -> None:
        super().__init__("The link between the post and the host is broken.")


def send(connection: Connection, message: Message) -> None:
    connection.send(messages.encode(message))


def receive(connection: Connection, expected: Any, wait_s: float = SILENCE_S) -> Any:
    return messages.decode(connection.recv(wait_s), expected)


def cut(connection: Connection) -> None:
    """End it at once, which also frees a thread that is stuck in sending."""
    with suppress(OSError):  # SSLSocket's own method would first switch the encryption off.
        socket.socket.shutdown(connection.socket, socket.SHUT_RDWR)


def allow_large_messages(connection: Connection) -> None:
    """It holds from the second message after this call, so the next one must be small."""
    connection.protocol.max_message_size = messages.MOST_BYTES


class Link:
    """Any thread may `tell` and `call`. An id is used once, so an answer fits only its own call."""

    def __init__(self, connection: Connection, clock: Clock, silence_s: float) -> None:
        self.lost = threading.Event()
        self._connection, self._clock, self._silence_s = connection, clock, silence_s
        self._ids = itertools.count(1)
        self._awaited: dict[int, Future[Done]] = {}
        self._lock = threading.Lock()

    def serve(
        self,
        expected: Any,
        handle: Callable[[Any], object],
        on_beat: Callable[[], object] = lambda: None,
    ) -> None:
        """Hand each message over, in order, until the link breaks or carries nonsense."""
        threading.Thread(target=self._beat, args=(on_beat,), daemon=True).start()
        expected = expected | Done | Beat
        try:
            while not self.lost.is_set():
                message = receive(self._connection, expected, self._silence_s)
                if isinstance(message, Done):
                    with self._lock:
                        if awaited := self._awaited.pop(message.id, None):
                            awaited.set_result(message)
                elif isinstance(message, Beat):
                    self.answer(message, lambda _: None)
                else:
                    handle(message)
        except BREAKS:
            pass
        finally:
            self.cut()

    def cut(self) -> None:
        cut(self._connection)
        with self._lock:
            self.lost.set()
            while self._awaited:
                self._awaited.popitem()[1].set_exception(LinkLost())

    def tell(self, message: Message) -> None:
        """No answer is awaited. On a broken link it does nothing."""
        self._send(messages.encode(message))

    def ask(self, message: Message) -> Done:
        id, awaited = next(self._ids), Future[Done]()
        data = _within_limit(messages.encode(msgspec.structs.replace(message, id=id)))
        with self._lock:
            if self.lost.is_set():
                raise LinkLost
            self._awaited[id] = awaited
        self._send(data)
        return awaited.result()

    def call(self, message: Message, returns: Any = None) -> Any:
        return self.result(self.ask(message), returns)

    def result(self, done: Done, returns: Any) -> Any:
        if done.failure is not None:
            raise done.failure.as_error()
        try:
            return messages.decode(done.value, returns)
        except BadMessage as error:
            self.cut()
            raise LinkLost from error

    def answer(self, message: Message, work: Callable[[Any], object]) -> None:
        """Do the work, and send its result or its error if the other end waits for that."""
        clock, value, failure = self._clock, messages.encode(None), None
        skipped_s = clock.skipped_s
        try:
            value = _within_limit(messages.encode(work(message)))
        except MusterError as error:
            failure = Failure.of(error)
        except Exception as error:  # The other end must not be left waiting.
            logging.getLogger("muster").error("Unforeseen error", exc_info=error)
            failure = Failure("equipment", f"Muster met an error of its own ({error!r}).")
        if message.id:
            skipped_s = max(clock.skipped_s - skipped_s, 0.0)
            self.tell(Done(clock.now_s(), msgspec.Raw(value), failure, skipped_s, id=message.id))

    def _send(self, data: bytes) -> None:
        try:
            self._connection.send(data)
        except BREAKS:
            self.cut()

    def _beat(self, on_beat: Callable[[], object]) -> None:
        while not self.lost.wait(min(self._silence_s / 4, 1.0)):
            self.tell(Beat())
            on_beat()


def _within_limit(data: bytes) -> bytes:
    if len(data) > messages.MOST_BYTES - 1000:
        raise EquipmentFault(f"The link carries at most {messages.MOST_BYTES >> 20} MB at a time.")
    return data
