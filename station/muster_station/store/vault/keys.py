"""The key of the vault's index, from the passphrase or from the recovery key.

The key is SQLCipher's own derivation of the passphrase, so any SQLCipher tool opens the index.
keys.json holds a check of it, which tells a wrong passphrase from a damaged file, and the key
itself sealed under the recovery key. The passphrase works without that file.
"""

import base64
import hashlib
import hmac
import json
import re
import secrets
from dataclasses import dataclass, field, replace
from pathlib import Path

from muster_station.store.db import schema
from muster_station.store.folder import layout, staging

ADVICE = (
    "It opens the vault in place of the passphrase. Write it down, and keep it locked away from "
    "this computer. It is not shown again, and without one of the two the samples are lost."
)
_SALT_BYTES = 16
_ROUNDS = 256_000
_KEY_BYTES = 32
_LOOK_ALIKES = str.maketrans("018", "OIB")


@dataclass(frozen=True, repr=False)
class Key:
    value: bytes
    salt: bytes
    is_temporary: bool = field(default=False, compare=False)
    """It has no passphrase and no recovery key, and is lost when its process ends."""

    @property
    def literal(self) -> str:
        """As SQLCipher takes it."""
        return f"x'{self.value.hex()}{self.salt.hex()}'"

    @property
    def protects(self) -> bool:
        return any(self.value)


Secret = str | Key | None
"""A passphrase or recovery key, the key of an open vault, or None for an unprotected rehearsal."""


def derive(passphrase: str | None, salt: bytes | None = None) -> Key:
    """Without a salt, the key of a new index."""
    salt = secrets.token_bytes(_SALT_BYTES) if salt is None else salt
    if passphrase is None:
        return Key(bytes(_KEY_BYTES), salt)
    typed = passphrase.encode(errors="surrogateescape")
    return Key(hashlib.pbkdf2_hmac("sha512", typed, salt, _ROUNDS, _KEY_BYTES), salt)


def temporary() -> Key:
    return Key(secrets.token_bytes(_KEY_BYTES), secrets.token_bytes(_SALT_BYTES), is_temporary=True)


def salt_of(index: Path) -> bytes:
    with index.open("rb") as content:
        return content.read(_SALT_BYTES)


def key_for(folder: Path, secret: Secret, salt: bytes) -> Key:
    """The key to try on the index that begins with this salt."""
    if isinstance(secret, Key):
        return replace(secret, salt=salt)
    sealed = _slots(folder).get(salt.hex(), {}).get("sealed")
    if secret and sealed:
        key = Key(_seal(bytes.fromhex(sealed), secret, salt), salt)
        if not rules_out(folder, key):
            return key
    return derive(secret, salt)


def rules_out(folder: Path, key: Key) -> bool:
    """Whether the key is known to be the wrong one, whatever state the index is in."""
    return _slots(folder).get(key.salt.hex(), {}).get("check") not in (None, _check(key))


def salts(folder: Path) -> list[bytes]:
    """The salts of the indexes that keys.json was written for."""
    return [bytes.fromhex(salt) for salt in _slots(folder)]


def record(folder: Path, *keys: Key) -> None:
    """Know these keys and no others. A recovery key stays good for the key that it sealed."""
    slots = _slots(folder)
    _save(folder, {k.salt.hex(): slots.get(k.salt.hex(), {}) | {"check": _check(k)} for k in keys})


def has_recovery_key(folder: Path, salt: bytes) -> bool:
    return "sealed" in _slots(folder).get(salt.hex(), {})


def new_recovery_key() -> str:
    """160 random bits, in eight groups of four."""
    return "-".join(re.findall("....", base64.b32encode(secrets.token_bytes(20)).decode()))


def ends_in(recovery_key: str, typed: str) -> bool:
    """Whether this is the key's last group, typed back to show that the key was written down."""
    return _plain(typed) == recovery_key[-4:]


def set_recovery_key(folder: Path, key: Key, recovery_key: str) -> None:
    """It replaces any earlier one. Call this once the user has seen it, since it is not stored."""
    sealed = _seal(key.value, recovery_key, key.salt).hex()
    _save(folder, {key.salt.hex(): {"check": _check(key), "sealed": sealed}})


def _seal(value: bytes, recovery_key: str, salt: bytes) -> bytes:
    """A one-time pad, and so its own inverse: each recovery key seals one key only."""
    pad = hmac.digest(_plain(recovery_key).encode(), salt, "sha256")
    return bytes(a ^ b for a, b in zip(value, pad, strict=True))


def _plain(typed: str) -> str:
    return re.sub(r"[^A-Z0-9]", "", typed.upper()).translate(_LOOK_ALIKES)


def _check(key: Key) -> str:
    return hmac.digest(key.value, b"Muster key check", "sha256").hex()


def _slots(folder: Path) -> dict[str, dict[str, str]]:
    """By salt. There are two only while the passphrase is being changed.

    A damaged file has none, so that it cannot rule out the right passphrase.
    """
    try:
        content = json.loads((folder / layout.KEYS).read_bytes())
        slots = dict(content["slots"])
        schema.check_version(content["format"], folder / layout.KEYS)
        if content["format"] > 1 and content["sum"] != _sum(slots):
            return {}
        for salt, slot in slots.items():
            bytes.fromhex(salt + slot["check"] + slot.get("sealed", ""))
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return {}
    return slots


def _sum(slots: dict[str, dict[str, str]]) -> str:
    return hashlib.sha256(json.dumps(slots, sort_keys=True).encode()).hexdigest()[:16]


def _save(folder: Path, slots: dict[str, dict[str, str]]) -> None:
    content = {"format": schema.FORMAT, "slots": slots, "sum": _sum(slots)}
    staging.replace_file(folder / layout.KEYS, json.dumps(content, indent=1).encode())
