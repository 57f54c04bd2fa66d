"""What a file's rows mean: which are mated, which are attacks, and whose they are."""

from itertools import combinations, permutations, product

import numpy as np
import polars as pl

from muster_analysis.scores import cells, keys
from muster_analysis.scores.attacks import Attacks
from muster_analysis.scores.cells import ATTACK, BONA_FIDE, MATED
from muster_analysis.scores.evaluation import Comparisons
from muster_analysis.scores.files import MOST_GROUPS, Sheet, levels
from muster_analysis.scores.layouts import PERSON_IN_ID, SYSTEMS, Options
from muster_analysis.stats.inputs import Codes, Flags, codes
from muster_station.user_files.tables import column_key, id_key

_SUMMARIES = {"total", "sum", "mean", "average"}
_MOST_COUNTED = 100_000_000


def of_lists(mated: Sheet, non_mated: Sheet, options: Options) -> Comparisons:
    for sheet in (mated, non_mated):
        kinds = _kinds(sheet, options)
        if kinds.min() < min(kinds.max(), MATED):
            raise sheet.error(
                "it has both mated and non-mated rows, or attacks among others. Give it alone, or "
                "as a key with --key."
            )
        refuse_systems(sheet, None, options)
    others = non_mated.scores
    if options.counts:
        if (others != abs(others).round()).any() or others.sum() > _MOST_COUNTED:
            raise non_mated.error(f"counts must be whole, and at most {_MOST_COUNTED:,} in all.")
        others = np.repeat(np.arange(others.size), others.astype(np.intp))
    scores = np.concatenate([mated.scores, others])
    return Comparisons(scores, np.arange(scores.size) < mated.frame.height)


def of_matrix(sheet: Sheet) -> Comparisons:
    ids = pl.Series(sheet.layout.header[1:], dtype=pl.Categorical)
    row, column = _people(sheet, sheet["subject"], ids)
    probes = np.repeat(np.arange(row.size), column.size)
    subjects, references = row[probes], np.tile(column, row.size)
    return Comparisons(sheet.scores, subjects == references, subjects, references, probes)


