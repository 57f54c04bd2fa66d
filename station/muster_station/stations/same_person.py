"""One person who was registered at two stations, as happens when both import one roster."""

from collections.abc import Iterator, Mapping, Sequence

from muster_station.desk import corrections
from muster_station.protocol import duplicates
from muster_station.protocol.person import Person
from muster_station.store.db.audit import Extent
from muster_station.store.records.records import Records


def link(study: Records, people: Mapping[str, Person], copies: Sequence[Extent]) -> Iterator[str]:
    """In a merge of these copies, link the sure pairs. Says what was done, and what is in doubt.

    A pair that one copy already had is left alone: it was shown there, for a person to decide.
    """
    ids, subjects = study.subjects.record_ids(), study.subjects
    demographics = subjects.everyones_facts("demographic")
    decided = set(map(frozenset, subjects.links()))
    for second, first, shared in duplicates.alike({s: people[s] for s in ids if s in people}):
        pair = [subjects.original_of(subject) or subject for subject in (first, second)]
        is_known = any(copy.covers((ids[first], ids[second])) for copy in copies)
        if is_known or pair[0] == pair[1] or frozenset(pair) in decided:
            continue
        what = shared.replace(" and ", ", ", shared.count(" and ") - 1)
        found = f"{first} and {second} were registered at different stations with the same {what}"
        ours, theirs = demographics[first], demographics[second]
        fields_agree = all(ours[field] == theirs[field] for field in ours.keys() & theirs.keys())
        if _is_sure(people[first], people[second], fields_agree):
            corrections.relate(study, pair[0], pair[1], "same")
            kept = subjects.original_of(first) or first
            yield (
                f"{found}, so they are now one person. Only the badge and the visits of {kept} "
                "count. If they are two people, say so on the Crew page."
            )
        else:
            yield f"{found}, but they differ otherwise. Decide on the Crew page if they are one."


def _is_sure(one: Person, other: Person, fields_agree: bool) -> bool:
    """Either nothing tells them apart, or two of name, id and contact agree.

    One alone would not do: relatives share a contact, and each station may number from 1.
    """
    ours, theirs = duplicates.marks(one), duplicates.marks(other)
    agreeing = {kind for kind, _ in ours & theirs}
    differing = ({kind for kind, _ in ours} & {kind for kind, _ in theirs}) - agreeing
    if not differing and fields_agree:
        return agreeing != {"contact"}
    if "name" in agreeing:
        return len(agreeing) > 1
    is_corrected = set(duplicates.name_words(one.name)) & set(duplicates.name_words(other.name))
    return len(agreeing) > 1 and fields_agree and bool(is_corrected)
