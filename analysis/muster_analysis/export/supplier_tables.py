"""An export's tables as one supplier may read them. A column that is not named here is withheld."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from muster_analysis.export import dictionary
from muster_analysis.export.issuing import without_secrets
from muster_analysis.study.anonymity import too_few
from muster_analysis.suppliers import supplier_plan
from muster_analysis.suppliers.supplier import WITHHELD, Supplier
from muster_station.plan.load import parse_plan
from muster_station.store.snapshot import Snapshot

Rewrite = Callable[[Any], Any]

_KEYS = ("id", "visit_id", "transaction_id", "attempt_id", "configuration_id", "reference_id")
_PSEUDONYMS = ("subject", "claimed", "candidate")
_AS_THEY_ARE = {
    "visits": ("state", "timing"),
    "transactions": (
        "system",
        "kind",
        "disposition",
        "reason",
        "purpose",
        "repeats",
        "characteristic",
    ),
    "attempts": ("outcome", "reason", "stage"),
    "presentations": (
        "outcome",
        "stage",
        "clock_start",
        "utterance",
        "challenge",
        "flags",
        "sample_sha256",
    ),
    "reference_history": ("system", "void_reason"),
    "facts": ("topic", "about", "value"),
    "events": ("kind", "system"),
    "environment": ("quantity", "unit"),
    "configurations": ("device", "parts", "host"),
}
"""Muster's own words, or, in rows that are of the supplier's systems alone, those systems'."""


def rewrites(supplier: Supplier) -> dict[tuple[str, str], Rewrite]:
    """By table and column, what becomes of each text."""
    staff = partial(supplier.neutral, "staff")
    in_any_table: dict[str, Rewrite] = {
        "station": partial(supplier.neutral, "station"),
        "sensor": partial(supplier.neutral, "sensor"),
        **dict.fromkeys(("operator", "corrected_by", "author"), staff),
    }
    texts: dict[tuple[str, str], Rewrite] = {
        (table.name, column): in_any_table.get(column, lambda _: WITHHELD)
        for table in dictionary.tables().values()
        for column, kind in table.types.items()
        if kind in ("text", "any")
        if column not in (*_KEYS, *_PSEUDONYMS, *_AS_THEY_ARE.get(table.name, ()))
    }
    return texts | {
        ("events", "detail"): supplier.detail,
        ("events", "value"): supplier.detail,
        ("device_order", "system"): supplier.alias,
        ("device_order", "predecessor"): supplier.alias,
        ("visits", "assigned_order"): lambda order: json.dumps(
            [supplier.alias(system) for system in json.loads(order)]
        ),
        ("plans", "text"): lambda text: without_secrets(
            supplier_plan.text(supplier, parse_plan(text))
        ),
        ("plans", "reason"): lambda _: None,  # It may tell how another system fared.
    }


def subjects(
    supplier: Supplier, snapshot: Snapshot, columns: Sequence[str], crew: Sequence[Any]
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Groups in place of values. Whoever few others share all of theirs with is masked."""
    fields = {n: f for known in snapshot.plans.all() for n, f in known.plan.crew.fields.items()}

    def group(name: str, value: str | int | None) -> str | None:
        if value is None:
            return None
        return supplier.neutral("choice", fields[name].group_of(value), name)

    groups = {subject: list(map(group, columns[1:], values)) for subject, *values in crew}
    sizes = Counter(map(str, groups.values()))
    hidden = set(too_few(sizes, snapshot.plan.analysis.smallest_group))
    return [columns[0], *(supplier.neutral("field", name) for name in columns[1:])], [
        (subject, *(["masked"] * len(held) if str(held) in hidden else held))
        for subject, held in groups.items()
    ]
