"""The command line imports only what the command in hand needs."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"pydantic", "numpy", "PySide6", "muster_app.cli.commands.new"}),
        (["new", "--help"], {"numpy", "PySide6", "rich", "muster_drivers"}),
        (["crew", "list", "--help"], {"numpy", "PySide6", "typst", "muster_drivers"}),
    ],
)
def test_a_light_command_imports_nothing_heavy(arguments, unwanted):
    code = (
        "import sys; from muster_app.cli.main import main; "
        f"main({arguments}, standalone_mode=False); print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "Usage:" in done.stdout
    assert not unwanted & set(done.stderr.split())
