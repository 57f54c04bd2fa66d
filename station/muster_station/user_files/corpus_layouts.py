"""The table of ways in which a corpus's paths say whose sample each file is."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from muster_station.errors import MusterError
from muster_station.user_files.tables import id_key

_ANYWHERE = r"^(?:.*/)?"
_SIDE = r"(?:left|right|l|r)"
_PART = r"(?:thumb|index|middle|ring|little|eye|iris)"
_MOST = 0.8
"""The share of the files that a named layout must fit."""


class Owner(NamedTuple):
    subject: str
    characteristic: str = ""
    """Which finger or eye, where the path says."""
    database: str = ""


@dataclass(frozen=True)
class Layout:
    description: str
    pattern: str
    """Searched for in a path below the corpus, written with "/". Its groups are `Owner`'s."""
    companions: tuple[str, ...] = ()
    """The endings of files that belong beside its samples."""

    def owners(self, paths: Collection[str]) -> dict[str, Owner]:
        """For each path that fits."""
        pattern, found = re.compile(self.pattern, re.IGNORECASE), {}
        for path in paths:
            if match := pattern.search(path):
                named = match.groupdict("")
                if subject := named.get("subject", match[1] if pattern.groups else match[0]):
                    part = named.get("characteristic", "").casefold()
                    found[path] = Owner(subject, part, named.get("database", ""))
        return found


BY_FOLDER = Layout("one folder for each person", r"^([^/]+)/[^/]+$")
_FVC_NAME = r"(?P<subject>\d{1,3})_\d{1,2}\.\w+$"
_FVC = Layout("FVC's names, such as 101_1.tif", f"^{_FVC_NAME}")
LAYOUTS = (
    _FVC,
    Layout("VoxCeleb's folders", rf"{_ANYWHERE}(?P<subject>id\d{{5}})/[^/]+/\d+\.\w+$"),
    Layout(
        "CASIA's first iris folders",
        r"^(?P<database>.*/)?(?P<subject>\d+)/(\d)/(?P=subject)_\3_\d\.(bmp|jpg|png)$",
    ),
    Layout(
        "LibriSpeech's folders",
        rf"{_ANYWHERE}(?P<subject>\d+)/(\d+)/(?P=subject)[-_]\2[-_][^/]+$",
        (".txt", ".tsv"),
    ),
    Layout(
        "TIMIT's folders",
        rf"{_ANYWHERE}(?P<subject>[fm][a-z]{{3}}\d)/s[aix]\d+\.[^/]+$",
        (".phn", ".txt", ".wrd"),
    ),
    Layout(
        "CASIA's iris folders",
        r"^(?P<database>.*/)?(?P<subject>\d+)/(?P<characteristic>[lr])/s\d+[lr]\d+\.\w+$",
    ),
    Layout(
        "CASIA's fingerprint folders",
        r"^(?P<database>.*/)?(?P<subject>\d+)/(?:[lr]/)?\d+_(?P<characteristic>[lr]\d)_\d+\.\w+$",
    ),
    Layout(
        "one folder for each person, and in it one for each finger or eye",
        rf"^(?P<subject>[^/]+)/(?P<characteristic>{_SIDE}(?:[ _-]?{_PART})?)/[^/]+$",
    ),
    Layout(
        "one folder for each person, with the finger or eye in each file's name",
        rf"^(?P<subject>[^/]+)/(?:[^/]*[\d _-])?(?P<characteristic>{_SIDE}[ _-]?{_PART})[^/]*$",
    ),
)
_SUGGESTED = (
    r"^([^/]+)/",  # The first folder.
    r"([^/]+)/[^/]+$",  # The last folder.
    r"([^/_.-]+)[_.-][^/]*$",  # The first word of the file's name.
    r"[_-]([^/_.-]+)[^/]*$",  # Its second word.
)


def given(subject_from: str) -> Layout:
    try:
        re.compile(subject_from)
    except (re.error, OverflowError, RecursionError) as error:
        raise MusterError(
            f"'{subject_from}' is not a regular expression ({error}). Put brackets around the "
            r"part of a path that names the person, as in '(\d+)_'."
        ) from error
    return Layout(f"people named by '{subject_from}'", subject_from)


def recognise(folder: Path, paths: Sequence[str], *, is_audio: bool) -> Layout:
    """It stops where the paths do not say who is who, or could be read in two ways."""
    # A recording may have a name like FVC's, for a digit and a take.
    for layout in (one for one in LAYOUTS if not (is_audio and one is _FVC)):
        owners = layout.owners(paths)
        if len(owners) >= _MOST * len(paths):
            if len(databases := sorted({owner.database for owner in owners.values()})) > 1:
                raise _several(folder, databases)
            return layout
    filed = BY_FOLDER.owners(paths)
    tops = {path.partition("/")[0] for path in paths if "/" in path}
    loose = sum("/" not in path for path in paths)
    if 2 * len({owner.subject for owner in filed.values()}) <= len(tops) or loose > len(filed):
        raise MusterError(
            f"The paths in {folder}, such as {paths[len(paths) // 2]}, do not say whose sample "
            f"each file is. Make one folder for each subject, or {advice(paths)}"
        )
    if not is_audio and (databases := _fvc_databases(filed)):
        raise _several(folder, databases)
    if alike := respellings(filed.values()):
        raise MusterError(
            f"The folders {' and '.join(min(alike.items()))} in {folder} may be one person's. If "
            "they are, add --subject-from '^([^/]+)/', which joins them. If not, rename one."
        )
    return BY_FOLDER


def respellings(owners: Iterable[Owner]) -> dict[str, str]:
    """The first spelling of each name that differs from it only in case or leading zeros."""
    first: dict[str, str] = {}
    names = dict.fromkeys(owner.subject for owner in owners)
    return {name: to for name in names if (to := first.setdefault(id_key(name), name)) != name}


def advice(paths: Sequence[str]) -> str:
    lines = [
        "name the person's part of a path with --subject-from REGEX ('Subject from' in the "
        "window, subject_from in a plan). For example:"
    ]
    for pattern in _SUGGESTED:
        if people := sorted({owner.subject for owner in given(pattern).owners(paths).values()}):
            lines.append(f"'{pattern}' finds {len(people):,}: {', '.join(people[:3])}")
    return "\n  ".join(lines)


def _fvc_databases(filed: Collection[str]) -> list[str]:
    """The folders that hold many people's fingers under FVC's names, and so are no person."""
    fingers = defaultdict(set)
    for owner in Layout("", rf"^(?P<database>[^/]+/){_FVC_NAME}").owners(filed).values():
        fingers[owner.database].add(int(owner.subject))
    # A person's own folder may have names such as 1_1 and 2_1, by session.
    return [
        name
        for name, own in fingers.items()
        if len(own) > 1 and (max(own) > 100 or len(own) >= 10 or re.match(r"(?i)db\d|fvc", name))
    ]


def _several(folder: Path, databases: Sequence[str]) -> MusterError:
    return MusterError(
        f"{folder} seems to hold whole databases, each with its own numbering of people: "
        f"{', '.join(name.rstrip('/') or '.' for name in databases[:5])}. Give one of them, such "
        f"as {folder / databases[0]}. If each folder is one person, add --subject-from '^([^/]+)/'."
    )
