"""The words on the subject's screen: the plan's own first, then a translation, then English."""

import fnmatch
import functools
import tomllib
from importlib.resources import files
from pathlib import Path

from muster_station.errors import MusterError
from muster_station.plan import toml_text
from muster_station.plan.model import Plan
from muster_station.plan.values import Text, in_language

FOLDER = "translations"
_SHIPPED = files("muster_resources") / FOLDER


def languages(folder: Path) -> dict[str, str]:
    """Each language's own name, by code: those shipped, and those in the study's folder."""
    names = [file.name for file in (*_SHIPPED.iterdir(), *(folder / FOLDER).glob("*.toml"))]
    codes = sorted({name.removesuffix(".toml") for name in fnmatch.filter(names, "[!.]*.toml")})
    return {code: _translation(folder, code).get("language", code) for code in codes}


def keys() -> list[str]:
    return list(_shipped("en"))


def untranslated(plan: Plan, folder: Path, language: str) -> list[str]:
    """The keys whose phrases subjects of this language would read in English."""
    given = _translation(folder, language) | plan.wording.get(language, {})
    return [key for key in keys() if key not in given]


class Wording:
    def __init__(self, plan: Plan, folder: Path, language: str) -> None:
        self.language = language
        own = plan.wording.get(language, {})
        self.phrases = _shipped("en") | _translation(folder, language) | own

    @classmethod
    def of_phrases(cls, language: str, phrases: dict[str, str]) -> "Wording":
        """For a post, which has no plan."""
        made = cls.__new__(cls)
        made.language, made.phrases = language, _shipped("en") | phrases
        return made

    def __call__(self, key: str, **values: object) -> str:
        text = self.phrases[key]
        for name, value in values.items():
            text = text.replace(f"{{{name}}}", str(value))
        return text

    def term(self, words: str) -> str:
        """A plan's term, such as "right index finger", translated if there is a translation."""
        return self.phrases.get(words.casefold().replace(" ", "_"), words)

    def of(self, text: Text) -> str:
        return in_language(text, self.language).strip()


@functools.cache
def _shipped(language: str) -> dict[str, str]:
    file = next((f for f in _SHIPPED.iterdir() if f.name == f"{language}.toml"), None)
    return tomllib.loads(file.read_text(encoding="utf-8")) if file else {}


def _translation(folder: Path, language: str) -> dict[str, str]:
    file = folder / FOLDER / f"{language}.toml"
    try:
        own = toml_text.parse(toml_text.read_text(file)) if file.exists() else {}
    except toml_text.BadToml as error:
        raise MusterError(f"{file} cannot be read. {error}") from error
    return _shipped(language) | {key.casefold(): str(text) for key, text in own.items()}
