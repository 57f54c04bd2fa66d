"""The studies that a released Muster made, unpacked for a test."""

import json
import tarfile

from tests.support.needs import ROOT

RECOVERY_KEY = "AAAA-BBBB-CCCC-DDDD-EEEE-FFFF-GGGG-HHHH"


def format_1(root):
    """Gives what that release read from each study, by the name of its folder in `root`."""
    with tarfile.open(ROOT / "tests/fixtures/format-1/studies.tar.xz") as archive:
        archive.extractall(root, filter="data")
    for note in root.glob("*/copies/*.json"):  # They were made in another place.
        note.write_text(note.read_text().replace("/srv/lab", root.as_posix()))
    return json.loads((root / "expected.json").read_text())
