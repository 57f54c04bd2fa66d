"""How scores and labels are spelled."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import polars as pl

from muster_analysis.scores.layouts import Options
from muster_station.errors import MusterError
from muster_station.user_files.tables import column_key

ATTACK, MATED, BONA_FIDE = -2, 1, 2
"""Codes of labels. Non-mated is 0 or -1."""
MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "#nv", "nan", "-nan", "null", "none", "fta"})

_FLAGS = {
    **dict.fromkeys(("1", "true", "yes", "wahr", "vrai"), MATED),
    **dict.fromkeys(("0", "false", "no", "falsch", "faux", "zeroeffort"), 0),
    "-1": -1,
}
_WORDS = {
    **dict.fromkeys(("target", "tgt", "mated", "genuine", "client", "same"), MATED),
    **dict.fromkeys(("bonafide", "real", "live", "human", "licit"), BONA_FIDE),
    **dict.fromkeys(("nontarget", "nonmated", "impostor", "imposter", "imp", "different"), 0),
    **dict.fromkeys(("spoof", "spoofed", "attack", "fake"), ATTACK),
}
_WHOLE = re.compile(r"\+?(-?\d+)([.,]0*)?")
_NUMBER = re.compile(r"[-+−]?(inf(inity)?|[.,]?\d[\d.,'’\u00a0\u202f]*(e[-+]?\d+)?)", re.IGNORECASE)
_GARBLED = re.compile(
    r"#\S*[!?#]"  # A spreadsheet's error.
    r"|(\S+ )?[-+−]?\w?\d*[.,]\d\S*( \S+)?"  # A decimal number, with at most a word each side.
    r"|[-+−]?\d[\d\We]*",  # Digits and marks alone.
    re.IGNORECASE,
)
# 1,234 or 1.234: a decimal mark to some, and a thousands mark to others.
_AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{mark}'’\u00a0\u202f]\d{{3}})+([{decimal}]\d*)?$"


class Unreadable(MusterError):
    """Says what is wrong within a score file. The reader adds the file's name."""


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_decimal(cell: str) -> bool:
    return ("." in cell or "," in cell) and is_number(cell)


def is_score(cell: str) -> bool:
    """A number, or one of the ways of saying that there is none."""
    return is_number(cell) or cell.lower() in MISSING


def is_garbled(cell: str) -> bool:
    """Whether it looks like a damaged score, such as 0.5x, O.53 or #DIV/0!, and not a title."""
    return _GARBLED.fullmatch(cell) is not None and not is_number(cell)


@lru_cache(10_000)
def _word(cell: str) -> str:
    """A label without its case and punctuation, or a whole number without its decimals."""
    whole = _WHOLE.fullmatch(cell.replace("−", "-"))
    return whole[1] if whole else column_key(cell).replace("_", "")


def label_code(cell: str, options: Options | None = None) -> int | None:
    word = _word(cell)
    code = _WORDS.get(word, _FLAGS.get(word))
    if options and word in map(_word, options.attack_labels):
        return ATTACK
    if options and options.mated_label and cell:
        return MATED if word == _word(options.mated_label) else ATTACK if code == ATTACK else 0
    return code


def is_label(cell: str) -> bool:
    return label_code(cell) is not None


def is_label_word(cell: str) -> bool:
    """A word such as "target". Unlike 1 or "true", it cannot be an id or a flag."""
    return _word(cell) in _WORDS


def names_no_attack(cell: str) -> bool:
    """Whether this is what a column of attack species holds for a bona fide presentation."""
    return cell.lower() in MISSING or label_code(cell) == 0 or _WORDS.get(_word(cell), 0) > 0


def mostly(test: Callable[[str], bool], cells: Iterable[str], share: float = 0.7) -> bool:
    """A mistyped cell is reported later, and must not change the layout."""
    seen = Counter(filter(None, cells))
    return sum(count for cell, count in seen.items() if test(cell)) > share * seen.total()


def decimal_mark(text: pl.Series) -> str | None:
    """None where every comma could as well mark thousands."""
    if not text.str.contains(",", literal=True).any():
        return "."
    telling = text.filter(~text.str.contains(_AMBIGUOUS))
    commas = telling.str.contains(r"^[^,]*,[^.,]*$").sum()
    points = telling.str.contains(r"^[^.]*\.[^.,]*$|,.*,").sum()
    return None if commas == points == 0 else "," if commas > points else "."


def numbers(text: pl.Series, rows: pl.Series, decimal: str | None) -> pl.Series:
    """Scores in any spelling. An empty cell gives null, and a word for "missing" gives NaN."""
    if not (decimal := decimal or decimal_mark(text)):
        at = int(text.str.contains(",", literal=True).arg_true()[0])
        raise Unreadable(
            f"in row {rows[at]}, the comma in {text[at]} could mark decimals or thousands. "
            "Say which with --decimal comma or --decimal point."
        )
    other = "," if decimal == "." else "."
    values = text.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    odd = ((values.is_null() | text.str.contains(other, literal=True)) & (text != "")).arg_true()
    plain = text.gather(odd).str.strip_chars().str.replace("−", "-", literal=True)
    grouped = plain.str.contains(_GROUPED.format(mark=other, decimal=decimal))
    plain = plain.str.replace_all(f"[{other}'’\u00a0\u202f]", "").zip_with(grouped, plain)
    found = plain.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    wrong = found.is_null() | plain.str.contains(other, literal=True)
    for at in odd.filter(wrong & ~plain.str.to_lowercase().is_in(list(MISSING))):
        advice = "Leave a missing score empty, and delete rows that are not comparisons."
        if is_decimal(text[at]):
            advice = f"The decimal mark of this file is {decimal!r}: use it throughout."
        raise Unreadable(f"in row {rows[at]}, {text[at][:40]!r} is not a score. {advice}")
    return values.scatter(odd, found.fill_null(np.nan))
