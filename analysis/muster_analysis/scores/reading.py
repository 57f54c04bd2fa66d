"""From one or two files to each system's comparisons."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from muster_analysis.scores import keys, meaning
from muster_analysis.scores.cells import Unreadable, is_decimal, is_label, is_number
from muster_analysis.scores.evaluation import Comparisons
from muster_analysis.scores.files import MOST_GROUPS, ScoreFile, Sheet, naming
from muster_analysis.scores.layouts import Options
from muster_analysis.scores.recognition import column
from muster_analysis.stats.wording import counted
from muster_station.errors import MusterError

File = Path | str


def read_scores(
    path: File,
    non_mated: File | None = None,
    options: Options | None = None,
    key: File | None = None,
) -> Comparisons:
    """One file that tells mated from non-mated, a file of each, or scores and their key."""
    options = options or Options()
    return _comparisons(_sheets(path, non_mated, key, options), options)


def read_systems(
    by: str,
    path: File,
    non_mated: File | None = None,
    options: Options | None = None,
    key: File | None = None,
) -> dict[str, Comparisons]:
    """As `read_scores`, for each value of the column `by`."""
    options = options or Options()
    sheets = _sheets(path, non_mated, key, replace(options, where={**options.where, by: ""}))
    sheet = _holding(sheets, by)[0]
    names, _ = meaning.levels(sheet.frame[str(sheet.layout.find(by))])
    if len(names) > MOST_GROUPS:
        raise MusterError(f"{sheet.path}: --by takes a column of at most {MOST_GROUPS} values.")
    return {
        n: _comparisons(sheets, replace(options, where={**options.where, by: n})) for n in names
    }


def _sheets(
    path: File, second: File | None, key: File | None, options: Options
) -> dict[str, Sheet]:
    """Each file, by what it holds."""
    if second and key:
        raise MusterError("Two lists need no key. Give a further system's scores with --overlay.")
    files = [ScoreFile(Path(name), is_list=bool(second)) for name in (path, second or key) if name]
    if len(files) == 1:
        return {"table": files[0].read("table", options)}
    of_key = replace(options, columns={r: n for r, n in options.columns.items() if r != "score"})
    of_scores = replace(options, columns={r: n for r, n in options.columns.items() if r == "score"})
    if second and not _is_key(files[1], of_key):
        if not _is_key(files[0], of_key):
            mated, non_mated = (file.read("list", options) for file in files)
            return {"mated": mated, "non-mated": non_mated}
        files.reverse()
    scores = files[0].read("scores", replace(of_scores, mated_label=None))
    return {"scores": scores, "key": files[1].read("key", replace(of_key, header=None))}


def _is_key(file: ScoreFile, options: Options) -> bool:
    """A key has no scores: either labels of both kinds, or no numbers at all."""
    with suppress(Unreadable):
        layout = file.layout("key", options)
        rows = [row.cells for row in file.sample[layout.start :]]
        if "label" not in layout.roles:
            return not any(is_number(cell) for row in rows for cell in row)
        labels = {row[layout.roles["label"]] for row in rows}
        scored = any(is_decimal(cell) and not is_label(cell) for row in rows for cell in row)
        return (
            not scored
            and len(labels) > 1
            and (all(map(is_label, labels)) or bool(options.mated_label))
        )
    return False


def _comparisons(sheets: dict[str, Sheet], options: Options) -> Comparisons:
    sheets, joined = dict(sheets), None
    for sheet in sheets.values() if options.header is None else ():
        _refuse_first_row(sheet, both=[s.first for s in sheets.values()] == [("0",), ("0",)])
    for name, value in options.where.items():
        for content, sheet in sheets.items():
            if sheet in _holding(sheets, name):
                sheets[content] = _selected(sheet, name, value)
    first, last = next(iter(sheets.values())), next(reversed(sheets.values()))
    layout, notes = first.layout.name, [note for sheet in sheets.values() for note in sheet.notes]
    if "mated" in sheets:
        keys.refuse_same_pairs(first, last)
        layout, found = "two lists", meaning.of_lists(first, last, options)
    else:
        if "key" in sheets:
            meaning.refuse_systems(first, None, options)
            layout, (last, joined) = "scores and key", keys.join(first, last, options)
            notes += last.notes
        with naming(last.path):
            found = (meaning.of_matrix if layout == "matrix" else meaning.of_table)(last, options)
    if lone := _without_mate(found):
        notes.append(f"{last.path}: no mated comparison was found for {counted(lone, 'subject')}.")
    if distance := any(sheet.layout.distance for sheet in sheets.values()):
        notes.append(
            f"{first.path}: going by the header, the scores are distances. Lower is better."
        )
    found = replace(found, distance=distance, layout=layout, notes=(*notes, *found.notes))
    read_as = tuple(_read_as(content, sheet, options) for content, sheet in sheets.items())
    return replace(found, read_as=read_as, key=joined)


def _without_mate(found: Comparisons) -> int:
    """Counts subjects without a mated comparison: normal in an open set, or else a mistyped id."""
    if found.subjects is None or found.references is None:
        return 0
    lone = np.zeros(int(found.subjects.max(initial=0)) + 1, bool)
    lone[found.subjects] = True
    lone[found.subjects[found.mated]] = False
    return int(lone.sum())


def _holding(sheets: dict[str, Sheet], name: str) -> list[Sheet]:
    """The files that an option's column is in. Beside a key, a number means the key's column."""
    held = [sheet for sheet in sheets.values() if sheet.layout.find(name) in sheet.texts]
    if not held or ("mated" in sheets and len(held) < 2):
        sheet = next(sheet for sheet in sheets.values() if sheet not in held)
        with naming(sheet.path):
            column(sheet.layout, name)
            raise Unreadable("rows cannot be chosen by their score.")
    return held[-1:] if "key" in sheets and name.isdecimal() else held


def _selected(sheet: Sheet, name: str, value: str) -> Sheet:
    names, codes = meaning.levels(sheet.frame[str(sheet.layout.find(name))])
    if value not in names:
        raise MusterError(
            f"{sheet.path}: no row has {value!r} in column {name}, only {meaning.some(names)}."
        )
    return sheet.keeping(codes == names.index(value))


def _refuse_first_row(sheet: Sheet, *, both: bool) -> None:
    """Some tools begin a file with its columns' numbers, or with the count of its rows."""
    count, numbered = sheet.frame.height - 1, (*map(str, range(sheet.layout.width)),)
    if count >= 3 and "score" in sheet.layout.roles and sheet.first in (numbered, (str(count),)):
        score, rest = sheet["score"][0], sheet["score"].to_numpy()[1:]
        is_usual = score > 1 and rest.min() < score < rest.max() and (rest == rest.round()).all()
        if both or not (is_usual or score in rest):
            raise MusterError(
                f"{sheet.path}: row {sheet.frame['row'][0]} looks like a header, such as pandas "
                "writes. If it is one, add --header. If it is a comparison, add --no-header."
            )


def _read_as(content: str, sheet: Sheet, options: Options) -> str:
    layout = sheet.layout
    if layout.name == "matrix":
        return f"{sheet.path}: {sheet.frame.height:,} probes by {layout.width - 1:,} references"
    roles = {index: role.replace("_", " ") for role, index in layout.roles.items()}
    for name, value in options.where.items():
        if (index := layout.find(name)) is not None and not (
            content == "scores" and name.isdecimal()
        ):
            roles[index] = f"only rows with {value!r}"
    parts = [f"{roles[i]} in column {layout.title(i)}" for i in sorted(roles)]
    if rest := ", ".join(layout.title(i) for i in range(layout.width) if i not in roles):
        parts.append(f"{'others' if content in ('scores', 'key') else 'not used'}: {rest}")
    return f"{sheet.path}{'' if content == 'table' else f' ({content})'}: {'; '.join(parts)}"
