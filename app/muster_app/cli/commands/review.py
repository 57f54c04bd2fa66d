import json
from pathlib import Path

import click

from muster_analysis.presentation.tables import review as tables
from muster_analysis.stats.wording import counted
from muster_app.cli import opening, signing_in, terminal
from muster_app.cli.approval import approve_plug_ins
from muster_app.cli.progress import stages
from muster_app.cli.results_table import print_table
from muster_app.operations.offline import OfflineRequest
from muster_app.operations.review import corpora as corpus_review
from muster_app.operations.review.finding import Findings
from muster_drivers.offline.pool import RunStopped


@click.command("review")
@terminal.study_argument
@terminal.corpus_option
@terminal.subject_from_option
@terminal.approve_option
@terminal.json_option
def command(
    folder: Path, corpora: dict[str, Path], subject_from: str, approve: bool, as_json: bool
) -> None:
    """List suspected errors in the ground truth, the strongest first.

    It weighs the live and offline scores of all systems together. A corpus is run offline first,
    unless it has been. Verdicts are given on the station's Review page.
    """
    signing_in.allow(folder, "review")
    found = Findings(folder)
    if corpora or found.has_corpora:
        found = Findings(
            folder, _score(folder, OfflineRequest(corpora, subject_from=subject_from), approve)
        )
    terminal.tell(*filter(None, [found.advice]))
    if as_json:
        click.echo(json.dumps([each.as_json() for each in found.suspects], indent=2))
        return
    if not found.compared:
        click.echo("There are no scores to review yet.")
    elif not found.suspects:
        click.echo(f"Nothing looks wrong in the scores of {counted(found.compared, 'subject')}.")
    print_table(tables.suspects(found.suspects))
    print_table(tables.counts(found.given))


def _score(folder: Path, given: OfflineRequest, approve: bool) -> list[corpus_review.Scored]:
    with opening.opened(folder, unlock=False) as study:
        study.check_plan_unchanged()
        asked = corpus_review.requests(study, given, terminal.tell)
        matchers = (study.plan.systems[request.systems[0]].matcher for request in asked)
        if any(matcher and matcher.is_plug_in for matcher in matchers):
            approve_plug_ins(study.plan, folder, approve)
        try:
            with stages() as progress:
                return corpus_review.score(study, asked, progress, terminal.tell)
        except KeyboardInterrupt:
            raise RunStopped from None
