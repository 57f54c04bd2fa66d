"""muster scores: the measures of comparison scores that come from elsewhere."""

import importlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from muster_analysis.presentation.scores_text import as_text, side_by_side
from muster_analysis.scores import Comparisons, Options, evaluate, read_scores, read_systems
from muster_analysis.scores.evaluation import COSTS
from muster_analysis.stats.det import Cost
from muster_app.cli.terminal import FILE, json_option, tell

# Beyond these counts the bootstrap takes longer than all the rest, so it must be asked for.
BOOTSTRAP_SCORES, BOOTSTRAP_MATED = 1_000_000, 50_000

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("scores")
@click.argument("file", type=_FILE)
@click.argument("non_mated_file", type=_FILE, required=False)
@click.option("--key", type=_FILE, help="A key or trial list, which says which pairs are mated.")
@click.option("--threshold", type=float, help="Also give the error rates at this threshold.")
@click.option("--distance", is_flag=True, help="Lower scores are the better ones.")
@click.option("--confidence", default=0.95, show_default=True, help="Level of the intervals.")
@click.option(
    "--bootstrap",
    type=click.IntRange(0, 100_000),
    metavar="N",
    help="Replicates for the EER's interval.  [default: 1000, or 0 for a large file]",
)
@click.option(
    "--dcf",
    multiple=True,
    metavar="PRIOR[,MISS,FALSE_MATCH]",
    help="The prior and the costs for minDCF.  [default: 0.01 and 0.05]",
)
@click.option("--det", type=FILE, help="Draw the DET curves to this .svg, .pdf or .png file.")
@click.option("--distributions", type=FILE, help="Draw the scores' distributions likewise.")
@click.option("--cmc", type=FILE, help="Draw the CMC likewise.")
@click.option("--overlay", type=_FILE, multiple=True, help="A further system's scores.")
@click.option(
    "--overlay-lists",
    type=(_FILE, _FILE),
    multiple=True,
    metavar="MATED NON_MATED",
    help="A further system's two lists.",
)
@click.option("--by", metavar="COLUMN", help="Each value of this column is a system.")
@click.option("--name", "names", multiple=True, help="What to call each system, in their order.")
@click.option(
    "--score-column",
    "score_columns",
    multiple=True,
    metavar="COLUMN",
    help="By header, or by number from 1. Each further one is a further system.",
)
@click.option("--label-column", metavar="COLUMN", help="Says whether a comparison is mated.")
@click.option("--subject-column", metavar="COLUMN", help="The person whose probe it is.")
@click.option("--reference-column", metavar="COLUMN", help="The person whose reference it is.")
@click.option("--probe-column", metavar="COLUMN", help="The probe's own label, for the CMC.")
@click.option("--species-column", metavar="COLUMN", help="The kind of attack, if the row is one.")
@click.option("--mated-label", metavar="TEXT", help="This label is mated; all others are not.")
@click.option("--attack-label", multiple=True, metavar="TEXT", help="This label marks an attack.")
@click.option("--matrix", is_flag=True, help="Rows are probes and columns references, with ids.")
@click.option("--header/--no-header", default=None, help="Whether a first row of numbers is one.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark.")
@click.option("--missing", type=float, multiple=True, help="A score that means: not acquired.")
@click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Use only these rows.")
@click.option("--pool", is_flag=True, help="All rows are one system's, whatever a column says.")
@click.option("--keep-repeats", is_flag=True, help="Count each score of a pair that has several.")
@click.option("--counts", is_flag=True, help="Row k of the second list counts the scores of k.")
@json_option
def command(threshold: float | None, distance: bool, as_json: bool, **given: Any) -> None:
    """Give the EER, minDCF, operating points and CMC of a file of scores.

    FILE holds scores with their labels or ids, or scores whose labels are in --key. With two
    files, the first lists the mated scores and the second the non-mated ones.
    """
    if threshold is not None and not math.isfinite(threshold):
        raise click.BadParameter("it must be a finite number.", param_hint="--threshold")
    costs = [*map(_cost, given["dcf"])] or COSTS
    if charts := {name: given[name] for name in ("det", "distributions", "cmc") if given[name]}:
        # Importing Matplotlib takes as long as reading ten million scores.
        drawing = importlib.import_module("muster_app.operations.writing.score_charts")
        drawing.check(charts)
    read, systems = dict(_systems(given)), {}
    for name, comparisons in zip(_names(given["names"], [*read]), read.values(), strict=True):
        tell(*comparisons.notes)
        is_small = (
            comparisons.mated.size <= BOOTSTRAP_SCORES
            and comparisons.mated.sum() <= BOOTSTRAP_MATED
        )
        replicates = 1000 * int(is_small) if given["bootstrap"] is None else given["bootstrap"]
        comparisons = replace(comparisons, distance=distance or comparisons.distance)
        systems[name] = evaluate(
            comparisons, threshold, given["confidence"], replicates=replicates, costs=costs
        )
    if charts:
        drawing.write(charts, systems)
    first, *others = systems.values()
    if as_json:
        each = {"systems": {name: found.as_json() for name, found in systems.items()}}
        click.echo(json.dumps(each if others or given["by"] else first.as_json(), indent=2))
    else:
        click.echo(side_by_side(systems) if others else as_text(first))
    for name, found in systems.items():
        if found.curve.looks_reversed:
            two_files = found.comparisons.layout == "two lists"
            tell(_reversed(f" of {name}" if others else "", distance, two_files=two_files))
    tell(*(f"Wrote {file}." for file in charts.values()))


