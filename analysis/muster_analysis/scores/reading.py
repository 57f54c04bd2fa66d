"""From one or two files to each system's comparisons."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from muster_analysis.scores import keys, meaning
from muster_analysis.scores.cells import Unreadable, is_decimal, is_label, is_number
from muster_analysis.scores.evaluation import Comparisons
from muster_analysis.scores.files import MOST_GROUPS, ScoreFile, Sheet, levels
from muster_analysis.scores.layouts import Options
from muster_analysis.scores.recognition import recognise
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
    content, index = next(iter(_columns_named(sheets, by).items()))
    names, _ = levels(sheets[content].frame[str(index)])
    if len(names) > MOST_GROUPS:
        raise sheets[content].error(f"--by takes a column of at most {MOST_GROUPS} values.")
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
    try:
        layout = recognise(file.sample, "key", options)
    except Unreadable:
        return False
    rows = [row.cells for row in file.sample[layout.start :]]
    if "label" not in layout.roles:
        return not any(is_number(cell) for row in rows for cell in row)
    labels = {row[layout.roles["label"]] for row in rows}
    has_scores = any(is_decimal(cell) and not is_label(cell) for row in rows for cell in row)
    are_known = bool(options.mated_label) or all(map(is_label, labels))
    return len(labels) > 1 and are_known and not has_scores


def _comparisons(sheets: dict[str, Sheet], options: Options) -> Comparisons:
    sheets, joined = dict(sheets), None
    for sheet in sheets.values() if options.header is None else ():
        _refuse_first_row(sheet, both=[s.first for s in sheets.values()] == [("0",), ("0",)])
    chosen: dict[str, dict[int, str]] = {content: {} for content in sheets}
    for name, value in options.where.items():
        for content, index in _columns_named(sheets, name).items():
            sheets[content] = _selected(sheets[content], index, value)
            chosen[content][index] = f"only rows with {value!r}"
    first, last = next(iter(sheets.values())), next(reversed(sheets.values()))
    layout, notes = first.layout.name, [note for sheet in sheets.values() for note in sheet.notes]
    if "mated" in sheets:
        keys.refuse_same_pairs(first, last)
        layout, found = "two lists", meaning.of_lists(first, last, options)
    elif "key" in sheets:
        meaning.refuse_systems(first, None, options)
        trials, joined = keys.join(first, last, options)
        layout, found = "scores and key", meaning.of_table(trials, options)
        notes += trials.notes
    else:
        found = meaning.of_matrix(last) if layout == "matrix" else meaning.of_table(last, options)
    if "subject" in last.layout.roles and (lone := _without_mate(found)):
        notes.append(f"{last.path}: no mated comparison was found for {counted(lone, 'subject')}.")
    if distance := any(sheet.layout.distance for sheet in sheets.values()):
        notes.append(f"{first.path}: by its header, the scores are distances. Lower is better.")
    found = replace(found, distance=distance, layout=layout, notes=(*notes, *found.notes))
    read_as = tuple(_read_as(content, sheet, chosen[content]) for content, sheet in sheets.items())
    return replace(found, read_as=read_as, key=joined)


def _without_mate(found: Comparisons) -> int:
    """Counts subjects without a mated comparison: normal in an open set, or else a mistyped id."""
    if found.subjects is None or found.references is None:
        return 0
    lone = np.zeros(int(found.subjects.max(initial=0)) + 1, bool)
    lone[found.subjects] = True
    lone[found.subjects[found.mated]] = False
    return int(lone.sum())


def _columns_named(sheets: dict[str, Sheet], name: str) -> dict[str, int]:
    """An option's column in each file that has it. Beside a key, a number means the key's."""
    asked = {"key": sheets["key"]} if "key" in sheets and name.isdecimal() else sheets
    found = {c: s.layout.find(name) for c, s in asked.items()}
    held = {c: index for c, index in found.items() if index in sheets[c].texts}
    if not held or ("mated" in sheets and len(held) < 2):
        sheet = next(sheet for content, sheet in asked.items() if content not in held)
        known = [sheet.layout.title(index) for index in sheet.texts]
        raise sheet.error(f"it has no column {name!r} to choose rows by, only {known}.")
    return held


def _selected(sheet: Sheet, index: int, value: str) -> Sheet:
    (names, codes), title = levels(sheet.frame[str(index)]), sheet.layout.title(index)
    if value not in names:
        raise sheet.error(f"no row has {value!r} in column {title}, only {meaning.some(names)}.")
    return sheet.keeping(codes == names.index(value))


def _refuse_first_row(sheet: Sheet, *, both: bool) -> None:
    """Some tools begin a file with its columns' numbers, or with the count of its rows."""
    count, numbered = sheet.frame.height - 1, (*map(str, range(sheet.layout.width)),)
    if count >= 3 and "score" in sheet.layout.roles and sheet.first in (numbered, (str(count),)):
        score, rest = sheet["score"][0], sheet["score"].to_numpy()[1:]
        is_usual = score > 1 and rest.min() < score < rest.max() and (rest == rest.round()).all()
        if both or not (is_usual or score in rest):
            raise sheet.error(
                f"row {sheet.frame['row'][0]} looks like a header, such as pandas writes. "
                "If it is one, add --header. If it is a comparison, add --no-header."
            )


def _read_as(content: str, sheet: Sheet, chosen: dict[int, str]) -> str:
    layout = sheet.layout
    if layout.name == "matrix":
        return f"{sheet.path}: {sheet.frame.height:,} probes by {layout.width - 1:,} references"
    roles = {index: role.replace("_", " ") for role, index in layout.roles.items()} | chosen
    parts = [f"{roles[i]} in column {layout.title(i)}" for i in sorted(roles)]
    if rest := ", ".join(layout.title(i) for i in range(layout.width) if i not in roles):
        parts.append(f"{'others' if content in ('scores', 'key') else 'not used'}: {rest}")
    return f"{sheet.path}{'' if content == 'table' else f' ({content})'}: {'; '.join(parts)}"
