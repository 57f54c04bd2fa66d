"""Where a system's results must be split, because something that bears on them changed."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from muster_analysis.stats.inputs import Flags
from muster_analysis.study.frames import Frames, attach
from muster_analysis.study.rows import BARRED, ENROLMENT, RUN
from muster_station.plan.conditions import in_words, narrowed
from muster_station.plan.model import Plan
from muster_station.protocol.blocks import Design

Settings = dict[str, Any]
KEYS = ("configuration", "shared_rules", "enrolment_rules", "recognition_rules")

_ENROLMENT = ("enrolment.", "guidance.enrolment.")
_RECOGNITION = (
    *("recognition.", "guidance.recognition.", "identification.", "procedure.hide_", "analysis."),
    *("threshold", "score", "mode", "cool_down_s", "voice.combine", "voice.plays", "voice.speaker"),
    "conditions.",
)
_TEXTS = (".script.", ".briefing.")
_PROCEDURE = {
    *("briefing", "acclimatization_s", "hide_trial_type", "hide_outcome", "wrong_presentation")
}


@dataclass(frozen=True)
class Period:
    """A stretch of one system's data over which its equipment and its rules were the same."""

    number: int
    plan_versions: tuple[int, ...]
    began: datetime | None
    ended: datetime | None
    changes: tuple[str, ...]
    """How it differs from the period before."""


class Setups:
    """Gives every transaction the equipment and rules under which it was, or would be, run."""

    def __init__(self, frames: Frames, transactions: pl.DataFrame) -> None:
        self._frames = frames
        self._known: dict[tuple[str, str], list[Settings]] = defaultdict(list)
        frame = transactions.select(
            *("row", "system", "kind", "disposition", "plan_version", "configuration_id"),
            *("visit_id", "target", "turn", "ended_at"),
        )
        frame = attach(self._with_configuration(frame), self._rules(), "plan_version", "system")
        self.table = _as_enrolled(frame)
        """A row per transaction. `carried` marks a reference from other equipment."""

    def periods(self, system: str) -> list[tuple[Period, Flags]]:
        """Each with its transactions. Enrolments belong to every period that enrols their way."""
        counted = self.table.filter(RUN | BARRED, system=system).sort("turn")
        keys = counted.filter(~ENROLMENT).select(KEYS).unique(maintain_order=True).rows()
        for key in counted.filter(ENROLMENT).select(KEYS).unique(maintain_order=True).rows():
            if key[:3] not in {known[:3] for known in keys}:
                keys.append((*key[:3], -1))
        ours = (self.table["system"] == system).to_numpy()
        if len(keys) < 2:
            return [(_period(1, counted, ()), ours)]
        keys.sort(key=lambda key: counted.select(_in_period(key).arg_max()).item())
        found = []
        for index, key in enumerate(keys):
            changes = tuple(self._changes(system, keys[index - 1], key)) if index else ()
            keep = ours & self.table.select(_in_period(key)).to_series().to_numpy()
            own = counted.filter(_in_period(key), ENROLMENT if key[3] < 0 else ~ENROLMENT)
            found.append((_period(index + 1, own, changes), keep))
        return found

    def _changes(self, system: str, old: tuple[int, ...], new: tuple[int, ...]) -> Iterator[str]:
        for part, before, after in zip(KEYS, old, new, strict=True):
            if min(before, after) >= 0:
                was, now = (self._known[system, part][code] for code in (before, after))
                for key in _differences(was, now):
                    yield f"{key}: {_shown(was.get(key))} → {_shown(now.get(key))}"

    def _code(self, system: str, part: str, settings: Settings) -> int:
        known = self._known[system, part]
        for code, earlier in enumerate(known):
            if not _differences(earlier, settings):
                earlier.update(settings)
                return code
        known.append(settings)
        return len(known) - 1

    def _rules(self) -> pl.DataFrame:
        barred_rule = self._frames.snapshot.barred_rule
        return pl.DataFrame(
            {"plan_version": version, "system": name}
            | {
                part: self._code(name, part, found)
                for part, found in _bearing(plan, name, barred_rule(plan)).items()
            }
            for version, plan in self._frames.plans.items()
            for name in plan.systems
        )

    def _with_configuration(self, frame: pl.DataFrame) -> pl.DataFrame:
        """One that never started takes what its station, or else the lab, had at the time."""
        known = as_used(self._frames.configurations, frame.filter(RUN))
        known = known.with_columns(code=pl.Series(self._configuration_codes(known), dtype=pl.Int64))
        frame = attach(frame, known.select(configuration_id="id", own="code"), "configuration_id")
        frame = attach(frame, self._frames.visits.select("station", visit_id="id"), "visit_id")
        in_turn = known.rename({"device": "system"}).sort("id")
        unstarted = frame.filter(pl.col("own").is_null()).drop_nulls("turn").sort("turn")
        for name, by in (("here", ["system", "station"]), ("anywhere", ["system"])):
            earlier = in_turn.select(*by, pl.col("code").alias(name), turn="id")
            unstarted = unstarted.join_asof(earlier, on="turn", by=by, check_sortedness=False)
        frame = attach(frame, unstarted.select("row", "here", "anywhere"), "row")
        return frame.with_columns(configuration=pl.coalesce("own", "here", "anywhere", 0))

    def _configuration_codes(self, configurations: pl.DataFrame) -> Iterator[int]:
        """Two stations' units of one model are the same equipment; a replaced unit is not."""
        serials: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        places = configurations.select("device", "station").rows()
        for (device, station), parts in zip(places, with_digests(configurations), strict=True):
            settings: Settings = {}
            for part, identity in parts.items():
                units, serial = serials[device, station, part], identity.pop("serial", "")
                if serial not in units:
                    units.append(serial)
                settings |= dict(_flat(part, identity | {"unit": units.index(serial) + 1}))
            yield self._code(device, "configuration", settings)


