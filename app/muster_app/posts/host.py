"""The host: it listens for posts, pairs them, and gives each one that it knows a session."""

import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from muster_app.posts import link, messages, pairing
from muster_app.posts.address import Address
from muster_app.posts.link import Link
from muster_app.posts.messages import Confirmed, Hello, Paired, Ready, Refused, Reveal, Welcome
from muster_app.posts.pairing import HostKeys, Pairing
from muster_app.posts.session import HostRules, Session
from muster_station.errors import MusterError
from muster_station.store.study import Study

GUESS_S = 1.0
"""A refusal takes this long, and holds up the other tries from that address."""
OFFER_S = 300.0
_NOT_PAIRED = "The host does not know this post. At the host, open Floor and press Pair."


@dataclass
class Offer:
    """The host's operator wants to pair this post. It is good for one try."""

    post: str
    on_change: Callable[[], object] = lambda: None
    code: str = ""
    """Empty until a computer has asked."""
    outcome: bool | None = None
    until_s: float = field(default_factory=lambda: time.monotonic() + OFFER_S)
    _is_confirmed: bool = False
    _answered: threading.Event = field(default_factory=threading.Event)

    @property
    def left_s(self) -> float:
        return max(self.until_s - time.monotonic(), 0.0)

    @property
    def is_open(self) -> bool:
        return bool(self.left_s) and not self._answered.is_set()

    def answer(self, *, same_code: bool) -> None:
        self._is_confirmed = same_code and bool(self.code)
        self._answered.set()

    def await_answer(self) -> bool:
        return self._answered.wait(self.left_s) and self._is_confirmed


class Host:
    """It listens from when it is made until `close`. With port 0, it takes a free one."""

    def __init__(
        self,
        study: Study,
        address: Address,
        rules: HostRules | None = None,
        keys: Path | None = None,
    ) -> None:
        if not study.plan.posts:
            raise MusterError("The plan has no posts. Add them under Plan, in the part Posts.")
        self.study, self.rules = study, rules or HostRules()
        self.keys = HostKeys(keys or pairing.keys_folder(study.id))
        self.sessions: dict[str, Session] = {}
        self._offer: Offer | None = None
        self._offered: list[Offer] = []
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._gates = [threading.Lock() for _ in range(64)]
        try:
            self._server = serve(
                self._greet,
                address.host,
                address.port,
                ssl=self.keys.context,
                process_request=_ignore_strangers,
                server_header=None,
                family=socket.AF_INET6 if ":" in address.host else socket.AF_INET,
                **link.OPTIONS,
            )
        except OSError as error:
            raise MusterError(
                f"Muster cannot listen on {address} ({error.strerror}). Give one of this "
                "computer's own addresses, and a port that is free."
            ) from error
        self.address = Address(address.host, self._server.socket.getsockname()[1])
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    @property
    def own_address(self) -> Address:
        """For a post on this computer."""
        anywhere = {"0.0.0.0": "127.0.0.1", "::": "::1"}
        return Address(anywhere.get(self.address.host, self.address.host), self.address.port)

    def close(self) -> None:
        """Transactions in flight become void, and every visit stays open."""
        self._closing.set()
        for offer in self._offered:
            offer.answer(same_code=False)
        for connection in self._server.connections:
            link.cut(connection)
        self._server.shutdown()

    def offer_pairing(self, post: str, on_change: Callable[[], object] = lambda: None) -> Offer:
        self._offer = offer = Offer(post, on_change)
        self._offered.append(offer)
        return offer

    def pair(self, post: str) -> Pairing:
        """Give the post a new token. Whichever computer was that post until now no longer is."""
        self.study.events.add("post_paired", detail=post)
        made = self.keys.issue(post)
        self._cut(post)
        return made

    def revoke(self, post: str) -> None:
        self.keys.revoke(post)
        self._cut(post)
        self.study.events.add("post_revoked", detail=post)

    def _cut(self, post: str) -> None:
        if session := self.sessions.get(post):
            session.link.cut()
        self.rules.on_change()

    def _greet(self, connection: ServerConnection) -> None:
        with suppress(*link.BREAKS):
            gate = self._gates[hash(connection.remote_address[0]) % len(self._gates)]
            hello = link.receive(connection, Hello, 5)
            if not gate.acquire(timeout=5 * GUESS_S):
                return
            try:
                admitted = self._judge(hello)
                if isinstance(admitted, Refused):
                    self._closing.wait(GUESS_S)
            finally:
                gate.release()
            if isinstance(admitted, Refused):
                link.send(connection, admitted)
            elif isinstance(admitted, Offer):
                self._pair(connection, hello, admitted)
            else:
                self._serve(connection, admitted, hello.token)

    def _judge(self, hello: Hello) -> str | Offer | Refused:
        """The post that it is, or the offer that it takes up. A stranger learns nothing."""
        with self._lock:
            post, offer = self.keys.post_of(hello.token), self._offer
            if post is None and not (hello.commitment and offer and offer.is_open):
                return Refused(_NOT_PAIRED)
            if hello.version != messages.VERSION:
                return Refused(
                    f"The host runs {messages.VERSION}, and this post {hello.version}. "
                    "Install the same version on both."
                )
            if post is None:
                self._offer = None
                return offer or Refused(_NOT_PAIRED)
        return post if post in self.study.plan.posts else Refused(f"The plan has no post {post}.")

    def _pair(self, connection: ServerConnection, hello: Hello, offer: Offer) -> None:
        is_paired = False
        try:
            own = secrets.token_bytes(32)
            link.send(connection, Reveal(own))
            nonce = link.receive(connection, Reveal).nonce
            if pairing.digest(nonce) != hello.commitment:
                return
            offer.code = pairing.code(self.keys.fingerprint, nonce, own)
            offer.on_change()
            if not offer.await_answer():
                link.send(connection, Refused("The code was not confirmed at the host."))
                return
            link.receive(connection, Confirmed, offer.left_s)
            link.send(connection, Paired(self.pair(offer.post).token))
            is_paired = True
        finally:
            offer.outcome = is_paired
            offer.on_change()

    def _serve(self, connection: ServerConnection, post: str, token: str) -> None:
        link.allow_large_messages(connection)
        link.send(connection, Welcome(post))
        computer = link.receive(connection, Ready).computer
        own = Link(connection, self.study.clock, self.rules.silence_s)
        session = Session(self.study, post, own, computer, self.rules)
        with self._lock:
            earlier, self.sessions[post] = self.sessions.get(post), session
        try:
            if earlier:  # The post may have noticed a break before the host did.
                earlier.link.cut()
                earlier.over.wait()
            if self.keys.post_of(token) == post and not self._closing.is_set():
                session.serve()
        finally:
            with self._lock:
                if self.sessions.get(post) is session:
                    del self.sessions[post]
            session.over.set()
            self.rules.on_change()


def _ignore_strangers(connection: ServerConnection, request: Request) -> Response | None:
    """A browser or a scanner gets no answer at all."""
    headers = request.headers
    if request.path == link.PATH and "Upgrade" in headers and "Origin" not in headers:
        return None
    link.cut(connection)
    return connection.respond(404, "")
