"""Tells an answer from text that only holds its place."""

import re
import tomllib
from functools import cache

from muster_station.plan.declarations import StudyDeclarations, SystemDeclarations
from muster_station.plan.templates import part_text

_WHOLE = re.compile(
    r"(to do|todo|tb[acd]|t b [acd]|n a|na|not applicable|unknown|fix ?me|placeholder|pending|"
    r"later|test|text|dummy|foo|bar|asdf|blah|fill (this |me )?in( later)?|your (text|answer) here|"
    r"to be (added|announced|completed|confirmed|decided|defined|determined|done|written)|"
    r"(?P<letter>[a-z])(?P=letter)*)( \d+)?"
)
_MARKER = re.compile(r"\b(TODO|TBD|FIXME|XXX+)\b|(?i:^(todo|to do|tbd|fixme) ?[:-]|lorem ipsum)")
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