def as_used(configurations: pl.DataFrame, transactions: pl.DataFrame) -> pl.DataFrame:
    """Each period's records, from the first under which one of these transactions began."""
    used = pl.col("id").is_in(transactions["configuration_id"].drop_nulls().unique().to_list())
    return configurations.filter(used.cum_sum().over("device", "station", "period") > 0)


def with_digests(configurations: pl.DataFrame) -> list[dict[str, Settings]]:
    """Each record's parts. One of format 1 gets the digest that the next record knows it had."""
    rows = configurations.select("device", "station", "parts").rows()
    records = [(device, station, json.loads(text)) for device, station, text in rows]
    earlier: dict[tuple[str, str, str], str] = {}
    for device, station, parts in reversed(records):
        for part, identity in parts.items():
            key = device, station, part
            if "digest" in identity:
                earlier[key] = identity.pop("earlier_digest", "")
            if digest := identity.get("digest") or earlier.get(key):
                identity["digest"] = digest[:12]
    return [parts for _, _, parts in records]


def _as_enrolled(frame: pl.DataFrame) -> pl.DataFrame:
    """A recognition follows the rules under which its reference was made, or refused."""
    made = frame.filter(ENROLMENT, RUN).sort("turn")
    later = frame.filter(~ENROLMENT).drop_nulls("turn").sort("turn")
    own = made.select(
        "system",
        "target",
        "turn",
        as_made="enrolment_rules",
        made_on="configuration",
        made_under="shared_rules",
    )
    latest = made.select("system", "turn", as_last_made="enrolment_rules")
    later = later.join_asof(own, on="turn", by=["system", "target"], check_sortedness=False)
    later = later.join_asof(latest, on="turn", by="system", check_sortedness=False)
    carried = (pl.col("made_on") != pl.col("configuration")) | (
        pl.col("made_under") != pl.col("shared_rules")
    )
    frame = attach(frame, later.select("row", "as_made", "as_last_made", carried=carried), "row")
    return frame.with_columns(
        pl.col("carried").fill_null(False),
        enrolment_rules=pl.coalesce("as_made", "as_last_made", "enrolment_rules"),
    ).select("system", "kind", "disposition", "plan_version", "turn", "ended_at", "carried", *KEYS)


def _in_period(key: tuple[int, ...]) -> pl.Expr:
    *enrols, recognises = (pl.col(name) == code for name, code in zip(KEYS, key, strict=True))
    return pl.all_horizontal(*enrols, ENROLMENT | recognises)


def _period(number: int, counted: pl.DataFrame, changes: tuple[str, ...]) -> Period:
    dates = counted["ended_at"].sort()
    began, ended = (dates[0], dates[-1]) if len(dates) else (None, None)
    return Period(number, tuple(counted["plan_version"].unique().sort()), began, ended, changes)


def _bearing(plan: Plan, system: str, barred: str) -> dict[str, Settings]:
    """What in a plan can change this system's results, by the kind of result."""
    settings = plan.systems[system].model_dump(
        exclude={"declarations": True, "adapts": True, "metadata": True, "training": {"origin"}}
    ) | {
        "guidance": plan.guidance.model_dump(),
        "procedure": plan.procedure.model_dump(include=_PROCEDURE),
        "analysis": {"barred": barred},
        "conditions": _conditions(plan, system),
    }
    parts: dict[str, Settings] = {part: {} for part in KEYS[1:]}
    for key, value in _flat("", settings):
        if value and f"{key}.".endswith(_TEXTS):  # One text for all is the usual language's.
            key = f"{key}.{plan.crew.language}"
        recognition = "recognition_rules" if key.startswith(_RECOGNITION) else "shared_rules"
        parts["enrolment_rules" if key.startswith(_ENROLMENT) else recognition][key] = value
    return parts


def _conditions(plan: Plan, system: str) -> Settings:
    """Its rates pool these. Reworded instructions, or another order of levels, change nothing."""
    own = plan.conditions_of(system)
    if not own:
        return {}
    cells = (narrowed(cells, own) for cells in (plan.cells, plan.groups))
    mix = sorted(in_words(sorted(cell)) for part in cells for cell in part if cell)
    enrolment = Design(plan).enrolment(system, None).levels
    limits = {
        f"{name}.{label}": level.model_dump()["limits"]
        for name, condition in own.items()
        for label, level in condition.levels.items()
    }
    return {"combinations": "; ".join(mix), "enrolment": dict(enrolment), "limits": limits}


def _flat(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flat(f"{key}.{name}" if key else name, inner)
    else:
        yield key, value


def _differences(old: Settings, new: Settings) -> list[str]:
    """A text that has only gained or lost a translation is the same text.

    Nor does a plug-in differ from its record in a study of format 1, which has no digest.
    """
    return [
        key
        for key in old | new
        if old.get(key) != new.get(key)
        if (key in old and key in new) or not any(text in key for text in (*_TEXTS, ".digest"))
    ]


def _shown(value: object) -> str:
    text = (
        "none" if value in (None, "") else f"{value:.12g}" if type(value) is float else str(value)
    )
    return text if len(text) <= 40 else f"{text[:39]}…"
