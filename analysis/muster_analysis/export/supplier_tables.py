"""An export's tables as one supplier may read them."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from muster_analysis.export.issuing import without_secrets
from muster_analysis.study.anonymity import UNKNOWN, either, merged, too_few
from muster_analysis.suppliers import supplier_plan
from muster_analysis.suppliers.supplier import WITHHELD, Supplier
from muster_station.plan.load import parse_plan
from muster_station.store.db.dictionary import TableEntry
from muster_station.store.extract import Rewrite
from muster_station.store.snapshot import Snapshot


def rewrites(supplier: Supplier, view: TableEntry) -> dict[str, Rewrite]:
    """By column, what becomes of each value. It is withheld unless the data dictionary has a rule.

    "as_is" is for numbers, times, keys, pseudonyms and Muster's own words, and for what the
    supplier's own systems said.
    """
    rules: dict[str, Rewrite] = {
        **{kind: partial(supplier.neutral, kind) for kind in ("station", "sensor", "staff")},
        **{kind: partial(supplier.neutral, kind) for kind in ("condition", "level", "species")},
        "post": partial(supplier.neutral, "post"),
        "word": supplier.detail,
        "system": supplier.alias,
        "systems": lambda order: json.dumps(list(map(supplier.alias, json.loads(order)))),
        "plan": lambda text: without_secrets(supplier_plan.text(supplier, parse_plan(text))),
        "nothing": lambda _: None,
        "withheld": lambda _: WITHHELD,
    }
    found = {}
    for name, column in view.columns.items():
        if column.supplier == "withheld" and column.type not in ("text", "any"):
            found[name] = rules["nothing"]  # A column of numbers or times cannot hold the word.
        elif column.supplier != "as_is":
            found[name] = rules[column.supplier]
    return found


def subjects(
    supplier: Supplier, snapshot: Snapshot, columns: Sequence[str], crew: Sequence[Any]
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The crew with groups in place of values. A rare combination of groups is masked."""
    fields = {n: f for known in snapshot.plans.all() for n, f in known.plan.crew.fields.items()}

    smallest = snapshot.plan.analysis.smallest_group

    def shown(name: str, values: Sequence[str | int | None]) -> list[str | None]:
        """Groups are merged as in the report, or its figures less these rows would show one."""
        own = [UNKNOWN if value is None else fields[name].group_of(value) for value in values]
        sizes = dict.fromkeys(fields[name].groups, 0) | Counter(own)
        labels = merged(sizes, smallest)
        neutral = {
            label: either(
                [supplier.neutral("choice", g, name) for g in sizes if labels[g] == label]
            )
            for label in labels.values()
        }
        return [None if v is None else neutral[labels[g]] for v, g in zip(values, own, strict=True)]

    by_field = [shown(name, [row[n] for row in crew]) for n, name in enumerate(columns) if n]
    groups = {row[0]: [field[n] for field in by_field] for n, row in enumerate(crew)}
    hidden = set(too_few(Counter(map(str, groups.values())), smallest))
    return [columns[0], *(supplier.neutral("field", name) for name in columns[1:])], [
        (subject, *(["masked"] * len(held) if str(held) in hidden else held))
        for subject, held in groups.items()
    ]
