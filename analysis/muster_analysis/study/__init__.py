"""The measures of a stored study. docs/results.md says what each one counts.

    from muster_analysis.study import analyse
    results = analyse("my-study")               # or Results(Frames(snapshot), pool=False)
    frr = results.systems["finger-a"].rates["frr"]
    frr.value, frr.low, frr.high, frr.rows      # `rows` lists the trials behind it

Everything is worked out when first read, and then kept. Every rate is a `Counted`: a `Rate` with
its `unit` and `rows`. With no trials its value is None. Times and other amounts are a `Summary`.

Results
    frames          Frames: the study's views as polars data frames, its `plans` and `snapshot`
    plan, rehearsal, pooled, pending, barred_rule
    systems         {label: SystemResults}. The label is the name, or "NAME (period 2)" if split
    of_system(name) all periods of one system
    factors, varying_factors    names for `SystemResults.by`
    progress        Progress: crew, attrition by visit, composition, quotas, habituation, erased
    reconciliation  {name: Reconciliation}: planned transactions by disposition
    balance         Balance: positions and predecessors
    room            RoomQuantity per quantity, with coverage and readings
    claims          JudgedClaim per claim: verdict, sentence, `changed_after_outcomes`, and
                    `sequential` with the Wald path
    comparisons     Comparison per measure and pair of systems, Holm-corrected
    comparisons_by_level    the same under each level of a condition; comparisons_by(factor)
    level_balance   LevelBalance: the levels' positions and predecessors, and the groups' sizes
    flags           Flag per sign of trouble; str(flag) is a sentence

Measures: of a system, or of any group, level or view of it
    rates           {key: Counted}; `RATES` defines each, and `NAMES` has their printed names
    effort          {attempt limit: rates}, in which retries count too
    verification_levels {"1: id": Measures}, for voice with several
    enrolment       EnrolmentResults: FTE by effort level, and who lacks the characteristic
    acquisition     {"genuine" | "impostor" | "pooled": Acquisition}: FTA by stage, presentations
    curve           Curve or None: `axes`, `det`, `eer`, `eer_hull`, `eer_interval`, `band` and
                    `points`
    distributions   Distributions: histograms of scores and qualities
    times           Times, with throughput

SystemResults: Measures, and
    name, label, plan, periods, notes (sentences to print beside the rates)
    meaningful      the keys of the rates that tables show for its mode
    impostor_levels {level: Measures}; related {level: Measures}; read `OF_IMPOSTORS` of these
    attacks         AttackResults or None: `species[NAME].rates`, `worst`, `pooled`, `bona_fide`
    with_voids, completers      Measures; the system itself where they would be the same
    identification  SearchResults or None: CMC, gallery, rates derived from searches
    enrolment_to_probe_days, training_delay_s, satisfaction, adaptation, voids, guidance
    differentials   {field: Differentials}: `measures`, `differing`, `equity`, `false_matches`.
                    Also `crossed_differentials`, and `differentials_by("age,gender")`
    by(factor)      Breakdown: `groups`, `merged`, `p_values`, `could_miss`, `reweighted(shares)`.
                    None is masked
    conditions, varied      its planned conditions; the factors that the plan varies on it
    effects         Effect per level and measure, against the baseline; effects_by(factor)
    order_effects   the Breakdowns by position and by predecessor
    at_threshold(t) AtThreshold: rates, Bounded where the live threshold censored them

`as_json(results)` is what `muster results --json` prints, and `plain(part)` gives any part so.
Saved interim analyses are read with `muster_station.desk.interim.saved(results.frames.snapshot)`.
"""

from muster_analysis.study.as_json import as_json, plain
from muster_analysis.study.breakdown import Breakdown, Group
from muster_analysis.study.conduct.checks import Flag
from muster_analysis.study.conduct.progress import DISPOSITIONS, DispositionCounts
from muster_analysis.study.conduct.room import RoomQuantity
from muster_analysis.study.frames import Frames, read_frames
from muster_analysis.study.measures.counting import Counted
from muster_analysis.study.measures.definitions import NAMES, OF_IMPOSTORS, RATES
from muster_analysis.study.measures.measures import EnrolmentResults, Measures
from muster_analysis.study.measures.scores import Curve, Point
from muster_analysis.study.measures.searches import SearchResults
from muster_analysis.study.results import Results, analyse
from muster_analysis.study.system import SystemResults
from muster_analysis.study.verdicts import JudgedClaim

__all__ = [
    "DISPOSITIONS",
    "NAMES",
    "OF_IMPOSTORS",
    "RATES",
    "Breakdown",
    "Counted",
    "Curve",
    "DispositionCounts",
    "EnrolmentResults",
    "Flag",
    "Frames",
    "Group",
    "JudgedClaim",
    "Measures",
    "Point",
    "Results",
    "RoomQuantity",
    "SearchResults",
    "SystemResults",
    "analyse",
    "as_json",
    "plain",
    "read_frames",
]
