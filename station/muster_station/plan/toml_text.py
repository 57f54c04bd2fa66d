"""A user's TOML as a table, within limits that no real plan or translation comes near.

A study parses its stored plans at every opening, so a limit here can never be lowered.
"""

import re
import sys
import tomllib
from pathlib import Path
from typing import Any

from muster_station.errors import MusterError
from muster_station.user_files.text import decode

LARGEST_BYTES = 2**20
MOST_VALUES = 50_000
DEEPEST = 32

# A closing quote is optional, so that no part of the text is searched twice.
_TEXT_OR_COMMENT = re.compile(
    r'''"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5} | "(?:[^"\\\n]|\\.)*+"?'''
    r"""| '''(?:[^']|'(?!''))*+'{0,5} | '[^'\n]*+'? | \#.*""",
    re.VERBOSE,
)
_LONG_KEY = re.compile(rf"(?:\.[\w \t-]*+){{{DEEPEST}}}")
_TOO_DEEP = f"It has keys or lists over {DEEPEST} levels deep. Is it the right file?"
_TOO_LARGE = "It has a whole number of over 300 digits. Look for a key that was held down."


class BadToml(MusterError):
    """The message does not name the file."""


def read_text(file: Path) -> str:
    if file.stat().st_size > LARGEST_BYTES:
        raise MusterError(f"{file} is over 1 MiB, the limit for its kind. Is it the right file?")
    try:
        return decode(file.read_bytes(), file)
    except MusterError:
        raise MusterError(f"{file} is not plain text. Save it as UTF-8 text.") from None


def parse(text: str) -> dict[str, Any]:
    if len(text) > LARGEST_BYTES:
        raise BadToml("It is over 1 MiB, which is the limit. Is it the right text?")
    # These come first, since tomllib takes gigabytes over one key of many parts.
    bare = _TEXT_OR_COMMENT.sub("x", text)
    if _LONG_KEY.search(bare):
        raise BadToml(_TOO_DEEP)
    if sum(map(bare.count, "=,[.")) > MOST_VALUES:
        raise BadToml(f"It has over {MOST_VALUES:,} keys and list entries. Is it the right file?")
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadToml(f"It is not valid TOML: {error}. {_syntax_hint(text)}") from None
    except RecursionError:
        raise BadToml(_TOO_DEEP) from None
    except ValueError:  # Python reads no whole number of over 4,300 digits.
        raise BadToml(_TOO_LARGE) from None
    _check(table, 0)
    return table


def _check(value: object, depth: int) -> None:
    if depth > DEEPEST:
        raise BadToml(_TOO_DEEP)
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise BadToml(_TOO_LARGE)
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            _check(part, depth + 1)


def _syntax_hint(text: str) -> str:
    if text.lstrip().startswith("```"):
        return "It was copied with its code fence: remove the lines of ``` around it."
    if "“" in text or "”" in text:
        return 'A word processor may have curled the quotes: use straight ones (").'
    return "Text needs quotes, a decimal a point, and a Windows path 'single quotes'."
