"""The backup after each visit, in a process of its own so that it takes no time from the next."""

import os
import subprocess
import sys
import threading
from pathlib import Path

from muster_app.operations import passphrase
from muster_station.errors import MusterError
from muster_station.store.backup import backup
from muster_station.store.folder import layout
from muster_station.store.study import Study


def after_visit(study: Study) -> list[str]:
    """Gives what was left out, as `back_up` does."""
    if not (out := backup.automatic_folder(study)):
        return []
    if not out.parent.parent.is_dir():
        raise MusterError(f"{out.parent} is not there. Connect its disk.")
    return back_up(study.folder, out, passphrase.for_child(study))


def into(study: Study, picked: Path) -> tuple[Path, list[str]]:
    """People pick the disk, and expect a folder to be made on it. Gives that folder too."""
    usable = layout.is_vacant(picked) or (picked / layout.MANIFEST).exists()
    out = picked if usable else picked / backup.folder_name(study)
    return out, back_up(study.folder, out, passphrase.for_child(study))


def back_up(folder: Path, out: Path, key: bytes = b"\n") -> list[str]:
    """Waits for the backup, and gives its remarks. No other program sees the key in its pipe."""
    with subprocess.Popen(
        [sys.executable, "-P", "-X", "utf8", "-m", __name__, str(folder), str(out)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={name: value for name, value in os.environ.items() if "PASSPHRASE" not in name},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as process:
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
        made = backup.back_up(folder, out, lambda study: passphrase.vault_if_at_hand(study, *keys))
        sys.stderr.writelines(f"{remark}\n" for remark in made.remarks)
        return next(iter(made.problems), None)
    except MusterError as error:
        return str(error)
    except OSError as error:
        return f"{error.filename or out}: {error.strerror}."


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1]), Path(sys.argv[2])))