def _systems(given: dict[str, Any]) -> Iterator[tuple[str, Comparisons]]:
    """One for each file, score column and value of --by, named by whatever tells it apart."""
    roles = ("label", "subject", "reference", "probe", "species")
    columns = {role: name for role in roles if (name := given[f"{role}_column"])}
    plain = ("matrix", "mated_label", "missing", "header", "pool", "keep_repeats", "counts")
    options = Options(
        decimal={"point": ".", "comma": ",", None: None}[given["decimal"]],
        where=dict(map(_condition, given["where"])),
        attack_labels=given["attack_label"],
        **{name: given[name] for name in plain},
    )
    sources = [(given["file"], given["non_mated_file"])]
    sources += [*((file, None) for file in given["overlay"]), *given["overlay_lists"]]
    stems = [file.name.removesuffix(".gz").rsplit(".", 1)[0] for file, _ in sources]
    stems = stems if len({*stems}) == len(stems) else [str(file) for file, _ in sources]
    if len({*stems}) < len(stems):
        raise click.UsageError("One file is given for two systems.")
    scores, by, key = given["score_columns"], given["by"], given["key"]
    for stem, (file, second) in zip(stems, sources, strict=True):
        for score in scores or [None]:
            own = replace(options, columns=columns | ({"score": score} if score else {}))
            found = (
                read_systems(by, file, second, own, key)
                if by
                else {"": read_scores(file, second, own, key)}
            )
            for value, comparisons in found.items():
                parts = (stem if sources[1:] else "", score if scores[1:] else "", value)
                yield ", ".join(filter(None, parts)) or stem, comparisons


def _names(given: Sequence[str], found: list[str]) -> Sequence[str]:
    if given and not len(given) == len({*given}) == len(found):
        raise click.BadParameter(f"give one of its own to each of {found}.", param_hint="--name")
    return given or found


def _cost(text: str) -> Cost:
    try:
        prior, *costs = map(float, text.split(","))
        miss, false_match = costs or (1, 1)
    except ValueError as error:
        example = f"write a prior such as 0.01, or with its costs 0.01,10,1, not {text!r}."
        raise click.BadParameter(example, param_hint="--dcf") from error
    return Cost(prior, miss, false_match)


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise click.BadParameter(f"write COLUMN=VALUE, not {text!r}.", param_hint="--where")
    return column.strip(), value.strip()


def _reversed(whose: str, distance: bool, *, two_files: bool) -> str:
    flag = "higher is better, drop --distance" if distance else "they are distances, add --distance"
    other = "the mated file comes first" if two_files else "the labels are the right way round"
    return (
        f"Warning: the scores{whose} look reversed, since the non-mated ones are mostly the "
        f"better. If {flag}; otherwise check that {other}."
    )
