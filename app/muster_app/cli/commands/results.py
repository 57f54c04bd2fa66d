"""muster results: the measures of a study."""

import gc
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from muster_analysis.presentation.model import Table
from muster_analysis.presentation.tables import asked, conditions, conduct, trace
from muster_analysis.study import Results, SystemResults, as_json, plain
from muster_analysis.study.as_json import by_factor
from muster_analysis.study.trace import trials
from muster_app.cli import opening, results_table, signing_in, terminal
from muster_app.operations.results import compute, interim_summary, save_interim
from muster_station.desk.interim import due, reminder


def _pair(text: str, sign: str, form: str | None) -> tuple[str, str]:
    name, _, value = text.rpartition(sign)
    if not (name.strip() and value.strip()):
        raise click.BadParameter(f"write it as {form}, not {text!r}.")
    return name.strip(), value.strip()


def _number(text: str) -> float:
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise click.BadParameter(f"{text!r} is not a number. Write decimals with a point.")
    return value


def _thresholds(
    _: click.Context, option: click.Option, given: list[str]
) -> list[tuple[str, float]]:
    pairs = (_pair(text, "=", option.metavar) for text in given)
    return [(system, _number(value)) for system, value in pairs]


def _population(
    _: click.Context, option: click.Option, text: str | None
) -> tuple[str, dict[str, float]] | None:
    if text is None:
        return None
    factor, listed = _pair(text, "=", option.metavar)
    shares = (_pair(part, ":", option.metavar) for part in listed.split(","))
    return factor, {group: _number(share) for group, share in shares}


def _rate(_: click.Context, option: click.Option, text: str | None) -> tuple[str, str] | None:
    return None if text is None else _pair(text, "=", option.metavar)


@click.command("results")
@terminal.study_argument
@terminal.json_option
@click.option("--full", is_flag=True, help="Every measure, with curves and comparisons.")
@click.option(
    "--by",
    multiple=True,
    metavar="FACTOR",
    help="Break down by this, such as gender. Cross factors as lighting,mask.",
)
@click.option(
    "--threshold",
    "thresholds",
    multiple=True,
    callback=_thresholds,
    metavar="SYSTEM=T",
    help="Give that system's rates at another threshold.",
)
@click.option(
    "--reweight",
    "population",
    callback=_population,
    metavar="FACTOR=GROUP:SHARE,...",
    help="Model another population, such as gender=female:0.7,male:0.3.",
)
@click.option(
    "--profile",
    metavar="NAME|FILE",
    help="Judge by this scheme's limits, in place of the plan's profile.",
)
@click.option("--pool", is_flag=True, help="Pool plan versions and configuration periods.")
@click.option(
    "--rows",
    callback=_rate,
    metavar="SYSTEM=MEASURE",
    help="List the trials behind one rate instead, such as face=frr.",
)
@click.option("--interim", is_flag=True, help="Also save this as an interim analysis.")
def command(
    folder: Path,
    as_json: bool,
    full: bool,
    pool: bool,
    rows: tuple[str, str] | None,
    interim: bool,
    profile: str | None,
    **options: Any,
) -> None:
    """Give each system's error rates, with their counts and intervals.

    It needs no passphrase, and can be run while a station has the study open.
    """
    signing_in.allow(folder, "results")
    gc.disable()  # The rows make no garbage, and looking for it takes a tenth of the time.
    click.get_current_context().call_on_close(gc.enable)
    results, further = compute(folder, pool=pool), _Further(**options)
    if rows:
        _print_rows(results, *rows, as_json)
    elif as_json:
        found = further.as_json(results, full)
        if judged := results_table.judged_by(results, profile):
            found["profile"] = judged.as_json()
        click.echo(json.dumps(found, indent=2, allow_nan=False))
        for flag in results.flags:
            terminal.tell(f"Warning: {flag}")
    else:
        tables, judged = further.tables(results), results_table.judged_by(results, profile)
        usual = (
            results_table.usual_tables(results, full=full)
            if full or not (tables or profile)
            else ()
        )
        saved = [conduct.interim_analyses(results)] if full else []
        results_table.print_all(results, [*usual, *tables, *saved], judged)
    if interim:
        summary = interim_summary(results)
        with opening.opened(folder, unlock=False) as study:
            kept = save_interim(study, summary)
        terminal.tell(f"Saved in the study as the interim analysis of {kept.time}.")
    elif point := due(results.frames.snapshot):
        terminal.tell(f"{reminder(point)} Add --interim to save one.")


@dataclass(frozen=True)
class _Further:
    """What the options ask for, beyond the usual results."""

    by: tuple[str, ...]
    thresholds: list[tuple[str, float]]
    population: tuple[str, dict[str, float]] | None

    def tables(self, results: Results) -> list[Table]:
        every = results.systems.values()
        found = [t for factor in self.by for s in every for t in asked.breakdown(s, factor)]
        found += [conditions.between_systems(results.comparisons_by(name)) for name in self.by]
        found += [asked.at_threshold(*pair) for pair in self._at_thresholds(results)]
        if self.population:
            found += [asked.reweighted(system, *self.population) for system in every]
        return found

    def as_json(self, results: Results, full: bool) -> dict[str, Any]:
        found = as_json(results, full=full)
        for label, system in results.systems.items():
            if self.by:
                parts = [system.by(factor) for factor in self.by]
                for name in (part.factor for part in parts if part.share):
                    of_fields = found["systems"][label]["differentials"]
                    of_fields[name] = plain(system.differentials_by(name))
                found["systems"][label]["by"] = {
                    p.factor: by_factor(system, p.factor) for p in parts
                }
            if self.population:
                factor, shares = self.population
                found["systems"][label]["reweighted"] = plain(system.by(factor).reweighted(shares))
        if compared := [one for name in self.by for one in results.comparisons_by(name)]:
            found["comparisons_by"] = plain(compared)
        for system, threshold in self._at_thresholds(results):
            listed = found["systems"][system.label].setdefault("at_thresholds", [])
            listed.append(plain(system.at_threshold(threshold)))
        return found

    def _at_thresholds(self, results: Results) -> list[tuple[SystemResults, float]]:
        return [(s, value) for name, value in self.thresholds for s in results.of_system(name)]


def _print_rows(results: Results, name: str, measure: str, as_json: bool) -> None:
    rates = {system.label: system.rate(measure) for system in results.of_system(name)}
    if as_json:
        listed = {label: trials(results, rate).to_dicts() for label, rate in rates.items()}
        click.echo(json.dumps({"rehearsal": results.rehearsal, "systems": plain(listed)}, indent=2))
    else:
        tables = [trace.trials(results, label, rate) for label, rate in rates.items()]
        results_table.print_all(results, tables)
