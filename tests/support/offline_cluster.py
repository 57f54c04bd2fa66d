"""A Dask cluster of separate processes, on the loopback address only."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.support import needs
from tests.support.devices.driving import until

_TLS = "DASK_DISTRIBUTED__COMM__TLS__"


def certificates(folder):
    """Makes a new CA's certificate and key, which every role uses. Gives Dask's settings."""
    needs.package("distributed")
    from distributed import Security

    made, cert, key = Security.temporary(), folder / "cert.pem", folder / "key.pem"
    cert.write_text(made.tls_ca_file)
    key.write_text(made.tls_client_key)
    settings = {f"{_TLS}CA_FILE": str(cert)}
    for role in ("CLIENT", "SCHEDULER", "WORKER"):
        settings |= {f"{_TLS}{role}__CERT": str(cert), f"{_TLS}{role}__KEY": str(key)}
    return settings


@dataclass
class Loopback:
    folder: Path
    settings: dict
    address: str = ""
    processes: list = field(default_factory=list)
    """The scheduler's, then each worker's."""

    def start(self, role, *options):
        shared = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *shared, *options]
        with (log := self.folder / f"{len(self.processes)}.log").open("w") as errors:
            env = os.environ | self.settings
            self.processes.append(
                subprocess.Popen(command, cwd=self.folder, stderr=errors, env=env)
            )
        return log

    def add_workers(self, count, *options):
        own = ["--no-nanny", "--nthreads=1", f"--local-directory={self.folder}", *options]
        logs = [self.start("worker", self.address, *own) for _ in range(count)]
        until(lambda: all("Registered to" in log.read_text() for log in logs), 60)


@contextmanager
def loopback_cluster(folder, workers=2, protocols="tcp", settings=None):
    """The scheduler listens with each of the protocols, which have commas between them."""
    needs.package("distributed")
    file, cluster = folder / "scheduler.json", Loopback(folder, settings or {})
    ports = ",".join("0" for _ in protocols.split(","))
    try:
        cluster.start(
            "scheduler", f"--protocol={protocols}", f"--port={ports}", f"--scheduler-file={file}"
        )
        until(lambda: file.exists() and file.read_text().endswith("}"), 60)
        cluster.address = json.loads(file.read_text())["address"]
        cluster.add_workers(workers)
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
