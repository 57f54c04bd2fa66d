"""What each tab shows. This runs in the worker, never in the GUI's process."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

from muster_analysis.stats.wording import percent
from muster_analysis.study import NAMES, JudgedClaim, Results
from muster_app.gui.pages.results import plots
from muster_app.gui.pages.results.messages import (
    Listing,
    Outline,
    Part,
    Plot,
    Remark,
    ResultsReply,
    ResultsRequest,
)
from muster_app.operations import interim_analysis
from muster_app.tabulation import cells, study, systems, trace
from muster_app.tabulation.table import Row, Table
from muster_station.desk.interim import due, reminder

MOST_ROWS = 2000
_TONES = {"supported": "good", "rejected": "bad", "undecided": "info"}
_SPELLED_OUT = (
    "FTE: failure to enrol. FTA: failure to acquire. FNMR and FMR: false non-matches and false "
    "matches, of attempts. FRR and FAR: false rejects and false accepts, of transactions. "
    "GFRR and GFAR: the same, with failures to enrol counted in."
)
_BALANCE = (
    "Order favours no system while each is about equally often in each position, and after each "
    "other system. Checks warns if that fails."
)
_APART = "Mated and non-mated scores do not overlap so far, so the DET curve lies outside its axes."

_Shown = Table | Plot | Remark


class Sheets:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._traces: list[Callable[[], Table]] = []
        """Each lists what is behind a row that was shown. The row's key is its place here."""

    def answer(self, request: ResultsRequest) -> ResultsReply:
        results = self._results
        if request.topic == "interim":
            return ResultsReply(summary=interim_analysis.summary(results))
        if request.topic == "trials":
            table = self._traces[int(request.key)]()
            return ResultsReply(parts=[_listing(table, [row.cells[0] for row in table.rows])])
        if request.topic == "presentations":
            return ResultsReply(parts=[_listing(*trace.presentations_table(results, request.key))])
        shown = (part for part in self._shown(request) if not isinstance(part, Table) or part.rows)
        parts = [self._part(part) for part in shown]
        return ResultsReply(
            self._outline, parts or [Remark("Nothing of this kind is recorded yet.")]
        )

    @cached_property
    def _outline(self) -> Outline:
        results = self._results
        marks = [study.REHEARSAL] if results.rehearsal else []
        checkpoint = due(results.frames.snapshot)
        return Outline(
            " ".join(
                [*marks, study.standing(results), *([reminder(checkpoint)] if checkpoint else [])]
            ),
            list(results.systems),
            results.varying_factors or results.factors,
            len(results.systems) > len(results.frames.systems),
            len(results.flags),
        )

    def _shown(self, request: ResultsRequest) -> Iterator[_Shown]:
        results = self._results
        system = results.systems.get(request.system) or next(iter(results.systems.values()))
        match request.topic:
            case "progress":
                yield from study.attendance(results)
                yield study.reconciliation(results)
            case "rates":
                first, *others = systems.headline(system)
                yield first
                yield Remark(_SPELLED_OUT, "neutral")
                yield from others
                yield systems.second_views(system)
                yield Remark(" ".join(study.method(results)), "neutral")
            case "effort":
                yield from systems.effort(system)
            case "scores":
                if system.curve and system.curve.det.eer == 0:
                    yield Remark(_APART)
                yield from plots.curves(system)
                yield from systems.scores(system)
            case "times":
                yield study.times(results)
                yield from study.other_measures(results)
                yield study.comparisons(results)
            case "groups":
                factors = self._outline.factors
                chosen = request.factor if request.factor in factors else factors[0]
                yield from systems.breakdown(system, chosen)
            case "balance":
                if results.progress.started:
                    yield Remark(_BALANCE, "neutral")
                yield from study.balance(results)
            case "room":
                yield study.room(results)
                yield from (plots.room(found) for found in results.room if found.readings.height)
            case "claims":
                yield from self._claims()
            case "checks":
                yield from self._checks()

    def _claims(self) -> Iterator[_Shown]:
        results = self._results
        if not results.claims:
            yield Remark("The plan states no claim, such as FAR below 1%.")
        for judged in results.claims:
            claim = judged.claim
            name = f"{judged.system}: {NAMES[claim.measure]} below {percent(claim.below, 6)}"
            yield Remark(_advice(judged) + judged.sentence, _TONES[judged.verdict.value])
            if judged.sequential:
                yield plots.wald(name, judged.sequential)
            rows = [(NAMES[claim.measure], judged.rate)]
            yield cells.rates(name, ("All data so far",), rows, results.plan.analysis)

    def _checks(self) -> Iterator[_Shown]:
        results = self._results
        yield from (Remark(str(flag), "warning") for flag in results.flags)
        if not results.flags and results.progress.started:
            kinds = "constant or reversed scores, drift, imbalance, missing data or unusual voids"
            yield Remark(f"There is no sign of {kinds}.", "good")
        yield interim_analysis.table(results.frames.snapshot)
        yield from study.conduct(results)

    def _part(self, shown: _Shown) -> Part:
        if not isinstance(shown, Table):
            return shown
        return _listing(shown, [self._key(shown, row) for row in shown.rows])

    def _key(self, table: Table, row: Row) -> str | None:
        if row.rate and row.rate.trials:
            listing = partial(trace.trials_table, rate=row.rate)
        elif row.behind is not None:
            listing = partial(trace.transactions_table, behind=row.behind)
        else:
            return None
        name = ", ".join(cell.strip() for cell in row.cells[: table.labels])
        self._traces.append(
            partial(listing, self._results, f"{table.title}: {name}", most=MOST_ROWS)
        )
        return str(len(self._traces) - 1)


def _advice(judged: JudgedClaim) -> str:
    if judged.sequential is None:
        return ""
    return "Stop: this claim is settled. " if judged.final else "Go on. "


def _listing(table: Table, keys: list[str | None]) -> Listing:
    spans = [
        (rate.low or 0.0, rate.value or 0.0, rate.high) if rate and rate.high else None
        for rate in (row.rate for row in table.rows)
    ]
    rows = [row.cells for row in table.rows]
    return Listing(table.title, table.columns, rows, table.labels, table.notes, keys, spans)
