"""What commands share: options, and messages at the terminal. It imports only click."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import click

FOLDER = click.Path(path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
study_argument = click.argument("folder", metavar="DIR", type=FOLDER)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
approve_option = click.option(
    "--approve", is_flag=True, help="Approve the plan's plug-ins without being asked."
)
seed_option = click.option(
    "--seed", type=int, help="The same seed gives the same crew and results."
)


def subjects_option(default: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    help = f"The size of the crew. {default}"
    return click.option("--subjects", type=click.IntRange(1, 99_999), metavar="N", help=help)


def _corpora(context: click.Context, option: click.Parameter, given: list[str]) -> dict[str, Path]:
    pairs = [text.partition("=") for text in given]
    if not all(modality and folder for modality, _, folder in pairs):
        raise click.BadParameter("write it as MODALITY=FOLDER, such as face=photos")
    return {modality.casefold(): Path(folder).expanduser() for modality, _, folder in pairs}


corpus_option = click.option(
    "--corpus",
    "corpora",
    multiple=True,
    callback=_corpora,
    metavar="MODALITY=FOLDER",
    help="Take that modality's samples from the corpus in FOLDER. May be repeated.",
)
subject_from_option = click.option(
    "--subject-from",
    default="",
    metavar="REGEX",
    help="Its first group is the part of a path in the corpus that names the person.",
)


def key_values(context: click.Context, option: click.Parameter, given: list[str]) -> dict[str, str]:
    pairs = [text.partition("=") for text in given]
    if not all(key and sign for key, sign, _ in pairs):
        raise click.BadParameter("write each as KEY=VALUE, in quotes if it has spaces")
    return {key.strip(): value for key, _, value in pairs}


def tell(*messages: str) -> None:
    for message in messages:
        click.echo(message, err=True)


def print_columns(rows: Sequence[Mapping[str, object]]) -> None:
    """The keys are the headings."""
    if rows:
        cells = [["-" if value is None else str(value) for value in row.values()] for row in rows]
        lines = [list(rows[0]), *cells]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def is_watched() -> bool:
    """Whether messages go to a person at a terminal, and not to a log."""
    return can_ask() and sys.stderr.isatty()
