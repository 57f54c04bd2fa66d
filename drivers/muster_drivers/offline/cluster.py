"""The same jobs on a Dask cluster. Dask repeats those of a worker that is lost.

Samples go to the scheduler and on to its workers, which pass features to each other. So every
address that any of them listens at must be TLS, unless the user has allowed otherwise.
"""

import functools
import logging
import threading
import time
import warnings
from collections.abc import Iterable
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from muster_drivers.offline.pool import LocalPool, MatcherRecipe, ProcessSet, RunStopped
from muster_station.errors import MusterError, Unavailable

_CONNECT_S = 10
_POLL_S = 0.2
_WITHOUT_WORKERS_S = 60.0
_TLS = "tls://"


@dataclass(frozen=True)
class Scheduler:
    address: str
    allow_unencrypted: bool = False

    def __post_init__(self) -> None:
        # Even a scheduler on this machine may have workers elsewhere.
        self.require_tls("The scheduler is at", [self.address])

    def require_tls(self, who: str, addresses: Iterable[str]) -> None:
        plain = [address for address in addresses if not address.startswith(_TLS)]
        if plain and not self.allow_unencrypted:
            raise MusterError(
                f"{who} {plain[0]}, which is not a {_TLS} address, so samples could be read on "
                "the network. Set up the scheduler and every worker for TLS only. To accept the "
                'risk, add --send-samples-unencrypted, or tick "Send samples unencrypted".'
            )


class ClusterPool(LocalPool):
    is_cluster = True

    def __init__(self, recipe: MatcherRecipe, scheduler: Scheduler, stop: threading.Event) -> None:
        super().__init__(recipe, 1, stop)
        self._scheduler = scheduler
        self._working_s = time.monotonic()
        self._first_workers: set[str] = set()

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def share(self, value: object) -> object:
        # Unlike scattered data, a task's result is made again when its worker dies.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            task = functools.partial(_same, value)
            return self._client.submit(task, pure=False, workers=self._checked)

    def _connect(self) -> None:
        self._client = _client(self._scheduler.address)
        with ExitStack() as on_refusal:
            on_refusal.callback(self._client.close)
            try:
                listening = self._client.run_on_scheduler(_listening_at)
            except Exception as error:
                raise self._lost(error) from error
            self._scheduler.require_tls("The scheduler also listens at", listening)
            self._check()
            while not self._first_workers:
                if self._stop.wait(_POLL_S):
                    raise RunStopped
                self._check()
            on_refusal.pop_all()
        self._processes = self._client.submit(ProcessSet, self._recipe, pure=False)

    def _check(self) -> None:
        """Jobs go only to workers that were checked, since another may join at any moment."""
        try:
            threads: dict[str, int] = self._client.nthreads()
        except Exception as error:
            raise self._lost(error) from error
        self._scheduler.require_tls("A worker is at", threads)
        if threads:
            self.workers, self._checked = sum(threads.values()), list(threads)
            self._executor = self._client.get_executor(pure=False, workers=self._checked)
            self._first_workers = self._first_workers or set(threads)
        # A job waits for ever once all the workers that it may go to have left.
        if self._first_workers & threads.keys():
            self._working_s = time.monotonic()
        elif time.monotonic() - self._working_s > _WITHOUT_WORKERS_S:
            raise self._lost("its first workers have all left" if threads else "it has no workers")

    def _submit(self, method: str, *arguments: object) -> Future[Any]:
        try:
            return super()._submit(method, *arguments)
        except Exception as error:  # Dask's errors for a lost scheduler have no base in common.
            raise self._lost(error) from error

    def _first(self, futures: Any) -> Future[Any]:
        done = super()._first(futures)
        error = CancelledError("its jobs were cancelled") if done.cancelled() else done.exception()
        if error is not None and not isinstance(error, MusterError):
            raise self._lost(error) from error
        self._working_s = time.monotonic()
        return done

    def _lost(self, cause: object) -> MusterError:
        return MusterError(
            f"The cluster at {self._scheduler.address} cannot go on: {cause}. Check that its "
            "scheduler and workers are running and have this version of Muster, then run the "
            "command again to resume."
        )


def _client(address: str) -> Any:
    """It talks to the scheduler only, whatever Dask's configuration says."""
    try:
        from distributed import Client  # noqa: PLC0415 (optional)
    except ImportError as error:
        raise Unavailable(
            "--scheduler needs Dask. In Muster's source folder, run `pip install '.[cluster]'`."
        ) from error
    for name in ("distributed", "distributed.client"):  # It logs a traceback for each fault.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=_CONNECT_S, set_as_default=False, direct_to_workers=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        # Dask raises TypeError for TLS without certificates.
        cause = "no certificates are set" if isinstance(error, TypeError) else error
        advice = (
            "that Dask's settings ca-file, client.cert and client.key, under distributed.comm.tls, "
            "name the cluster's CA certificate, a certificate that it signed, and that one's key"
            if address.startswith(_TLS)
            else "that its address is written as tcp://HOST:PORT or tls://HOST:PORT"
        )
        raise MusterError(
            f"Muster cannot connect to a Dask scheduler at {address} ({cause}). No sample was "
            f"sent. Check that it is running, and {advice}."
        ) from error


def _listening_at(dask_scheduler: Any) -> list[str]:
    return [listener.listen_address for listener in dask_scheduler.listeners]


def _same(value: object) -> object:
    return value
