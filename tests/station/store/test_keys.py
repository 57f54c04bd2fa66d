import os
import re
import select
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import keyring.core
import pytest
import sqlcipher3

from muster_app.operations import passphrase
from muster_station.store.backup import backup
from muster_station.store.erasure import erasure
from muster_station.store.folder import layout, staging
from muster_station.store.vault import keys
from muster_station.store.vault.vault import Vault, WrongPassphrase
from tests.support import needs
from tests.support.safekeeping import command, merged, plain_bytes
from tests.support.studies import PASSPHRASE

KEY_FORM = r"(?:[A-Z2-7]{4}-){7}[A-Z2-7]{4}"
NEW = 'it\'s a new one, "mit Ümlaut"'


def recovery_key_in(text):
    (found,) = re.findall(KEY_FORM, text)
    return found


def people(folder, secret):
    with closing(Vault(folder, secret)) as opened:
        return {s: (person, opened.files.held(s)) for s, person in opened.people().items()}


@pytest.fixture
def new_study(tmp_path):
    """The arguments that make a new study's vault."""
    (tmp_path / "roster.csv").write_text("name,age,gender\nTest Person,30,female\n")
    command("new", tmp_path / "study")
    return "crew", "import", tmp_path / "study", tmp_path / "roster.csv"


def test_no_recovery_key_goes_to_a_log_and_none_is_made_unseen(with_passphrase, new_study):
    folder = new_study[2]
    for arguments in (new_study, new_study, ("passphrase", folder, "--recovery-key")):
        said = command(*arguments).output
        assert not re.search(KEY_FORM, said) and "in a terminal" in said
        assert "sealed" not in (folder / layout.KEYS).read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")
def test_at_a_terminal_the_recovery_key_counts_once_it_is_typed_back(new_study):
    needs.linux("a pseudo-terminal")
    folder, (keyboard, terminal) = new_study[2], os.openpty()
    arguments = [sys.executable, "-m", "muster_app", *new_study]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    shown = ""

    def wait_for(prompt):
        nonlocal shown
        while not shown.endswith(prompt):
            assert select.select([keyboard], [], [], 60)[0], shown
            shown += os.read(keyboard, 4096).decode()
        shown += "."

    with subprocess.Popen(arguments, **streams, start_new_session=True) as process:
        try:
            for prompt in ("this study: ", "confirmation: "):
                wait_for(prompt)
                os.write(keyboard, f"{PASSPHRASE}\n".encode())
            wait_for("off): ")
            key = recovery_key_in(shown)
            os.write(keyboard, b"wrong\n")
            wait_for("off): ")
            with pytest.raises(WrongPassphrase):
                people(folder, key)
            os.write(keyboard, f"{key[-4:].lower()}\n".encode())
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    assert key.encode() not in plain_bytes(folder)
    assert people(folder, key.lower().replace("-", " ")) == people(folder, PASSPHRASE) != {}


def test_a_script_cannot_void_the_recovery_key_without_a_place_for_the_next(
    with_passphrase, station, tmp_path
):
    folder, key, taken = station.folder, keys.new_recovery_key(), tmp_path / "taken"
    keys.set_recovery_key(folder, station.study.vault.key, key)
    station.study.close()
    taken.write_text(key)
    places = folder / "key.txt", taken, tmp_path / "no" / "key.txt"
    for options in ((), *(("--key-file", place) for place in places)):
        assert command("passphrase", folder, *options, typed=f"{NEW}\n").exit_code == 1
    assert people(folder, taken.read_text()) == people(folder, PASSPHRASE)


@pytest.mark.parametrize("error", [OSError, RuntimeError, None])
def test_a_keyring_that_fails_or_forgets_counts_as_none(station, monkeypatch, error):
    def call(*arguments):
        if error:
            raise error

    ring = SimpleNamespace(set_password=call, get_password=call, persist="enterprise")
    monkeypatch.setattr(keyring.core, "_keyring_backend", ring)
    assert not passphrase.remember(station.study, PASSPHRASE) and ring.persist == "local machine"
    assert passphrase.open_unasked(station.study) is None


def test_a_forgotten_passphrase_is_replaced_in_the_study_and_its_backups(
    station, tmp_path, monkeypatch
):
    folder, before = station.folder, people(station.folder, PASSPHRASE)
    old_key = keys.new_recovery_key()
    keys.set_recovery_key(folder, station.study.vault.key, old_key)
    backup.back_up(folder, tmp_path / "backup")
    station.study.close()
    monkeypatch.setenv("MUSTER_PASSPHRASE", old_key)
    arguments = "passphrase", folder, "--key-file", tmp_path / "key.txt"
    assert "at least 8" in command(*arguments, typed="short\n").stderr
    assert not re.search(KEY_FORM, command(*arguments, typed=f"{NEW}\n").output)
    new_key = recovery_key_in((tmp_path / "key.txt").read_text())
    for copy in (folder, tmp_path / "backup"):
        assert people(copy, NEW) == people(copy, new_key) == before
        for old in (PASSPHRASE, old_key):
            with pytest.raises(WrongPassphrase):
                people(copy, old)


def test_the_passphrase_alone_opens_the_index_in_any_sqlcipher_tool(station):
    (station.folder / layout.KEYS).unlink()
    assert len(people(station.folder, PASSPHRASE)) == 3
    with closing(sqlcipher3.connect(station.folder / layout.INDEX)) as index:
        index.execute(f"PRAGMA key = '{PASSPHRASE}'")
        assert index.execute("SELECT count(*) FROM people").fetchone() == (3,)


@pytest.mark.parametrize(("steps", "opens"), [(0, PASSPHRASE), (1, PASSPHRASE), (2, NEW)])
def test_a_change_of_passphrase_that_is_cut_short_leaves_one_that_works(
    station, monkeypatch, steps, opens
):
    before, left = people(station.folder, PASSPHRASE), [staging.put_in_place] * steps
    monkeypatch.setattr(staging, "put_in_place", lambda *files: left.pop()(*files))
    with pytest.raises(IndexError):
        station.study.vault.change_passphrase(NEW)
    monkeypatch.undo()
    assert people(station.folder, opens) == before
    erasure.erase(station.study, station.subjects[0])
    assert not list(station.folder.rglob("index.new*"))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no POSIX modes")
def test_every_file_is_its_owners_alone_and_shows_no_name_pin_or_sample(station, tmp_path):
    study = station.study
    secrets = [text.encode() for p in study.vault.people().values() for text in vars(p).values()]
    study.note("note", "a private remark", subject=station.subjects[0])
    backup.back_up(station.folder, tmp_path / "disk" / "backup")
    merged(tmp_path / "merged", *station.split(tmp_path / "a", tmp_path / "b"))
    study.vault.change_passphrase(NEW)
    assert [path for path in tmp_path.rglob("*") if path.stat().st_mode & 0o077] == []
    everything = plain_bytes(tmp_path)
    for secret in (*secrets, b"private remark", PASSPHRASE.encode()):
        assert secret not in everything
    for subject in station.subjects:
        for digest in study.vault.files.held(subject):
            assert study.vault.files.get(subject, digest).data not in everything
