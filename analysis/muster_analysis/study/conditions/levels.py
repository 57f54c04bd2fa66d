"""Each transaction's levels of the conditions that the plan varies on purpose."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl

from muster_analysis.stats.inputs import Flags, Ints
from muster_analysis.study.frames import Frames, attach
from muster_station.plan.conditions import Levels

NONE = -1


class PlannedLevels:
    """Arrays have an entry for each transaction of the study. `rows` need the column `row`."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        planned = [item for plan in frames.plans.values() for item in plan.conditions.items()]
        self.conditions = dict(planned)
        """By name, each as it was last planned."""
        self.levels = {
            name: tuple({level: None for n, c in planned if n == name for level in c.levels})
            for name in self.conditions
        }
        """Those of any version of the plan, in its order."""

    def baseline(self, name: str, versions: Iterable[int] = ()) -> str:
        """The level that the others are compared with: that of enrolment, or else the first.

        It is as the last of these versions of the plan has it, or else as it was last planned.
        """
        plans = (self._frames.plans[version] for version in sorted(versions, reverse=True))
        condition = next(
            (plan.conditions[name] for plan in plans if name in plan.conditions),
            self.conditions[name],
        )
        return condition.enrolment or next(iter(condition.levels))

    @cached_property
    def codes(self) -> dict[str, Ints]:
        """By condition, the level's place in `levels`. It is `NONE` where it does not apply."""
        found = {}
        for name, levels in self.levels.items():
            own = self._frames.transaction_conditions.filter(condition=name)
            code = pl.col("level").replace_strict(levels, range(len(levels)), default=NONE)
            coded = own.select(id="transaction_id", code=code.cast(pl.Int64))
            joined = attach(self._frames.transactions.select("id"), coded, "id")
            found[name] = joined["code"].fill_null(NONE).to_numpy().astype(np.intp)
        return found

    def met_in(self, rows: pl.DataFrame) -> list[str]:
        """The conditions that any of these rows has a level of."""
        places = rows["row"].to_numpy()
        return [name for name, codes in self.codes.items() if (codes[places] != NONE).any()]

    def under(self, rows: pl.DataFrame, levels: Levels) -> Flags:
        places, found = rows["row"].to_numpy(), np.ones(rows.height, bool)
        for name, level in levels:
            found &= self.codes[name][places] == self.levels[name].index(level)
        return found

    def cells(self, rows: pl.DataFrame, names: Iterable[str] | None = None) -> Ints:
        """A number that rows share if they have the same levels of these conditions, or of all."""
        places, joint = rows["row"].to_numpy(), np.zeros(rows.height, np.intp)
        for name in self.conditions if names is None else names:
            joint = joint * (len(self.levels[name]) + 1) + self.codes[name][places] + 1
        return joint

    def combinations(self, rows: pl.DataFrame, names: Iterable[str]) -> dict[int, Levels]:
        """Those that occur, in the plan's order, by their number in `cells`."""
        names = list(names)
        numbers, firsts = np.unique(self.cells(rows, names), return_index=True)
        return {
            int(number): tuple(
                (name, self.levels[name][code])
                for name in names
                if (code := self.codes[name][row]) != NONE
            )
            for number, row in zip(numbers, rows["row"].to_numpy()[firsts], strict=True)
        }
