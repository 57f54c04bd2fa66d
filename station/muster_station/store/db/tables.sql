-- Rows are only ever added, or erased with their subject. Where several rows describe one thing,
-- the last by id stands, and the others are its history.
--
-- `ROW` stands for the columns that every audited row has:
--   id          a counter that follows cause and effect, and the audit chain that added the row
--   at          UTC; offset_min is the station's offset from it
--   salt        keeps the row's digest from telling anything once the row is erased

CREATE TABLE audit (
    id TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    digest BLOB NOT NULL,
    link BLOB NOT NULL
) STRICT, WITHOUT ROWID;

-- What belongs to this copy of the study alone. Neither audited nor merged.
CREATE TABLE local (key TEXT PRIMARY KEY, value ANY) STRICT, WITHOUT ROWID;

CREATE TABLE chains (ROW, heads TEXT NOT NULL, software TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE study_facts (ROW, key TEXT NOT NULL, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE plan_versions (
    ROW,
    number INTEGER NOT NULL,
    text TEXT NOT NULL,
    author TEXT,
    reason TEXT
) STRICT, WITHOUT ROWID;

-- After a merge, where two stations gave one number to different plans.
CREATE TABLE plan_renumberings (
    ROW,
    plan_id TEXT NOT NULL REFERENCES plan_versions,
    number INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Format 1 kept an amendment's reason in `plan_versions`; now it is a note in the vault. An erasure
-- takes out an old reason that names the person, with the row's salt. `digest` is of what is left.
CREATE TABLE redactions (
    ROW,
    plan_id TEXT NOT NULL REFERENCES plan_versions,
    digest BLOB NOT NULL
) STRICT, WITHOUT ROWID;

-- In `levels`, a condition between subjects has the empty text.
CREATE TABLE plan_slots (
    ROW,
    plan_id TEXT NOT NULL REFERENCES plan_versions,
    visit INTEGER NOT NULL,
    system TEXT NOT NULL,
    kind TEXT NOT NULL,
    impostor_level INTEGER,
    levels TEXT,
    instance TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX plan_slots_by_plan ON plan_slots (plan_id);

CREATE TABLE configurations (
    ROW,
    device TEXT NOT NULL,
    station TEXT NOT NULL,
    period INTEGER NOT NULL,
    parts TEXT NOT NULL,
    host TEXT NOT NULL,
    operator TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE subject_records (
    ROW,
    subject TEXT NOT NULL UNIQUE,
    station TEXT NOT NULL,
    operator TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- `about` is a demographic field, a consent scope, a system or a modality, as the topic needs.
CREATE TABLE subject_facts (
    ROW,
    subject TEXT NOT NULL REFERENCES subject_records (subject) ON DELETE CASCADE,
    topic TEXT NOT NULL,
    about TEXT NOT NULL,
    value ANY,
    version TEXT,
    operator TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX subject_facts_by_subject ON subject_facts (subject, topic, about);

-- With 'same', `subject` is a second registration of `other`. 'distinct' undoes a link.
CREATE TABLE subject_links (
    ROW,
    subject TEXT NOT NULL REFERENCES subject_records (subject) ON DELETE CASCADE,
    other TEXT NOT NULL REFERENCES subject_records (subject) ON DELETE CASCADE,
    relation TEXT NOT NULL CHECK (relation IN ('same', 'twin', 'relative', 'distinct')),
    operator TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX subject_links_by_subject ON subject_links (subject, other);

-- One for each erased registration, and one more whenever a merge brings in further rows of it.
-- `first_id` is the person's first registration. The lists are JSON: the rows that went, the
-- planned [visit, system, sequence] among them, and the [station, system, handle] that devices held.
-- `artefacts` lists the [code, species] of those that were made from the person.
CREATE TABLE tombstones (
    ROW,
    subject_number INTEGER NOT NULL,
    record_id TEXT NOT NULL,
    first_id TEXT NOT NULL,
    erased_ids TEXT NOT NULL,
    slots TEXT NOT NULL,
    handles TEXT NOT NULL,
    operator TEXT NOT NULL,
    artefacts TEXT
) STRICT, WITHOUT ROWID;

-- Where two stations recorded the same visit: the rows that count, and those that do not.
CREATE TABLE settlements (
    ROW,
    kept_ids TEXT NOT NULL,
    aside_ids TEXT NOT NULL,
    operator TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The rows that a settlement took out of `source`, whole, as JSON. `claimed` and `candidate` are
-- the other subjects whose erasure takes the row with it.
CREATE TABLE set_aside (
    id TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    content TEXT NOT NULL,
    subject TEXT NOT NULL REFERENCES subject_records (subject) ON DELETE CASCADE,
    claimed TEXT REFERENCES subject_records (subject) ON DELETE CASCADE,
    candidate TEXT REFERENCES subject_records (subject) ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

-- A further row with the same code corrects it. The photograph is in the subject's file.
CREATE TABLE artefact_records (
    ROW,
    code TEXT NOT NULL,
    subject TEXT NOT NULL REFERENCES subject_records (subject) ON DELETE CASCADE,
    species TEXT NOT NULL,
    level TEXT NOT NULL,
    instance TEXT,
    maker TEXT NOT NULL,
    materials TEXT NOT NULL,
    cost REAL,
    photo_sha256 TEXT,
    operator TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX artefact_records_by_subject ON artefact_records (subject, code);

-- With the number 0 it is a session of attacks with the holder's artefacts. There may be many.
CREATE TABLE visit_records (
    ROW,
    number INTEGER NOT NULL,
    plan_id TEXT NOT NULL REFERENCES plan_versions
) STRICT, WITHOUT ROWID;

-- Whose visit it was. A second row reassigns it.
CREATE TABLE visit_holders (
    ROW,
    visit_id TEXT NOT NULL REFERENCES visit_records ON DELETE CASCADE,
    subject TEXT NOT NULL REFERENCES subject_records (subject) ON DELETE CASCADE,
    operator TEXT NOT NULL,
    reason TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX visit_holders_by_visit ON visit_holders (visit_id);
CREATE INDEX visit_holders_by_subject ON visit_holders (subject);

-- `device_order` is as assigned while the visit is open, and as run once it has closed.
-- So are `block_orders`: as JSON by name, the orders of levels and of instances.
CREATE TABLE visit_states (
    ROW,
    visit_id TEXT NOT NULL REFERENCES visit_records ON DELETE CASCADE,
    state TEXT NOT NULL CHECK (state IN ('open', 'finished', 'left', 'missed')),
    device_order TEXT NOT NULL,
    timing TEXT,
    operator TEXT NOT NULL,
    station TEXT NOT NULL,
    block_orders TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX visit_states_by_visit ON visit_states (visit_id);

-- An 'extra' transaction is a further or a repeated enrolment. `repeats` names a void.
-- Its block is `system`, `instance`, and the planned `levels`, as JSON by condition.
CREATE TABLE transaction_records (
    ROW,
    visit_id TEXT NOT NULL REFERENCES visit_records ON DELETE CASCADE,
    system TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('enrolment', 'genuine', 'impostor', 'attack', 'bona_fide')),
    impostor_level INTEGER,
    sequence INTEGER NOT NULL,
    purpose TEXT NOT NULL CHECK (purpose IN ('planned', 'extra', 'practice', 'off_protocol')),
    repeats TEXT,
    levels TEXT,
    instance TEXT,
    artefact TEXT,
    species TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX transaction_records_by_visit ON transaction_records (visit_id);

CREATE TABLE transaction_starts (
    ROW,
    transaction_id TEXT NOT NULL REFERENCES transaction_records ON DELETE CASCADE,
    claimed TEXT REFERENCES subject_records (subject) ON DELETE CASCADE,
    handle TEXT,
    reference_id TEXT,
    characteristic TEXT,
    configuration_id TEXT NOT NULL REFERENCES configurations,
    operator TEXT NOT NULL,
    station TEXT NOT NULL,
    post TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX transaction_starts_by_transaction ON transaction_starts (transaction_id);
CREATE INDEX transaction_starts_by_claimed ON transaction_starts (claimed);

-- A row with an author is a correction.
CREATE TABLE transaction_ends (
    ROW,
    transaction_id TEXT NOT NULL REFERENCES transaction_records ON DELETE CASCADE,
    disposition TEXT NOT NULL
        CHECK (disposition IN ('pending', 'decided', 'undecided', 'barred', 'void', 'not_run')),
    accepted INTEGER CHECK (accepted IN (0, 1)),
    duration_s REAL,
    reason TEXT NOT NULL,
    author TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX transaction_ends_by_transaction ON transaction_ends (transaction_id);

CREATE TABLE attempt_records (
    ROW,
    transaction_id TEXT NOT NULL REFERENCES transaction_records ON DELETE CASCADE,
    level INTEGER NOT NULL,
    number INTEGER NOT NULL,
    after_decision INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX attempt_records_by_transaction ON attempt_records (transaction_id);

-- In a search, `score` is the mate's, and `top_score` the best candidate's.
CREATE TABLE attempt_ends (
    ROW,
    attempt_id TEXT NOT NULL REFERENCES attempt_records ON DELETE CASCADE,
    outcome TEXT NOT NULL CHECK (
        outcome IN ('match', 'non_match', 'enrolled', 'refused', 'not_acquired', 'interrupted')
    ),
    reason TEXT NOT NULL,
    stage TEXT,
    score REAL,
    system_accepted INTEGER,
    quality REAL,
    adapted INTEGER,
    gallery_size INTEGER,
    mate_rank INTEGER,
    top_score REAL,
    duration_s REAL,
    author TEXT,
    attack_detected INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX attempt_ends_by_attempt ON attempt_ends (attempt_id);
CREATE INDEX attempt_ends_corrected ON attempt_ends (attempt_id) WHERE reason = 'corrected';

CREATE TABLE presentation_records (
    ROW,
    attempt_id TEXT NOT NULL REFERENCES attempt_records ON DELETE CASCADE,
    number INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    stage TEXT,
    waited_s REAL,
    duration_s REAL,
    clock_start TEXT,
    quality REAL,
    utterance TEXT,
    challenge TEXT,
    flags TEXT,
    sample_sha256 TEXT,
    sample_kept INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX presentation_records_by_attempt ON presentation_records (attempt_id);

-- The transaction's samples have been deleted from the vault. Its results stand.
CREATE TABLE sample_deletions (
    ROW,
    transaction_id TEXT NOT NULL REFERENCES transaction_records ON DELETE CASCADE,
    reason TEXT NOT NULL CHECK (reason IN ('consent_withdrawn', 'retention_ended'))
) STRICT, WITHOUT ROWID;
CREATE INDEX sample_deletions_by_transaction ON sample_deletions (transaction_id);

CREATE TABLE candidate_records (
    ROW,
    attempt_id TEXT NOT NULL REFERENCES attempt_records ON DELETE CASCADE,
    rank INTEGER NOT NULL,
    candidate TEXT NOT NULL REFERENCES subject_records (subject) ON DELETE CASCADE,
    score REAL
) STRICT, WITHOUT ROWID;
CREATE INDEX candidate_records_by_attempt ON candidate_records (attempt_id);

-- Adaptation adds a version under the same handle. With no `sha256`, the system holds the data.
CREATE TABLE reference_records (
    ROW,
    subject TEXT NOT NULL REFERENCES subject_records (subject) ON DELETE CASCADE,
    system TEXT NOT NULL,
    handle TEXT NOT NULL,
    version INTEGER NOT NULL,
    sha256 TEXT,
    transaction_id TEXT NOT NULL REFERENCES transaction_records ON DELETE CASCADE,
    instance TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX reference_records_by_subject ON reference_records (subject, system);
CREATE INDEX reference_records_by_transaction ON reference_records (transaction_id);

CREATE TABLE reference_voids (
    ROW,
    reference_id TEXT NOT NULL REFERENCES reference_records ON DELETE CASCADE,
    reason TEXT NOT NULL,
    author TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX reference_voids_by_reference ON reference_voids (reference_id);

-- Free text about an event is a note in the vault, under the event's id.
CREATE TABLE event_records (
    ROW,
    kind TEXT NOT NULL,
    subject TEXT REFERENCES subject_records (subject) ON DELETE CASCADE,
    visit_id TEXT REFERENCES visit_records ON DELETE CASCADE,
    transaction_id TEXT REFERENCES transaction_records ON DELETE CASCADE,
    attempt_id TEXT,
    system TEXT,
    detail TEXT,
    value ANY,
    operator TEXT NOT NULL,
    station TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX event_records_by_visit ON event_records (visit_id);
CREATE INDEX event_records_by_transaction ON event_records (transaction_id);

CREATE TABLE reading_records (
    ROW,
    sensor TEXT NOT NULL,
    quantity TEXT NOT NULL,
    value REAL NOT NULL,
    unit TEXT NOT NULL,
    fresh_s REAL NOT NULL,
    station TEXT NOT NULL,
    post TEXT
) STRICT, WITHOUT ROWID;
CREATE INDEX reading_records_by_time ON reading_records (quantity, station, at);
