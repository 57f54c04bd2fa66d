"""Whom an impostor claims to be."""

from collections.abc import Collection, Iterable, Mapping
from itertools import compress, repeat
from random import Random


def choose_target(
    enrolled: Iterable[str],
    claims: Mapping[str, int],
    own_claims: Mapping[str, int],
    excluded: Collection[str],
    chance: Random,
) -> str | None:
    """The least-claimed reference among those that this subject has claimed least.

    A new pair comes before an even spread, since a repeated pair adds less evidence. `excluded`
    holds the subject, and any relatives that the plan keeps apart.
    """
    valid = set(enrolled).difference(excluded)
    if not valid:
        return None
    least_met = valid.difference(own_claims) or _least(valid, own_claims)
    return chance.choice(sorted(_least(least_met, claims)))


def _least(targets: Collection[str], claims: Mapping[str, int]) -> list[str]:
    """The least-claimed targets. It avoids a Python loop, since it scans the whole crew."""
    counts = list(map(claims.get, targets, repeat(0)))
    return list(compress(targets, map(min(counts).__eq__, counts)))
