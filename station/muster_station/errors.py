"""Errors that a user can act on. The command line and the windows show them without a traceback."""

CHECK = "check the study under Data, or with 'muster verify'"
REPAIR = "repair the study, in the station or with 'muster repair'"
"""Advice that serves both the window and the command line."""


class MusterError(Exception):
    """Says what happened, where, and what to do about it."""


class EquipmentFault(MusterError):
    """The lab's equipment failed. The transaction is void and is repeated."""


class Unavailable(EquipmentFault):
    """A driver cannot run on this machine: a library, a model or a permission is missing."""


class BadSetting(MusterError):
    """A driver was given a setting that it does not have, or a value that it cannot use."""


class SystemFailure(MusterError):
    """The system under test hung, died or answered nonsense. It counts against that system."""

    def __init__(self, message: str, *, hung: bool = False, log: str = "") -> None:
        super().__init__(message)
        self.hung = hung
        self.log = log


class Exhausted(MusterError):
    """A corpus has no sample left that this subject may present."""


class NeedsRepair(MusterError):
    """A file of the study is damaged, missing, or older than the others."""

    @property
    def fault(self) -> str:
        """The message without its last sentence, where that only advises a repair."""
        said, _, advice = str(self).rpartition(". ")
        return f"{said}." if REPAIR in advice else str(self)


class NeedsPassphrase(MusterError):
    """Something of a real person was kept out of an unprotected vault. Protect it, and repeat."""

    def __init__(self, what: str) -> None:
        super().__init__(f"A rehearsal needs a passphrase to hold {what}.")


class StorageFault(MusterError):
    """The study cannot be written just now. Nothing was saved, and the write can be tried again."""
