"""Finishes the folder that the setup program installs: commands, licences and an icon."""

import json
import shutil
import sys
from importlib import metadata
from pathlib import Path

from PIL import Image
from PySide6.QtGui import QImageReader

_ICON = Path(__file__).parents[2] / "resources/muster_resources/icons/muster.svg"
_LICENCE_NAMES = ("licen", "copying", "notice", "authors")
_COMMANDS = {
    "muster": ['"%~dp0..\\python\\python.exe" -P -m muster_app %*'],
    "muster-python": ['"%~dp0..\\python\\python.exe" %*'],
    # Muster's own versions are constraints, so that a vendor's package cannot replace one.
    "muster-add": [
        '"%~dp0..\\python\\python.exe" -P -m pip install --no-warn-script-location '
        '--prefix "%~dp0..\\vendor" --constraint "%~dp0..\\python\\versions.txt" %*'
    ],
    "muster-prompt": ['set "PATH=%~dp0;%PATH%"', 'cd /d "%USERPROFILE%"', "call muster --help"],
}
# With this, the packages of the user's other Pythons cannot come before Muster's.
_SEARCH_PATH = "DLLs\nLib\nLib/site-packages\n../vendor/Lib/site-packages\nimport site\n"
_VENDOR_PATH = "import site, sys; site.addsitedir(sys.prefix + '/../vendor/Lib/site-packages')\n"


def finish(stage: Path) -> None:
    python = stage / "python"
    site = python / "Lib/site-packages"
    wheels = sorted(metadata.distributions(path=[str(site)]), key=lambda w: w.name.casefold())
    _collect_licences(python, wheels, stage / "licences")
    (python / "versions.txt").write_text("".join(f"{w.name}=={w.version}\n" for w in wheels))
    (python / "python311._pth").write_text(_SEARCH_PATH)
    (site / "vendor.pth").write_text(_VENDOR_PATH)
    (stage / "bin").mkdir()
    for name, lines in _COMMANDS.items():
        text = "\r\n".join(["@echo off", *lines, ""])
        (stage / f"bin/{name}.cmd").write_text(text, newline="")
    _draw_icon(python / "muster.ico")
    # These name the building computer's folders and download addresses, or are only for debugging.
    shutil.rmtree(python / "conda-meta")
    for file in (*python.rglob("*.pdb"), *site.glob("*.dist-info/direct_url.json")):
        file.unlink()


def _collect_licences(python: Path, wheels: list[metadata.Distribution], out: Path) -> None:
    listed: list[tuple[str, str, str, list[Path]]] = []
    for record in sorted(python.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        texts = Path(package["extracted_package_dir"], "info/licenses").rglob("*")
        listed.append((package["name"], package["version"], package["license"], list(texts)))
    for wheel in wheels:
        fields = wheel.metadata
        classes = [c.rpartition(" :: ")[2] for c in fields.get_all("Classifier", []) if "Lic" in c]
        stated = fields["License-Expression"] or ", ".join(classes) or fields["License"] or ""
        named = (f for f in wheel.files or () if f.name.casefold().startswith(_LICENCE_NAMES))
        texts = [Path(str(f.locate())) for f in named if f.suffix not in (".py", ".pyi")]
        listed.append((wheel.name, wheel.version, stated.partition("\n")[0], texts))
    out.mkdir()
    lines = [f"{name} {version}: {licence or 'not stated'}" for name, version, licence, _ in listed]
    (out / "index.txt").write_text("\r\n".join([*lines, ""]), encoding="utf-8", newline="")
    for name, _, _, files in listed:
        if texts := [file.read_bytes() for file in files if file.is_file()]:
            (out / f"{name}.txt").write_bytes(b"\n\n".join(texts))
    # Qt's wheels carry no text of the LGPL, which extends the GPL.
    for name in ("LGPL-2.1", "LGPL-3", "GPL-3"):
        shutil.copy(f"/usr/share/common-licenses/{name}", out / f"{name}.txt")


def _draw_icon(out: Path) -> None:
    reader = QImageReader(str(_ICON))
    reader.setScaledSize(reader.size() * (256 / reader.size().width()))
    Image.fromqimage(reader.read()).save(out)


if __name__ == "__main__":
    finish(Path(sys.argv[1]))
