"""Caches of features and references. Only someone who has the samples can read them."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from muster_station.ports.offline import MatcherOutput
from muster_station.store.offline import feature_file
from muster_station.store.offline.records import StoredSample
from muster_station.store.vault.vault import Vault

_NONCE_BYTES = 12

Key = tuple[StoredSample, str]
"""A sample, and a text that stands for what was made from it and by which matcher."""


class VaultCache:
    """For a study's own samples: in the subject's file, for as long as the sample is there."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    def get(self, keys: Sequence[Key]) -> dict[Key, MatcherOutput]:
        held = {who: self._vault.files.features(who) for who in {item.subject for item, _ in keys}}
        found = {(item, maker): held[item.subject].get((item.key, maker)) for item, maker in keys}
        return {key: _decode(data) for key, data in found.items() if data}

    def put(self, made: Sequence[tuple[Key, MatcherOutput]]) -> None:
        rows = defaultdict(list)
        for (item, maker), value in made:
            rows[item.subject].append((item.key, maker, msgspec.msgpack.encode(value)))
        for subject, own in rows.items():
            self._vault.files.put_features(subject, own)


class CorpusCache:
    """For a folder, which needs no passphrase: each entry is encrypted under its file's digest.

    The study holds none of those digests, so a copy of it gives away no features. With `own`,
    entries carry their subject's pseudonym, for erasure to find them by.
    """

    def __init__(self, folder: Path, *, own: bool = False) -> None:
        self._folder = folder
        self._own = own

    def get(self, keys: Sequence[Key]) -> dict[Key, MatcherOutput]:
        found = {}
        with feature_file.connected(self._folder) as connection:
            for key in keys:
                name, secret = _name_and_secret(key)
                for (box,) in connection.execute("SELECT box FROM made WHERE name = ?", (name,)):
                    try:
                        data = AESGCM(secret).decrypt(box[:_NONCE_BYTES], box[_NONCE_BYTES:], None)
                    except (InvalidTag, ValueError):
                        continue  # It is made again.
                    found[key] = _decode(data)
        return found

    def put(self, made: Sequence[tuple[Key, MatcherOutput]]) -> None:
        rows = []
        for key, value in made:
            (name, secret), nonce = _name_and_secret(key), os.urandom(_NONCE_BYTES)
            box = nonce + AESGCM(secret).encrypt(nonce, msgspec.msgpack.encode(value), None)
            rows.append((name, key[0].subject if self._own else None, box))
        with feature_file.connected(self._folder) as connection, connection:
            connection.executemany("INSERT OR REPLACE INTO made VALUES (?, ?, ?)", rows)


Cache = VaultCache | CorpusCache
"""Its `get` leaves out the keys that it does not hold."""


def _name_and_secret(key: Key) -> tuple[bytes, bytes]:
    both = hashlib.sha512(f"{key[0].key}/{key[1]}".encode()).digest()
    return both[:16], both[32:]


def _decode(data: bytes) -> MatcherOutput:
    return msgspec.msgpack.decode(data, type=MatcherOutput)
