"""Finds which layout a sample of a file's rows has."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from muster_analysis.scores import cells
from muster_analysis.scores.cells import Unreadable, is_label, is_number, is_score, mostly
from muster_analysis.scores.layouts import LAYOUTS, MATED_PAIRS, NAMES, Content, Layout, Options
from muster_analysis.stats.det import det_curve
from muster_analysis.stats.inputs import Flags
from muster_station.user_files.tables import Row, column_key

Table = Sequence[Sequence[str]]
Roles = Mapping[str, int]

_LABELS = {*NAMES["label"].split()}
_DECISIVE = ("score", "label", "subject", "reference")
_NAME_THEM = (
    "Name the columns, by header or by number from 1, with --score-column and either "
    "--label-column or both --subject-column and --reference-column. Give labels of your own "
    "with --mated-label, a detector's attacks with --species-column, and a separate key or trial "
    "list with --key."
)


def recognise(rows: list[Row], content: Content, options: Options) -> Layout:
    table = [_trimmed(row.cells) for row in rows]
    if not any(content == "key" or is_number(cell) for row in table for cell in row):
        raise Unreadable(f"there are no {'trials' if content == 'key' else 'scores'} in it.")
    layout = None if options.matrix else _named(rows, table, content, options)
    if not layout and content == "table":
        layout = _matrix(table, sure=options.matrix)
    layout = layout or _unnamed(table, content, options)
    roles = layout.roles.keys()
    is_marked = layout.name in ("matrix", MATED_PAIRS) or "species" in options.columns
    has_truth = is_marked or {"subject", "reference"} <= roles or roles & {"label", "bona_fide"}
    if not has_truth and content in ("table", "key"):
        raise Unreadable(
            "no column says which comparisons are mated (a system's own decision is not the "
            f"truth). {_NAME_THEM}"
        )
    return layout


def _named(rows: list[Row], table: Table, content: Content, options: Options) -> Layout | None:
    wanted = {column_key(name) for name in options.columns.values() if not name.isdecimal()}
    known = wanted or (
        {*_LABELS, *NAMES["bona_fide"].split()} if content == "key" else {*NAMES["score"].split()}
    )
    for index, header in enumerate(table[: min(len(table) - 1, 100)]):
        if known.isdisjoint(map(column_key, header)) or any(map(is_number, header)):
            continue
        body = [row.cells for row in rows[index + 1 :] if _trimmed(row.cells) != header]
        if body and _is_header(header, body, content):
            layout = Layout("named columns", index + 1, len(header), {}, tuple(header))
            return replace(layout, roles=_roles_by_name(layout, body, content, options))
    if wanted:
        raise Unreadable(f"no row has a column named {' or '.join(sorted(wanted))}.")
    return None


def _is_header(header: Sequence[str], body: Table, content: Content) -> bool:
    """A title may hold the word "scores" too, and a key's first trial the word "target"."""
    widths = Counter(len(_trimmed(row)) for row in body)
    if widths.most_common(1)[0][0] > len(header):
        return False
    if content == "key":
        return not any(all(map(cells.is_label_word, p)) for p in zip(header, body[0], strict=False))
    if max(widths) < len(header) and column_key(header[-1]) in NAMES["score"].split():
        return False
    first = body[: 2 if len(header) > 1 else 1]  # The very first may be the faulty one.
    return any(
        any(map(is_score, row[: len(header)])) and 2 * len(_trimmed(row)) >= len(header)
        for row in first
    )


def _roles_by_name(layout: Layout, body: Table, content: Content, options: Options) -> Roles:
    keys, roles = [column_key(name) for name in layout.header], _chosen(layout, options)
    settled = {*roles, *(["score"] if content == "key" else [])}
    settled |= {"label"} if {"subject", "reference"} <= settled else set()
    for role, names in ((role, NAMES[role].split()) for role in NAMES if role not in settled):
        found = [i for i, key in enumerate(keys) if key in names and i not in roles.values()]
        if role == "label" and options.mated_label is None:
            found = [i for i in found if mostly(is_label, (row[i] for row in body))]
        if len(found) > 1 and role in ("score", "label"):
            both = " and ".join(repr(layout.header[i]) for i in found)
            raise Unreadable(f"{both} could each be the {role}. Choose with --{role}-column.")
        if found:
            roles[role] = min(found, key=lambda i: names.index(keys[i]))
    if "score" not in roles and content != "key":
        raise Unreadable(f"none of {', '.join(keys)} is known as a score. Use --score-column.")
    return roles


