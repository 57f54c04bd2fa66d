"""Joins scores with their key or trial list, on the pair that each row names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from muster_analysis.scores.evaluation import Join
from muster_analysis.scores.files import Sheet
from muster_analysis.scores.layouts import MATED_PAIRS, Options
from muster_analysis.stats.inputs import Codes, Ints
from muster_station.errors import MusterError
from muster_station.user_files.tables import column_key


def join(scores: Sheet, key: Sheet, options: Options) -> tuple[Sheet, Join]:
    """The key's trials, each with its score."""
    own, theirs = _columns_in_common(scores, key, options)
    pairs = combined(
        [pl.concat([scores.frame[a], key.frame[b]]) for a, b in zip(own, theirs, strict=True)]
    )
    scored, listed = np.split(pairs, [scores.frame.height])
    again = [repeats(scored), repeats(listed)]
    if "label" in key.layout.roles:
        _refuse_conflicts(key, "label", theirs, listed, again[1], "Correct the key.")
    if not options.keep_repeats:
        advice = "If each is a comparison of its own, add --keep-repeats."
        _refuse_conflicts(scores, "score", own, scored, again[0], advice)
    found = _positions(listed, scored, again[0])
    used = np.zeros(scored.size + 1, bool)
    used[found] = True
    used[:-1] |= np.isin(scored, scored[used[:-1]]) if again[0].size else False
    missing, extra = np.flatnonzero(found < 0), np.flatnonzero(~used[:-1])
    if missing.size == listed.size:
        raise _nothing_in_common(scores, key)
    frame, roles, width = key.frame, dict(key.layout.roles), key.layout.width
    if key.layout.name == MATED_PAIRS:  # Every other pair is non-mated.
        others = scores.frame[extra].select(
            "row", *(pl.col(a).alias(b) for a, b in zip(own, theirs, strict=True))
        )
        label = [pl.lit(text, pl.Categorical).alias(str(width + 1)) for text in "10"]
        frame = pl.concat(
            [frame.with_columns(label[0]), others.with_columns(label[1])], how="diagonal_relaxed"
        )
        roles["label"], found, extra = width + 1, np.append(found, extra), extra[:0]
    if options.keep_repeats:
        first = np.flatnonzero(found >= 0)
        rows = _positions(scored, scored[found[first]], scored)
        found = np.append(np.flatnonzero(rows >= 0), found[missing])
        frame = frame[np.append(first[rows[rows >= 0]], missing)]
    values = np.append(scores["score"].to_numpy(), np.nan)[found]
    notes = [*scores.notes, *key.notes]
    if missing.size:
        fate = "have no score, and count as failures to acquire"
        notes.append(_counting(key, theirs, missing, fate))
    if extra.size:
        notes.append(_counting(scores, own, extra, f"are not in {key.path}, and are left out"))
    for sheet, names, pairs, twice in zip(
        (scores, key), (own, theirs), (scored, listed), again, strict=True
    ):
        if twice.size:
            counts = "scores" if options.keep_repeats else "key"
            fate = (
                f"repeat an earlier pair. A pair counts once for each of its rows in the {counts}"
            )
            notes.append(
                _counting(sheet, names, np.flatnonzero(pairs == twice[0])[1:], fate, twice.size)
            )
    layout = replace(key.layout, roles=roles | {"score": width})
    frame = frame.with_columns(pl.Series(str(width), values))
    on = tuple(key.layout.title(int(name)) for name in theirs)
    counted = Join(on, missing.size, extra.size, again[0].size + again[1].size)
    return Sheet(key.path, layout, frame, tuple(notes)), counted


def refuse_same_pairs(first: Sheet, second: Sheet) -> None:
    """A pair is mated or not, so two lists that share their pairs are something else."""
    if len(first.texts) == len(second.texts) > 1:
        columns = [[sheet.frame[str(i)] for i in sheet.texts] for sheet in (first, second)]
        pairs = combined([pl.concat(both) for both in zip(*columns, strict=True)])
        one, other = np.split(pairs, [first.frame.height])
        if 2 * np.intersect1d(one, other).size > min(one.size, other.size):
            raise MusterError(
                f"{first.path} and {second.path} list the same pairs, so they are not the mated "
                "and the non-mated scores. Give a key with --key, and another system with "
                "--overlay."
            )


