"""What a file's rows mean: which are mated, which are attacks, and whose they are."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
import polars as pl

from muster_analysis.scores import cells, keys
from muster_analysis.scores.attacks import Attacks
from muster_analysis.scores.cells import ATTACK, BONA_FIDE, MATED, Unreadable
from muster_analysis.scores.evaluation import Comparisons
from muster_analysis.scores.files import MOST_GROUPS, Sheet, naming
from muster_analysis.scores.layouts import SYSTEMS, Options
from muster_analysis.stats.inputs import Codes, Flags, Floats, codes
from muster_station.errors import MusterError
from muster_station.user_files.tables import column_key

Levels = tuple[list[str], Codes]

_SUMMARIES = {"total", "sum", "mean", "average"}
_MOST_COUNTED = 100_000_000


def of_lists(mated: Sheet, non_mated: Sheet, options: Options) -> Comparisons:
    for sheet in (mated, non_mated):
        with naming(sheet.path):
            kinds = _kinds(sheet, options)
            if kinds.min() < min(kinds.max(), MATED):
                raise Unreadable(
                    "it has both mated and non-mated rows, or attacks among others. Give it alone, "
                    "or as a key with --key."
                )
        refuse_systems(sheet, None, options)
    others = _scores(non_mated, options)
    if options.counts:
        if (others != abs(others).round()).any() or others.sum() > _MOST_COUNTED:
            advice = f"counts must be whole numbers, and at most {_MOST_COUNTED:,} in all."
            raise MusterError(f"{non_mated.path}: {advice}")
        others = np.repeat(np.arange(others.size), others.astype(np.intp))
    scores = np.concatenate([_scores(mated, options), others])
    return Comparisons(scores, np.arange(scores.size) < mated.frame.height)


def of_matrix(sheet: Sheet, options: Options) -> Comparisons:
    ids = [*sheet.layout.header[1:]]
    row, column = _people(sheet, levels(sheet["subject"]), (ids, np.arange(len(ids))))
    probes = np.repeat(np.arange(row.size), column.size)
    subjects, references = row[probes], np.tile(column, row.size)
    return Comparisons(
        _scores(sheet, options), subjects == references, subjects, references, probes
    )


def of_table(sheet: Sheet, options: Options) -> Comparisons:
    roles, kinds, attacks, notes = sheet.layout.roles, _kinds(sheet, options), None, []
    if (is_attack := kinds == ATTACK).all():
        raise Unreadable("all of its rows are attacks. If they are not, correct their labels.")
    if is_attack.any():
        attacks = _attacks(sheet.keeping(is_attack), options)
        sheet, kinds = sheet.keeping(~is_attack), kinds[~is_attack]
    mated, subjects, references, probes = kinds >= MATED, None, None, None
    if "subject" in roles and "reference" in roles:
        subjects, references = _people(sheet, levels(sheet["subject"]), levels(sheet["reference"]))
        mated = subjects == references if kinds.max() == BONA_FIDE else mated
    elif "subject" in roles or ("reference" in roles and attacks and mated.all()):
        # Before a detector, a bona fide subject claims their own id.
        (subjects,) = _people(
            sheet, levels(sheet["subject" if "subject" in roles else "reference"])
        )
    refuse_systems(sheet, mated, options)
    if "probe" in roles and (probes := _probes(sheet, mated, subjects, references)) is None:
        notes.append(f"{sheet.path}: there is no CMC, since the probes' labels repeat.")
    if options.mated_label and "label" in roles:
        pooled = levels(sheet.keeping(~mated)["label"])[0]
        advice = "are all taken as non-mated. If one marks attacks, name it with --attack-label."
        notes += [f"{sheet.path}: the labels {some(pooled)} {advice}"] if pooled[1:] else []
    found = Comparisons(_scores(sheet, options), mated, subjects, references, probes)
    return replace(found, notes=(*notes,), attacks=attacks)


def refuse_systems(sheet: Sheet, mated: Flags | None, options: Options) -> None:
    """A column names systems if its header says so, or if its groups' scores differ in scale."""
    # "model" is a system, unless a further column makes it half of a pair.
    words = SYSTEMS | ({"model"} if sheet.layout.width == len(sheet.layout.roles) + 1 else set())
    for index in () if options.pool else sorted({*sheet.texts} - {*sheet.layout.roles.values()}):
        column, title = sheet.frame[str(index)], sheet.layout.title(index)
        is_named = not words.isdisjoint(column_key(title).split("_"))
        count = column.n_unique() if is_named or mated is not None else 1
        if count > 1 and (is_named or (count <= MOST_GROUPS and _differ(sheet, column, mated))):
            names = levels(column)[0]
            raise MusterError(
                f"{sheet.path}: it mixes the systems {some(names)}. Compare them with --by "
                f"{title!r}, choose one as in --where {f'{title}={names[-1]}'!r}, or add --pool."
            )