def _matrix(table: Table, *, sure: bool) -> Layout | None:
    """A row of reference ids, then rows that each hold a subject's id and scores."""
    for index, (header, first) in enumerate(pairwise(table), 1):
        if len(header) < 2 or 2 * sum(map(is_score, first[1:])) < len(first):
            continue
        width = max(map(len, table[index : index + 20]))
        if len(header) == width - 1 and header[0]:
            header = ["", *header]  # R, and files split by blanks, leave the corner cell out.
        if len(header) < max(width, 3) or not all(header[1:]):
            continue
        (corner, *ids), rows = map(str.casefold, header), {r[0].casefold() for r in table[index:]}
        shared = len(rows.intersection(ids))
        named = shared > 1 and corner not in rows and not is_number(corner)
        if sure or (named if corner else shared or len(ids) > 5):
            return Layout("matrix", index, len(header), {"subject": 0}, tuple(header))
        break
    if sure:
        raise Unreadable("a matrix needs ids along its first row and down its first column.")
    return None


def _unnamed(table: Table, content: Content, options: Options) -> Layout:
    data = [row for row in table if content == "key" or any(map(is_number, row))]
    widths = Counter(map(len, data))
    # A missing score shortens a row, so the widest of the common widths is the true one.
    width = max(width for width, count in widths.items() if 3 * count > max(widths.values()))
    columns = list(zip(*(row for row in data if len(row) == width), strict=True))
    chosen = _chosen(Layout("", 0, width, {}), options)
    roles: Roles
    if content == "list":
        words = [i for i, each in enumerate(columns) if mostly(cells.is_label_word, each)]
        found = {} if "score" in chosen else _only_score(columns)
        name, roles = "list", found | ({"label": words[-1]} if words else {}) | chosen
    elif width == 1:
        raise Unreadable("it is one list. Give the mated scores, then the non-mated, and no key.")
    else:
        name, roles = _by_position(columns, content, chosen, options)
    start = _first_comparison(table, width, roles)
    if options.header or (content == "list" and table[0] == ["", "0"]):
        start = start or 1  # pandas numbers a column that has no name, and leaves the corner empty.
    above = tuple(table[start - 1]) if start and len(table[start - 1]) == width else ()
    if above and content == "table" and "label" in roles.keys() - chosen.keys():
        # Under an unknown name, a column of 1 and 0 might be what the system decided.
        title = above[roles["label"]]
        if not (options.mated_label or options.header or column_key(title) in _LABELS):
            raise Unreadable(f"{title!r} is not known as a name for the truth. {_NAME_THEM}")
    if content == "list" and width > 2 and not chosen and {*map(column_key, above)} & _LABELS:
        raise Unreadable("it has a column of labels. Give it alone, or as a key with --key.")
    return Layout(name, start, width, roles, above if width > 1 else ())


def _by_position(
    columns: Table, content: Content, chosen: Roles, options: Options
) -> tuple[str, Roles]:
    fitting: list[tuple[str, Roles]] = []
    for _, name, pattern in (row for row in LAYOUTS if row[0] == content):
        parts = pattern.replace("*", "id " * (len(columns) - pattern.count(" "))).split()
        roles = {part.replace("word", "label"): i for i, part in enumerate(parts) if part != "id"}
        agrees = all(roles.get(role) == chosen[role] for role in _DECISIVE if role in chosen)
        if len(parts) == len(columns) and agrees and _fits(parts, roles, columns, options):
            fitting.append((name, {**roles, **chosen}))
    if not fitting and chosen.keys() & {*_DECISIVE}:
        last = {} if content == "key" else {"score": len(columns) - 1}
        return "numbered columns", {**last, **chosen}
    if not fitting:
        hint = f"{_NAME_THEM} For a matrix, use --matrix."
        raise Unreadable(f"its {len(columns)} columns fit no known layout. {hint}")
    ranks, truths = zip(*(_reading(roles, columns, options) for _, roles in fitting), strict=True)
    best = [i for i, rank in enumerate(ranks) if rank == max(ranks)]
    if len({(fitting[i][1].get("score"), truths[i]) for i in best}) > 1:
        ways = (
            " ".join(f"--{role}-column {i + 1}" for role, i in roles.items() if role in _DECISIVE)
            for _, roles in (fitting[i] for i in best)
        )
        raise Unreadable(f"it can be read in several ways. Choose {', or '.join(ways)}.")
    if content == "table" and "score" not in chosen:
        _refuse_better_column(fitting[best[0]][1], columns, np.array(truths[best[0]]))
    return fitting[best[0]]


