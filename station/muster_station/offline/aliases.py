"""What a stored run calls a corpus's folders and files, whose names are often people's.

An alias is a hash of the name, under a key made from the samples in that person's folder. So
whoever holds the corpus can trace every score to its file, and the study alone names nobody.
"""

import hmac
import re
from collections import defaultdict
from dataclasses import replace

from muster_station.store.offline.records import Collection, RunLayout, SampleRecord

_DIGITS = 12
_EXPORTED = re.compile(r"S[0-9]{4,7}[A-Z]|[0-9]+\.(png|flac)")
"""The names that an export gives. They stay, so that erasure finds its subjects."""


class Aliases:
    def __init__(self, collection: Collection) -> None:
        self._kind = collection.origin.kind
        digests = defaultdict(list)
        for item in collection.items:
            digests[item.subject].append(item.key)
        self._keys = {subject: "".join(own).encode() for subject, own in digests.items()}
        self._key_of_all = b"".join(self._keys.values())

    def subject(self, subject: str) -> str:
        return self._alias("P-", subject, subject)

    def label(self, subject: str, label: str) -> str:
        return self._alias("F-", subject, label)

    def conceal(self, layout: RunLayout) -> RunLayout:
        """The layout as it is stored. Of stray files, only their number is kept."""
        origin = layout.setup.origin
        strays = tuple(f"stray file {n}" for n, _ in enumerate(origin.passed_over, 1))
        return RunLayout(
            replace(layout.setup, origin=replace(origin, passed_over=strays)),
            [replace(person, subject=self.subject(person.subject)) for person in layout.people],
            [self._entry(entry) for entry in layout.entries],
        )

    def _entry(self, entry: SampleRecord) -> SampleRecord:
        subject, label = self.subject(entry.subject), self.label(entry.subject, entry.label)
        return replace(entry, subject=subject, label=label)

    def _alias(self, lead: str, subject: str, name: str) -> str:
        if self._kind == "study" or not name:
            return name
        if self._kind == "export" and _EXPORTED.fullmatch(name):
            return name
        key = self._keys.get(subject, self._key_of_all)
        return lead + hmac.digest(key, f"{lead}{subject}/{name}".encode(), "sha256").hex()[:_DIGITS]


def naming_the_left_out(stored: RunLayout, named: RunLayout) -> RunLayout:
    """The stored layout, but with the real names of excluded files, so that they can be mended."""
    entries = [
        plain if plain.is_left_out else hidden
        for hidden, plain in zip(stored.entries, named.entries, strict=True)
    ]
    return RunLayout(named.setup, stored.people, entries)
