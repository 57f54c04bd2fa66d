"""How scores and labels are spelled."""

import re
from collections.abc import Iterable

from muster_station.user_files.tables import column_key

MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "#nv", "nan", "-nan", "null", "none", "fta"})

_NUMBER = re.compile(r"[-+−]?(inf(inity)?|[.,]?\d[\d.,'’\u00a0\u202f]*(e[-+]?\d+)?)", re.IGNORECASE)
_GARBLED = re.compile(
    r"#\S*[!?#]"  # A spreadsheet's error.
    r"|(\S+ )?[-+−]?\w?\d*[.,]\d\S*( \S+)?"  # A decimal number, with at most a word each side.
    r"|[-+−]?\d[\d\We]*",  # Digits and marks alone.
    re.IGNORECASE,
)
_WHOLE = re.compile(r"\+?(-?[01])([.,]0*)?")
_MATED = {"true", "yes", "target", "tgt", "mated", "genuine", "client", "same", "wahr", "vrai"}
_NON_MATED = {
    *("false", "no", "nontarget", "nonmated", "impostor", "imposter", "imp", "different"),
    *("falsch", "faux"),
}


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_score(cell: str) -> bool:
    """A number, or one of the ways of saying that there is none."""
    return is_number(cell) or cell.lower() in MISSING


def is_garbled(cell: str) -> bool:
    """Whether it looks like a damaged score, such as 0.5x, O.53 or #DIV/0!, and not a title."""
    return _GARBLED.fullmatch(cell) is not None and not is_number(cell)


def label_code(cell: str) -> int | None:
    """1 for mated, 0 or -1 for non-mated, and None for anything else."""
    if whole := _WHOLE.fullmatch(cell.replace("−", "-")):
        return int(whole[1])
    word = column_key(cell).replace("_", "")
    return 1 if word in _MATED else 0 if word in _NON_MATED else None


def are_labels(cells: Iterable[str]) -> bool:
    """Whether most are labels. A mistyped one is reported later, and does not change the layout."""
    known = [label_code(cell) is not None for cell in cells if cell]
    return sum(known) > 0.7 * len(known)
