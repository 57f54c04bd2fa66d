"""Visits that two copies recorded differently. A person chooses which record counts.

Either the copies went separate ways within one visit, or each has a visit of its own for the same
subject and number. What does not count moves to `set_aside`, whole and still audited.
"""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from muster_station.errors import MusterError
from muster_station.store.db import audit, rows
from muster_station.store.db.ledger import Ledger
from muster_station.store.db.rows import AMONG, Rows, listed
from muster_station.store.records import tombstones
from muster_station.store.records.records import Records

_PLACES = f"""
WITH made(id, transaction_id) AS (
    SELECT id, id FROM transaction_records
    UNION ALL SELECT id, transaction_id FROM transaction_starts
    UNION ALL SELECT id, transaction_id FROM transaction_ends
    UNION ALL SELECT id, transaction_id FROM attempt_records
    UNION ALL SELECT p.id, a.transaction_id
        FROM presentation_records p JOIN attempt_records a ON a.id = p.attempt_id
), places(id, visit_id, slot) AS (
    SELECT m.id, t.visit_id, t.system || ' ' || t.sequence
    FROM made m JOIN transaction_records t ON t.id = m.transaction_id
    UNION ALL SELECT id, visit_id, '' FROM visit_states
    UNION ALL SELECT id, visit_id, '' FROM visit_holders
)
SELECT visit_id, slot, max(id) FROM places
GROUP BY visit_id, slot, {audit.CHAIN_OF_ID} ORDER BY visit_id"""
"""A copy that has the last of a chain's rows has the earlier ones too."""


Choices = Mapping[tuple[str, int], Path]
"""By subject and visit, the copy whose record counts."""


@dataclass(frozen=True)
class Side:
    """One of the copies in a merge, as it was before."""

    folder: Path
    extent: audit.Extent
    aside_ids: set[str]

    @classmethod
    def of(cls, copy: Records) -> "Side":
        return cls(copy.folder, copy.extent, aside_ids(copy.ledger))


@dataclass(frozen=True)
class _Option:
    """One copy's record of a visit, and the ids of the rows that it has of it."""

    side: Side
    visit_id: str
    ids: set[str]


@dataclass(frozen=True)
class Conflict:
    subject: str
    visit: int
    records: dict[Path, str]
    """What each copy has of the visit. It tells no outcomes, which must not sway the choice."""


class Unsettled(MusterError):
    def __init__(self, conflicts: list[Conflict]) -> None:
        lines = ["These visits were recorded in more than one copy, so nothing was merged."]
        for conflict in conflicts:
            lines.append(f"{conflict.subject}, visit {conflict.visit}:")
            lines += [f"  in {folder}: {record}" for folder, record in conflict.records.items()]
        example = f"{conflicts[0].subject}:{conflicts[0].visit}=DIR"
        super().__init__("\n".join([*lines, f"Say which record counts, as in --keep {example}"]))
        self.conflicts = conflicts


def settle(study: Records, sides: Sequence[Side], choices: Choices) -> dict[str, Path]:
    """Apply the choices, and give the copy that was chosen for each visit that stays, by its id.

    Raises `Unsettled` for the conflicts that have no choice. Settling one may bring out another,
    as when it decides whose visit it was, and that person has one already.
    """
    divided, chosen = divided_visits(study, [side.extent for side in sides]), {}
    while True:
        visits = defaultdict(list)
        for visit in study.visits.all():
            visits[visit.subject, visit.number].append(visit.id)
        for session in study.visits.sessions():  # A subject's several sessions are no rivals.
            if session.id in divided:
                visits[session.subject, session.number].append(session.id)
        unsettled, progress = [], False
        for (subject, number), ids in sorted(visits.items()):
            if within := [id for id in ids if id in divided]:
                options = _versions(study, subject, within[0], sides)
            elif len(ids) > 1:
                options = _rivals(study, subject, ids, sides)
            else:
                continue
            wanted = choices.get((subject, number))
            kept = next((o for o in options if wanted and o.side.folder.samefile(wanted)), None)
            if kept is None:
                records = {o.side.folder: _describe(study.ledger, listed(o.ids)) for o in options}
                unsettled.append(Conflict(subject, number, records))
                continue
            if within:
                _keep_version(study, kept)
                divided.remove(kept.visit_id)
            else:
                _set_aside(study, _rows_of(study, set(ids) - {kept.visit_id}), kept.ids)
            chosen[kept.visit_id], progress = kept.side.folder, True
        if not progress:
            if unsettled:
                raise Unsettled(unsettled)
            standing = {id for ids in visits.values() for id in ids}
            return {id: folder for id, folder in chosen.items() if id in standing}


