"""Who is let in, and what the others get."""

import random
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed

from muster_app.posts import link, post
from muster_app.posts import messages as m
from muster_app.posts.address import Address
from muster_app.posts.host import Host
from muster_app.posts.pairing import Pairing
from muster_station.errors import MusterError
from muster_station.plan.values import Range
from muster_station.ports import Answer, Enrolled, Request, Sample
from muster_station.runner.attending.views import ConsoleView, Intent, Reply, SubjectView


def test_a_post_is_paired_by_the_same_code_on_both_screens(open_floor):
    floor, seen = open_floor(), []
    offer = floor.host.offer_pairing("B")
    offer.on_change = lambda: offer.answer(same_code=True)
    paired = post.pair(floor.host.address, lambda code: seen.append(code) or True)
    assert seen == [offer.code] and len(offer.code) == 7
    assert floor.join("B", paired).is_joined.wait(30)
    with pytest.raises(post.Refusal, match="does not know"):  # An offer is good for one try.
        post.pair(floor.host.address, lambda code: True)


@pytest.mark.parametrize("at_host", [True, False])
def test_one_screen_alone_pairs_nothing(open_floor, at_host):
    floor = open_floor()
    offer = floor.host.offer_pairing("A")
    offer.on_change = lambda: offer.answer(same_code=at_host)
    with pytest.raises(MusterError):
        post.pair(floor.host.address, lambda code: not at_host)
    assert floor.host.keys.paired == {}


def test_an_unpaired_client_gets_only_a_slow_refusal(open_floor):
    floor = open_floor()

    def guess(number):
        with post._connected(floor.host.address) as (connection, _):
            link.send(connection, m.Hello(m.VERSION, f"{number:064x}"))
            return [m.decode(data, m.Refused).reason for data in iter_until_closed(connection)]

    began_s = time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(guess, range(4)))
    assert time.monotonic() - began_s >= 4 * 0.05  # Guessing side by side is no quicker.
    assert all(len(said) == 1 and "does not know" in said[0] for said in answers)


def iter_until_closed(connection):
    try:
        while True:
            yield connection.recv(30)
    except ConnectionClosed:
        return


@pytest.mark.parametrize(
    "data", [m.encode(m.Scan("S0001A", "OP")), b"\x00" * 5000, "text", m.encode(m.Ready({}))]
)
def test_nothing_else_is_answered(open_floor, data):
    with post._connected(open_floor().host.address) as (connection, _):
        connection.send(data)
        assert list(iter_until_closed(connection)) == []


def test_a_browser_gets_no_answer(open_floor):
    address, context = open_floor().host.address, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with context.wrap_socket(socket.create_connection((address.host, address.port))) as client:
        client.sendall(b"GET / HTTP/1.1\r\nHost: lab\r\n\r\n")
        assert client.recv(100) == b""


def test_a_revoked_post_is_cut_off_and_stays_out(open_floor):
    floor = open_floor()
    joined = floor.join("A")
    assert joined.is_joined.wait(30)
    floor.host.revoke("A")
    assert "does not know" in joined.refused()
    events = floor.rows("SELECT kind, detail FROM events")
    assert events == [("post_paired", "A"), ("post_revoked", "A")]


def test_a_false_host_is_sent_nothing(open_floor, monkeypatch):
    real, false, judged = open_floor(), open_floor(name="other"), []
    monkeypatch.setattr(Host, "_judge", lambda self, hello: judged.append(hello))
    joined = real.join("A", address=false.host.address)
    assert "is not the host" in joined.refused()
    assert judged == []


def test_another_version_is_refused_in_plain_words(open_floor):
    floor = open_floor()
    with post._connected(floor.host.address) as (connection, _):
        link.send(connection, m.Hello("Muster 9, link 7", floor.host.pair("A").token))
        reason = link.receive(connection, m.Refused).reason
    assert m.VERSION in reason and "Muster 9" in reason and "same version" in reason


def test_a_wrong_token_with_the_right_host_is_refused(open_floor):
    floor = open_floor()
    assert floor.join("A", Pairing(floor.host.keys.fingerprint, "")).refused()


def test_large_messages_pass_once_a_post_is_in_up_to_the_limit(open_floor, monkeypatch):
    monkeypatch.setattr(m, "MOST_BYTES", 200_000)
    floor = open_floor()
    with post._connected(floor.host.address) as (connection, _):
        link.allow_large_messages(connection)
        link.send(connection, m.Hello(m.VERSION, floor.host.pair("A").token))
        link.receive(connection, m.Welcome)
        link.send(connection, m.Ready({}))
        link.send(connection, m.Pressed(1, 1, Intent("note", text="x" * 100_000), id=1))
        while not isinstance(link.receive(connection, m.ToScreens | m.Beat | m.Done), m.Done):
            pass
        with pytest.raises(ConnectionClosed):
            link.send(connection, m.Pressed(1, 1, Intent("note", text="x" * 300_000), id=2))
            while True:
                connection.recv(30)


@pytest.mark.parametrize("text", ["", "a b/c", "host:port", "host:99999", "u@host", "x" * 999])
def test_a_bad_address_is_explained(text):
    with pytest.raises(MusterError, match="is not an address"):
        Address.parse(text)


def test_the_parser_gives_a_message_or_refuses():
    view = ConsoleView("S", (1, 2), limits=(("temperature", Range(least=1)),))
    show = m.Show(1, view, SubjectView("wait", "x"))
    seeds = [
        m.Take("verify", Request(1, (Enrolled("h", b"r"),)), None, show),
        m.Taken(Answer("compared", sample=Sample(b"abc", "image/png")), None, [], ""),
        m.Pressed(1, 2, Intent("void", "equipment", at_s=1.0)),
        m.Answered(1, 2, Reply("yes")),
        m.Hello("v", "t", bytes(32)),
        m.KeyIn({"humidity": 4.0}),
    ]
    kinds = m.ToHost | m.ToScreens | m.ToDevices | m.Hello | m.Done
    chance, read = random.Random(1), 0
    for _ in range(8000):
        seed = chance.choice(seeds)
        data = bytearray(m.encode(seed))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 2)] = chance.randbytes(chance.randint(0, 2))
        try:
            read += bool(m.decode(bytes(data), m.Taken if isinstance(seed, m.Taken) else kinds))
        except m.BadMessage:
            continue
    assert 100 < read < 7000
    nan = m.encode({"type": "Done", "at_s": float("nan"), "value": None})
    for data in (b"\x81\xa1x" + b"\x91" * 10**6, b"\xdd\xff\xff\xff\xff", b"", nan):
        with pytest.raises(m.BadMessage):
            m.decode(data, kinds)