def _differ(sheet: Sheet, groups: pl.Series, mated: Flags | None) -> bool:
    """Whether a group's mated and non-mated medians both lie far outside another's range."""
    frame = pl.DataFrame({"group": groups, "score": sheet["score"].fill_nan(None), "mated": mated})
    score, is_mated = pl.col("score"), pl.col("mated")
    sides = {"a": score.filter(is_mated).median(), "b": score.filter(~is_mated).median()}
    some = frame.gather_every(frame.height // 100_000 * 2 + 1).group_by("group")
    found = some.agg(low=score.min(), high=score.max(), size=pl.len(), **sides).drop_nulls()
    rows = found.filter(pl.col("size") > 3).select("low", "high", "a", "b").rows()
    return any(
        min(a, b) > 2 * high - low or max(a, b) < 2 * low - high
        for (low, high, _, _), (_, _, a, b) in permutations(rows, 2)
    )


def levels(column: pl.Series) -> Levels:
    """The distinct texts in order, and each row's index among them in the narrowest type."""
    distinct = column.unique()
    found, physical = [text.strip() for text in distinct], keys.codes_of(distinct)
    index = {name: code for code, name in enumerate(sorted({*found}))}
    recode = np.zeros(physical.max(initial=0) + 1, np.min_scalar_type(len(index)))
    recode[physical] = [index[name] for name in found]
    return [*index], recode[keys.codes_of(column)]


def some(names: list[str]) -> str:
    return ", ".join(map(repr, names[:8])) + (" and more" if len(names) > 8 else "")


def _scores(sheet: Sheet, options: Options) -> Floats:
    scores = sheet.frame.select(map(str, sheet.layout.score_columns)).to_numpy().ravel()
    return np.where(np.isin(scores, options.missing), np.nan, scores) if options.missing else scores


def _kinds(sheet: Sheet, options: Options) -> Codes:
    """Each row's code. BONA_FIDE leaves it to the ids, if any, whether the row is mated."""
    roles, unlabelled = sheet.layout.roles, np.full(sheet.frame.height, BONA_FIDE, np.int8)
    kinds = _labels(sheet, "label", options) if "label" in roles else unlabelled
    if "bona_fide" in roles:
        kinds[_labels(sheet, "bona_fide", Options()) < MATED] = ATTACK
    if "species" in roles:
        names, species = levels(sheet["species"])
        kinds[~np.array([*map(cells.names_no_attack, names)])[species]] = ATTACK
    return kinds


def _labels(sheet: Sheet, role: str, options: Options) -> Codes:
    names, label = levels(sheet[role])
    meanings = [cells.label_code(name, options) for name in names]
    if None in meanings:
        at = meanings.index(None)
        raise Unreadable(
            f"in {_place(sheet, label == at)}, the label {names[at][:40]!r} is not known. Correct "
            "it, or name the mated label with --mated-label, and attacks with --attack-label."
        )
    if {0, -1} <= {*meanings}:
        raise Unreadable("its labels include both 0 and -1. Name the mated one with --mated-label.")
    return np.array(meanings, np.int8)[label]


def _attacks(sheet: Sheet, options: Options) -> Attacks:
    roles, species = sheet.layout.roles, np.full(sheet.frame.height, "attack")
    if "species" in roles:
        names, kind = levels(sheet["species"])
        unnamed = [cells.names_no_attack(name) or cells.is_label(name) for name in names]
        species = np.where(unnamed, "attack", names)[kind]
    targets = (levels(sheet[role])[1] for role in ("reference", "subject") if role in roles)
    return Attacks(_scores(sheet, options), species, next(targets, None))


def _people(sheet: Sheet, *columns: Levels) -> list[Codes]:
    """Numbers the people. Letter case counts only if both columns use it to tell two apart."""
    _refuse_footnote(sheet, columns)
    for names, rows in columns:
        if "" in names:
            raise Unreadable(f"in {_place(sheet, rows == 0)}, an id is missing.")
    ids = [[unicodedata.normalize("NFKC", name) for name in names] for names, _ in columns]
    in_both = set(ids[0]).intersection(ids[-1])
    if len(in_both) == len({name.casefold() for name in in_both}):
        ids = [[name.casefold() for name in names] for names in ids]
    for at, name in enumerate(ids[0]):
        if name.casefold() in _SUMMARIES and name not in ids[-1]:
            raise Unreadable(f"{_place(sheet, columns[0][1] == at)} is a summary. Delete it.")
    count, numbers = codes(*ids)
    narrow = (number.astype(np.min_scalar_type(count)) for number in numbers)
    return [number[rows] for number, (_, rows) in zip(narrow, columns, strict=True)]


def _refuse_footnote(sheet: Sheet, columns: Sequence[Levels]) -> None:
    """A footnote, or a last row cut short, would count as somebody's failure to acquire."""
    if any(sheet.frame[str(i)][-1] is not None for i in sheet.layout.score_columns):
        return
    known = {names[code] for names, rows in columns for code in np.unique(rows[:-1])}
    for names, rows in columns:
        if (last := names[rows[-1]]) and last not in known and last not in sheet.layout.header:
            raise Unreadable(
                f"row {sheet.frame['row'][-1]} has no score, and {last[:40]!r} is in no other row. "
                "Delete a footnote. For a failure to acquire, write nan."
            )


def _probes(
    sheet: Sheet, mated: Flags, subjects: Codes | None, references: Codes | None
) -> Codes | None:
    """None if a label stands for several probes, which shows in its meeting everybody twice."""
    probes = keys.codes_of(sheet["probe"])
    if subjects is not None:  # Labels such as 1, 2, 3 may recur for every subject.
        owner = np.zeros(probes.max() + 1, subjects.dtype)
        owner[probes] = subjects
        probes = probes if (owner[probes] == subjects).all() else keys.combined([subjects, probes])
    if references is None:
        return None if keys.repeats(probes[mated]).size else probes
    models = [sheet["model"]] if "model" in sheet.layout.roles else []
    if keys.repeats(met := keys.combined([probes, references, *models])).size:
        _, first, times = np.unique(met, return_index=True, return_counts=True)
        return None if np.setdiff1d(probes[first], probes[first[times == 1]]).size else probes
    return probes


def _place(sheet: Sheet, rows: Flags) -> str:
    return f"row {sheet.frame['row'][int(rows.argmax())]}"
