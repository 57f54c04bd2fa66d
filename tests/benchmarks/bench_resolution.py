"""Error rates of `muster offline` on the same prints at other resolutions, for docs/matchers.md.

Run `python -m tests.benchmarks.bench_resolution [CORPUS]...` from the repository's root.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from muster_station.store.study import create
from muster_station.user_files.corpus import list_corpus
from tests.support import needs
from tests.support.devices.scans import save_scan

PLAN = """
visits = [{ genuine = 1 }]
[systems.prints]
modality = "fingerprint"
source = "uru4500"
matcher = "nbis"
threshold = 25
"""
MUSTER = Path(sys.executable).with_name("muster")
MIXED = (385, 500, 1000)
FORMS = [(dpis, bits, True) for dpis in ((500,), (385,), (1000,), MIXED) for bits in (8, 12)]
FORMS += [(dpis, 8, False) for dpis in ((385,), (1000,), MIXED)]


def measure(corpus, dpis, bits, stated, scratch):
    """In a mixed corpus the resolutions take turns, and each finger starts with the next."""
    for who, (subject, paths) in enumerate(list_corpus(corpus).subjects.items()):
        for number, path in enumerate(paths):
            dpi = dpis[(who + number) % len(dpis)]
            save_scan(path, scratch / "corpus" / subject / path.name, dpi, bits, stated=stated)
    create(scratch / "study", PLAN)
    command = ["offline", scratch / "study", "--corpus", f"fingerprint={scratch / 'corpus'}"]
    return json.loads(subprocess.check_output([MUSTER, *command, "--json"]))["systems"]["prints"]


if __name__ == "__main__":
    for name in sys.argv[1:] or ("fvc2002_db1_b", "fvc2004_db1_b"):
        for dpis, bits, stated in FORMS:
            with tempfile.TemporaryDirectory() as scratch:
                found = measure(needs.data(f"samples/{name}"), dpis, bits, stated, Path(scratch))
            rates = {"fte": found["fte"]} | found["at_threshold"]
            shown = ", ".join(f"{key} {rates[key]['value']:.2%}" for key in ("fte", "fnmr", "fmr"))
            print(f"{name} {dpis=} {bits=} {stated=}: EER {found['eer']:.2%}, {shown}", flush=True)
