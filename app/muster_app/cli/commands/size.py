"""muster size: how many people or trials a claim needs, and what a count of errors shows."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click

import muster_analysis as ma
from muster_analysis.schemes import sizing
from muster_analysis.stats.binomial import ASSUMES_INDEPENDENCE, people_for_pairs
from muster_analysis.stats.intervals.methods import DEFAULT, METHODS
from muster_app.cli.terminal import json_option
from muster_station.plan.profiles import load_profile

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def fraction(value: object) -> float:
    """0.01 or 1%."""
    text = str(value).strip().replace(",", ".")
    try:
        return float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
    except ValueError:
        raise click.BadParameter(f"{value!r} is not a fraction such as 0.01 or 1%.") from None


COUNT, ERRORS = click.IntRange(1, 10**10), click.IntRange(0)
_sides = click.option(
    "--sides", type=click.IntRange(1, 2), default=2, help="Sides of the interval."
)


def _fraction(name: str, meaning: str, **settings: Any) -> Decorator:
    return click.option(name, type=fraction, help=meaning, **settings)


_confidence = _fraction("--confidence", "Confidence level.", default=0.95)
_claim = _fraction("--claim", "The rate is claimed to be below this.", required=True)
_alpha = _fraction("--alpha", "Risk of rejecting the acceptable rate.", default=0.05)
_beta = _fraction("--beta", "Risk of accepting the unacceptable rate.", default=0.05)


@click.group("size", context_settings={"show_default": True})
def command() -> None:
    """Work out how large a test must be.

    Use crew, profile or wald to plan a study. The other methods assume independent trials. Write
    rates as fractions (0.01) or percentages (1%).
    """


@command.command()
@_claim
@click.option(
    "--trials-each", type=COUNT, default=1, help="Per subject, or per subject and target."
)
@click.option(
    "--targets-each", type=COUNT, help="For FAR or FMR: people each subject claims to be."
)
@_fraction("--expected", "The true rate that you expect.", default=0.0)
@_fraction("--power", "With --expected: the chance of supporting the claim.", default=0.8)
@click.option("--people", type=COUNT, help="Also give the best bound that this crew can reach.")
@_confidence
@_sides
@click.option(
    "--method",
    type=click.Choice(list(METHODS), case_sensitive=False),
    default=DEFAULT,
    help="The interval that will judge the claim, as in the plan.",
)
@json_option
def crew(
    claim: float, expected: float, power: float, people: int | None, as_json: bool, **design: Any
) -> None:
    """The crew that a claim needs, by the interval that will judge it."""
    needed = ma.crew_needed(claim, expected=expected, power=power, **design)
    bound = None if people is None else ma.best_bound(people, **design)
    level = f"{ma.percent(design['confidence'], 6)} confidence ({design['sides']}-sided)"
    lines = [f"To support a rate below {ma.percent(claim, 6)} at {level}: {needed:,} people."]
    if expected:
        chance, true = ma.percent(power), ma.percent(expected)
        lines.append(
            f"They support it in about {chance} of studies or more, if the true rate is {true}."
        )
    else:
        lines.append("That is if no trial errs. Give --expected to allow for errors.")
    if people is not None:
        lines.append(f"A crew of {people:,} can show at best a rate below {ma.percent(bound)}.")
    if (method := design["method"]) != DEFAULT:
        lines.append(f"Method: {METHODS[method].name}. {METHODS[method].weakness}")
    _show(
        {"people": needed, "best_bound": bound, "method": method}, lines, as_json, independent=False
    )


def _expected(_: click.Context, __: click.Option, given: list[str]) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, _sign, value in (text.rpartition("=") for text in given):
        if (key := name.strip().casefold()) not in ("", *sizing.MEASURES):
            raise click.BadParameter(f"{name!r} is not one of {', '.join(sizing.MEASURES)}.")
        found |= dict.fromkeys([key] if key else ["frr", "fnmr"], fraction(value))
    return found


@command.command()
@click.argument("name", metavar="NAME|FILE")
@click.option(
    "--expected",
    multiple=True,
    callback=_expected,
    metavar="[MEASURE=]RATE",
    help="A true rate, such as far=0.002% or iapar=3%. A rate alone is FRR or FNMR.",
)
@click.option("--people", type=click.IntRange(1, 99_999), help="A crew other than the smallest.")
@click.option("--per-visit", type=COUNT, default=10, help="Genuine transactions in one visit.")
@json_option
def profile(name: str, expected: dict[str, float], as_json: bool, **design: Any) -> None:
    """The crew and visits that a profile takes, and the chance of passing it."""
    wanted = load_profile(name).profile
    size = sizing.size_profile(wanted, expected, **design)
    _show(asdict(size), [*sizing.describe(wanted, size)], as_json, independent=False)


@command.command()
@_fraction("--p1", "The acceptable rate.", required=True)
@_fraction("--p2", "The unacceptable rate.", required=True)
@_alpha
@_beta
@json_option
def wald(p1: float, p2: float, alpha: float, beta: float, as_json: bool) -> None:
    """Wald's sequential test: its lines, and the saving from stopping early."""
    test = ma.wald(p1, p2, alpha, beta)
    saving, good, bad = ma.sequential_saving(test), ma.percent(p1, 6), ma.percent(p2, 6)
    lines = [
        f"a = {test.a:.5g}, b = {test.b:.5g}, c = {test.c:.5g}",
        "After n steps, accept at errors <= c n - a, and reject at errors >= c n + b.",
        "A step is one subject, or for FAR two people who are in no other step.",
        f"Without errors it accepts at step {test.min_trials:,}: "
        f"{test.min_trials:,} people for FRR, {2 * test.min_trials:,} for FAR.",
        f"A test of fixed size takes {saving.fixed:,} steps. This one is expected to take about",
        f"  {saving.at_p1:,.0f} at a true rate of {good}, saving {saving.saving_at_p1:.0%}",
        f"  {saving.at_p2:,.0f} at a true rate of {bad}, saving {saving.saving_at_p2:.0%}",
        f"  {saving.at_worst:,.0f} at a true rate of {ma.percent(test.c)}, where it is slowest",
        f"Acceptance rules out {bad}. It does not show a rate below {good}.",
    ]
    _show(test.as_json() | {"expected_steps": saving.as_json()}, lines, as_json, independent=False)


