import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import needs

ROOT = Path(__file__).parents[1]


def pip(*arguments):
    offline = ["--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", *arguments, *offline], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo_away_from_the_checkout(tmp_path, source):
    site = tmp_path / "site"
    if source == "wheel":
        pip("wheel", ROOT, "--wheel-dir", tmp_path)
        pip("install", *tmp_path.glob("*.whl"), "--target", site, "--no-compile")
    else:
        needs.tool("git")
        pip("install", f"git+{ROOT.as_uri()}", "--target", site, "--no-compile")
    options = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site)}, "text": True}
    where = "import muster_app, muster_resources as r; print(muster_app.__file__, r.__file__)"
    assert subprocess.check_output([sys.executable, "-c", where], **options).count(str(site)) == 2
    demo = [site / "bin" / "muster", "demo", "study", "--headless", "--subjects", "2"]
    printed = subprocess.check_output(demo, **options)
    assert "GFAR" in printed and "rehearsal" in printed.casefold()
    assert str(tmp_path / "study") in printed
