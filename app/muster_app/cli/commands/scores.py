"""muster scores: the measures of comparison scores that come from elsewhere."""

import json
import math
from dataclasses import replace
from pathlib import Path

import click

from muster_analysis.presentation.scores_text import as_text
from muster_analysis.scores import Options, evaluate, read_scores
from muster_app.cli.terminal import json_option, tell

# Beyond these counts the bootstrap takes longer than all the rest, so it must be asked for.
BOOTSTRAP_SCORES, BOOTSTRAP_MATED = 1_000_000, 50_000

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("scores")
@click.argument("file", type=_FILE)
@click.argument("non_mated_file", type=_FILE, required=False)
@click.option("--threshold", type=float, help="Also give the error rates at this threshold.")
@click.option("--distance", is_flag=True, help="Lower scores are the better ones.")
@click.option("--confidence", default=0.95, show_default=True, help="Level of the intervals.")
@click.option(
    "--bootstrap",
    type=click.IntRange(0, 100_000),
    metavar="N",
    help="Replicates for the EER's interval.  [default: 1000, or 0 for a large file]",
)
@click.option("--score-column", metavar="COLUMN", help="By header, or by number from 1.")
@click.option("--label-column", metavar="COLUMN", help="Says whether a comparison is mated.")
@click.option("--subject-column", metavar="COLUMN", help="The person whose probe it is.")
@click.option("--reference-column", metavar="COLUMN", help="The person whose reference it is.")
@click.option("--probe-column", metavar="COLUMN", help="The probe's own label, for the CMC.")
@click.option("--mated-label", metavar="TEXT", help="This label is mated; all others are not.")
@click.option("--matrix", is_flag=True, help="Rows are probes and columns references, with ids.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark.")
@click.option("--missing", type=float, multiple=True, help="A score that means: not acquired.")
@click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Use only these rows.")
@json_option
def command(
    file: Path,
    non_mated_file: Path | None,
    threshold: float | None,
    distance: bool,
    confidence: float,
    bootstrap: int | None,
    mated_label: str | None,
    matrix: bool,
    decimal: str | None,
    missing: tuple[float, ...],
    where: tuple[str, ...],
    as_json: bool,
    **columns: str | None,
) -> None:
    """Give the EER, operating points and CMC of a file of scores.

    FILE holds a label and a score per row, 4 or 5 columns, a matrix with ids, or named columns.
    With two files, the first lists the mated scores and the second the non-mated ones.
    """
    if threshold is not None and not math.isfinite(threshold):
        raise click.BadParameter("it must be a finite number.", param_hint="--threshold")
    options = Options(
        columns={key.removesuffix("_column"): name for key, name in columns.items() if name},
        matrix=matrix,
        mated_label=mated_label,
        decimal={"point": ".", "comma": ",", None: None}[decimal],
        missing=missing,
        where=dict(map(_condition, where)),
    )
    comparisons = read_scores(file, non_mated_file, options)
    comparisons = replace(comparisons, distance=distance or comparisons.distance)
    tell(*comparisons.notes)
    if bootstrap is None:
        mated = comparisons.mated
        bootstrap = 1000 if mated.size <= BOOTSTRAP_SCORES and mated.sum() <= BOOTSTRAP_MATED else 0
    found = evaluate(comparisons, threshold, confidence, replicates=bootstrap)
    click.echo(json.dumps(found.as_json(), indent=2) if as_json else as_text(found))
    if found.curve.looks_reversed:
        tell(_reversed(distance, two_files=non_mated_file is not None))


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise click.BadParameter(f"write COLUMN=VALUE, not {text!r}.", param_hint="--where")
    return column.strip(), value.strip()


def _reversed(distance: bool, *, two_files: bool) -> str:
    flag = "higher is better, drop --distance" if distance else "they are distances, add --distance"
    other = "the mated file comes first" if two_files else "the labels are the right way round"
    return (
        "Warning: the scores look reversed, since the non-mated ones are mostly the better. "
        f"If {flag}; otherwise check that {other}."
    )
