"""DET curves that take in the failures to acquire and to enrol (6.3.5.1)."""

from dataclasses import dataclass

from muster_analysis.offline.measures import RunMeasures
from muster_analysis.stats.inputs import Floats

_PAIRS = {"FRR against FAR": ("far", "frr"), "GFRR against GFAR": ("gfar", "gfrr")}


@dataclass(frozen=True, eq=False)
class TradeOff:
    """Two rates at each threshold of the run's DET curve."""

    accepts: Floats
    rejects: Floats


def trade_offs(found: RunMeasures) -> dict[str, TradeOff]:
    """A trial without a score is a rejection at any threshold, so only the totals change.

    A run without a threshold counts no transactions, and has none of these.
    """
    if found.evaluation is None or "far" not in found.rates:
        return {}
    curve, rates = found.evaluation.curve, found.rates
    return {
        name: TradeOff(
            curve.fmr * curve.non_mated / rates[accepts].trials,
            1 - (1 - curve.fnmr) * curve.mated / rates[rejects].trials,
        )
        for name, (accepts, rejects) in _PAIRS.items()
    }
