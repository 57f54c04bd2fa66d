import re
import sys
from importlib.resources import files

import click
import platformdirs

from muster_station.errors import MusterError
from muster_station.store.folder import outputs


@click.command("shortcut")
def command() -> None:
    """Add Muster to this user's applications menu, on Linux."""
    if sys.platform != "linux":
        raise MusterError(f"This is for Linux. Make a shortcut to: {sys.executable} -m muster_app")
    shipped, data = files("muster_resources"), platformdirs.user_data_path()
    entry = (shipped / "muster.desktop").read_text(encoding="utf-8")
    made = {
        data / "icons/hicolor/scalable/apps/muster.svg": (shipped / "icons/muster.svg").read_text(),
        data / "applications/muster.desktop": entry.replace(
            "Exec=muster", f"Exec={_quoted(sys.executable)} -P -m muster_app"
        ),
    }
    marks = outputs.marked(b"StartupWMClass=Muster", b'rx="14" fill="#1c5ace"')  # Entry, icon.
    kind = outputs.Kind("Muster's shortcut", marks)
    for file in made:
        outputs.check(file, kind)
    for file, text in made.items():
        outputs.write(file, kind, text.encode())
        click.echo(file)


def _quoted(path: str) -> str:
    """As a desktop entry wants it: escaped once as an argument, and once more as a string."""
    argument = re.sub(r'["`$\\]', r"\\\g<0>", path)
    return '"{}"'.format(argument.replace("\\", "\\\\").replace("%", "%%"))
