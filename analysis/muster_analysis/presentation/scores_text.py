"""An evaluation of scores, for a terminal."""

import math
from collections.abc import Iterator, Mapping

from muster_analysis.scores.evaluation import TARGET_FMRS, Evaluation
from muster_analysis.stats.binomial import ASSUMES_INDEPENDENCE
from muster_analysis.stats.identification import Searches
from muster_analysis.stats.wording import counted, describe, exact, number, percent, span

RANKS = (1, 5, 10, 20)
_RATE_NAMES = {
    "fmr": "FMR",
    "fnmr": "FNMR",
    "far": "FAR",
    "frr": "FRR",
    "fnir": "FNIR",
    "fnir_rank_1": "FNIR at rank 1",
    "fpir": "FPIR",
    "fpir_mates_removed": "FPIR, no mates",
}


def as_text(found: Evaluation) -> str:
    parts = [_counts(found), _curve(found), _at_threshold(found), _ranks(found.searches)]
    if found.is_detector:
        parts = [_counts(found)]  # FMR and FNMR are not a detector's measures.
    parts.append(_attacks(found))
    blocks = ("\n".join(f"{name:15} {text}".rstrip() for name, text in part) for part in parts)
    return "\n\n".join(filter(None, blocks))


def side_by_side(systems: Mapping[str, Evaluation]) -> str:
    """Each system in full, and then a line for each."""
    blocks = [f"{name}\n{'-' * len(name)}\n{as_text(found)}" for name, found in systems.items()]
    costs, width = next(iter(systems.values())).costs, max(map(len, [*systems, "System"]))
    rows = [["System", "EER", *(f"minDCF {cost.prior:g}" for cost in costs)]]
    for name, found in systems.items():
        least = (number(found.curve.min_dcf(cost)[0], 4) for cost in costs)
        rows.append([name, percent(found.curve.eer), *least])
    lines = (name.ljust(width) + "".join(f"{cell:>14}" for cell in rest) for name, *rest in rows)
    return "\n\n".join([*blocks, "\n".join(lines)])


def _counts(found: Evaluation) -> Iterator[tuple[str, str]]:
    if found.comparisons.layout:
        yield "Layout", found.comparisons.layout
    yield from (("", text) for text in found.comparisons.read_as)
    if join := found.comparisons.key:
        counts = f"{join.missing:,} missing, {join.extra:,} extra, {join.repeated:,} repeated"
        yield "Pairs", f"joined on the key's columns {', '.join(join.on)}: {counts}"
    is_detector, lost = found.is_detector, found.not_acquired
    if found.attacks and is_detector:
        lost["non_mated"] = found.attacks.rates.pooled.attacks - found.curve.non_mated
    for name, count, missing in (
        ("Bona fide" if is_detector else "Mated", found.curve.mated, lost["mated"]),
        ("Attacks" if is_detector else "Non-mated", found.curve.non_mated, lost["non_mated"]),
    ):
        yield name, f"{count:,} scored" + (f", {missing:,} not acquired" if missing else "")
    yield (
        "A pass is" if is_detector else "A match is",
        f"a score at or {'below' if found.curve.distance else 'above'} the threshold",
    )


def _curve(found: Evaluation) -> Iterator[tuple[str, str]]:
    curve, eer = found.curve, found.eer
    yield "EER", percent(curve.eer)
    if eer:
        limits = " to ".join(span(eer.low, eer.high))
        yield "", f"{percent(eer.confidence, 6)} interval {limits}, by {eer.method}"
    yield "", f"{percent(curve.eer_hull)} on the convex hull of the ROC"
    for target in TARGET_FMRS:
        name, point = f"FMR <= {percent(target)}", curve.at_fmr(target)
        if target * curve.non_mated < 1:
            yield name, f"not measurable with under {round(1 / target):,} non-mated scores"
        elif math.isinf(point.threshold) and point.fnmr == 1:
            yield name, "only by rejecting every mated score"
        else:
            reached = f"FMR {percent(point.fmr)}, {point.false_matches:,} of {curve.non_mated:,}"
            yield name, f"FNMR {percent(point.fnmr)} at threshold {point.threshold} ({reached})"
    yield from _costs(found)


def _costs(found: Evaluation) -> Iterator[tuple[str, str]]:
    for cost in found.costs:
        terms = f"a prior of {cost.prior:g}, and costs of {cost.miss:g} and {cost.false_match:g}"
        yield "minDCF", f"{number(found.curve.min_dcf(cost)[0], 4)} with {terms}"


def _attacks(found: Evaluation) -> Iterator[tuple[str, str]]:
    if not (attacks := found.attacks):
        return
    key, worst = attacks.rates.headline, attacks.rates.worst
    if attacks.is_detector:
        yield "EER", f"{percent(found.curve.eer)}, of bona fide presentations against all attacks"
        yield "", f"{percent(found.curve.eer_hull)} on the convex hull of the ROC"
        yield from _costs(found)
    else:
        yield (
            "Attacks",
            f"{counted(attacks.rates.pooled.attacks, 'attack')}, kept out of FMR and FAR",
        )
        yield "Attack EER", f"{percent(attacks.eer)}, of mated scores against all attacks"
    for target, point in attacks.at_apcer.items():
        reached = f"{describe(point.bona_fide['bpcer'])} at threshold {exact(point.threshold)}"
        yield f"APCER <= {percent(target)}", f"BPCER {reached}"
    chosen = ", the nearest to the EER" if found.threshold is None else ""
    yield "At threshold", f"{exact(attacks.threshold)}{chosen}"
    if attacks.is_detector:
        yield "BPCER", describe(attacks.bona_fide["bpcer"])
    for name, species in attacks.rates.species.items():
        mark = ", the worst" if name == worst and len(attacks.eers) > 1 else ""
        rate = describe(species.rates[key])
        yield key.upper(), f"{name}{mark}: {rate}; EER {percent(attacks.eers[name])}"
    if (silent := attacks.rates.pooled.rates["apnrr"]).errors:
        yield "No response", describe(silent)
    if attacks.rates.pooled.sources is None:
        yield "Intervals", f"The file does not say whom an attack is on. {ASSUMES_INDEPENDENCE}"


def _at_threshold(found: Evaluation) -> Iterator[tuple[str, str]]:
    if not found.rates:
        return
    yield "At threshold", str(found.threshold)
    same = () if any(found.not_acquired.values()) else ("far", "frr")
    for key, rate in found.rates.items():
        if key not in same:
            yield _RATE_NAMES[key], describe(rate)
    if found.comparisons.subjects is None:
        yield "Intervals", f"The subjects are not known. {ASSUMES_INDEPENDENCE}"


def _ranks(searches: Searches | None) -> Iterator[tuple[str, str]]:
    if searches is None:
        return
    curve, count = searches.cmc(), int(searches.has_mate.sum())
    sizes = dict.fromkeys((searches.gallery.min(), searches.gallery.max()))
    yield "Searches", f"{count:,} mated, among {' to '.join(f'{n:,}' for n in sizes)} references"
    for rank in RANKS:
        if rank <= curve.size:
            hits = round(curve[rank - 1] * count)
            yield f"Rank {rank}", f"{percent(curve[rank - 1])} ({hits:,} of {count:,})"
