"""The identity photograph that check-in shows. It is in the subject's own file of the vault."""

from muster_station.errors import MusterError, NeedsPassphrase
from muster_station.ports import Sample
from muster_station.store.erasure import erasure
from muster_station.store.records import retention
from muster_station.store.study import Study
from muster_station.store.vault import pairing
from muster_station.store.vault.subject_files import sha256


def is_wanted(study: Study, subject: str) -> bool:
    """Whether the subject has agreed to a photograph, and has none yet."""
    return not (_why_not(study, subject) or study.subjects.photograph(subject))


def put(study: Study, subject: str, photo: Sample) -> None:
    """It replaces any earlier one, which is deleted."""
    erasure.check_exists(study, subject)
    if refusal := _why_not(study, subject):
        raise MusterError(f"No photograph of {subject} may be kept: {refusal}.")
    if not study.vault.protected:
        raise NeedsPassphrase("an identity photograph")
    pairing.check_subject(study, study.vault, subject)
    with study.atomic():
        retention.delete_photograph(study, subject)
        study.vault.files.put(subject, [photo])
        study.subjects.set_facts(subject, "document", {"photograph": sha256(photo.data)})
    erasure.finish(study)


def remove(study: Study, subject: str) -> None:
    erasure.check_exists(study, subject)
    retention.delete_photograph(study, subject)
    erasure.finish(study)


def of(study: Study, subject: str) -> Sample | None:
    digest = study.subjects.photograph(subject)
    if digest is None or _why_not(study, subject):
        return None
    return study.vault.files.get(subject, digest)


def log_check(study: Study, subject: str, *, is_same: bool) -> None:
    """The operator has compared the photograph with the person at the desk."""
    study.events.add("photograph_checked", subject=subject, value=int(is_same))


def _why_not(study: Study, subject: str) -> str:
    if not study.plan.crew.photograph:
        return "the plan does not have crew.photograph = true"
    if subject not in study.subjects.agreeing("photograph"):
        return "they have not agreed to one. The question is asked at their visit"
    if subject in retention.without_photograph(study) or retention.reminder(study):
        return "they have withdrawn, or the plan's date for keeping samples has passed"
    return ""
