"""Recognises what a score file's columns mean, from its first rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from muster_analysis.scores.cells import are_labels, is_garbled, is_number, is_score, label_code
from muster_station.errors import MusterError
from muster_station.user_files.tables import Row, column_key

NAMES = {
    "score": (
        *("score", "scores", "similarity", "similarity_score", "match_score", "matching_score"),
        *("comparison_score", "llr", "distance", "dissimilarity"),
    ),
    "label": (
        *("label", "labels", "target", "mated", "truth", "ground_truth", "genuine", "is_target"),
        *("is_mated", "is_genuine", "same", "is_same", "y_true", "target_type", "targettype"),
        *("trial_type", "kind", "class", "type", "key"),
    ),
    "subject": (
        *("probe_subject_id", "probe_subject", "subject", "subject_id", "true_id", "real_id"),
        *("true", "presenter"),
    ),
    "reference": (
        *("bio_ref_subject_id", "reference_subject_id", "reference_subject", "gallery_subject"),
        *("claimed", "claimed_id", "target", "target_id", "reference", "reference_id"),
    ),
    "probe": ("probe_template_id", "probe_key", "probe_label", "probe", "probe_id"),
}
SYSTEMS = ("system", "algorithm", "matcher")
BY_POSITION = {
    4: {"reference": 0, "subject": 1, "probe": 2, "score": 3},
    5: {"reference": 0, "subject": 2, "probe": 3, "score": 4},
}
_NAME_THEM = (
    "Name the columns, by header or by number from 1, with --score-column and either "
    "--label-column or both --subject-column and --reference-column."
)


class Unreadable(MusterError):
    """Says what is wrong within a score file. The reader adds the file's name."""


@dataclass(frozen=True)
class Options:
    """What a user may say where the file alone does not settle it."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """For any role in NAMES: a column's header, or its number from 1."""
    matrix: bool = False
    mated_label: str | None = None
    decimal: str | None = None
    """The decimal mark: a point or a comma."""
    missing: tuple[float, ...] = ()
    """Scores that stand for a failure to acquire."""
    where: Mapping[str, str] = field(default_factory=dict)
    """Use only the rows with these values in these columns."""


@dataclass(frozen=True)
class ScoreLayout:
    name: str
    start: int
    """The index of the first row of data."""
    width: int
    roles: Mapping[str, int]
    header: tuple[str, ...] = ()
    where: Mapping[int, str] = field(default_factory=dict)

    @property
    def is_matrix(self) -> bool:
        return self.name == "matrix"

    @property
    def score_columns(self) -> list[int]:
        return list(range(1, self.width)) if self.is_matrix else [self.roles["score"]]

    @property
    def distance(self) -> bool:
        named = "score" in self.roles and self.header
        return bool(named) and column_key(self.header[self.roles["score"]]) in NAMES["score"][-2:]


def recognise(rows: list[Row], options: Options, *, one_list: bool) -> ScoreLayout:
    """With `one_list`, the file holds scores of one kind, so it needs no truth."""
    table = [_trimmed(row.cells) for row in rows]
    if not any(is_number(cell) for cells in table for cell in cells):
        raise Unreadable("there are no scores in it.")
    if options.matrix:
        if layout := _matrix(table, sure=True):
            return layout
        raise Unreadable("a matrix needs ids along its first row and down its first column.")
    layout = _named(rows, options) or (None if one_list else _matrix(table, sure=False))
    layout = layout or _unnamed(table, options, one_list)
    has_truth = "label" in layout.roles or {"subject", "reference"} <= layout.roles.keys()
    if not (has_truth or one_list or layout.is_matrix):
        raise Unreadable(
            "no column says which comparisons are mated (a system's own decision is not the "
            f"truth). {_NAME_THEM} If the labels are words of your own, add --mated-label."
        )
    where = {_column(n, layout.header, layout.width): value for n, value in options.where.items()}
    return replace(layout, where=where)


