"""What the operator is told that a transaction is, on the console and in a subject's history."""

from typing import Literal

from muster_station.plan.systems import SystemPlan
from muster_station.store.records.transactions import Transaction

Tone = Literal["neutral", "good", "bad"]


def name_trial(
    transaction: Transaction, system: SystemPlan, claimed: str | None, *, hidden: bool
) -> str:
    if transaction.is_enrolment:
        names = {"practice": "Practice", "off_protocol": "Enrolment, off the protocol"}
        return names.get(transaction.purpose, "Enrolment")
    trial, verifying = transaction.trial, system.mode == "verification"
    if transaction.species:
        return f"Attack: {transaction.species}, {transaction.artefact}"
    if trial.claims == "source":
        return f"Bona fide: {claimed}" if claimed else "Bona fide"
    if hidden and trial.can_be_blind:
        return "Verification" if verifying else "Identification"
    if not verifying:
        return "Search, enrolled" if trial.claims == "self" else "Search, not enrolled"
    if trial.claims == "self":
        return trial.name.capitalize()
    return f"{trial.kind.capitalize()} ({trial.name})" + (f", as {claimed}" if claimed else "")
