"""Finds one person under two ids, and says whom else a probe resembles."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from muster_analysis.review.comparisons import IS_OWN, Comparisons
from muster_analysis.review.suspects import Suspect

_DUPLICATES = 4
"""A pair's support is weighed against this many in the crew: the more people, the more doubles."""
_WAY = ("subject", "target")
_SUPPORT = pl.col("support")
_TOGETHER = _SUPPORT.sum() / pl.len().sqrt()


def supported(comparisons: Comparisons, rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """By `keys`, system and target: the `support` for the probes being the target's own."""
    same = pl.col("characteristic") == pl.col("target_characteristic")
    by = list(dict.fromkeys((*keys, *_WAY, "system", "modality")))
    cells = (
        rows.filter(~IS_OWN, same)
        .group_by(*by, "channel")
        .agg(pl.col("level").mean(), count=pl.len())
    )
    parts = [cells.clear().with_columns(support=0.0)]
    for (number,), part in cells.partition_by("channel", as_dict=True).items():
        if scale := comparisons.channels[number].scale:
            support = -scale.evidence(part["level"].to_numpy(), part["count"].to_numpy())
            parts.append(part.with_columns(support=support))
    # Live and offline scores of one system are of the same samples, so they do not add up.
    return pl.concat(parts).group_by(by).agg(_SUPPORT.mean())


def resembled(comparisons: Comparisons, rows: pl.DataFrame) -> tuple[tuple[str, ...], float]:
    """Whose these probes seem to be instead, if anyone's, and what that adds to a suspicion."""
    found = supported(comparisons, rows).group_by("target", "modality").agg(_TOGETHER)
    found = found.group_by("target").agg(_SUPPORT.sum()).sort("support", "target")
    if found.height:
        target, support = found.row(-1)
        if (odds := support - math.log(comparisons.people)) > 0:
            return (target,), float(np.logaddexp(0, odds))
    return (), 0.0


def same_people(comparisons: Comparisons, rows: pl.DataFrame, least: float) -> Iterator[Suspect]:
    """`rows` must be without the probes and references that are already suspected."""
    ways = supported(comparisons, rows).with_columns(
        first=pl.min_horizontal(_WAY), second=pl.max_horizontal(_WAY)
    )
    # A poor reference may fail its own person, so the weaker way counts for only so much.
    weaker = _SUPPORT.clip(lower_bound=-1).sum() / pl.len().sqrt()
    chance = math.log(max(comparisons.people / _DUPLICATES, 1))
    totals = (
        ways.group_by("first", "second", "modality", "system")
        .agg(pl.when(_SUPPORT.max() > 0).then(weaker).otherwise(_TOGETHER))
        .group_by("first", "second", "modality")
        .agg(_TOGETHER)
        .group_by("first", "second")
        .agg(_SUPPORT.sum() - chance)
        .filter(least < _SUPPORT)
    )
    for first, second, strength in totals.iter_rows():
        own = ways.filter(_SUPPORT > 0, first=first, second=second)
        own = own.sort("support", "system", "subject", descending=True)
        subject, target, system = own.select(*_WAY, "system").row(0)
        met = rows.filter(subject=subject, target=target, system=system)
        best, systems = met.sort("level", "trial")["trial"][-1], dict.fromkeys(own["system"])
        yield Suspect("same_person", (subject, target), tuple(systems), strength, (best,))
