"""What each tab shows. This runs in the worker, never in the GUI's process."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import polars as pl

from muster_analysis.presentation import topics
from muster_analysis.presentation.model import Cell, Table
from muster_analysis.presentation.tables import asked, attacks, conditions, conduct, profile, trace
from muster_analysis.schemes.judging import JudgedProfile
from muster_analysis.study import Counted, Results
from muster_app.gui.pages.results.messages import (
    Outline,
    Part,
    Plot,
    Remark,
    ResultsReply,
    ResultsRequest,
    TableText,
)
from muster_app.operations.results import interim_summary, judge
from muster_station.desk.interim import due, reminder
from muster_station.errors import MusterError

MOST_ROWS = 2000
_SPELLED_OUT = (
    "FTE: failure to enrol. FTA: failure to acquire. FNMR and FMR: false non-matches and false "
    "matches, of first comparisons. FRR and FAR: false rejects and false accepts, of "
    "transactions. GFRR and GFAR: the same, with failures to enrol counted in."
)
_BALANCE = (
    "Order favours no system while each is about equally often in each position, and after each "
    "other system. Checks warns if that fails."
)

_Shown = Table | Plot | Remark


class Sheets:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._traces: list[Callable[[], Table]] = []
        """Each lists what is behind a cell that was shown. The cell's key is its place here."""

    def answer(self, request: ResultsRequest) -> ResultsReply:
        results = self._results
        if request.topic == "interim":
            return ResultsReply(summary=interim_summary(results))
        if request.topic == "trials":
            return ResultsReply(parts=[self._part(self._traces[int(request.key)]())])
        if request.topic == "presentations":
            return ResultsReply(parts=[self._part(trace.presentations(results, request.key))])
        shown = (part for part in self._shown(request) if not isinstance(part, Table) or part.rows)
        parts = [self._part(part) for part in shown]
        return ResultsReply(
            self._outline, parts or [Remark("Nothing of this kind is recorded yet.")]
        )

    @cached_property
    def _outline(self) -> Outline:
        results = self._results
        checkpoint = due(results.frames.snapshot)
        crossed = next(iter(results.systems.values())).crossed_differentials
        of_conditions = (name for s in results.systems.values() for name in s.crossed_conditions)
        return Outline(
            " ".join([*topics.standing(results), *([reminder(checkpoint)] if checkpoint else [])]),
            list(results.systems),
            [
                *(results.varying_factors or results.factors),
                *crossed,
                *dict.fromkeys(of_conditions),
            ],
            len(results.systems) > len(results.frames.systems),
            len(results.flags),
            any(system.varied for system in results.systems.values()),
        )

    def _shown(self, request: ResultsRequest) -> Iterator[_Shown]:
        results = self._results
        system = results.systems.get(request.system) or next(iter(results.systems.values()))
        match request.topic:
            case "progress":
                yield from self._profile(needs_only=True)
                yield from topics.progress(results)
            case "rates":
                first, *others = topics.main_rates(system)
                yield first
                yield Remark(_SPELLED_OUT, "neutral")
                yield from others
                yield topics.second_views(system)
                yield Remark(" ".join(topics.method(results)), "neutral")
            case "attacks" if system.attacks:
                yield from topics.presentation_attacks([system], full=True)
                yield Remark(" ".join(attacks.TERMS.splitlines()), "neutral")
            case "effort":
                yield from topics.effort([system])
            case "scores" | "times" | "conditions" | "room" | "claims":
                from muster_app.gui.pages.results import chart_tabs  # noqa: PLC0415

                yield from self._profile() if request.topic == "claims" else ()
                yield from chart_tabs.shown(request.topic, results, system)
            case "groups":
                factors = self._outline.factors
                chosen = request.factor if request.factor in factors else factors[0]
                if system.by(chosen).share:
                    from muster_app.gui.pages.results import chart_tabs  # noqa: PLC0415

                    yield from chart_tabs.of_groups(system, chosen)
                yield from asked.breakdown(system, chosen)
                yield conditions.between_systems(results.comparisons_by(chosen))
            case "balance":
                if results.progress.started:
                    yield Remark(_BALANCE, "neutral")
                yield from topics.balance(results)
            case "checks":
                yield from self._checks()

    def _profile(self, *, needs_only: bool = False) -> Iterator[_Shown]:
        if isinstance(judged := self._judged, str):
            yield Remark(judged, "bad")
        elif judged and needs_only:
            yield profile.still_needed(judged)
        elif judged:
            for label, verdict in judged.verdicts.items():
                yield Remark(profile.sentence(judged, label), profile.TONES[verdict])
                yield profile.criteria(judged, label)
            yield profile.still_needed(judged)
            yield Remark(" ".join(profile.remarks(judged)), "neutral")

    @cached_property
    def _judged(self) -> JudgedProfile | str | None:
        """A profile that cannot be read does not keep the rest of a tab from being shown."""
        try:
            return judge(self._results)
        except MusterError as error:
            return str(error)

    def _checks(self) -> Iterator[_Shown]:
        results = self._results
        yield from (Remark(str(flag), "warning") for flag in results.flags)
        if not results.flags and results.progress.started:
            kinds = "constant or reversed scores, drift, imbalance, missing data or unusual voids"
            yield Remark(f"There is no sign of {kinds}.", "good")
        yield conduct.interim_analyses(results)
        yield from conduct.by_operator(results)

    def _part(self, shown: _Shown) -> Part:
        if not isinstance(shown, Table):
            return shown
        rows = [tuple(f"{c.text}\n{c.detail}".rstrip() for c in row) for row in shown.rows]
        keys = [self._keys(shown, row) for row in shown.rows]
        return TableText(
            shown.caption, shown.columns, rows, shown.labels, shown.note, keys, _spans(shown)
        )

    def _keys(self, table: Table, row: list[Cell]) -> list[str | None]:
        """A key for each cell. Labels lead to the row's first key, or all cells if it has one."""
        labels = [cell.text for cell in row[: table.labels]]
        several = sum(cell.behind is not None for cell in row) > 1
        keys = []
        for column, cell in zip(table.columns, row, strict=True):
            name = ", ".join([*labels, column] if several else labels)
            keys.append(self._key(f"{table.caption}: {name}", cell))
        sharing = table.labels if several else len(row)
        return [next(filter(None, keys), None)] * sharing + keys[sharing:]

    def _key(self, caption: str, cell: Cell) -> str | None:
        results, behind = self._results, cell.behind
        if isinstance(behind, Counted):
            self._traces.append(partial(trace.trials, results, caption, behind, MOST_ROWS))
        elif isinstance(behind, pl.DataFrame):
            self._traces.append(partial(trace.transactions, results, caption, behind, MOST_ROWS))
        else:
            return behind if isinstance(behind, str) else None
        return str(len(self._traces) - 1)


def _spans(table: Table) -> list[tuple[float, float, float] | None]:
    """Only a table with one column of rates draws them, since they share a scale."""
    columns = [[cell.behind for cell in column] for column in zip(*table.rows, strict=True)]
    rated = [column for column in columns if any(isinstance(each, Counted) for each in column)]
    return [
        (r.low or 0.0, r.value or 0.0, r.high) if isinstance(r, Counted) and r.high else None
        for r in (rated[0] if len(rated) == 1 else [])
    ]
