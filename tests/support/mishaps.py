"""Random sequences of work and mishaps on real studies, each step held against a model.

python -m tests.support.mishaps FIRST_SEED COUNT
"""

import functools
import hashlib
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import closing, contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from muster_station.crew import members
from muster_station.desk import corrections
from muster_station.errors import MusterError, NeedsRepair
from muster_station.protocol.person import Person
from muster_station.repair import mending
from muster_station.store.backup import backup
from muster_station.store.erasure import erasure, out_of_reach
from muster_station.store.folder import layout
from muster_station.store.merge.conflicts import Unsettled
from muster_station.store.vault.subject_files import sha256
from tests.support import who_did_what
from tests.support.lab import puppet_plan
from tests.support.safekeeping import KEY, Station, findings, open_vault
from tests.support.who_did_what import Model, Registration, Visit

STEPS = 12
WEIGHTS = {
    "register": 2,
    "visit": 5,
    "void": 2,
    "reassign": 5,
    "link": 1,
    "amend": 1,
    "note": 1,
    "split": 1,
    "merge": 7,
    "back_up": 2,
    "restore": 1,
    "erase": 2,
    "mishap": 4,
}


@functools.cache
def plan(size=8):
    return puppet_plan({"crew.size": size}, systems="a", genuine=1, impostor=1)


@dataclass
class Copy:
    folder: Path
    model: Model
    backed_up: Model | None = None
    is_backup_current: bool = False
    history: list[dict[str, bytes]] = field(default_factory=list)

    @property
    def backup(self):
        return self.folder.with_suffix(".backup")

    def files(self):
        names = ["study.db", layout.STAMP.as_posix(), *layout.vault_files(self.folder)]
        return {n: (self.folder / n).read_bytes() for n in names if (self.folder / n).exists()}


def is_verified(folder):
    try:
        return not findings(folder).problems
    except MusterError:
        return False


def with_key(study):
    return closing(open_vault(study.folder))


