"""The calls to Windows that Python's library lacks. Only Windows imports this."""

import ctypes
import struct
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from ctypes import c_void_p
from typing import Any

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = c_void_p
_native = ctypes.WinDLL("ntdll")
_CREATE_SUSPENDED = 0x4
_EXTENDED_LIMITS = 9
_KILL_ON_CLOSE = struct.pack("16xI124x", 0x2000)
"""A 64-bit JOBOBJECT_EXTENDED_LIMIT_INFORMATION with that one flag."""


class JobProcess(subprocess.Popen[bytes]):
    """A child in a job of its own, which also holds whatever the child starts.

    Windows ends a job when its last handle closes, so also when this process is killed.
    """

    def __init__(self, program: Sequence[str], **options: Any) -> None:
        # It stays suspended until it is in the job, so that no child of its own can escape.
        flags = subprocess.CREATE_NO_WINDOW | _CREATE_SUSPENDED
        super().__init__(program, creationflags=flags, **options)
        job, handle = c_void_p(_kernel.CreateJobObjectW(None, None)), c_void_p(self._handle)
        self._end_job = weakref.finalize(self, _kernel.CloseHandle, job)
        size = len(_KILL_ON_CLOSE)
        if not (
            _kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, _KILL_ON_CLOSE, size)
            and _kernel.AssignProcessToJobObject(job, handle)
        ):
            error = ctypes.WinError(ctypes.get_last_error())
            self.kill()
            raise error
        _native.NtResumeProcess(handle)
        threading.Thread(target=self._end_with_child, daemon=True, name="muster-job").start()

    def _end_with_child(self) -> None:
        """Its own children may hold its pipes open, which would hide a crash."""
        self.wait()
        self._end_job()

    def kill(self) -> None:
        super().kill()
        self._end_job()


def has_long_paths() -> bool:
    """Whether an administrator has allowed paths of over 259 characters."""
    ask = getattr(_native, "RtlAreLongPathsEnabled", None)
    return ask is not None and bool(ask() & 0xFF)
