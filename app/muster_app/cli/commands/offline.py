import json
from pathlib import Path
from typing import Any

import click

from muster_analysis.presentation import offline_text
from muster_analysis.presentation.tables import attacks as attack_tables
from muster_analysis.study import plain
from muster_analysis.study.attacks import AttackResults
from muster_app.cli import opening, signing_in, terminal
from muster_app.cli.approval import approve_plug_ins
from muster_app.cli.progress import stages
from muster_app.cli.results_table import print_table
from muster_app.operations import offline, offline_attacks
from muster_app.operations.offline import OfflineRequest
from muster_drivers.offline.cluster import Scheduler
from muster_drivers.offline.pool import RunStopped
from muster_station.plan.load import load_plan
from muster_station.store.study import Study

_MOST_NAMED = 200


@click.command("offline")
@terminal.study_argument
@terminal.corpus_option
@terminal.subject_from_option
@click.option("--system", "systems", multiple=True, metavar="NAME", help="Only this system.")
@click.option(
    "--matchers",
    type=click.Path(path_type=Path),
    metavar="OTHER_DIR",
    help="Run the systems of that study's plan, such as a later release, on this study's samples.",
)
@click.option(
    "--scheduler",
    "address",
    metavar="ADDRESS",
    help="Use the Dask cluster at tls://HOST:PORT. Samples go there.",
)
@click.option(
    "--send-samples-unencrypted",
    "unencrypted",
    is_flag=True,
    help="Allow a cluster without TLS. Anyone on its network can then read the samples.",
)
@click.option("--workers", type=click.IntRange(1, 512), help="Matchers at once.  [default: cores]")
@click.option("--seed", type=int, default=0, show_default=True, help="Seeds the shuffled order.")
@click.option("--fresh", is_flag=True, help="Extract and compare everything again.")
@click.option(
    "--attacks", is_flag=True, help="Run the study's stored attack samples instead, for IAPAR."
)
@terminal.approve_option
@terminal.json_option
def command(
    folder: Path,
    matchers: Path | None,
    address: str | None,
    unencrypted: bool,
    attacks: bool,
    approve: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare every stored sample with every reference (ISO/IEC 19795-2, clause 6).

    It takes the study's own samples, or a corpus, and goes on from where it stopped.
    """
    request = OfflineRequest(
        matchers=(load_plan(matchers), matchers) if matchers else None,
        scheduler=None if address is None else Scheduler(address, unencrypted),
        **options,
    )
    if attacks and request.corpora:
        raise click.UsageError("--attacks takes the study's own samples. Leave out --corpus.")
    signing_in.allow(folder, "export" if request.scheduler else "results")
    with opening.opened(folder, unlock=False) as study:
        study.check_plan_unchanged()
        jobs = _jobs(study, request, approve)
        if attacks:
            _show_attacks(study, offline_attacks.run(study, jobs, request, terminal.tell), as_json)
        else:
            _show(study, _run(study, jobs, request), as_json)


def _jobs(study: Study, request: OfflineRequest, approve: bool) -> list[offline.Job]:
    jobs = offline.jobs(study, request, terminal.tell)
    plan, folder = request.matchers or (study.plan, study.folder)
    if any(job.task.driver.is_plug_in for job in jobs):
        approve_plug_ins(plan, folder, approve)
    if any(isinstance(job.samples, str) for job in jobs):
        opening.unlock_vault(study)
    if scheduler := request.scheduler:
        terminal.tell(offline.cluster_warning(scheduler.address, scheduler.allow_unencrypted))
    return jobs


def _run(study: Study, jobs: list[offline.Job], request: OfflineRequest) -> offline.Measured:
    try:
        with stages() as progress:
            made = offline.run(study, jobs, request, progress, terminal.tell)
    except KeyboardInterrupt:
        raise RunStopped from None
    return offline.measure_and_compare(study, made)


def _show_attacks(study: Study, found: dict[str, AttackResults], as_json: bool) -> None:
    rehearsal = study.mode == "rehearsal"
    if as_json:
        systems = {name: {"attacks": plain(own)} for name, own in found.items()}
        click.echo(json.dumps({"rehearsal": rehearsal, "systems": systems}, indent=2))
        return
    if rehearsal:
        click.echo("This study is a rehearsal.")
    for name, own in found.items():
        for table in attack_tables.main(f"{name}, offline", own, study.plan.analysis):
            print_table(table)
    click.echo(f"\n{attack_tables.TERMS}")


def _show(study: Study, measured: offline.Measured, as_json: bool) -> None:
    results, pairs = measured
    for name, found in results.items():
        for note in offline_text.notes(found, _MOST_NAMED):
            terminal.tell(f"{name}: {note}")
    rehearsal = study.mode == "rehearsal" or any(each.is_rehearsal for each in results.values())
    if as_json:
        systems = {name: found.as_json() for name, found in results.items()}
        compared = [pair.as_json() for pair in pairs]
        whole = {"rehearsal": rehearsal, "systems": systems, "comparisons": compared}
        click.echo(json.dumps(whole, indent=2))
    else:
        blocks = [offline_text.as_text(name, found) for name, found in results.items()]
        if pairs:
            blocks.append("\n".join(offline_text.paired_text(pairs)))
        if rehearsal:
            blocks.insert(0, "This study is a rehearsal.")
        click.echo("\n\n\n".join(blocks))
