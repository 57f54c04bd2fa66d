"""A post's end of the link. It keeps nothing of the study, and writes only its pairing."""

import secrets
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, cast

from websockets.sync.client import ClientConnection, connect

from muster_app.posts import link, pairing
from muster_app.posts import messages as m
from muster_app.posts.address import Address
from muster_app.posts.devices import Devices
from muster_app.posts.link import Link, LinkLost
from muster_app.posts.pairing import Pairing
from muster_station.clock import Clock
from muster_station.errors import MusterError
from muster_station.ports import Feedback, Quantity
from muster_station.runner.attending.views import ConsoleView, Intent, Reply, SubjectView, Voidable
from muster_station.store.records.station import host_details

_RETRY_S = 0.5
_CONFIRM_S = 300.0


class Refusal(MusterError):
    """Trying again will not help."""


class PostScreens(Protocol):
    """Each method is called on one of the link's threads."""

    def joined(self, post: str) -> None: ...

    def lost(self, why: str) -> None: ...

    def told(self, message: m.Setting | m.Words | m.Begin | m.End | m.Room) -> None: ...

    def show(self, console: ConsoleView, subject: SubjectView) -> None:
        """Return once the subject can see the view."""

    def feed_back(self, feedback: Feedback) -> None: ...


@contextmanager
def _connected(address: Address) -> Iterator[tuple[ClientConnection, str]]:
    """With the fingerprint of the host's certificate, which the caller checks."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    uri = f"wss://{address}{link.PATH}"
    # With a socket of its own, it follows no redirect and uses no proxy.
    with (
        socket.create_connection((address.host, address.port), 5) as plain,
        connect(uri, sock=plain, ssl=context, user_agent_header=None, **link.OPTIONS) as connection,
    ):
        assert isinstance(connection.socket, ssl.SSLSocket)
        certificate = connection.socket.getpeercert(binary_form=True) or b""
        yield connection, pairing.digest(certificate).hex()


def _expect(connection: ClientConnection, kind: Any, wait_s: float = link.SILENCE_S) -> Any:
    message = link.receive(connection, kind | m.Refused, wait_s)
    if isinstance(message, m.Refused):
        raise Refusal(message.reason)
    return message


def pair(address: Address, confirm: Callable[[str], bool]) -> Pairing:
    """`confirm` shows the code, and says whether the host shows the same."""
    own = secrets.token_bytes(32)
    try:
        with _connected(address) as (connection, fingerprint):
            link.send(connection, m.Hello(m.VERSION, commitment=pairing.digest(own)))
            hosts = _expect(connection, m.Reveal).nonce
            link.send(connection, m.Reveal(own))
            if not confirm(pairing.code(fingerprint, own, hosts)):
                raise Refusal("The code was not confirmed, so nothing is paired.")
            link.send(connection, m.Confirmed())
            return Pairing(fingerprint, _expect(connection, m.Paired, _CONFIRM_S).token)
    except link.BREAKS as error:
        raise MusterError(f"Nothing is paired. {_unreachable(address)}") from error


def _unreachable(address: Address) -> str:
    return f"The host at {address} does not answer. Check the cable, and that it is hosting."


class Post:
    """`run` blocks. The operator's methods may come from any other thread."""

    def __init__(
        self,
        screens: PostScreens,
        folder: Path,
        clock: Clock | None = None,
        silence_s: float = link.SILENCE_S,
    ) -> None:
        self._screens, self._clock, self._silence_s = screens, clock or Clock(), silence_s
        self._devices = Devices(folder, self._clock, self._feed_back)
        self._link: Link | None = None
        self._stay = self._view = 0
        self._closing = threading.Event()

    def run(self, address: Address, paired: Pairing) -> None:
        """Join, and join again after each break, until `close`. Raises `Refusal`."""
        try:
            while not self._closing.is_set():
                with suppress(*link.BREAKS):
                    self._join(address, paired)
                self._screens.lost(_unreachable(address))
                self._closing.wait(_RETRY_S)
        finally:
            self._devices.equipment.shut_down()

    def close(self) -> None:
        self._closing.set()
        if self._link:
            self._link.cut()

    def scan(self, badge: str, operator: str) -> None:
        """The subject's turn begins, or the error says where they should be."""
        self._call(m.Scan(badge[:200], operator[:200]))

    def reply(self, question: int, reply: Reply) -> None:
        if joined := self._link:
            stamped = replace(reply, at_s=self._clock.now_s())
            joined.tell(m.Answered(self._stay, question, stamped))

    def press(self, intent: Intent) -> Callable[[], object]:
        """Stamp the key now. Gives the call that delivers it, and waits until it is on record."""
        if intent.kind == "trigger":
            self._devices.signal("trigger")
            return lambda: None
        stamped = replace(intent, at_s=self._clock.now_s())
        return partial(self._call, m.Pressed(self._stay, self._view, stamped), on=self._link)

    def pause_for_void(self) -> Voidable | None:
        at_s = self._clock.now_s()
        made: Voidable | None = self._call(m.PauseForVoid(self._stay, at_s), Voidable | None)
        return made

    def key_in(self, values: dict[Quantity, float]) -> None:
        self._call(m.KeyIn(values))

    def _call(self, message: m.Message, returns: Any = None, on: Link | None = None) -> Any:
        if (joined := on or self._link) is None:
            raise LinkLost
        return joined.call(message, returns)

    def _join(self, address: Address, paired: Pairing) -> None:
        with _connected(address) as (connection, fingerprint):
            if fingerprint != paired.fingerprint:
                raise Refusal(
                    f"The computer at {address} is not the host, or does not have the study, that "
                    "this post was paired with. Nothing was sent to it."
                )
            link.allow_large_messages(connection)
            link.send(connection, m.Hello(m.VERSION, paired.token))
            name = _expect(connection, m.Welcome).post
            link.send(connection, m.Ready(cast(Any, host_details())))
            self._stay, self._link = 0, Link(connection, self._clock, self._silence_s)
            if not self._closing.is_set():
                self._screens.joined(name)
                self._serve(self._link)

    def _serve(self, joined: Link) -> None:
        def handle(message: m.ToScreens | m.ToDevices) -> None:
            if message.id:  # It may take long, and a cancel must get through meanwhile.
                pool.submit(joined.answer, message, self._work)
            else:
                joined.answer(message, self._work)

        with ThreadPoolExecutor(16, "muster-post") as pool:
            joined.serve(m.ToScreens | m.ToDevices, handle)
            self._screens.lost(str(LinkLost()))
            self._devices.signal("cancel")
        self._devices.release()

    def _work(self, message: m.ToScreens | m.ToDevices) -> object:
        match message:
            case m.Show():
                self._screens.show(message.console, message.subject)
                self._view = message.view
            case m.Signal():
                self._devices.signal(message.signal)
            case m.Setting() | m.Words() | m.Begin() | m.End() | m.Room():
                if isinstance(message, m.Begin):
                    self._stay, self._view = message.stay, 0
                self._screens.told(message)
            case _:
                if isinstance(message, m.Take) and message.prompt:
                    self._work(message.prompt)
                return self._devices.work(message)
        return None

    def _feed_back(self, feedback: Feedback) -> None:
        """Previews stay at the post."""
        if feedback.kind == "presented" and self._link:
            self._link.tell(m.Presenting())
        self._screens.feed_back(feedback)
