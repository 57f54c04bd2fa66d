"""Amendments' reasons, and the other typed text in study.db that may name someone.

A reason is a note in the vault, under its plan version's id. Format 1 kept it in study.db. There
it stays, under the audit chain, until it is found to name someone who is erased.
"""

import json

from muster_station.store.db import audit
from muster_station.store.erasure.redaction import Redact
from muster_station.store.records import issued, tombstones
from muster_station.store.records.records import Records
from muster_station.store.vault.vault import Vault

_NAMES_LEFT = "names_left"
"""In `local`: the places in study.db that name an erased person, and cannot be changed."""


def reasons(study: Records, vault: Vault | None) -> dict[int, str]:
    """By plan version. Without the vault there are none, not even those of format 1."""
    found = {v.plan_version: vault and (v.reason or vault.note(v.id)) for v in study.plans.all()}
    return {number: reason for number, reason in found.items() if reason}


def redact(study: Records, vault: Vault, without_names: Redact) -> None:
    """Move each reason that names an erased person to the vault, and note what else names one."""
    left = set(names_left(study))
    with study.atomic():
        for row in map(dict, study.ledger.rows("SELECT * FROM plan_versions ORDER BY id")):
            if row["reason"] and (reason := without_names(row["reason"])) != row["reason"]:
                vault.put_notes({row["id"]: reason})
                digest = audit.digest("plan_versions", row | {"reason": None, "salt": b""})
                study.ledger.add("redactions", plan_id=row["id"], digest=digest)
            if any(without_names(text) != text for text in (row["text"], row["author"] or "")):
                left.add(f"version {row['number']} of the plan")
        enforce(study)
        for event in study.events.of_kind(issued.KIND):
            if without_names(str(event.detail)) != event.detail:
                left.add("the path of an export or a report")
        if left:
            study.station.remember(_NAMES_LEFT, json.dumps(sorted(left)))


def enforce(study: Records) -> None:
    """Remove redacted reasons from study.db. A merge may bring in redactions from a copy."""
    strip = """UPDATE plan_versions SET reason = NULL, salt = x''
        WHERE reason NOTNULL AND id IN (SELECT plan_id FROM redactions) RETURNING id"""
    if study.ledger.rows(strip):
        tombstones.mark_unfinished(study)


def names_left(study: Records) -> list[str]:
    return list(json.loads(study.station.recall(_NAMES_LEFT) or "[]"))
