"""What a matcher is told beside each sample (6.2.5). It must not learn whose the sample is."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from muster_station.plan.crew import DECLINED

FEWEST_ALIKE = 5


def for_matcher(
    subjects: Iterable[str], groups: Mapping[str, Mapping[str, str]], allowed: Sequence[str]
) -> dict[str, dict[str, str]]:
    """Each person's groups in the allowed fields, or nothing if too few people share them.

    Getting nothing would mark a person too, so the next rarest get nothing until enough do.
    """
    alike = defaultdict(list)
    for subject in subjects:
        own = groups.get(subject, {})
        known = (name for name in sorted(set(allowed)) if own.get(name, DECLINED) != DECLINED)
        alike[tuple((name, own[name]) for name in known)].append(subject)
    blank = alike.pop((), [])
    told: dict[str, dict[str, str]] = {}
    for values, people in sorted(alike.items(), key=lambda pair: (len(pair[1]), pair[0])):
        if len(people) < FEWEST_ALIKE or 0 < len(blank) < FEWEST_ALIKE:
            blank += people
        else:
            told |= {subject: dict(values) for subject in people}
    return told | {subject: {} for subject in blank}