def divided_visits(study: Records, copies: Sequence[audit.Extent]) -> set[str]:
    """A visit is divided unless, for each of its transactions, one copy knew the whole story.

    That story takes in whose visit it was, and its opening and closing.
    """
    ends = [id for copy in copies for id in copy.ends.values()]
    if any(copy.covers(ends) for copy in copies):
        return set()
    places = study.ledger.connection.execute(_PLACES)
    return {
        visit_id
        for visit_id, own in itertools.groupby(places, key=lambda place: place[0])
        if not _is_one_story((place[1:] for place in own), copies)
    }


def _is_one_story(places: Iterable[tuple[str, str]], copies: Sequence[audit.Extent]) -> bool:
    slots = defaultdict(list)
    for slot, id in places:
        slots[slot].append(id)
    able = [copy for copy in copies if copy.covers(slots.get("", ()))]
    return all(any(extent.covers(ids) for extent in able) for ids in slots.values())


def _versions(study: Records, subject: str, visit_id: str, sides: Sequence[Side]) -> list[_Option]:
    found = rows.ids_of(_rows_of(study, {visit_id}))
    options = [_Option(side, visit_id, side.extent.among(found)) for side in sides]
    return _worth_offering(study, subject, [option for option in options if option.ids])


def _rivals(study: Records, subject: str, ids: list[str], sides: Sequence[Side]) -> list[_Option]:
    """Each copy offers the visit that it last knew to be this subject's."""
    sql = f"""SELECT max(id), visit_id FROM visit_holders WHERE visit_id {AMONG}
        GROUP BY 2 ORDER BY 1"""
    holders = study.ledger.rows(sql, listed(ids))
    offered = {side.folder: id for held, id in holders for side in sides if held in side.extent}
    options = [
        _Option(side, id, side.extent.among(rows.ids_of(_rows_of(study, {id}))))
        for side in sides
        if (id := offered.get(side.folder))
    ]
    return _worth_offering(study, subject, options)


def _worth_offering(study: Records, subject: str, options: list[_Option]) -> list[_Option]:
    """The options, without those that lost an earlier choice or are merely behind another."""
    lost = set(study.ledger.column("SELECT id FROM set_aside WHERE subject = ?", subject))
    fit = [o for o in options if not o.side.extent.among(lost) - o.side.aside_ids]
    fit = fit if len({frozenset(option.ids) for option in fit}) > 1 else options
    return [option for option in fit if not any(option.ids < other.ids for other in fit)]


def _keep_version(study: Records, kept: _Option) -> None:
    """Set aside what the other copies added to the visit.

    Their deletions of samples stand. So do their reassignments of the visit, unless the copy that
    is kept has a reassignment of its own that they did not know of.
    """
    ledger, found = study.ledger, _rows_of(study, {kept.visit_id})
    aside = {table: ids - kept.ids for table, ids in found.items() if table != "sample_deletions"}
    last_word = max(found["visit_holders"] & kept.ids, default="")
    heard = (audit.Extent.known_to(ledger.connection, [id]) for id in aside["visit_holders"])
    if all(last_word in extent for extent in heard):
        sql = "SELECT id FROM event_records WHERE visit_id = ? AND kind = 'reassignment'"
        stands = aside["visit_holders"] | set(ledger.column(sql, kept.visit_id))
        aside = {table: ids - stands for table, ids in aside.items()}
    _set_aside(study, rows.with_dependants(ledger, aside), kept.ids)


