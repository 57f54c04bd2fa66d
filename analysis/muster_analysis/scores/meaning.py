"""What a file's rows mean: which are mated, which are attacks, and whose they are."""

import unicodedata
from itertools import permutations

import numpy as np
import polars as pl

from muster_analysis.scores import cells, keys
from muster_analysis.scores.attacks import Attacks
from muster_analysis.scores.cells import ATTACK, MATED, Unreadable
from muster_analysis.scores.evaluation import Comparisons
from muster_analysis.scores.files import MOST_GROUPS, Sheet, naming
from muster_analysis.scores.layouts import SYSTEMS, Options
from muster_analysis.stats.inputs import Codes, Flags, Floats, codes
from muster_analysis.stats.wording import counted
from muster_station.errors import MusterError
from muster_station.user_files.tables import column_key

_SUMMARIES = {"total", "sum", "mean", "average"}
_MOST_COUNTED = 100_000_000


def of_lists(mated: Sheet, non_mated: Sheet, options: Options) -> Comparisons:
    for sheet in (mated, non_mated):
        with naming(sheet.path):
            truth, attack = (
                _truth(sheet, options) if "label" in sheet.layout.roles else (None, None)
            )
            if _attacks(sheet, attack).any() or (
                truth is not None and 0 < truth.sum() < truth.size
            ):
                raise Unreadable(
                    "it marks attacks, or both mated and non-mated rows. Give it alone."
                )
        refuse_systems(sheet, None, options)
    others = _scores(non_mated, options)
    if options.counts:
        if not ((others >= 0) & (others == others.round())).all() or others.sum() > _MOST_COUNTED:
            raise MusterError(
                f"{non_mated.path}: counts are whole, and at most {_MOST_COUNTED:,} in all."
            )
        others = np.repeat(np.arange(others.size), others.astype(np.intp))
    scores = np.concatenate([_scores(mated, options), others])
    notes = mated.notes + non_mated.notes
    return Comparisons(scores, np.arange(scores.size) < mated.frame.height, notes=notes)


def of_table(sheet: Sheet, options: Options) -> Comparisons:
    roles, attacks, notes = sheet.layout.roles, None, [*sheet.notes]
    labelled, marked = _truth(sheet, options) if "label" in roles else (None, None)
    if (attack := _attacks(sheet, marked)).any():
        theirs = sheet.keeping(pl.Series(attack))
        names, kind = (
            levels(theirs["species"]) if "species" in roles else ([""], np.zeros(attack.sum(), int))
        )
        species = np.array(
            ["attack" if cells.names_no_attack(n) or cells.is_label(n) else n for n in names]
        )
        whose = next((levels(theirs[r])[1] for r in ("reference", "subject") if r in roles), None)
        attacks = Attacks(_scores(theirs, options), species[kind], whose)
        if (bona_fide := sheet.keeping(pl.Series(~attack))).frame.is_empty():
            raise Unreadable("all of its rows are attacks. If not, correct --species-column.")
        sheet, labelled = bona_fide, None if labelled is None else labelled[~attack]
    scores, (subjects, references) = _scores(sheet, options), _people(sheet)
    probes: Codes | None
    if sheet.layout.name == "matrix" and subjects is not None and references is not None:
        probes = np.repeat(np.arange(subjects.size), references.size)
        subjects, references = subjects[probes], np.tile(references, subjects.size)
    mated = np.ones(scores.size, bool) if labelled is None else labelled
    if labelled is None and references is not None:
        mated = np.asarray(subjects == references)
    if attacks and subjects is None and "reference" in roles and mated.all():
        subjects = levels(sheet["reference"])[1]  # A bona fide presentation claims its own id.
    if sheet.layout.name != "matrix":
        refuse_systems(sheet, mated, options)
        probes = _probes(sheet, mated, subjects, references) if "probe" in roles else None
        if "probe" in roles and probes is None:
            notes.append(f"{sheet.path}: there is no CMC, since the probes' labels repeat.")
    if subjects is not None and references is not None:
        # Normal in an open set, but a mistyped id looks the same.
        lone = np.bincount(subjects) > 0
        lone[subjects[mated]] = False
        if lone.any():
            notes.append(
                f"{sheet.path}: no mated comparison was found for {counted(lone.sum(), 'subject')}."
            )
    return Comparisons(
        scores, mated, subjects, references, probes, notes=(*notes,), attacks=attacks
    )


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