def combined(columns: Sequence[pl.Series | Codes]) -> Codes:
    """A number for each row, which two rows share if they agree in every column."""
    pairs, size = np.zeros(1, np.int64), 1
    for column in map(codes_of, columns):
        count = int(column.max(initial=0)) + 1
        if size * count >= 2**63:
            pairs, size = np.unique(pairs, return_inverse=True)[1], column.size
        pairs, size = pairs * count + column, size * count
    return pairs.astype(np.uint32) if size < 2**32 else pairs


def codes_of(column: pl.Series | Codes) -> Codes:
    """Polars numbers a text alike in every column and file."""
    return column.to_physical().to_numpy() if isinstance(column, pl.Series) else column


def repeats(pairs: Codes) -> Codes:
    ordered = np.sort(pairs)
    return np.asarray(ordered[1:][ordered[1:] == ordered[:-1]])


def _positions(wanted: Codes, among: Codes, twice: Codes) -> Ints:
    """Where each wanted pair first is among the others, or -1."""
    if np.array_equal(wanted, among):
        return np.arange(wanted.size)
    rows = pl.DataFrame({"pair": among}).with_row_index()
    rows = rows.unique("pair", keep="first") if twice.size else rows
    found = pl.DataFrame({"pair": wanted}).join(rows, "pair", "left", maintain_order="left")
    return found["index"].cast(pl.Int64).fill_null(-1).to_numpy()


def _columns_in_common(scores: Sheet, key: Sheet, options: Options) -> tuple[list[str], list[str]]:
    """Gives each column of ids the key's with its name, or else the most of its values."""
    held = []
    for sheet in (scores, key):
        meant = {sheet.layout.roles.get(role) for role in ("label", "species", "bona_fide")}
        ids = [i for i in sheet.texts if i not in meant]
        held.append({i: sheet.frame[str(i)].unique().to_physical() for i in ids})
    matches = {}
    for index, values in held[0].items():
        name = column_key(scores.layout.title(index))
        fits = [
            (column_key(key.layout.title(i)) == name and not name.isdecimal(), shared, -i)
            for i, theirs in held[1].items()
            if (shared := values.is_in(theirs.implode()).sum()) and str(i) not in matches
        ]
        if fits:
            matches[str(-max(fits)[2])] = str(index)
    # Without a header, a column that the key lacks might be the true score.
    is_named = scores.layout.name == "named columns" or "score" in options.columns
    if not matches or len(matches) < (min(2, *map(len, held)) if is_named else len(held[0])):
        raise _nothing_in_common(scores, key)
    return [*matches.values()], [*matches]


def _refuse_conflicts(
    sheet: Sheet, role: str, names: list[str], pairs: Codes, twice: Codes, advice: str
) -> None:
    rows = np.flatnonzero(np.isin(pairs, twice)) if twice.size else np.zeros(0, np.intp)
    some = pl.DataFrame({"pair": pairs[rows], "value": sheet[role].gather(rows), "at": rows})
    if (
        rows := some.filter(pl.col("value") != pl.first("value").over("pair"))["at"].to_numpy()
    ).size:
        fate = f"repeat an earlier pair with another {role}"
        raise MusterError(f"{_counting(sheet, names, rows, fate)} {advice}")


def _counting(sheet: Sheet, names: list[str], rows: Ints, fate: str, count: int = 0) -> str:
    number, *pair = sheet.frame.select("row", *names).row(int(rows[0]))
    return (
        f"{sheet.path}: {count or rows.size:,} of {sheet.frame.height:,} rows {fate}. "
        f"One is row {number}, {' '.join(pair)[:120]!r}."
    )


def _nothing_in_common(*sheets: Sheet) -> MusterError:
    firsts = (f"{s.path} begins {[s.frame[str(i)][0] for i in s.texts]}" for s in sheets)
    return MusterError(
        f"The scores and the key do not name the same pairs: {', and '.join(firsts)}. Ids must be "
        "spelled alike. If a further column is no id, choose the score with --score-column."
    )
