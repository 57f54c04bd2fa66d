"""Joins scores with their key or trial list, on the pair that each row names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from muster_analysis.scores.evaluation import Join
from muster_analysis.scores.files import Sheet
from muster_analysis.scores.layouts import MATED_PAIRS, Options
from muster_analysis.stats.inputs import Codes, Ints
from muster_station.errors import MusterError
from muster_station.user_files.tables import column_key


@dataclass(frozen=True, eq=False)
class _Side:
    sheet: Sheet
    columns: list[str]
    """Those that name a pair."""
    first: Ints
    """For each row, the first row of this file with the same pair."""
    partner: Ints
    """For each row, the first row of the other file with the same pair, or -1."""

    @property
    def repeated(self) -> Ints:
        return np.flatnonzero(self.first != np.arange(self.first.size))

    def refuse_conflicts(self, role: str, advice: str) -> None:
        rows, values = self.repeated, self.sheet[role]
        differs = values.gather(self.first[rows]).ne_missing(values.gather(rows)).to_numpy()
        if said := self.counting(rows[differs], f"give a pair another {role}"):
            raise MusterError(f"{said} {advice}")

    def counting(self, rows: Ints, fate: str) -> str:
        """A note on these rows. Empty if there are none."""
        if not rows.size:
            return ""
        number, *pair = self.sheet.frame.select("row", *self.columns).row(rows[0])
        return (
            f"{self.sheet.path}: {rows.size:,} of {self.sheet.frame.height:,} rows {fate}. "
            f"The first is row {number}, {' '.join(pair)[:120]!r}."
        )


def join(scores: Sheet, key: Sheet, options: Options) -> tuple[Sheet, Join]:
    """The key's trials, each with its score, in a sheet whose notes count what did not fit."""
    scored, listed = _sides(scores, key, *_columns_in_common(scores, key, options))
    if "label" in key.layout.roles:
        listed.refuse_conflicts("label", "Correct it.")
    if not options.keep_repeats:
        scored.refuse_conflicts("score", "If each is a comparison, add --keep-repeats.")
    score_rows, key_rows = listed.partner, scored.partner
    missing, extra = np.flatnonzero(score_rows < 0), np.flatnonzero(key_rows < 0)
    if missing.size == score_rows.size:
        raise _nothing_in_common(scores, key)
    trials, roles = key.frame, {**key.layout.roles, "score": key.layout.width}
    if options.keep_repeats:
        kept = np.flatnonzero(key_rows >= 0)
        trials = trials[np.append(key_rows[kept], missing)]
        score_rows = np.append(kept, score_rows[missing])
    if key.layout.name == MATED_PAIRS:  # Every other pair is non-mated.
        others = scores.frame[extra].select("row", *scored.columns)
        others.columns, roles["label"] = ["row", *listed.columns], key.layout.width + 1
        labels = (pl.lit(text, pl.Categorical).alias(str(roles["label"])) for text in "10")
        trials = pl.concat(
            map(pl.DataFrame.with_columns, (trials, others), labels), how="diagonal_relaxed"
        )
        score_rows, extra = np.append(score_rows, extra), extra[:0]
    values = np.append(scores["score"].to_numpy(), np.nan)[score_rows]
    counts = f"which counts once for each row of the {'scores' if options.keep_repeats else 'key'}"
    notes = (
        listed.counting(missing, "have no score, and count as failures to acquire"),
        scored.counting(extra, f"are not in {key.path}, and are left out"),
        scored.counting(scored.repeated, f"repeat a pair, {counts}"),
        listed.counting(listed.repeated, f"repeat a pair, {counts}"),
    )
    trials = trials.with_columns(pl.Series(str(roles["score"]), values))
    on = tuple(key.layout.title(int(name)) for name in listed.columns)
    fit = Join(on, missing.size, extra.size, scored.repeated.size + listed.repeated.size)
    return Sheet(key.path, replace(key.layout, roles=roles), trials, (*filter(None, notes),)), fit


