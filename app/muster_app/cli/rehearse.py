"""An unattended rehearsal at the terminal, for `simulate` and `demo`."""

from pathlib import Path

from muster_app.cli import opening, terminal
from muster_app.cli.approval import approve_plug_ins
from muster_app.cli.progress import progress_bar
from muster_app.operations import passphrase
from muster_app.operations.rehearsing import rehearsal
from muster_app.posts import simulation
from muster_station.clock import VirtualClock
from muster_station.errors import MusterError
from muster_station.store.study import Study


def rehearse(
    folder: Path,
    subjects: int | None,
    seed: int | None,
    corpora: dict[str, Path],
    *,
    approve: bool,
    subject_from: str = "",
    wrong_person: int = 0,
    posts: bool = False,
) -> None:
    with Study(
        folder, simulation.FloorClock() if posts else VirtualClock(), durable=False
    ) as study:
        # Whatever can be refused is refused before the study becomes a rehearsal for good.
        study.check_mode("rehearsal")
        if posts and not study.plan.posts:
            raise MusterError("The plan has no posts. Add some, or leave out --posts.")
        if study.mode and not (subjects or corpora):  # It goes on with the crew that it had.
            subjects = len(study.subjects.all()) or None
        corpora = rehearsal.corpora_for(study, corpora)
        subject_from = rehearsal.subject_from_for(study, subject_from, corpora)
        listed = rehearsal.listed(study.plan, corpora, folder, subject_from)
        subjects = _crew_size(study, subjects, rehearsal.corpus_size(listed))
        approve_plug_ins(study.plan, folder, approve)
        if passphrase.has_vault(folder):
            opening.unlock_vault(study)
            opening.protect_if_exposed(study)
        rehearsal.begin(study, seed)
        opening.unlock_vault(study)
        for name, system in study.plan.systems.items():
            if rehearsal.is_simulated(system, corpora):
                terminal.tell(f"{name} needs a person, so a simulated system takes its place.")
        for summary, corpus in {each.summary: each for each in listed.values()}.items():
            terminal.tell(summary)
            if stray := corpus.passed_over:
                shown = ", ".join(file.name for file in stray[:5])
                terminal.tell(f"Passed over {len(stray)} other file(s) in {corpus.folder}: {shown}")
        for notice in rehearsal.resolutions(study.plan, listed):
            terminal.tell(notice)
        if wrong_person:
            for subject, visit, comer in rehearsal.plant_at_random(study, subjects, wrong_person):
                terminal.tell(f"{comer} will come to visit {visit} of {subject}.")
        with progress_bar("Visits") as on_visit:
            play = simulation.play if posts else rehearsal.one_by_one
            rehearsal.simulate(study, subjects, corpora, on_visit, subject_from, play)
        crew = len(study.subjects.all())
        terminal.tell(
            f"Rehearsal: a crew of {crew} has had every visit (seed {study.fact('seed')})."
        )


def _crew_size(study: Study, asked: int | None, in_corpus: int | None) -> int:
    registered = len(study.subjects.all())
    if asked is not None and asked < registered:
        terminal.tell(f"The study has {registered} subjects already, and all of them take part.")
    if in_corpus is None:
        return asked or registered or study.plan.crew.size
    if asked is not None and asked > max(in_corpus, registered):
        raise MusterError(f"The corpus has {in_corpus} subjects, not {asked}. Ask for fewer.")
    if registered > in_corpus:
        terminal.tell(f"The corpus has samples for only {in_corpus} of the {registered} subjects.")
    return asked or in_corpus
