"""How a host and a post know each other: the host's certificate, and a post's token.

Both are kept in the user's own settings, so no backup or copy of a study lets anyone in.
"""

import hashlib
import hmac
import secrets
import ssl
import threading
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from muster_app.posts.address import Address
from muster_station.errors import MusterError
from muster_station.store.folder.staging import replace_file
from muster_station.user_settings import settings_folder


class Pairing(msgspec.Struct, frozen=True):
    """What a post keeps. It sends the token only to a host with this certificate."""

    fingerprint: str
    token: str


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def code(fingerprint: str, posts_nonce: bytes, hosts_nonce: bytes) -> str:
    """The six digits on both screens. They differ if someone with another certificate is between.

    The post commits to its nonce before it sees the host's, so neither side can choose the code.
    """
    number = int.from_bytes(digest(fingerprint.encode() + posts_nonce + hosts_nonce)) % 10**6
    return f"{number // 1000:03d} {number % 1000:03d}"


def recall(address: Address, name: str) -> Pairing | None:
    try:
        return msgspec.json.decode(_file(address, name).read_bytes(), type=Pairing)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def remember(address: Address, name: str, pairing: Pairing) -> None:
    _write(_file(address, name), msgspec.json.encode(pairing))


def _file(address: Address, name: str) -> Path:
    return settings_folder() / "posts" / digest(f"{address} {name.casefold()}".encode()).hex()


def _write(file: Path, data: bytes) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(file, data)


def keys_folder(study_id: str) -> Path:
    return settings_folder() / "hosts" / digest(study_id.encode()).hex()[:32]


class HostKeys:
    """The host's certificate, and the digest of each paired post's token."""

    def __init__(self, folder: Path) -> None:
        self._file, self._lock = folder / "posts.json", threading.Lock()
        certificate = folder / "host.pem"
        if not certificate.exists():
            _write(certificate, _new_certificate())
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.minimum_version = ssl.TLSVersion.TLSv1_3
        self.context.num_tickets = 0
        try:
            self.context.load_cert_chain(certificate)
            loaded = x509.load_pem_x509_certificate(certificate.read_bytes())
            known = self._file.read_bytes() if self._file.exists() else b"{}"
            self.paired = msgspec.json.decode(known, type=dict[str, bytes])
        except (ssl.SSLError, ValueError) as error:
            raise MusterError(
                f"The host's keys are damaged. Delete {folder}, and pair the posts again."
            ) from error
        self.fingerprint = loaded.fingerprint(hashes.SHA256()).hex()

    def issue(self, post: str) -> Pairing:
        """It takes the place of the post's earlier token."""
        token = secrets.token_hex(32)
        with self._lock:
            self._save(self.paired | {post: digest(token.encode())})
        return Pairing(self.fingerprint, token)

    def revoke(self, post: str) -> None:
        with self._lock:
            self._save({name: known for name, known in self.paired.items() if name != post})

    def post_of(self, token: str) -> str | None:
        given = digest(token.encode())
        return next((p for p, own in self.paired.items() if hmac.compare_digest(own, given)), None)

    def _save(self, paired: dict[str, bytes]) -> None:
        _write(self._file, msgspec.json.encode(paired))
        self.paired = paired


def _new_certificate() -> bytes:
    """With its key. Posts go by its fingerprint and never by its dates, so no clock matters."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "host")])
    dates = datetime(2000, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), *dates
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    return private + builder.sign(key, hashes.SHA256()).public_bytes(pem)
