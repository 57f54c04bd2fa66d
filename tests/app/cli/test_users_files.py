"""Translations and folder names as users really bring them."""

import os
import sys

import pytest
from click.testing import CliRunner

from muster_app.cli.main import main
from muster_app.operations.checks import advice
from muster_station.plan import wording
from muster_station.plan.load import parse_plan
from tests.support.studies import plan_text


def test_a_translation_ignores_case_and_hidden_files_and_its_gaps_are_named(tmp_path):
    plan, folder = parse_plan(plan_text("simulated")), tmp_path / "translations"
    folder.mkdir()
    for name in ("._fr.toml", ".DS_Store", "Thumbs.db", "desktop.ini"):
        (folder / name).write_bytes(b"\0\5\26\7")
    (folder / "fr.toml").write_text('Language = "Francais"\nwelcom = "Bienvenue"')
    assert wording.languages(tmp_path) == {"de": "Deutsch", "en": "English", "fr": "Francais"}
    (gap,) = (f.message for f in advice.warnings(plan, tmp_path) if "English" in f.message)
    assert f"fr.toml lacks {len(wording.keys()) - 1} key(s), such as 'welcome'" in gap


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems allow no such name.")
def test_a_folder_named_in_another_encoding_gives_a_message(tmp_path):
    study, out = str(tmp_path / "study"), tmp_path / os.fsdecode(b"M\xfcller.db")
    for arguments in (["new", "--template", "simulated"], ["simulate", "--subjects", "1"]):
        assert CliRunner().invoke(main, [*arguments, study]).exit_code == 0
    result = CliRunner().invoke(main, ["export", study, str(out)], catch_exceptions=False)
    assert (result.exit_code, out.exists()) == (1, False)
    assert "ller.db' is not valid text" in result.stderr
