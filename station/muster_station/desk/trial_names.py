"""What the operator is told that a transaction is, on the console and in a subject's history."""

from typing import Literal

from muster_station.plan.systems import SystemPlan
from muster_station.protocol.schedule import IMPOSTOR_LEVELS, ZERO_EFFORT
from muster_station.store.records.transactions import Transaction

Tone = Literal["neutral", "good", "bad"]


def name_trial(
    transaction: Transaction, system: SystemPlan, claimed: str | None, *, hidden: bool
) -> str:
    """What the operator is told that a transaction is."""
    if transaction.kind == "enrolment":
        names = {"practice": "Practice", "off_protocol": "Enrolment, off the protocol"}
        return names.get(transaction.purpose, "Enrolment")
    level = transaction.impostor_level or ZERO_EFFORT
    verifying = system.mode == "verification"
    if level == ZERO_EFFORT and hidden:
        return "Verification" if verifying else "Identification"
    if not verifying:
        return "Search, enrolled" if transaction.kind == "genuine" else "Search, not enrolled"
    if transaction.kind == "genuine":
        return "Genuine"
    return f"Impostor ({IMPOSTOR_LEVELS[level]})" + (f", as {claimed}" if claimed else "")