def _named(rows: list[Row], options: Options) -> ScoreLayout | None:
    wanted = {column_key(name) for name in options.columns.values() if not name.isdecimal()}
    headers = [
        index
        for index, row in enumerate(rows[:-1])
        if (wanted or {*NAMES["score"]}) & set(map(column_key, row.cells))
        and not any(map(is_number, row.cells))
    ]
    if not headers:
        if wanted:
            raise Unreadable(f"no row has a column named {' or '.join(sorted(wanted))}.")
        return None
    # A title may hold the word "scores" too; the header is the one that data follow.
    for index in headers:
        header = _trimmed(rows[index].cells)
        body = [row.cells for row in rows[index + 1 :] if _trimmed(row.cells) != header]
        if _is_header_of(header, body):
            return _with_header(header, body, index + 1, options)
    # The first row of data may be the faulty one, which is then named as such.
    if len(header) > 1 and _is_header_of(header, body[1:]):
        return _with_header(header, body, index + 1, options)
    return None


def _is_header_of(header: list[str], body: list[list[str]]) -> bool:
    widths = Counter(len(_trimmed(cells)) for cells in body)
    if not body or widths.most_common(1)[0][0] > len(header):
        return False
    if max(widths) < len(header) and column_key(header[-1]) in NAMES["score"]:
        return False
    first = _trimmed(body[0])
    return any(map(is_score, body[0][: len(header)])) and 2 * len(first) >= len(header)


def _with_header(
    header: list[str], body: list[list[str]], start: int, options: Options
) -> ScoreLayout:
    keys = [column_key(name) for name in header]
    roles = {role: _column(name, header, len(header)) for role, name in options.columns.items()}
    ids_chosen = {"subject", "reference"} <= options.columns.keys()
    for role, names in NAMES.items():
        found = [i for i, key in enumerate(keys) if key in names and i not in roles.values()]
        if role == "label" and options.mated_label is None:
            found = [i for i in found if are_labels(cells[i] for cells in body)]
        if role in roles or not found or (role == "label" and ids_chosen):
            continue
        if len(found) > 1 and role in ("score", "label"):
            both = " and ".join(repr(header[i]) for i in found)
            raise Unreadable(f"{both} could each be the {role}. Choose with --{role}-column.")
        roles[role] = min(found, key=lambda i: names.index(keys[i]))
    if "score" not in roles:
        raise Unreadable(f"none of {', '.join(header)} is known as a score. Use --score-column.")
    if systems := [i for i, key in enumerate(keys) if key in SYSTEMS]:
        roles["system"] = systems[0]
    return ScoreLayout("named columns", start, len(header), roles, tuple(header))


def _matrix(table: list[list[str]], *, sure: bool) -> ScoreLayout | None:
    """A row of reference ids, then rows that each hold a subject's id and scores."""
    for index, (header, first) in enumerate(pairwise(table)):
        if len(header) < 2 or 2 * sum(map(is_score, first[1:])) < len(first):
            continue
        body = table[index + 1 :]
        width = max(map(len, body[:20]))
        if len(header) == width - 1 and header[0]:
            header = ["", *header]  # R, and files split by blanks, leave the corner cell out.
        if len(header) < max(width, 3) or not all(header[1:]):
            continue
        if sure or _are_matrix_ids(header, body):
            return ScoreLayout("matrix", index + 1, len(header), {"subject": 0}, tuple(header))
        return None
    return None


def _are_matrix_ids(header: list[str], body: list[list[str]]) -> bool:
    corner, *ids = map(str.casefold, header)
    rows = {cells[0].casefold() for cells in body}
    shared = rows.intersection(ids)
    if not corner:
        return bool(shared) or len(ids) > 5
    return len(shared) > 1 and corner not in rows and not is_number(corner)


def _unnamed(table: list[list[str]], options: Options, one_list: bool) -> ScoreLayout:
    numeric = [cells for cells in table if any(map(is_number, cells))]
    widths = Counter(map(len, numeric))
    # A missing score shortens a row, so the widest of the common widths is the true one.
    width = max(width for width, count in widths.items() if 3 * count > max(widths.values()))
    full = [cells for cells in numeric if len(cells) == width]
    name, roles = _by_position(list(zip(*full, strict=True)), options, one_list)
    start = _first_comparison(table, width, roles)
    if name == "list" and table[0] == ["", "0"]:
        start = 1  # pandas numbers a column that has no name, and leaves the corner empty.
    above = table[start - 1] if start else []
    if len(above) == width and name == "label and score" and options.mated_label is None:
        # Under an unknown name, a column of 1 and 0 might be what the system decided.
        title = above[roles["label"]]
        if column_key(title) not in NAMES["label"]:
            raise Unreadable(f"{title!r} is not known as a name for the truth. {_NAME_THEM}")
    return ScoreLayout(name, start, width, roles)


