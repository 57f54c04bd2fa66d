"""The stored samples of one system's attacks, with the enrolments that they were made against."""

from collections import defaultdict
from dataclasses import dataclass

from muster_station.plan.attacks import STATION_REPLAY
from muster_station.protocol.trial_kinds import REPLAY
from muster_station.store.offline import samples
from muster_station.store.offline.records import StoredSample
from muster_station.store.records import retention
from muster_station.store.records.records import Records

_KEPT = """
FROM all_transactions t
JOIN attempt_records a ON a.transaction_id = t.id
JOIN presentation_records p ON p.attempt_id = a.id AND p.sample_kept
WHERE t.system = ? AND t.purpose IN ('planned', 'extra')
    AND t.disposition IN ('decided', 'undecided')
    AND NOT EXISTS (SELECT 1 FROM sample_deletions WHERE transaction_id = t.id)"""
_PROBES = f"""SELECT min(p.id) AS presentation, p.sample_sha256, t.id, t.subject, t.claimed, t.kind,
    t.species, t.artefact, t.impostor_level, t.handle
{_KEPT} AND (t.kind IN ('genuine', 'attack', 'bona_fide') OR t.impostor_level = ?)
GROUP BY t.id ORDER BY t.id"""
# An attempt that fails starts the collecting afresh, so only the last one made the reference.
_ENROLMENTS = f"""SELECT t.handle, t.subject, p.id, p.sample_sha256
{_KEPT} AND t.kind = 'enrolment' AND p.outcome IN ('acquired', 'enrolled')
    AND a.id IN (SELECT attempt_id FROM attempt_ends WHERE outcome = 'enrolled')
ORDER BY p.id"""


@dataclass(frozen=True)
class StoredTrial:
    """A transaction, by its first kept sample. With no `species` it was bona fide."""

    transaction_id: str
    kind: str
    source: str
    species: str | None
    artefact: str | None
    sample: StoredSample
    handle: str


@dataclass(frozen=True)
class AttackSamples:
    trials: list[StoredTrial]
    enrolments: dict[str, list[StoredSample]]
    """By handle, those that the attacks were made against."""
    left_out: int
    """Attacks with a sample, whose source's enrolment is no longer kept or may not be used."""


def collect(study: Records, name: str) -> AttackSamples:
    retention.check_usable(study)
    allowed = samples.consenting(study, study.plan.systems[name].modality)
    enrolments = defaultdict(list)
    for handle, subject, id, digest in study.ledger.rows(_ENROLMENTS, name):
        if subject in allowed:
            enrolments[handle].append(StoredSample(subject, id, digest, 0.0))
    trials, left_out = [], 0
    for row in study.ledger.rows(_PROBES, name, REPLAY.impostor_level):
        source = row["claimed"] or row["subject"]
        species = STATION_REPLAY if row["impostor_level"] else row["species"]
        consent = "imitation" if row["impostor_level"] else "artefacts"
        is_usable = row["handle"] in enrolments and source in study.subjects.agreeing(consent)
        if row["subject"] in allowed and (is_usable or not species):
            sample = StoredSample(row["subject"], row["presentation"], row["sample_sha256"], 0.0)
            about = row["id"], row["kind"], source, species, row["artefact"]
            trials.append(StoredTrial(*about, sample, row["handle"]))
        elif species:
            left_out += 1
    attacked = {trial.handle: enrolments[trial.handle] for trial in trials if trial.species}
    return AttackSamples(trials, attacked, left_out)
