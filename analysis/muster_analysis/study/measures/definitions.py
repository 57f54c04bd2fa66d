"""The table of rates: what each one counts, and what it is called. A new rate is one more row."""

from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from muster_analysis.study.rows import BARRED, COMPARED, FIRST, MATCH, RUN

Unit = Literal["subject", "transaction", "attempt", "comparison"]

NOT_ACQUIRED = pl.col("outcome") == "not_acquired"
_ACCEPTED = pl.col("accepted")


@dataclass(frozen=True, eq=False)
class RateDefinition:
    name: str
    unit: Unit
    """What one trial is."""
    trials: pl.Expr
    """Which of the enrolments, transactions or attempts are its trials."""
    errors: pl.Expr
    """Which of those trials are errors."""
    in_words: tuple[str, str, str]
    """Its full name, its errors and its trials, as the report defines them."""
    of_impostors: bool = False
    """Whether it counts impostors' trials, and not genuine ones."""
    only_in: Literal["verification", "identification"] | None = None
    plain_labels: tuple[str, str] | None = None
    """For a lay reader, in verification and in identification. These rates are in the summary."""
    first_attempts: bool = False


def _of_first_attempts(rate: RateDefinition) -> RateDefinition:
    name = f"{rate.name}, first attempts"
    return replace(rate, name=name, trials=rate.trials & FIRST, first_attempts=True)


# fmt: off
RATES = {
    "fte": RateDefinition(
        "FTE", "subject", RUN, ~_ACCEPTED,
        ("Failure to enrol", "Subjects who were not enrolled", "Subjects who tried"),
        plain_labels=("Could not enrol", "Could not enrol"),
    ),
    "fta": RateDefinition(
        "FTA", "attempt", RUN, NOT_ACQUIRED,
        ("Failure to acquire", "Attempts that gave no usable sample", "Genuine attempts"),
    ),
    "fnmr": (_FNMR := RateDefinition(
        "FNMR", "attempt", COMPARED, ~MATCH,
        ("False non-match", "Those that did not match", "Genuine attempts that were compared"),
        only_in="verification",
    )),
    "fmr": (_FMR := RateDefinition(
        "FMR", "attempt", COMPARED, MATCH,
        ("False match", "Those that matched", "Impostor attempts that were compared"),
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
        of_impostors=True, plain_labels=("Wrong person accepted", "Stranger taken for someone"),
    ),
    "gfrr": RateDefinition(
        "GFRR", "transaction", RUN | BARRED, ~_ACCEPTED,
        ("Generalised false reject", "As FRR, and the barred ones", "As FRR, and the barred ones"),
        plain_labels=("Refused, or not enrolled", "Missed, or not enrolled"),
    ),
    "gfar": RateDefinition(
        "GFAR", "transaction", RUN | BARRED, _ACCEPTED,
        ("Generalised false accept", "As FAR", "As FAR, and the barred ones"),
        of_impostors=True,
    ),
    "fnmr_first": _of_first_attempts(_FNMR),
    "fmr_first": _of_first_attempts(_FMR),
    "fnir": (_FNIR := RateDefinition(
        "FNIR", "attempt", COMPARED, ~MATCH,
        ("False-negative identification", "Mate missing, beyond the rank or short of the threshold",
         "Mated searches"),
        only_in="identification",
    )),
    "fpir": (_FPIR := RateDefinition(
        "FPIR", "attempt", COMPARED, MATCH,
        ("False-positive identification", "Those that returned a candidate", "Non-mated searches"),
        of_impostors=True, only_in="identification",
    )),
    "fnir_first": _of_first_attempts(_FNIR),
    "fpir_first": _of_first_attempts(_FPIR),
}
# fmt: on
NAMES = {key: rate.name for key, rate in RATES.items()}
OF_IMPOSTORS = tuple(key for key, rate in RATES.items() if rate.of_impostors)
