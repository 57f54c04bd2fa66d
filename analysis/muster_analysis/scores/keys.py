"""Joins scores with their key or trial list, on the pair that each row names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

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
    pairs: Codes

    @cached_property
    def repeated(self) -> Ints:
        """The rows whose pair is in an earlier row."""
        if not repeats(self.pairs).size:
            return np.zeros(0, np.intp)
        pairs, rows = _sorted(self.pairs)
        return np.sort(rows[1:][pairs[1:] == pairs[:-1]])

    def refuse_conflicts(self, role: str, advice: str) -> None:
        if self.repeated.size:
            first, values = _positions(self.pairs[self.repeated], self.pairs), self.sheet[role]
            differs = values.gather(first).ne_missing(values.gather(self.repeated)).to_numpy()
            if said := self.counting(self.repeated[differs], f"give a pair another {role}"):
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
    # For each trial its row of the scores, and the other way round. -1 is none.
    score_rows = _positions(listed.pairs, scored.pairs)
    key_rows = np.full(scored.pairs.size + 1, -1)
    key_rows[score_rows] = np.arange(score_rows.size)
    key_rows = _positions(scored.pairs, listed.pairs) if scored.repeated.size else key_rows[:-1]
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
    one, other = np.split(combined(both), [first.frame.height])
    return _Side(first, own, one), _Side(second, theirs, other)


def refuse_same_pairs(first: Sheet, second: Sheet) -> None:
    """A pair is mated or not, so two lists that share their pairs are something else."""
    if len(first.texts) == len(second.texts) > 1:
        one, other = _sides(first, second, [*map(str, first.texts)], [*map(str, second.texts)])
        if 2 * np.intersect1d(one.pairs, other.pairs).size > min(one.pairs.size, other.pairs.size):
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


def repeats(pairs: Codes) -> Codes:
    ordered = np.sort(pairs)
    return np.asarray(ordered[1:][ordered[1:] == ordered[:-1]])


def _positions(wanted: Codes, among: Codes) -> Ints:
    """Where each wanted pair is among the others, or -1."""
    (asked, order), (held, rows) = _sorted(wanted), _sorted(among)
    found = np.empty(wanted.size, np.intp)
    if np.array_equal(asked, held):
        found[order] = rows
    else:
        at = np.searchsorted(held, asked).clip(max=held.size - 1)
        found[order] = np.where(held[at] == asked, rows[at], -1)
    return found


def _sorted(pairs: Codes) -> tuple[Codes, Ints]:
    """The pairs in order, and their rows. Sorting both as one number is far quicker."""
    bits = pairs.size.bit_length()
    if int(pairs.max()).bit_length() + bits > 63:
        rows = np.argsort(pairs, kind="stable")
        return pairs[rows], rows
    packed = pairs.astype(np.int64)
    packed <<= bits
    packed |= np.arange(pairs.size)
    packed.sort()
    rows = packed & (2**bits - 1)
    packed >>= bits
    return packed, rows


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
