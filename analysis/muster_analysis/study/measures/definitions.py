"""The table of rates: what each one counts, and what it is called. A new rate is one more row."""

from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from muster_analysis.study.rows import BARRED, COMPARED, FIRST, MATCH, RUN

Unit = Literal["subject", "instance", "transaction", "attempt", "comparison"]

NOT_ACQUIRED = pl.col("outcome") == "not_acquired"
ONCE = pl.col("row").is_first_distinct()
"""Keeps each transaction's first row. A retry follows a failure, so it would overstate errors."""
_ACCEPTED = pl.col("accepted")


@dataclass(frozen=True, eq=False)
class RateDefinition:
    name: str
    unit: Unit
    """What one trial is."""
    trials: pl.Expr
    """Which of the enrolments, transactions or attempts are its trials.

    Of attempts, only the first such one of each transaction counts, except in the effort table.
    """
    errors: pl.Expr
    """Which of those trials are errors."""
    in_words: tuple[str, str, str]
    """Its full name, its errors and its trials, as the report defines them."""
    of_impostors: bool = False
    """Whether it counts impostors' trials, and not genuine ones."""
    only_in: Literal["verification", "identification"] | None = None
    plain_labels: tuple[str, str] | None = None
    """For a lay reader, in verification and in identification. These rates are in the summary."""
    variant: Literal["first_attempts", "attended"] | None = None
    """How it narrows the rate that it is made from."""


def _of_first_attempts(rate: RateDefinition) -> RateDefinition:
    name = f"{rate.name}, first attempts"
    return replace(rate, name=name, trials=rate.trials & FIRST, variant="first_attempts")


def _of_attended_visits(rate: RateDefinition) -> RateDefinition:
    """Whoever failed to enrol and stayed away is left out, like an enrolled subject who did."""
    return replace(
        rate,
        name=f"{rate.name}, attended visits",
        trials=rate.trials & ~(BARRED & pl.col("reason").eq_missing("absent")),
        plain_labels=None,
        variant="attended",
    )


# fmt: off
RATES = {
    "fte": RateDefinition(
        "FTE", "subject", RUN, ~_ACCEPTED,
        ("Failure to enrol", "Subjects who were not enrolled", "Subjects who tried"),
        plain_labels=("Could not enrol", "Could not enrol"),
    ),
    "fta": RateDefinition(
        "FTA", "attempt", RUN, NOT_ACQUIRED,
        ("Failure to acquire", "Those that gave no usable sample",
         "The first attempt of each genuine transaction"),
        plain_labels=("No usable sample", "No usable sample"),
    ),
    "fnmr": (_FNMR := RateDefinition(
        "FNMR", "attempt", COMPARED, ~MATCH,
        ("False non-match", "Those that did not match",
         "The first comparison of each genuine transaction"),
        only_in="verification",
    )),
    "fmr": (_FMR := RateDefinition(
        "FMR", "attempt", COMPARED, MATCH,
        ("False match", "Those that matched", "The first comparison of each impostor transaction"),
        of_impostors=True, only_in="verification",
    )),
    "frr": RateDefinition(
        "FRR", "transaction", RUN, ~_ACCEPTED,
        ("False reject", "Those not accepted", "Genuine transactions, decided or undecided"),
        plain_labels=("Right person refused", "Enrolled person missed"),
    ),
    "far": RateDefinition(
        "FAR", "transaction", RUN, _ACCEPTED,
        ("False accept", "Those accepted", "Impostor transactions, decided or undecided"),
        of_impostors=True, plain_labels=("Wrong person accepted", "False alarm on a stranger"),
    ),
    "gfrr": (_GFRR := RateDefinition(
        "GFRR", "transaction", RUN | BARRED, ~_ACCEPTED,
        ("Generalised false reject", "As FRR, plus those barred by a failed enrolment",
         "Genuine transactions, including the barred ones"),
        plain_labels=("Refused, or not enrolled", "Missed, or not enrolled"),
    )),
    "gfar": (_GFAR := RateDefinition(
        "GFAR", "transaction", RUN | BARRED, _ACCEPTED,
        ("Generalised false accept", "Those accepted",
         "Impostor transactions, including the barred ones"),
        of_impostors=True,
    )),
    "gfrr_attended": _of_attended_visits(_GFRR),
    "gfar_attended": _of_attended_visits(_GFAR),
    "fnmr_first": _of_first_attempts(_FNMR),
    "fmr_first": _of_first_attempts(_FMR),
    "fnir": (_FNIR := RateDefinition(
        "FNIR", "attempt", COMPARED, ~MATCH,
        ("False-negative identification", "Mate missing, beyond the rank or short of the threshold",
         "The first search of each mated transaction"),
        only_in="identification",
    )),
    "fpir": (_FPIR := RateDefinition(
        "FPIR", "attempt", COMPARED, MATCH,
        ("False-positive identification", "Those that returned a candidate",
         "The first search of each non-mated transaction"),
        of_impostors=True, only_in="identification",
    )),
    "fnir_first": _of_first_attempts(_FNIR),
    "fpir_first": _of_first_attempts(_FPIR),
}
# fmt: on
NAMES = {key: rate.name for key, rate in RATES.items()}
OF_IMPOSTORS = tuple(key for key, rate in RATES.items() if rate.of_impostors)