def _sides(first: Sheet, second: Sheet, own: list[str], theirs: list[str]) -> tuple[_Side, _Side]:
    both = [pl.concat([first.frame[a], second.frame[b]]) for a, b in zip(own, theirs, strict=True)]
    pairs = _renumbered(combined(both))
    sides = np.split(pairs, [first.frame.height])
    firsts = np.full((2, pairs.max() + 1), -1, np.int32)
    for rows, side in zip(firsts.view(np.uint32), sides, strict=True):  # Unsigned, -1 is the most.
        np.minimum.at(rows, side, np.arange(side.size, dtype=np.uint32))
    one, other = (firsts.take(side, axis=1) for side in sides)
    return _Side(first, own, one[0], one[1]), _Side(second, theirs, other[1], other[0])


def refuse_same_pairs(first: Sheet, second: Sheet) -> None:
    """A pair is mated or not, so two lists that share their pairs are something else."""
    if len(first.texts) == len(second.texts) > 1:
        one, other = _sides(first, second, [*map(str, first.texts)], [*map(str, second.texts)])
        shared = np.unique(one.partner[one.partner >= 0]).size
        if 2 * shared > min(one.first.size, other.first.size):
            raise MusterError(
                f"{first.path} and {second.path} list the same pairs, so they are not the mated "
                "and the non-mated scores. Give a key with --key, and another system with "
                "--overlay."
            )


def combined(columns: Sequence[pl.Series | Codes]) -> Codes:
    """A number for each row, which two rows share if they agree in every column."""
    # Polars numbers a text alike in every column and file.
    first, *others = (pl.Series(column).to_physical().to_numpy() for column in columns)
    pairs, size = first, int(first.max(initial=0)) + 1
    for column in others:
        count = int(column.max(initial=0)) + 1
        if size * count >= 2**63:
            pairs, size = np.unique(pairs, return_inverse=True)[1], column.size
        size *= count
        kind = np.uint32 if size < 2**32 else np.int64
        pairs = np.multiply(pairs, count, dtype=kind, casting="unsafe")
        np.add(pairs, column, out=pairs, casting="unsafe")
    return pairs


def _renumbered(pairs: Codes) -> Codes:
    """From 0, without gaps. Sorting a pair and its row as one number is far quicker than a join."""
    bits = pairs.size.bit_length()
    if int(pairs.max()).bit_length() + bits > 63:
        return np.unique(pairs, return_inverse=True)[1]
    packed = pairs.astype(np.int64) << bits | np.arange(pairs.size)
    packed.sort()
    numbers = np.zeros(pairs.size, np.int32)
    numbers[packed[1:] & (2**bits - 1)] = np.cumsum(np.diff(packed >> bits) > 0, dtype=np.int32)
    return numbers


def _columns_in_common(scores: Sheet, key: Sheet, options: Options) -> tuple[list[str], list[str]]:
    """Gives each column of ids the key's with its name, or else the most of its values."""
    held = [{i: s.frame[str(i)].unique().to_physical() for i in s.ids} for s in (scores, key)]
    matches = {}
    for index, values in held[0].items():
        name = column_key(scores.layout.title(index))
        fits = {}
        for i in (i for i in held[1] if str(i) not in matches):
            same_name = column_key(key.layout.title(i)) == name and not name.isdecimal()
            fits[str(i)] = same_name, values.is_in(held[1][i].implode()).sum()
        if any(map(any, fits.values())):
            matches[max(fits, key=fits.__getitem__)] = str(index)
    # Without a header, a column that the key lacks might be the true score.
    is_named = scores.layout.name == "named columns" or "score" in options.columns
    if not matches or len(matches) < (min(2, *map(len, held)) if is_named else len(held[0])):
        raise _nothing_in_common(scores, key)
    if key.layout.name == MATED_PAIRS and len(matches) < 2:
        raise key.error("its labels are not known. Name one with --mated-label.")
    return [*matches.values()], [*matches]


def _nothing_in_common(*sheets: Sheet) -> MusterError:
    firsts = (f"{s.path} begins {[s.frame[str(i)][0] for i in s.texts]}" for s in sheets)
    return MusterError(
        f"The scores and the key do not name the same pairs: {', and '.join(firsts)}. Ids must be "
        "spelled alike. If a further column is no id, choose the score with --score-column."
    )
