"""From score files to comparisons."""

import re
import unicodedata
from dataclasses import replace
from itertools import islice
from pathlib import Path
from textwrap import shorten

import numpy as np

from muster_analysis.scores import bodies
from muster_analysis.scores.bodies import Body, TextColumn
from muster_analysis.scores.cells import is_number, label_code
from muster_analysis.scores.evaluation import Comparisons
from muster_analysis.scores.layouts import Options, ScoreLayout, Unreadable, recognise
from muster_analysis.stats.inputs import Codes, Flags, codes
from muster_analysis.stats.wording import counted
from muster_station.errors import MusterError
from muster_station.user_files import tables
from muster_station.user_files.tables import Row

HEAD_BYTES = 1_000_000
HEAD_ROWS = 2000
_SUMMARIES = {"total", "sum", "mean", "average"}
_COMMENT = re.compile(r"^#+(?: .*)?$", re.MULTILINE)
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+(e[-+]?\d+)?)?", re.IGNORECASE)


def read_scores(
    path: Path | str, non_mated: Path | str | None = None, options: Options | None = None
) -> Comparisons:
    """One file that tells mated from non-mated, or a file of each."""
    options = options or Options()
    if non_mated is None:
        found = _read(Path(path), options, one_list=False)
    else:
        first, second = (_read(Path(name), options, one_list=True) for name in (path, non_mated))
        scores = np.concatenate([first.scores, second.scores])
        found = Comparisons(
            scores,
            np.arange(scores.size) < first.scores.size,
            distance=first.distance or second.distance,
            layout="two lists",
            notes=first.notes + second.notes,
        )
    if options.missing:
        failed = np.isin(found.scores, options.missing)
        found = replace(found, scores=np.where(failed, np.nan, found.scores))
    return found


def _read(path: Path, options: Options, *, one_list: bool) -> Comparisons:
    try:
        layout, body, head = _load(path, options, one_list)
        bodies.refuse_first_row(body, layout, head[:HEAD_ROWS])
        bodies.refuse_last_row(body, layout)
        body = _selected(body, layout)
        if layout.is_matrix:
            found = _from_matrix(body, layout)
        elif one_list:
            found = _from_list(body, layout)
        else:
            found = _from_columns(body, layout, options)
    except Unreadable as error:
        raise MusterError(f"{path}: {error}") from error
    notes = []
    if layout.start > bool(layout.header):
        first = head[layout.start].number
        above = " ".join(cell for row in head[: layout.start] for cell in row.cells if cell)
        notes.append(f"{path}: the data start in row {first}. Not used: {shorten(above, 80)!r}.")
    if lone := _without_mate(found):
        notes.append(f"{path}: no mated comparison was found for {counted(lone, 'subject')}.")
    if layout.distance:
        notes.append(f"{path}: going by the header, the scores are distances. Lower is better.")
    return replace(found, distance=layout.distance, layout=layout.name, notes=tuple(notes))