def levels(column: pl.Series) -> tuple[list[str], Codes]:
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


def _truth(sheet: Sheet, options: Options) -> tuple[Flags | None, Flags]:
    """Which rows are mated, and which attacks. Where there are ids, "bona fide" leaves it open."""
    names, label = levels(sheet["label"])
    meanings, attacks = [*map(cells.label_code, names)], {*map(str.casefold, options.attack_labels)}
    for at, name in enumerate(map(str.casefold, names)):
        if name in attacks:
            meanings[at] = ATTACK
        elif (
            options.mated_label
            and name
            and (meanings[at] != ATTACK or name == options.mated_label.casefold())
        ):
            meanings[at] = int(name == options.mated_label.casefold())
    if None in meanings:
        at = meanings.index(None)
        raise Unreadable(
            f"in {_place(sheet, label == at)}, the label {names[at][:40]!r} is not known. Correct "
            "it, or name the mated label with --mated-label, and attacks with --attack-label."
        )
    if {0, -1} <= {*meanings}:
        raise Unreadable("its labels include both 0 and -1. Name the mated one with --mated-label.")
    mated, attack = ((np.array(meanings) == kind)[label] for kind in (MATED, ATTACK))
    is_open = {
        "subject",
        "reference",
    } <= sheet.layout.roles.keys() and not cells.BONA_FIDE.isdisjoint(map(cells.word, names))
    return None if is_open else mated, attack


def _attacks(sheet: Sheet, marked: Flags | None) -> Flags:
    attack = np.zeros(sheet.frame.height, bool) if marked is None else marked
    for role in {"species", "bona_fide"} & sheet.layout.roles.keys():
        names, kind = levels(sheet[role])
        says = [
            cells.names_no_attack(n) if role == "species" else cells.label_code(n) == MATED
            for n in names
        ]
        attack = attack | ~np.array(says)[kind]
    return attack


def _people(sheet: Sheet) -> tuple[Codes | None, Codes | None]:
    """Numbers the people. Letter case counts only if both columns use it to tell two apart."""
    if "subject" not in sheet.layout.roles:
        return None, None
    columns = [
        levels(sheet[role]) for role in ("subject", "reference") if role in sheet.layout.roles
    ]
    header = [*sheet.layout.header[1:]] if sheet.layout.name == "matrix" else []
    is_blank = all(sheet.frame[str(i)][-1] is None for i in sheet.layout.score_columns)
    # A footnote, or a row cut short, would count as somebody's failure to acquire.
    known = (
        {*header, *(n[c] for n, each in columns for c in np.unique(each[:-1]))}
        if is_blank
        else None
    )
    for names, each in columns:
        if known is not None and (last := names[each[-1]]) and last not in known:
            raise Unreadable(
                f"row {sheet.frame['row'][-1]} has no score, and {last[:40]!r} is in no other row. "
                "Delete a footnote. For a failure to acquire, write nan."
            )
    for names, each in columns:
        if "" in names:
            raise Unreadable(f"in {_place(sheet, each == 0)}, an id is missing.")
    columns += [(header, np.arange(len(header)))] if header else []
    ids = [[unicodedata.normalize("NFKC", name) for name in names] for names, _ in columns]
    in_both = set(ids[0]).intersection(ids[-1])
    if len(in_both) == len({name.casefold() for name in in_both}):
        ids = [[name.casefold() for name in names] for names in ids]
    for at, key in enumerate(ids[0]):
        if key.casefold() in _SUMMARIES and key not in ids[-1]:
            raise Unreadable(f"{_place(sheet, columns[0][1] == at)} is a summary. Delete it.")
    count, numbers = codes(*ids)
    people = [
        n.astype(np.min_scalar_type(count))[c] for n, (_, c) in zip(numbers, columns, strict=True)
    ]
    return people[0], people[1] if people[1:] else None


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
