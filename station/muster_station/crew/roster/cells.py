"""One cell of a roster, from what people type to what the plan calls it."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from muster_station.crew import members
from muster_station.crew.roster.meanings import squeezed
from muster_station.errors import MusterError
from muster_station.plan.crew import DECLINED, HABITUATION, DemographicField

BLANKS = {"", "-", "--", "–", "—", "?", "n/a", "#n/a", "n.a."}
_UNKNOWN = {"na", "nan", "null", "unknown", "unbekannt"}
"""Blank too, except in a name or where the plan has such a choice."""
_SAME = (
    ("female", "f", "w", "woman", "weiblich", "frau"),
    ("male", "m", "man", "mannlich", "maennlich", "mann"),
    ("other", "o", "x", "d", "diverse", "divers", "nonbinary"),
    (
        DECLINED,
        "prefernottosay",
        "prefernottoanswer",
        "rathernotsay",
        "refused",
        "keineangabe",
        "ka",
    ),
    ("yes", "y", "true", "ja", "wahr"),
    ("no", "n", "false", "nein", "falsch"),
    ("left", "l", "lefthanded", "links"),
    ("right", "r", "righthanded", "rechts"),
    *zip(HABITUATION, ("nie", "selten", "monatlich", "wochentlich", "taglich"), strict=True),
)
_LANGUAGES = {"german": "de", "englisch": "en"}
_WHOLE = re.compile(r"([-+]?\d+)(?:[.,]0{1,2})?\s*(?:y|yrs?|years?|jahre)?", re.IGNORECASE)
_FRACTION = re.compile(r"(\d{1,3})[.,]\d+")
_INVISIBLE = re.compile(r"[\0-\x1f\x7f\xad\u200b\u200e\u200f\u2060\ufeff]")
_AS_TEXT = re.compile(r"=\"(.*)\"|'([+\d].*)")
_FAILED_FORMULA = re.compile(r"#[A-Z/0]+[!?]")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)


def tidy(cell: str) -> str:
    """Without odd spaces, invisible marks, and the = or ' that marks a number as text."""
    text = _INVISIBLE.sub("", " ".join(cell.split())).strip()
    if _FAILED_FORMULA.fullmatch(text):
        raise MusterError(f"A formula has failed here, with {text}. Mend it, or clear the cell.")
    if guarded := _AS_TEXT.fullmatch(text):
        text = guarded[1] or guarded[2] or ""
    return "" if text.casefold() in BLANKS else unicodedata.normalize("NFC", text)


def code(text: str) -> str:
    """An id or a contact. It stays text, so that its leading zeros stay."""
    if _ROUNDED.fullmatch(text):
        raise MusterError(
            f"A spreadsheet has rounded this to {text}. Format the column as text, and type it "
            "again."
        )
    return "" if text.casefold() in _UNKNOWN else re.sub(r"^(\d+)\.0$", r"\1", text)


def demographic(declared: DemographicField, text: str) -> str | int:
    """The value as it is stored, or "" if it is unknown."""
    if declared.kind == "choice":
        return _choice(text, declared.choices)
    if whole := _WHOLE.fullmatch(text):
        return members.demographic_value(declared, whole[1])
    try:
        return _choice(text, ())
    except MusterError:
        return members.demographic_value(declared, text[:60])


def completed_years(text: str) -> str:
    """Someone of 27.9 years is 27."""
    return found[1] if (found := _FRACTION.fullmatch(text)) else text


def habituation(text: str) -> str:
    return _choice(text, HABITUATION)


def language(text: str, languages: Mapping[str, str]) -> str:
    names = _LANGUAGES | {squeezed(name): code for code, name in languages.items()}
    names |= {squeezed(code): code for code in languages}
    for written in (text, re.split(r"[-_(]", text)[0]):  # "de-AT" is German.
        if found := names.get(squeezed(written)):
            return found
    if text.casefold() in _UNKNOWN:
        return ""
    raise MusterError(
        f"The study has no translation '{text[:60]}'. Choose from: {', '.join(languages)}."
    )


def _choice(text: str, choices: Sequence[str]) -> str:
    """The one choice that the text can mean. A code such as 1 or 2 is never guessed."""
    choices = list(dict.fromkeys((*choices, DECLINED)))
    word = squeezed(text)
    synonyms = next((same for same in _SAME if word in same), ())
    for fitting in (
        [choice for choice in choices if choice.casefold() == text.casefold()],
        [choice for choice in choices if _spelling(choice) == _spelling(text)],
        [choice for choice in choices if squeezed(choice) in synonyms],
    ):
        if len(fitting) == 1:
            return fitting[0]
    if text.casefold() in _UNKNOWN:
        return ""
    raise MusterError(f"'{text[:60]}' is not a choice. Write one of: {', '.join(choices)}.")


def _spelling(text: str) -> str:
    """Signs such as < and + stay, since "<30" is not "30+"."""
    return re.sub(r"(?<=\w)[\s_–-]+(?=\w)", " ", text.casefold())
