import pytest

from muster_station import children


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def write(source):
        (tmp_path / "guest.py").write_text(f"import os, sys, time\n{source}", encoding="utf-8")
        return "guest"

    return write


def test_a_child_gets_its_input_but_no_passphrase(module, monkeypatch):
    monkeypatch.setenv("MUSTER_PASSPHRASE", "secret")
    source = "print(input(), sys.argv[1], os.getenv('MUSTER_PASSPHRASE'), end='')"
    assert children.run(module(source), "Zoë", given=b"hello") == ("hello Zoë None".encode(), "")


def test_a_failure_is_the_childs_last_message(module):
    with pytest.raises(children.ChildFailed, match=r"^Łukasz is gone$"):
        children.run(module("print('first', file=sys.stderr); sys.exit('Łukasz is gone')"))


def test_a_child_that_hangs_is_ended(module):
    with pytest.raises(children.ChildFailed):
        children.run(module("time.sleep(1000)"), timeout_s=0.2)


def test_a_file_in_the_working_folder_is_not_run(tmp_path, monkeypatch):
    (tmp_path / "stray.py").touch()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(children.ChildFailed, match="No module named stray"):
        children.run("stray")
