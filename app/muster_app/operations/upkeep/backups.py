"""Backups. The window makes them in a process of their own, so that they slow no visit."""

import os
import subprocess
import sys
import threading
from pathlib import Path

from muster_app.operations import access, passphrase
from muster_station import children
from muster_station.errors import MusterError
from muster_station.store.backup import backup
from muster_station.store.db import schema
from muster_station.store.folder import copies, layout
from muster_station.store.study import Study
from muster_station.store.vault.keys import Key


def make(folder: Path, out: Path, *tried: Key) -> backup.Backup:
    """Back up in this process. The vault is checked first if it opens without a question."""
    return backup.back_up(folder, out, lambda study: passphrase.vault_if_at_hand(study, *tried))


def forget(folder: Path, copy: Path) -> None:
    """Note that a copy has been destroyed, so that erasures stop looking for it."""
    access.require_at(folder, "erase")
    if copies.find(folder, copy) is None:
        raise MusterError(f"{folder} knows of no copy in {copy}.")
    copies.forget(folder, copy)


def forget_destroyed(folder: Path, copy: Path) -> None:
    access.require_at(folder, "erase")
    known = copies.find(folder, copy)
    if (copy / schema.DATABASE).exists() and not (known and known.away):
        raise MusterError(f"{copy} is still there. Delete it first.")
    copies.forget(folder, copy)


def after_visit(study: Study) -> list[str]:
    """Back up to the plan's folder, if it names one. Gives the backup's remarks."""
    if not (out := backup.automatic_folder(study)):
        return []
    if not out.parent.parent.is_dir():
        raise MusterError(f"{out.parent} is not there. Connect its disk.")
    return back_up(study.folder, out, passphrase.for_child(study))


def into(study: Study, picked: Path) -> tuple[Path, list[str]]:
    """Back up to `picked`, or to a new folder in it if it holds other things. Gives the folder."""
    usable = layout.is_vacant(picked) or (picked / layout.MANIFEST).exists()
    out = picked if usable else picked / backup.folder_name(study)
    return out, back_up(study.folder, out, passphrase.for_child(study))


def back_up(folder: Path, out: Path, key: bytes) -> list[str]:
    """Back up in a child process, and give its remarks. The key goes through a private pipe."""
    command, pipe = children.command(__name__, str(folder), str(out)), subprocess.PIPE
    with children.start(command, bufsize=0, stdin=pipe, stderr=pipe) as process:
        assert process.stdin is not None and process.stderr is not None
        process.stdin.write(key)
        said = process.stderr.read().decode(errors="replace").splitlines()
        if process.wait():
            raise MusterError(said[-1] if said else "The backup was cut short.")
        return said


def _exit_with_station() -> None:
    """The pipe closes when the station dies. A backup that is cut short does no harm."""
    os.read(0, 1)
    os._exit(1)


def _main(folder: Path, out: Path) -> str | None:
    keys = passphrase.from_parent(sys.stdin.buffer.readline())
    threading.Thread(target=_exit_with_station, daemon=True).start()
    try:
        made = make(folder, out, *keys)
        sys.stderr.writelines(f"{remark}\n" for remark in made.remarks)
        return next(iter(made.problems), None)
    except MusterError as error:
        return str(error)
    except OSError as error:
        return f"{error.filename or out}: {error.strerror}."


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1]), Path(sys.argv[2])))