class Lab:
    def __init__(self, root, seed):
        self.root, self.chance, self.step = root, Random(seed), 0
        self.log, self.tally, self.is_over = [], Counter(), False
        self.copies = [first := Copy(root / "main", Model())]
        Station.new(first.folder, plan()).study.close()
        with self.opened(first) as station:
            people = [self._register(first, station, f"First{n}") for n in range(4)]
            for person in people + people[:2]:
                self._visit(first, station, person)
        self.check(first)
        if self.chance.random() < 0.75:
            self.split(first)

    def play(self):
        for self.step in range(1, STEPS + 1):
            (name,) = self.chance.choices(list(WEIGHTS), WEIGHTS.values())
            (copy,) = self.chance.choices(self.copies, (1, 3, 3)[: len(self.copies)])
            self.log.append(f"{self.step} {name} at {copy.folder.name}")
            getattr(self, name)(copy)
            if self.is_over:
                return
            self.check(copy)

    def did(self, what, *details):
        self.tally[what] += 1
        self.log.append(f"    {what} {details}")

    @contextmanager
    def opened(self, copy):
        copy.is_backup_current = False
        with Station(copy.folder) as station:
            yield station

    def someone(self, copy):
        return self.chance.choice(sorted(copy.model.living, key=repr) or [None])

    def word(self):
        return f"{self.chance.getrandbits(40):010x}"

    def check(self, copy):
        self.check_folder(copy.folder, copy.model)
        copy.history.append(copy.files())

    def check_folder(self, folder, model):
        assert findings(folder).problems == []
        stored, samples = who_did_what.read(folder), model.samples()
        assert stored.subjects == {person.subject for person in model.living}
        assert {s: stored.names[s] for s in stored.subjects} == {
            p.subject: p.name for p in model.living
        }
        assert stored.in_rows == samples
        assert stored.in_files == set(samples.items())
        voided = {d for visit in model.standing.values() for d in visit.voided if d in samples}
        assert voided - model.overruled_voids <= stored.voided
        assert all(word in stored.notes for word in model.notes)
        for link in model.links:
            assert link & model.erased or len({p.subject for p in link} & stored.counted) < 2
        assert len(stored.counted) == self._persons(model)
        self.check_erased(folder, model, stored)

    def _persons(self, model):
        groups = {person: {person} for person in model.living}
        for one, other in (link for link in model.links if not link & model.erased):
            joined = groups[one] | groups[other]
            groups |= dict.fromkeys(joined, joined)
        return len(set(map(frozenset, groups.values())))

    def check_erased(self, folder, model, stored):
        records = b"".join(file.read_bytes() for file in folder.rglob("study.db"))
        for person in model.erased:
            assert person.name.encode() not in records
            if person.subject not in {other.subject for other in model.living}:
                assert person.subject.encode() not in records and person.subject not in stored.names
                assert not list(folder.rglob(f"{person.subject}*"))
            if person.name not in {other.name for other in model.living}:
                assert person.name not in stored.notes

    def register(self, copy):
        """Some come from a roster that another station has imported too."""
        elsewhere = {p.name for other in self.copies for p in other.model.living}
        names = sorted(elsewhere - {p.name for p in copy.model.people})
        with self.opened(copy) as station:
            twice = names and self.chance.random() < 0.5
            name = self.chance.choice(names)[7:] if twice else self.word()
            person = self._register(copy, station, name)
            self.did("registered twice" if twice else "registered", person)
            if self.chance.random() < 0.8:
                self._visit(copy, station, person)

    def _register(self, copy, station, name):
        typed = members.Registration(Person(f"Person {name}", "", f"id-{name}"))
        (subject,) = members.register(station.study, [typed])
        copy.model.people.add(person := Registration(subject, typed.person.name))
        return person

    def visit(self, copy):
        """At any station, so that some visits are held twice."""
        with self.opened(copy) as station:
            due = set(station.due(anywhere=True))
            if people := sorted((p for p in copy.model.living if p.subject in due), key=repr):
                self._visit(copy, station, self.chance.choice(people[-3:]))

    def _visit(self, copy, station, person):
        study, samples, known = station.study, {}, {p.subject: p for p in copy.model.living}

        def shown(console, subject):
            if station.last:
                (sample, handle, _), station.last = station.last, None
                sql = "SELECT subject FROM reference_records WHERE handle = ?"
                samples[sha256(sample.data)] = known[
                    study.ledger.value(sql, handle) or person.subject
                ]

        station.on_show, station.last, before = shown, None, study.visits.of(person.subject)
        station.visit(person.subject)
        (held,) = set(study.visits.of(person.subject)) - set(before)
        copy.model.visits[held.id] = Visit(held.number, [(self.step, person)], samples)
        self.did("visited", person.subject, held.number, held.id)

    def void(self, copy):
        visits = [
            v for v in copy.model.standing.values() if v.samples.keys() & copy.model.samples()
        ]
        if visits:
            visit = self.chance.choice(visits)
            digest = self.chance.choice([d for d in visit.samples if d in copy.model.samples()])
            sql = """SELECT transaction_id FROM attempt_records a
                JOIN presentation_records p ON p.attempt_id = a.id WHERE sample_sha256 = ?"""
            with self.opened(copy) as station, suppress(MusterError):
                corrections.void(
                    station.study, station.study.ledger.value(sql, digest), "equipment"
                )
                visit.voided.add(digest)
                self.did("voided", visit.holder.subject, visit.number)

    def reassign(self, copy):
        visits = [(id, visit) for id, visit in copy.model.standing.items() if visit.number > 1]
        with self.opened(copy) as station:
            for _ in range(4 if visits else 0):  # Not every visit fits every subject.
                (id, visit), person = self.chance.choice(visits), self.someone(copy)
                with suppress(MusterError):
                    corrections.reassign(station.study, id, person.subject, "The door log")
                    self.did("reassigned", id, visit.holder.subject, person.subject)
                    visit.holders.append((self.step, person))
                    return

    def link(self, copy):
        one, other = self.someone(copy), self.someone(copy)
        if one != other:
            with self.opened(copy) as station, suppress(MusterError):
                corrections.relate(station.study, one.subject, other.subject, "same")
                copy.model.links.add(frozenset((one, other)))
                self.did("linked", one.subject, other.subject)

    def _text(self, copy):
        copy.model.notes.add(word := self.word())
        return f"{word} concerns {person.name if (person := self.someone(copy)) else 'nobody'}."

    def amend(self, copy):
        with self.opened(copy) as station:
            size = self.chance.choice([n for n in (8, 9, 10) if n != station.study.plan.crew.size])
            station.study.set_plan(plan(size), "AB", self._text(copy))
            self.did("amended")

    def note(self, copy):
        with self.opened(copy) as station:
            station.study.note("note", self._text(copy))

    def split(self, copy):
        if len(self.copies) == 1:
            with self.opened(copy) as station:
                folders = station.split(self.root / "a", self.root / "b")
            self.copies += (Copy(folder, deepcopy(copy.model)) for folder in folders)
            self.check(self.copies[1])
            self.copies[2].history.append(self.copies[2].files())
            self.did("split")
        else:
            self.visit(copy)

    def merge(self, copy):
        sources = [(other.folder, other.model) for other in self.copies if other is not copy]
        sources += [(other.backup, other.backed_up) for other in self.copies if other.backed_up]
        if not sources:
            return self.split(copy)
        weights = [1 if folder.name.startswith("main") else 4 for folder, _ in sources]
        ((folder, model),), choices = self.chance.choices(sources, weights), {}
        side = self.chance.choice((copy.folder, folder))
        with self.opened(copy) as station:
            if not self._take_in(station, copy, folder, model, choices, side):
                return None
            assert station.take_in(folder).new_rows == 0

        def is_ours(subjects, number):
            asked = [kept for (s, n), kept in choices.items() if s in subjects and n == number]
            assert asked, f"nobody was asked about visit {number} of {subjects}"
            return asked[0] == copy.folder

        voided_here = {id: set(visit.voided) for id, visit in copy.model.visits.items()}
        copy.model.take_in(deepcopy(model), is_ours)
        for id, visit in copy.model.visits.items():
            if any(number == visit.number for _, number in choices) and id in voided_here:
                voided_there = model.visits[id].voided if id in model.visits else visit.voided
                copy.model.overruled_voids |= voided_here[id] ^ voided_there
        self._follow_backup(copy)
        return self.did("merged with a choice" if choices else "merged", folder.name, choices)

    def _take_in(self, station, copy, folder, model, choices, side):
        while True:
            try:
                return station.take_in(folder, choices=choices)
            except Unsettled as refusal:
                for conflict in refusal.conflicts:
                    kept = side if side in conflict.records else next(iter(conflict.records))
                    place = conflict.subject, conflict.visit
                    assert choices.get(place) != kept
                    choices[place] = kept
            except MusterError as refusal:
                if "changed separately" in str(refusal):
                    station.study.set_plan((folder / "plan.toml").read_text(), "AB", "To agree")
                    continue
                # A restored backup issues its later pseudonyms again.
                both = copy.model.living | model.living
                is_clash = len({person.subject for person in both}) < len(both)
                assert ("each registered" if is_clash else "opposite ways") in str(refusal)
                return self.did("merge refused")

    def _follow_backup(self, copy):
        """An erasure renews the backup, or lists it."""
        if copy.backed_up and copy.model.erased:
            with Station(copy.folder) as station:
                is_listed = copy.backup in out_of_reach.other_copies(station.study).values()
                is_renewed = (
                    station.study.heads_digest == backup.manifest.read(copy.backup).heads_digest
                )
            assert is_renewed or is_listed or copy.backed_up.erased == copy.model.erased
            if is_renewed:
                copy.backed_up = deepcopy(copy.model)
                self.check_folder(copy.backup, copy.backed_up)

    def back_up(self, copy):
        has_key = self.chance.random() < 0.5
        backup.back_up(copy.folder, copy.backup, with_key if has_key else backup.without_passphrase)
        copy.backed_up, copy.is_backup_current = deepcopy(copy.model), True
        self.check_folder(copy.backup, copy.backed_up)
        self.did("backed up", has_key)

    def restore(self, copy):
        """The station's disk has died, and with it what came after the backup."""
        if copy.backed_up:
            shutil.rmtree(copy.folder)
            shutil.copytree(copy.backup, copy.folder)
            copy.model, copy.history = deepcopy(copy.backed_up), []
            self.did("restored")

    def erase(self, copy):
        if person := self.someone(copy):
            with self.opened(copy) as station:
                erasure.erase(station.study, person.subject)
            copy.model.erase(person)
            self.did("erased", person.subject)
            self._follow_backup(copy)

    def mishap(self, copy):
        """One file is damaged or rolled back. Whatever is tried next, it must be mendable."""
        if self.chance.random() < 0.4:
            self.back_up(copy)
        good = copy.files()
        name = self.chance.choice(
            [*good, "study.db", "study.db", "vault/index.db", "vault/index.db"]
        )
        older = [files[name] for files in copy.history if files.get(name, good[name]) != good[name]]
        is_rollback = bool(older) and self.chance.random() < 0.6
        meant = who_did_what.meaning(copy.folder, name, with_local=not is_rollback)
        self._harm(copy.folder / name, self.chance.choice(older) if is_rollback else None)
        now = who_did_what.meaning(copy.folder, name, with_local=not is_rollback)
        is_sound = now == meant or (name == "vault/keys.json" and isinstance(now, str))
        self.did(
            "harmless mishap" if is_sound else "rolled back" if is_rollback else "damaged", name
        )
        assert is_verified(copy.folder) == is_sound
        if not is_sound:
            self._carry_on_unawares(copy)
            if self._repair(copy):
                return
        (copy.folder / name).write_bytes(good[name])
        if not is_sound and copy.backed_up:
            self.back_up_with_key(copy)

    def back_up_with_key(self, copy):
        backup.back_up(copy.folder, copy.backup, with_key)
        copy.backed_up = deepcopy(copy.model)
        self.check_folder(copy.backup, copy.backed_up)

    def _harm(self, file, older):
        data, how = bytearray(file.read_bytes()), self.chance.randrange(5)
        at, size = self.chance.randrange(len(data)), (16, 512, 4096)[how % 3]
        start = at if how == 0 else at - at % size
        size = min(size, len(data) - start)
        data[start : start + size] = bytes(size) if how == 0 else self.chance.randbytes(size)
        self.log.append(f"    harm {how} at {at}")
        if older is None and how == 4:
            file.unlink()
        else:
            file.write_bytes(older or (data[:at] if how == 3 else data))

    def _carry_on_unawares(self, copy):
        harmed = copy.files()
        with suppress(NeedsRepair), Station(copy.folder):
            pass
        assert copy.files().keys() == harmed.keys()
        if copy.backed_up:
            with suppress(NeedsRepair):
                how = self.chance.choice((with_key, backup.without_passphrase))
                backup.back_up(copy.folder, copy.backup, how)
                self.did("backed up unawares", how.__name__)
                assert how is not with_key

    def _repair(self, copy):
        """False if the good file is put back by hand instead."""
        harmed = copy.files()
        try:
            done = mending.repair(copy.folder, KEY, "AB")
        except MusterError as refusal:
            self.log.append(f"    {refusal}")
            assert not copy.is_backup_current and copy.files() == harmed
            if isinstance(refusal, mending.Incomplete) and self.chance.random() < 0.2:
                self._accept_loss(copy)
            return self.is_over
        assert done
        self.did("repaired", done)
        self._follow_repair(copy, done)
        return True

    def _follow_repair(self, copy, done):
        """A study.db that came from another station brings that station's work along."""
        line = next((line for line in done if line.startswith("study.db")), "")
        for other in self.copies:
            for folder, model in ((other.folder, other.model), (other.backup, other.backed_up)):
                if other is not copy and f"from {folder}/before-" in line:
                    assert findings(copy.folder).problems == []
                    self.is_over = True  # The model does not know that station's earlier state.
                elif other is not copy and f"from {folder}/" in line:
                    if "later rows" in line:
                        copy.model.take_in(deepcopy(model), is_ours=None)
                    else:
                        copy.model = deepcopy(model)
        if copy.backed_up and not self.is_over:
            self.back_up_with_key(copy)

    def _accept_loss(self, copy):
        """The sequence ends here, since the model does not know just what was lost."""
        self.did("accepted a loss", mending.repair(copy.folder, KEY, "AB", accept_loss=True))
        self.is_over, stored = True, who_did_what.read(copy.folder)
        assert findings(copy.folder).problems == []
        names = {
            p.subject: p.name
            for c in self.copies
            for p in c.model.people
            if p.subject in stored.subjects
        }
        names |= {person.subject: person.name for person in copy.model.living}
        assert all(stored.names[s] in ("", names[s]) for s in stored.subjects)
        assert not {p.name for p in copy.model.erased} - {p.name for p in copy.model.living} & set(
            stored.names.values()
        )
        kept = (copy.backed_up or Model()).samples().keys() & copy.model.samples().keys()
        assert kept <= stored.in_rows.keys() & {digest for digest, _ in stored.in_files}
        with Station(copy.folder) as station:
            if station.study.plan_file_differs:  # Its amendment was among the lost rows.
                station.study.record_plan_edit("AB", "Recorded again")
            (new,) = station.register()
            assert new not in {person.subject for person in copy.model.living}
            station.visit(new, *station.due()[:1])
        assert findings(copy.folder).problems == []


def play(seed, root):
    """Gives how often each thing happened."""
    lab = Lab(root, seed)
    try:
        lab.play()
    except BaseException as error:
        error.add_note("\n".join([f"Seed {seed}:", *lab.log]))
        raise
    return lab.tally


def main(first, count):
    hashlib.pbkdf2_hmac = functools.cache(hashlib.pbkdf2_hmac)
    tally, failed = Counter(), []
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as root:
            try:
                tally += play(seed, Path(root))
            except Exception:
                traceback.print_exc()
                failed.append(seed)
    print(f"{count - len(failed)} of {count} sequences ran clean. Failed: {failed}.", dict(tally))
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