@command.command("rule-of-3")
@click.option("--trials", type=COUNT, help="Trials without an error: gives the bound.")
@_fraction("--claim", "The bound wanted: gives the trials.")
@_confidence
@json_option
def rule_of_3(trials: int | None, claim: float | None, confidence: float, as_json: bool) -> None:
    """The upper bound on a rate after trials without an error."""
    if claim is not None and trials is None:
        trials = ma.clean_trials_needed(claim, confidence)
    elif trials is None or claim is not None:
        raise click.UsageError("Give either --trials or --claim.")
    found = ma.rule_of_3(trials, confidence)
    line = (
        f"No error in {trials:,} trials shows a rate below {ma.percent(found.bound)} (exactly, "
        f"{ma.percent(found.exact_bound)}) at {ma.percent(confidence, 6)} confidence (1-sided)."
    )
    _show({"trials": trials} | asdict(found), [line], as_json)


@command.command("rule-of-30")
@_fraction("--rate", "The rate that you expect: gives the trials.")
@_fraction("--precision", "Half the interval's width, relative to the rate.", default=0.3)
@_fraction("--confidence", "Confidence level.", default=0.9)
@json_option
def rule_of_30(rate: float | None, precision: float, confidence: float, as_json: bool) -> None:
    """The errors, and trials, needed to know a rate to a given precision."""
    found = ma.rule_of_30(rate, precision, confidence)
    lines = [
        f"To know a rate to within {ma.percent(precision)} of itself at "
        f"{ma.percent(confidence, 6)} confidence takes {found.errors:,.2f} errors."
    ]
    if found.trials:
        lines.append(f"At a rate of {ma.percent(rate, 6)}, that is {found.trials:,} trials.")
    _show(asdict(found), lines, as_json)


