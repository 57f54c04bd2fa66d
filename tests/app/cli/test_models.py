import bz2
import dataclasses
import functools
import hashlib
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner

from muster_app.cli.main import main
from muster_drivers.matchers import models
from tests.support import needs

CONTENTS = {model.name: model.name.encode() * 5000 for model in models.MODELS}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MUSTER_MODELS", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def maker(tmp_path, monkeypatch):
    """A folder of small stand-in models, which a loopback server offers as the makers would."""
    folder = tmp_path / "maker"
    folder.mkdir()
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        stand_ins = []
        for model in models.MODELS:
            name, data = model.url.rpartition("/")[2], CONTENTS[model.name]
            (folder / name).write_bytes(bz2.compress(data) if name.endswith(".bz2") else data)
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            digest = hashlib.sha256(data).hexdigest()
            stand_ins.append(dataclasses.replace(model, url=url, sha256=digest))
        monkeypatch.setattr(models, "MODELS", stand_ins)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def fetch(*arguments):
    return CliRunner().invoke(main, ["models", "fetch", *map(str, arguments)])


def held(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*")}


def test_models_are_downloaded_once_and_again_if_damaged(home, maker):
    assert fetch().exit_code == 0
    assert held(home) == CONTENTS

    (home / "pretrained.pt").write_bytes(b"damaged")
    again = fetch()

    assert (again.exit_code, again.stderr.count("Downloading")) == (0, 1)
    assert held(home) == CONTENTS


def test_a_wrong_or_absent_download_fails_and_leaves_nothing(home, maker):
    (maker / "pretrained.pt").write_bytes(b"something else")
    (maker / f"{models.FACE_LANDMARKS.name}.bz2").unlink()

    result = fetch()

    assert result.exit_code == 1
    assert "pretrained.pt is damaged or is another version" in result.stderr
    assert "--from FOLDER" in result.stderr
    assert list(held(home)) == [models.FACE_NETWORK.name]


def test_a_folder_gives_what_it_has_and_the_rest_is_listed(home, maker):
    (maker / "below").mkdir()
    (maker / "pretrained.pt").rename(maker / "below" / "PRETRAINED.PT")
    (maker / "pretrained.pt").write_bytes(b"another project's")
    packed = maker / f"{models.FACE_LANDMARKS.name}.bz2"
    packed.write_bytes(packed.read_bytes()[:-30])

    result = fetch("--from", maker)

    assert result.exit_code == 0
    assert f"missing  {models.FACE_LANDMARKS.name}" in result.stdout
    assert held(home) == {n: CONTENTS[n] for n in ("pretrained.pt", models.FACE_NETWORK.name)}


def test_a_folder_with_no_model_fails(home, tmp_path):
    result = fetch("--from", tmp_path)
    assert result.exit_code == 1
    assert "holds none of the models" in result.stderr
    assert result.stdout.count("missing") == 3


def test_the_pinned_hashes_are_those_of_the_real_models(home):
    for package in ("face_recognition_models", "resemblyzer"):
        result = fetch("--from", needs.package(package))
        assert result.exit_code == 0
    assert result.stdout.count("ready") == 3