def _refuse_better_column(roles: Roles, columns: Table, mated: Flags) -> None:
    """Whole scores look like ids, and the seconds after them like scores."""
    if min(mated.sum(), (~mated).sum()) <= 2:
        return
    parting = {}
    for index in {*range(len(columns))} - {roles.get(role) for role in _DECISIVE[1:]}:
        with suppress(ValueError):
            values = np.array([cell.replace(",", ".") for cell in columns[index]], float)
            parting[index] = abs(det_curve(values[mated], values[~mated]).auc - 0.5)
    if better := [i for i in parting if parting[i] > parting.get(roles["score"], 1) + 0.2]:
        raise Unreadable(
            f"column {better[0] + 1} tells mated from non-mated better than the score in column "
            f"{roles['score'] + 1} does. Choose with --score-column."
        )


def _fits(parts: list[str], roles: Roles, columns: Table, options: Options) -> bool:
    def fits(part: str, column: Sequence[str]) -> bool:
        if part in ("label", "word") and options.mated_label:
            return any(cells.label_code(cell, options) == cells.MATED for cell in column)
        if part == "species":
            rows = zip(column, map(cells.label_code, columns[roles["label"]]), strict=True)
            others = [cell for cell, code in rows if code not in (cells.ATTACK, None)]
            return mostly(cells.names_no_attack, ["-", *others], 0.95)
        if part == "subject":
            claimed = {*columns[roles["reference"]]}
            return bool(claimed & {*column}) and not all(map(is_label, claimed | {*column}))
        if part == "score":
            return mostly(is_score, column, 0.45)
        if part in ("label", "word"):
            return mostly(is_label if part == "label" else cells.is_label_word, column)
        return not mostly(lambda cell: cells.is_label_word(cell) or cells.is_decimal(cell), column)

    return all(map(fits, parts, columns))


def _reading(roles: Roles, columns: Table, options: Options) -> tuple[int, tuple[bool, ...]]:
    """How strong the evidence for a layout is, and which rows it takes for mated."""
    if "subject" in roles and "label" not in roles and "reference" in roles:
        truth = tuple(map(str.__eq__, columns[roles["subject"]], columns[roles["reference"]]))
        clean = True
    else:
        labels = columns[roles["label"]] if "label" in roles else ()
        truth = tuple((cells.label_code(cell, options) or 0) > 0 for cell in labels)
        clean = mostly(is_label, labels, 0.9)
    return 2 * (len({*truth}) > 1) + clean, truth


def _only_score(columns: Table) -> dict[str, int]:
    """Beside its scores a list may hold names, and a count of its rows."""
    numeric = [
        i for i, c in enumerate(columns) if is_number(c[-1]) or any(map(cells.is_decimal, c))
    ]
    first = [int(cell) for cell in columns[0][:100] if cell.isdecimal()]
    if len(numeric) > 1 and len(first) > 2 and first[0] < 2:
        numeric = numeric[1:] if all(b == a + 1 for a, b in pairwise(first)) else numeric
    if len(numeric) != 1:
        raise Unreadable(
            "more than one column could be the score. Choose with --score-column, or put each "
            "score in a row of its own. If the file is a key or a trial list, give it with --key."
        )
    return {"score": numeric[0]}


def _first_comparison(table: Table, width: int, roles: Roles) -> int:
    """Tells the first row of data, even one with a bad score, from the titles above it.

    Labels and ids recur, and a title's words do not.
    """
    rows, score = [[*row, *[""] * (width - len(row))] for row in table], roles.get("score")
    fits = [len(row) == width and (score is None or is_score(row[score])) for row in rows]
    if "label" in roles and mostly(is_label, (row[roles["label"]] for row in rows[-20:])):
        fits = [is_label(row[roles["label"]]) for row in rows]
    elif len(known := [roles[role] for role in _DECISIVE[1:] if role in roles]) > 1:
        seen = Counter(row[index] for row in rows for index in known if row[index])
        recur = [any(seen[row[index]] > 1 for index in known) for row in rows]
        fits = recur if sum(recur) > 0.7 * len(rows) else fits
    if True not in fits:
        raise Unreadable(f"no row has a number where the score should be. {_NAME_THEM}")
    start = fits.index(True)
    while start and score is not None and cells.is_garbled(" ".join(table[start - 1][score:])):
        start -= 1
    return start


def _chosen(layout: Layout, options: Options) -> dict[str, int]:
    found = {}
    for role, name in options.columns.items():
        if (index := layout.find(name)) is None:
            known = ", ".join(layout.header[:30]) or f"1 to {layout.width}"
            raise Unreadable(f"it has no column {name!r}, only {known}.")
        found[role] = index
    return found


def _trimmed(row: Sequence[str]) -> Sequence[str]:
    return row[: max((index + 1 for index, cell in enumerate(row) if cell), default=0)]
