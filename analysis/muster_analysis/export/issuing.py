"""How an export or a report leaves the study: checked, logged, and without drivers' secrets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from muster_station.store.checks import verify
from muster_station.store.folder import outputs
from muster_station.store.records import issued
from muster_station.store.records.records import Records
from muster_station.user_settings import login_name

_LOGIN = re.compile(r"(?<=://)[^/\s\"']+(?=@)")
_NAME = (
    r"(?:password|passwd|pwd|passphrase|secret|token|credentials?|authorization"
    r"|(?:api|access|secret|private|licen[cs]e|subscription|auth)[_-]?key)"
)
_QUOTED = r'"{3}[\s\S]*?"{3,5}|' + r"""'{3}[\s\S]*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'"""
_SECRET = re.compile(
    rf"""({_NAME}["']?\s*=\s*|--[\w-]{{0,30}}{_NAME}["'],\s*(?=["']))({_QUOTED}|[^\s"'&,}}]+)""",
    re.IGNORECASE,
)
_IN_A_COMMAND = re.compile(
    rf"""(--[\w-]{{0,30}}{_NAME},? +|authorization: *\w+ +)[^\s"'\\]+""", re.IGNORECASE
)


def without_secrets(plan_text: str) -> str:
    """A driver's settings may hold a camera's login or a service's key."""
    hidden = _SECRET.sub(
        lambda m: m[1] + ('"***"' if " " in m[1] or m[2][0] in "\"'" else "***"), plan_text
    )
    return _LOGIN.sub("***", _IN_A_COMMAND.sub(r"\1***", hidden))


@dataclass(frozen=True)
class Issued:
    paths: tuple[Path, ...]
    remarks: tuple[str, ...] = ()
    """What the user should know of them."""


def issue(
    snapshot: Records,
    made: Sequence[tuple[Path, Path, outputs.Kind]],
    what: str,
    operator: str | None = None,
) -> Issued:
    """Log each draft, and move it to its place. `made` holds the draft, the place and the kind."""
    verify.check_records(snapshot)
    for _, out, kind in made:
        outputs.check(out, kind)
    waiting = None
    for draft, out, kind in made:
        waiting = issued.log(snapshot, out, what, operator or login_name())
        outputs.place(draft, out, kind)
    remark = (
        f"The study cannot be written, so this is logged in {waiting}. "
        "The study takes it in when it is next opened on this computer."
    )
    return Issued(tuple(out for _, out, _ in made), (remark,) if waiting else ())
