"""What the plan's profile said whenever a visit was run, since its file can be edited."""

from contextlib import suppress

from muster_station.errors import MusterError
from muster_station.plan.profiles import Profile, load_profile
from muster_station.store.records.records import Records

_FACT = "profile"


def note(study: Records) -> None:
    """Record its terms if they are new. A file that cannot be read must hold up no visit."""
    if name := study.plan.profile.name:
        with suppress(MusterError):
            terms = load_profile(name, study.folder).profile.model_dump_json(exclude_defaults=True)
            if terms != study.fact(_FACT):
                study.set_fact(_FACT, terms)


def before(study: Records, row_id: str) -> Profile | None:
    """The terms that were last recorded before this row."""
    sql = "SELECT value FROM study_facts WHERE key = ? AND id < ? ORDER BY id DESC LIMIT 1"
    terms = study.ledger.value(sql, _FACT, row_id)
    return None if terms is None else Profile.model_validate_json(terms)