def _by_position(
    columns: list[tuple[str, ...]], options: Options, one_list: bool
) -> tuple[str, dict[str, int]]:
    width = len(columns)
    if options.columns:
        roles = {role: _column(name, [], width) for role, name in options.columns.items()}
        return "numbered columns", {"score": width - 1} | roles
    if one_list:
        return "list", {"score": _only_score(columns)}
    if width == 1:
        raise Unreadable("it is one list of scores. Give the mated file, then the non-mated one.")
    if width == 2:
        return "label and score", _label_and_score(columns, options)
    if width in BY_POSITION:
        claimed, true = {*columns[0]}, {*columns[BY_POSITION[width]["subject"]]}
        if claimed & true and None in map(label_code, claimed | true):
            return f"{width} columns", BY_POSITION[width]
    raise Unreadable(
        f"its {width} columns fit no known layout. {_NAME_THEM} For a matrix, use --matrix."
    )


def _only_score(columns: list[tuple[str, ...]]) -> int:
    """Beside its scores a list may hold names, and before them whole numbers such as ids."""
    numeric = [index for index, cells in enumerate(columns) if is_number(cells[-1])]
    fractional = [
        index
        for index, cells in enumerate(columns)
        if any(is_number(cell) and not {".", ","}.isdisjoint(cell) for cell in cells)
    ]
    if len({*numeric, *fractional}) > 1 and fractional != [max(numeric)]:
        raise Unreadable(
            "more than one column could be the score. Put each score in a row of its own, or "
            "choose with --score-column."
        )
    return max(numeric)


def _label_and_score(columns: list[tuple[str, ...]], options: Options) -> dict[str, int]:
    if options.mated_label is None:
        # Whole scores can pass for labels, so prefer the column with more of them.
        counts = [sum(label_code(cell) is not None for cell in cells) for cells in columns]
        found = [i for i in sorted((0, 1), key=lambda i: -counts[i]) if are_labels(columns[i])]
    else:
        found = [int(all(map(is_score, columns[0])) and options.mated_label not in columns[0])]
    if not found:
        raise Unreadable(
            "neither of its 2 columns holds labels such as 1/0, 1/-1, true/false or "
            "target/nontarget. Say which label is the mated one with --mated-label."
        )
    return {"label": found[0], "score": 1 - found[0]}


def _first_comparison(table: list[list[str]], width: int, roles: Mapping[str, int]) -> int:
    """Tells the first row of data, even one with a bad score, from the titles above it.

    Labels and ids recur, and a title's words do not.
    """
    rows = [cells + [""] * (width - len(cells)) for cells in table]
    fits = [len(cells) == width and is_score(cells[roles["score"]]) for cells in rows]
    if "label" in roles and are_labels(cells[roles["label"]] for cells in rows[-20:]):
        fits = [label_code(cells[roles["label"]]) is not None for cells in rows]
    elif known := [roles[role] for role in ("label", "subject", "reference") if role in roles]:
        seen = Counter(cells[index] for cells in rows for index in known if cells[index])
        recur = [any(seen[cells[index]] > 1 for index in known) for cells in rows]
        fits = recur if sum(recur) > 0.7 * len(rows) and len(known) > 1 else fits
    if True not in fits:
        raise Unreadable(f"no row has a number in column {roles['score'] + 1}. {_NAME_THEM}")
    start = fits.index(True)
    while start and is_garbled(" ".join(table[start - 1][roles["score"] :])):
        start -= 1
    return start


def _column(name: str, header: Sequence[str], width: int) -> int:
    keys = [column_key(cell) for cell in header]
    if column_key(name) in keys:
        return keys.index(column_key(name))
    if name.isdecimal() and 1 <= int(name) <= width:
        return int(name) - 1
    raise Unreadable(f"it has no column {name!r}, only {', '.join(header) or f'1 to {width}'}.")


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]
