"""Which post a subject goes to next. It follows from the visit's order, and from nothing else."""

from muster_station.desk import floor, reception
from muster_station.errors import MusterError, StorageFault
from muster_station.runner.agenda import TO_THE_END, waiting
from muster_station.runner.journal import Journal
from muster_station.store.records.visits import Visit
from muster_station.store.study import Study


def admit(study: Study, badge: str, post: str) -> Visit:
    """The visit to run at this post. Otherwise the error says where the subject should be."""
    subject = reception.identify(study, badge)
    study.check_not_running(subject)
    found = _on_floor(study, subject)
    system, wanted = _next(study, found.visit)
    if system and wanted != post:
        if wanted != found.post:  # A correction or an amendment has changed it.
            floor.send(study, found.visit, wanted)
        where = f"post {wanted}" if wanted else "the desk"
        raise MusterError(f"{subject} goes to {where} next, and not here.")
    if system:
        floor.arrive(study, found.visit, post, system)
    return found.visit


def put_off(study: Study, subject: str) -> str | None:
    """Put the subject's next post behind the others, as when it is down. Gives the new one."""
    with study.atomic():
        study.check_not_running(subject)
        visit = _on_floor(study, subject).visit
        turns = [agenda.name for agenda, _ in waiting(_journal(study, visit))]
        posts = [floor.post_of(study, visit, system) for system in turns]
        if len(set(posts)) < 2:
            raise MusterError(f"{subject} has no other post left to go to.")
        for system, post in zip(turns, posts, strict=True):
            if post == posts[0]:
                study.events.add("deferred", visit_id=visit.id, system=system, value=TO_THE_END)
        floor.send(study, visit, following := _next(study, visit)[1])
        return following


def _on_floor(study: Study, subject: str) -> floor.Whereabouts:
    for visit in (*study.visits.of(subject), *study.visits.sessions(subject)):
        if visit.state == "open" and (found := floor.whereabouts(study, visit)):
            return found
    raise MusterError(f"{subject} is not checked in. Send them to the desk.")


def _next(study: Study, visit: Visit) -> tuple[str | None, str | None]:
    """The next system, and its post."""
    for agenda, _ in waiting(_journal(study, visit)):
        return agenda.name, floor.post_of(study, visit, agenda.name)
    return None, None


def _journal(study: Study, visit: Visit) -> Journal:
    def give_up(fault: StorageFault) -> None:
        raise fault

    return Journal(study, visit, give_up)
