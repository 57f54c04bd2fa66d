"""Tells an answer from text that only holds its place."""

import re
import tomllib
from functools import cache

from muster_station.plan.declarations import StudyDeclarations, SystemDeclarations
from muster_station.plan.templates import part_text

_PUT_OFF = (
    r"to ?do|tb[acd]|t b [acd]|fix ?me|placeholder|pending|later|to (come|follow)|"
    r"to be (added|announced|completed|confirmed|decided|defined|determined|done|written)"
)
_NOT_SAID = (
    r"n a|na|not applicable|unknown|no answer|(i |we )?(do not|don t) know( yet)?|not yet|"
    r"(not (yet )?|un)(answered|decided|declared|defined|determined|known|specified|stated)( yet)?"
)
_POINTS_NOWHERE = (
    r"ditto|idem|(the )?same|"
    r"(see|cf|as|same as|as (described|stated)) (above|below|before|earlier|previous|attached)"
)
_WHOLE = re.compile(
    rf"({_PUT_OFF}|{_NOT_SAID}|{_POINTS_NOWHERE}|"
    r"test|text|dummy|foo|bar|asdf|blah|fill (this |me )?in( later)?|your (text|answer) here|"
    r"(?P<letter>[a-z])(?P=letter)*)( \d+)?"
)
# Brackets also hold honest text, such as "[UK]", "[lux]", "[pause]" or "Say [your name]".
_SLOT = (
    r"(?!your name\W)([a-z]+[ _])?(name|date)|[a-z ]+ here|(insert|describe|specify)[a-z ]*|"
    r"what|who|when|where|why|how( [a-z]+)?|number|value|lab|company|supplier|operator|address|"
    r"place|model|version|device|description|details|reason"
)
_MARKER = re.compile(
    rf"""(?x) \b(TODO|XXX+)\b | (?i:\b(tbd|fixme)\b|lorem\ ipsum)
    | (?<![\w-])(XX|xx+|20XX|20xx)(?![\w-]|\ [A-Z][a-z])  # Not the street "Via XX Settembre".
    | (?<!\S)(_{{2,}}|\?{{2,}})(?!\w) | ^[XxN?]\ (m2|m²|lux|lx)(?!\w)
    | (?i-x:^({_PUT_OFF}) *([:(\[–—]|- )|^(todo|to do)-|[(\[]({_PUT_OFF})[)\]]$)
    | (?i-x:[<\[{{] ?({_SLOT}) ?[>\]}}])"""
)
_BRACKETED = re.compile(r"<[^<>]*>|\[[^\[\]]*\]|\{+[^{}]*\}+")
_SHORTEST_SAMPLE_WORDS = 5


def is_placeholder(text: str) -> bool:
    """Empty text is no placeholder. "None" and "Nothing" are answers."""
    text, plain = text.strip(), _plain(text)
    marked = _WHOLE.fullmatch(plain) or _MARKER.search(text) or _BRACKETED.fullmatch(text)
    return bool(text) and (not plain or bool(marked) or plain in _questions())


def is_from_the_demo(text: str) -> bool:
    """Its shortest answers, such as "There is no supplier", may be anyone's."""
    return _plain(text) in _demo_answers()


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


@cache
def _questions() -> set[str]:
    asked = (StudyDeclarations.questions(), SystemDeclarations.questions())
    return {_plain(question) for questions in asked for question in questions.values()}


@cache
def _demo_answers() -> set[str]:
    demo = tomllib.loads(part_text("demo"))
    answers = [
        a for part in (demo, *demo["systems"].values()) for a in part["declarations"].values()
    ]
    texts = (_plain(a if isinstance(a, str) else "".join(a.values())) for a in answers)
    return {text for text in texts if len(text.split()) >= _SHORTEST_SAMPLE_WORDS}
