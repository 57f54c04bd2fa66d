"""Making a copy of a study for each station, and merging the copies again."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from muster_app.operations import access, passphrase
from muster_station.crew import staff
from muster_station.stations import merge
from muster_station.store.folder.layout import is_vacant as is_vacant
from muster_station.store.merge import split
from muster_station.store.merge.conflicts import Choices
from muster_station.store.merge.conflicts import Conflict as Conflict
from muster_station.store.merge.conflicts import Unsettled as Unsettled
from muster_station.store.records.records import Records
from muster_station.store.study import Study
from muster_station.store.vault.keys import Key
from muster_station.store.vault.vault import Vault

MOST_STATIONS = split.MOST_STATIONS
check_split = split.check


def split_study(study: Study, outs: Sequence[Path]) -> list[str]:
    """Gives the stations' names."""
    access.require(study, "copies")
    # Closing any handle on a file drops this process's SQLite locks on it, so none may be held.
    with study.vault.lock if study.is_unlocked else nullcontext():
        return split.split(study, outs)


@dataclass
class Merger:
    """Merges the copies in `folders`. A key that opened one copy is tried on the others."""

    folders: Sequence[Path]
    choices: Choices
    ask: Callable[[], str | None] = lambda: None
    """Asks for a copy's passphrase, if none at hand opens it."""
    typed: str = ""
    """A passphrase to use in place of all others."""
    _keys: list[Key] = field(default_factory=list)

    def merge_into(self, study: Study) -> merge.Merged:
        access.require(study, "copies")
        self._keys += [study.vault.key] if study.is_unlocked else []
        with merge.reading(self.folders, self._open_vault) as sources:
            if not staff.everyone(study):  # This copy may be older than the list.
                for source in sources:
                    access.require(source.records, "copies")
            return merge.merge_into(study, sources, self.choices)

    def merge_new(self, out: Path, new_passphrase: str | None = None) -> merge.Merged:
        with merge.reading(self.folders, self._open_vault) as sources:
            for source in sources:
                access.require(source.records, "copies")
            operator = access.operator(sources[0].records)
            return merge.merge_new(out, sources, operator, self.choices, new_passphrase)

    def _open_vault(self, copy: Records) -> Vault:
        if self.typed:
            return Vault(copy.folder, self.typed)
        opened = passphrase.open_vault(copy, self.ask, *self._keys)
        self._keys.append(opened.key)
        return opened
