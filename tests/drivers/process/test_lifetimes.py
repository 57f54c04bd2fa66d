"""Nothing that a plug-in starts outlives it."""

import subprocess
import sys

import psutil
import pytest

from muster_drivers.process import host
from tests.support.devices.driving import children_of, is_running, until

PLUG_IN = """
import subprocess, sys
from muster_station.ports import Identity

class Vendor:
    def open(self):
        service = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
        return Identity(model=str(service.pid))
"""
STATION = """
import sys, time, pathlib
from muster_drivers.process import host
system = host.Remote(host.python_plug_in("system", "vendor.py:Vendor", {}, pathlib.Path.cwd()))
print(system.open().model, flush=True)
time.sleep(120)
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "vendor.py").write_text(PLUG_IN)
    return tmp_path


@pytest.mark.parametrize("crashes", [False, True])
def test_a_plug_in_s_service_ends_with_it(folder, crashes):
    with host.Remote(host.python_plug_in("system", "vendor.py:Vendor", {}, folder)) as system:
        service = int(system.open().model)
        assert is_running(service)
        if crashes:
            psutil.Process(system.supervisor.pid).kill()
            until(lambda: not is_running(service))
    until(lambda: not is_running(service))


def test_a_plug_in_and_its_service_end_with_a_killed_station(folder):
    with subprocess.Popen([sys.executable, "-c", STATION], cwd=folder, stdout=subprocess.PIPE) as s:
        started = [int(s.stdout.readline()), *children_of(s.pid)]
        s.kill()
    until(lambda: not any(map(is_running, started)))
