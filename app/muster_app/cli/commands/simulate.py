from pathlib import Path

import click

from muster_app.cli import terminal
from muster_app.cli.rehearse import rehearse


@click.command("simulate")
@terminal.study_argument
@terminal.subjects_option("By default the corpus's, or else those registered, or the plan's.")
@terminal.seed_option
@terminal.corpus_option
@terminal.subject_from_option
@click.option(
    "--wrong-person",
    type=click.IntRange(0, 999),
    default=0,
    metavar="N",
    help="Have the wrong subject come to this many visits, for 'muster review' to find.",
)
@click.option(
    "--posts", is_flag=True, help="Go through the plan's posts side by side, each a process."
)
@terminal.approve_option
def command(
    folder: Path,
    subjects: int | None,
    seed: int | None,
    corpora: dict[str, Path],
    subject_from: str,
    wrong_person: int,
    posts: bool,
    approve: bool,
) -> None:
    """Play an unattended crew through a study, which becomes a rehearsal.

    It goes on from where it stopped, with the same corpora. Delays and the days between visits
    take no real time.
    """
    rehearse(
        folder,
        subjects,
        seed,
        corpora,
        approve=approve,
        subject_from=subject_from,
        wrong_person=wrong_person,
        posts=posts,
    )