def _load(path: Path, options: Options, one_list: bool) -> tuple[ScoreLayout, Body, list[Row]]:
    if path.stat().st_size > HEAD_BYTES and path.suffix.lower() not in tables.WORKBOOKS:
        if quick := _load_quickly(path, options, one_list):
            return quick
        if path.stat().st_size > tables.MAX_BYTES:
            raise Unreadable(
                f"a file over {tables.MAX_BYTES // 10**6} MB must be regular: UTF-8, one separator "
                "between cells, plain numbers, and nothing but comparisons below the header."
            )
    if path.suffix.lower() in tables.WORKBOOKS:
        rows = tables.read_rows(path)
    else:
        text = _COMMENT.sub("", tables.read_text(path))
        rows = tables.even(tables.split(text, _separator(text, one_list), path))
    # A file may be sorted, so that its first rows are all of one kind.
    sample = rows[:HEAD_ROWS] + rows[HEAD_ROWS :: len(rows) // HEAD_ROWS + 1]
    layout = recognise(sample, options, one_list=one_list)
    return layout, bodies.from_rows(rows, layout, options.decimal), rows


def _load_quickly(
    path: Path, options: Options, one_list: bool
) -> tuple[ScoreLayout, Body, list[Row]] | None:
    with path.open("rb") as file:
        start = file.read(HEAD_BYTES).rpartition(b"\n")[0]
    if b"\0" in start:
        return None
    text = _COMMENT.sub("", start.decode("utf-8-sig", "replace").replace("\r\n", "\n"))
    mark = _separator(text, one_list)
    head = tables.even(islice(tables.split(text, mark, path), HEAD_ROWS), keep_empty=True)
    try:
        layout = recognise(head, options, one_list=one_list)
    except Unreadable:
        if path.stat().st_size > tables.MAX_BYTES:
            raise
        return None
    body = bodies.from_regular_file(path, mark, head, layout, options.decimal)
    return None if body is None else (layout, body, head)


def _separator(text: str, one_list: bool) -> str:
    mark = tables.separator(text, spaces=True)
    if mark != "," or not one_list:
        return mark
    # In a list such as 0,25 the comma marks decimals, unless it follows a running number.
    lines = text[:10_000].split("\n")[:-1] or [text]
    data = [line.strip() for line in lines if is_number(line.split(",")[0].strip())]
    if not data or not all(_DECIMAL_COMMA.fullmatch(line) for line in data):
        return mark
    wholes = [int(line.split(",")[0]) for line in data]
    running = len(wholes) > 2 and wholes == list(range(wholes[0], wholes[0] + len(wholes)))
    return mark if running else "\t"


def _selected(body: Body, layout: ScoreLayout) -> Body:
    for index, value in layout.where.items():
        column = body.texts.get(index)
        if column is None or value not in column.names:
            known = f" It has {_some(column.names)}." if column else ""
            raise Unreadable(f"no row has {value!r} in the column given to --where.{known}")
        body = body.take(column.codes == column.names.index(value))
    if "system" in layout.roles and len(names := body.texts[layout.roles["system"]].names) > 1:
        choice = f"{layout.header[layout.roles['system']]}={names[-1]}"
        raise Unreadable(
            f"it mixes the systems {_some(names)}. Choose one, as in --where {choice!r}."
        )
    return body


def _from_matrix(body: Body, layout: ScoreLayout) -> Comparisons:
    ids = list(layout.header[1:])
    row, column = _people(body, body.texts[0], TextColumn(ids, np.arange(len(ids))))
    probes = np.repeat(np.arange(row.size), column.size)
    subjects, references = row[probes], np.tile(column, row.size)
    return Comparisons(body.scores.ravel(), subjects == references, subjects, references, probes)


def _from_list(body: Body, layout: ScoreLayout) -> Comparisons:
    if "label" in layout.roles:
        kinds = {label_code(name) for name in body.texts[layout.roles["label"]].names}
        if 1 in kinds and kinds & {0, -1}:
            raise Unreadable("its labels mark both mated and non-mated rows. Give it alone.")
    return Comparisons(body.scores[:, 0], np.zeros(len(body.scores), bool))


def _from_columns(body: Body, layout: ScoreLayout, options: Options) -> Comparisons:
    texts = {role: body.texts[index] for role, index in layout.roles.items() if role != "score"}
    subjects = references = probes = None
    if "subject" in texts and "reference" in texts:
        subjects, references = _people(body, texts["subject"], texts["reference"])
    elif "subject" in texts:
        (subjects,) = _people(body, texts["subject"])
    mated = _truth(body, texts["label"], options) if "label" in texts else subjects == references
    if subjects is not None and "probe" in texts:
        probes = _probes(texts["probe"], subjects, references)
    return Comparisons(body.scores[:, 0], np.asarray(mated), subjects, references, probes)


def _people(body: Body, *columns: TextColumn) -> list[Codes]:
    """Numbers the people. Letter case counts only if both columns use it to tell two apart."""
    for column in columns:
        if "" in column.names:
            raise Unreadable(f"in {body.place(column, '')}, an id is missing.")
    ids = [[unicodedata.normalize("NFKC", name) for name in column.names] for column in columns]
    in_both = set(ids[0]).intersection(ids[-1])
    if len(in_both) == len({name.casefold() for name in in_both}):
        ids = [[name.casefold() for name in names] for names in ids]
    for name, key in zip(columns[0].names, ids[0], strict=True):
        if key.casefold() in _SUMMARIES and key not in ids[-1]:
            raise Unreadable(f"{body.place(columns[0], name)} is a summary, {name!r}. Delete it.")
    count, numbers = codes(*ids)
    narrow = [number.astype(np.min_scalar_type(count)) for number in numbers]
    return [number[column.codes] for number, column in zip(narrow, columns, strict=True)]


def _without_mate(found: Comparisons) -> int:
    """Counts subjects without a mated comparison: normal in an open set, or else a mistyped id."""
    if found.subjects is None or found.references is None:
        return 0
    lone = np.zeros(int(found.subjects.max(initial=0)) + 1, bool)
    lone[found.subjects] = True
    lone[found.subjects[found.mated]] = False
    return int(lone.sum())


def _probes(labels: TextColumn, subjects: Codes, references: Codes | None) -> Codes | None:
    """None if the labels are mere fillers, which do not tell one probe from another."""
    owner = np.zeros(len(labels.names), subjects.dtype)
    owner[labels.codes] = subjects
    if (owner[labels.codes] == subjects).all():
        return labels.codes
    if references is None:
        return None
    # Labels such as 1, 2, 3 recur for every subject. Then no comparison may recur.
    probes = subjects.astype(np.intp) * len(labels.names) + labels.codes
    met = np.sort(probes * (int(references.max()) + 1) + references)
    return None if (met[1:] == met[:-1]).any() else probes


def _truth(body: Body, labels: TextColumn, options: Options) -> Flags:
    if options.mated_label is None:
        meanings = [label_code(name) for name in labels.names]
    else:
        wanted = options.mated_label.casefold()
        meanings = [int(name.casefold() == wanted) if name else None for name in labels.names]
    if None in meanings:
        name = labels.names[meanings.index(None)]
        raise Unreadable(
            f"in {body.place(labels, name)}, the label {name[:40]!r} is neither mated nor "
            "non-mated. Correct it, or name the mated label with --mated-label."
        )
    if {0, -1} <= {*meanings}:
        raise Unreadable("its labels include both 0 and -1. Name the mated one with --mated-label.")
    return np.asarray((np.array(meanings) == 1)[labels.codes], bool)


def _some(names: list[str]) -> str:
    return ", ".join(map(repr, names[:8])) + (" and more" if len(names) > 8 else "")