def of_table(sheet: Sheet, options: Options) -> Comparisons:
    roles, kinds, attacks, notes = sheet.layout.roles, _kinds(sheet, options), None, []
    if (is_attack := kinds == ATTACK).all():
        raise sheet.error("all of its rows are attacks. If they are not, correct their labels.")
    if is_attack.any():
        attacks = _attacks(sheet.keeping(is_attack))
        sheet, kinds = sheet.keeping(~is_attack), kinds[~is_attack]
    mated, subjects, references, probes = kinds >= MATED, None, None, None
    if "subject" in roles and "reference" in roles:
        subjects, references = _people(sheet, sheet["subject"], sheet["reference"])
        mated = subjects == references if kinds.max() == BONA_FIDE else mated
    elif "subject" in roles:
        (subjects,) = _people(sheet, sheet["subject"])
    elif "reference" in roles and attacks and mated.all():
        (subjects,) = _people(sheet, sheet["reference"])  # Before a detector, each claims their id.
    refuse_systems(sheet, mated, options)
    if "probe" in roles and (probes := _probes(sheet, mated, subjects, references)) is None:
        notes.append(f"{sheet.path}: there is no CMC, since the probes' labels repeat.")
    if subjects is None and (shown := _people_in_ids(sheet, mated)):
        (references, subjects), example = shown
        notes.append(f"{sheet.path}: the intervals count the people that the ids show: {example}.")
    if options.mated_label and "label" in roles:
        pooled = levels(sheet.keeping(~mated)["label"])[0]
        advice = "are all taken as non-mated. If one marks attacks, name it with --attack-label."
        notes += [f"{sheet.path}: the labels {some(pooled)} {advice}"] if pooled[1:] else []
    return Comparisons(
        sheet.scores, mated, subjects, references, probes, notes=(*notes,), attacks=attacks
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
            raise sheet.error(
                f"it mixes the systems {some(names)}. Compare them with --by {title!r}, "
                f"choose one as in --where {f'{title}={names[-1]}'!r}, or add --pool."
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


def some(names: list[str]) -> str:
    return ", ".join(map(repr, names[:8])) + (" and more" if len(names) > 8 else "")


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
        advice = "name the mated label with --mated-label, and attacks with --attack-label"
        text = f"the label {names[at][:40]!r} is not known. Correct it, or {advice}."
        raise sheet.error(text, label == at)
    if {0, -1} <= {*meanings}:
        raise sheet.error("it has both 0 and -1 as labels. Name the mated one with --mated-label.")
    return np.array(meanings, np.int8)[label]


def _attacks(sheet: Sheet) -> Attacks:
    roles, species = sheet.layout.roles, np.full(sheet.frame.height, "attack")
    if "species" in roles:
        names, kind = levels(sheet["species"])
        is_flag = all(cells.is_label(name) or cells.names_no_attack(name) for name in names)
        spelled = {id_key(n): n for n in names if not (is_flag or cells.names_no_attack(n))}
        species = np.array([spelled.get(id_key(name), "attack") for name in names])[kind]
    targets = (levels(sheet[role])[1] for role in ("reference", "subject") if role in roles)
    return Attacks(sheet.scores, species, next(targets, None))


def _people(sheet: Sheet, *columns: pl.Series) -> list[Codes]:
    """Numbers the people. Case and leading zeros count if both columns tell two apart by them."""
    _refuse_footnote(sheet, *columns)
    ids, rows = zip(*map(levels, columns), strict=True)
    for names, own in zip(ids, rows, strict=True):
        if "" in names:
            raise sheet.error("an id is missing.", own == 0)
    in_both = {*ids[0]} & {*ids[-1]}
    if len(in_both) == len({*map(id_key, in_both)}):
        ids = tuple([*map(id_key, names)] for names in ids)
    for at, name in enumerate(ids[0]):
        if name.casefold() in _SUMMARIES and name not in ids[-1]:
            raise sheet.error(f"{name!r} is a summary. Delete that row.", rows[0] == at)
    count, numbers = codes(*ids)
    return [n.astype(np.min_scalar_type(count))[own] for n, own in zip(numbers, rows, strict=True)]


def _refuse_footnote(sheet: Sheet, *columns: pl.Series) -> None:
    """A footnote, or a last row cut short, would count as somebody's failure to acquire."""
    if any(sheet.frame[str(i)][-1] is not None for i in sheet.layout.score_columns):
        return
    known = {"", *sheet.layout.header}.union(*(levels(column[:-1])[0] for column in columns))
    if new := {column[-1].strip() for column in columns} - known:
        raise sheet.error(
            f"row {sheet.frame['row'][-1]} has no score, and {min(new)[:40]!r} is in no other row. "
            "Delete a footnote. For a failure to acquire, write nan."
        )


def _people_in_ids(sheet: Sheet, mated: Flags) -> tuple[list[Codes], str] | None:
    """The references' and probes' people, if two ids show the same one in just the mated rows."""
    if len(sheet.ids) < 2 or mated.all() or not mated.any():
        return None
    few = np.append(np.flatnonzero(mated)[:50], np.flatnonzero(~mated)[:50])
    probe = sheet.layout.roles.get("probe")
    ids = sorted(sheet.ids, key=lambda index: index == probe)[-5:]
    for pair, pattern in product(combinations(ids, 2), PERSON_IN_ID):
        columns = sheet.frame.select(map(str, pair))
        # A wrong pattern mostly fails on a few rows, which is quicker to see.
        if probe in (None, pair[1]) and _people_by(pattern, columns[few], mated[few]):
            shown = _people_by(pattern, columns, mated)
            if shown and np.ptp(shown[0][0][mated]):  # One person alone may be chance.
                return shown
    return None


def _people_by(pattern: str, ids: pl.DataFrame, mated: Flags) -> tuple[list[Codes], str] | None:
    """Each column's people, and an example. None unless they agree with every label."""
    names, rows = zip(*map(levels, ids), strict=True)
    found = [pl.Series(each).str.extract(pattern).fill_null("").to_list() for each in names]
    people = [numbers[own] for numbers, own in zip(codes(*found)[1], rows, strict=True)]
    agrees = "" not in found[0] + found[1] and np.array_equal(people[0] == people[1], mated)
    return (people, f"{names[1][0]!r} is of {found[1][0]!r}") if agrees else None


def _probes(
    sheet: Sheet, mated: Flags, subjects: Codes | None, references: Codes | None
) -> Codes | None:
    """None if a label stands for several probes, which shows in its meeting everybody twice."""
    probes = keys.combined([sheet["probe"]])
    if subjects is not None:  # Labels such as 1, 2, 3 may recur for every subject.
        owner = np.zeros(probes.max() + 1, subjects.dtype)
        owner[probes] = subjects
        probes = probes if (owner[probes] == subjects).all() else keys.combined([subjects, probes])
    if references is None:
        return None if _repeats(probes[mated]) else probes
    models = [sheet["model"]] if "model" in sheet.layout.roles else []
    if _repeats(met := keys.combined([probes, references, *models])):
        _, first, times = np.unique(met, return_index=True, return_counts=True)
        return None if np.setdiff1d(probes[first], probes[first[times == 1]]).size else probes
    return probes


def _repeats(numbers: Codes) -> bool:
    return not np.diff(np.sort(numbers)).all()