@command.command()
@click.option("--errors", type=ERRORS, required=True, help="Errors seen.")
@click.option("--trials", type=COUNT, required=True, help="Trials made.")
@_confidence
@_sides
@json_option
def interval(errors: int, trials: int, confidence: float, sides: int, as_json: bool) -> None:
    """Wilson's confidence interval for a count of errors."""
    found = ma.wilson_interval(errors, trials, confidence, sides=sides)
    lines = [
        f"{errors:,} of {trials:,} is {ma.percent(found.value)}: from {ma.percent(found.low)} to "
        f"{ma.percent(found.high)} at {ma.percent(confidence, 6)} confidence ({sides}-sided)."
    ]
    if not found.large_enough:
        lines.append("The interval is rough here, since n p (1 - p) is below 9.")
    _show(asdict(found), lines, as_json)


@command.command()
@_fraction("--p0", "The acceptable rate.", required=True)
@_fraction("--p1", "The unacceptable rate.", required=True)
@_alpha
@_beta
@click.option("--errors", type=ERRORS, help="With --trials: make the test.")
@click.option("--trials", type=COUNT, help="Trials made.")
@json_option
def hypothesis(
    p0: float,
    p1: float,
    alpha: float,
    beta: float,
    errors: int | None,
    trials: int | None,
    as_json: bool,
) -> None:
    """The z test of a rate, and the trials that it needs."""
    needed = ma.z_test_trials(p0, p1, alpha, beta)
    good, bad = ma.percent(p0, 6), ma.percent(p1, 6)
    result: dict[str, Any] = {"min_trials": needed}
    lines = [f"Telling {good} from {bad} takes {needed:,} trials."]
    if counts := _counts(errors, trials):
        test = ma.z_test(*counts, p0, alpha)
        result |= asdict(test)
        shown = f"The rate is above {good}." if test.rejected else f"{good} is not ruled out."
        if not test.rejected:
            enough = counts[1] >= needed
            shown += f" {bad} is." if enough else f" The trials are too few to rule out {bad}."
        lines.append(f"z = {test.z:.3f}, p = {test.p_value:.3g}. {shown}")
    _show(result, lines, as_json)


@command.command()
@_claim
@click.option("--errors", type=ERRORS, help="With --trials: judge the claim.")
@click.option("--trials", type=COUNT, help="Trials made.")
@_confidence
@json_option
def bem(
    claim: float, errors: int | None, trials: int | None, confidence: float, as_json: bool
) -> None:
    """The BEM verdict on a claim: supported, rejected or undecided."""
    needed = ma.clean_trials_needed(claim, confidence)
    people = people_for_pairs(needed)
    result: dict[str, Any] = {"min_trials": needed, "people_cross_compared": people}
    lines = [
        f"A rate below {ma.percent(claim, 6)} is supported by {needed:,} trials without an error.",
        f"Cross-comparing {people:,} people gives {ma.cross_pairs(people):,} pairs, "
        "but those are not independent.",
    ]
    if counts := _counts(errors, trials):
        found = ma.bem_verdict(*counts, claim, confidence)
        result |= asdict(found)
        lines.append(
            f"With {errors:,} of {trials:,} the claim is {found.verdict}: the rate is at least "
            f"{ma.percent(found.low)} and at most {ma.percent(found.high)}, "
            f"each at {ma.percent(confidence, 6)} confidence."
        )
    _show(result, lines, as_json)


def _counts(errors: int | None, trials: int | None) -> tuple[int, int] | None:
    if errors is not None and trials is not None:
        return errors, trials
    if errors is not None or trials is not None:
        raise click.UsageError("Give both --errors and --trials, or neither.")
    return None


def _show(
    result: dict[str, Any], lines: list[str], as_json: bool, *, independent: bool = True
) -> None:
    if as_json:
        click.echo(json.dumps(result | {"assumes_independence": independent}, indent=2))
    else:
        click.echo("\n".join([*lines, ASSUMES_INDEPENDENCE] if independent else lines))