def enforce(study: Records) -> None:
    """After a union: set aside again what an unsettled copy has brought back, or added since."""
    ledger = study.ledger
    made = ledger.rows("SELECT kept_ids, aside_ids FROM settlements WHERE kept_ids <> '[]'")
    choices = [(set(json.loads(kept)), set(json.loads(aside))) for kept, aside in made]
    for (kept, aside), (other_kept, other_aside) in itertools.combinations(choices, 2):
        if kept & other_aside and other_kept & aside:
            raise MusterError(
                "Two of these copies settled the same visit in opposite ways. "
                "Leave one out, and merge its backup from before that choice instead."
            )
    back = rows.present(ledger, aside_ids(ledger))
    del back["set_aside"]
    if rows.ids_of(back):
        _set_aside(study, rows.with_dependants(ledger, back), set())


def aside_ids(ledger: Ledger) -> set[str]:
    return rows.in_lists(ledger, "settlements", "aside_ids")


def _rows_of(study: Records, visit_ids: set[str]) -> Rows:
    return rows.with_dependants(study.ledger, {"visit_records": visit_ids})


def _describe(ledger: Ledger, ids: str) -> str:
    state = ledger.rows(
        f"""SELECT state, station, operator, datetime(at, offset_min || ' minutes') AS at
        FROM visit_states WHERE id {AMONG} ORDER BY id DESC LIMIT 1""",
        ids,
    )[0]
    run, corrected = ledger.rows(
        f"""SELECT count(*) FILTER (WHERE disposition IN ('decided', 'undecided')), count(author)
        FROM (SELECT max(id), disposition, author FROM transaction_ends
            WHERE id {AMONG} GROUP BY transaction_id)""",
        ids,
    )[0]
    holders = ledger.column(f"SELECT subject FROM visit_holders WHERE id {AMONG} ORDER BY id", ids)
    moved = f"; reassigned from {holders[0]} to {holders[-1]}" if len(holders) > 1 else ""
    return (
        f"{state['state']} on {state['at'][:16]} at {state['station']} by {state['operator']}; "
        f"transactions: {run} run, {corrected} voided or corrected{moved}"
    )


def _set_aside(study: Records, doomed: Rows, kept: set[str]) -> None:
    ledger = study.ledger
    if new := rows.ids_of(doomed) - aside_ids(ledger) - tombstones.erased_ids(study):
        lists = {"kept_ids": listed(kept), "aside_ids": listed(new)}
        ledger.add("settlements", **lists, operator=study.station.operator)
    starts = listed(doomed["transaction_starts"])
    for table, ids in doomed.items():
        for row in map(dict, ledger.rows(f"SELECT * FROM {table} WHERE id {AMONG}", listed(ids))):
            content = json.dumps(row, default=bytes.hex, sort_keys=True)
            named = row.get("candidate") or row.get("subject")
            values = row["id"], table, content, *_parties(ledger, table, row, starts), named
            ledger.rows("INSERT OR IGNORE INTO set_aside VALUES (?, ?, ?, ?, ?, ?)", *values)
    rows.delete(ledger, doomed)


def _parties(
    ledger: Ledger, table: str, row: dict[str, object], starts: str
) -> tuple[str, str | None]:
    """Whose visit the row is of, and who was claimed in the run that is being set aside."""

    def look_up(column: str, parent: str, id: object) -> object:
        return ledger.value(f"SELECT {column} FROM {parent} WHERE id = ?", id)

    transaction = (
        (table == "transaction_records" and row["id"])
        or row.get("transaction_id")
        or look_up("transaction_id", "attempt_records", row.get("attempt_id"))
        or look_up("transaction_id", "reference_records", row.get("reference_id"))
    )
    visit = (
        (table == "visit_records" and row["id"])
        or row.get("visit_id")
        or look_up("visit_id", "transaction_records", transaction)
    )
    claims = f"SELECT claimed FROM transaction_starts WHERE transaction_id = ? ORDER BY id {AMONG}"
    claimed = ledger.value(f"{claims} DESC", transaction, starts)
    # An older copy brings a visit back without the reassignment that it was set aside with.
    holder = look_up("subject", "set_aside", visit) or look_up("subject", "all_visits", visit)
    return str(holder), claimed
