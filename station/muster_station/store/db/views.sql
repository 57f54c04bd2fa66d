-- The study with its corrections applied. `subjects` is made apart, from the plan's fields.

CREATE VIEW all_plans AS
SELECT
    id,
    coalesce(
        (SELECT number FROM plan_renumberings WHERE plan_id = p.id ORDER BY id DESC LIMIT 1),
        number
    ) AS number,
    at, author, reason, text
FROM plan_versions p;

CREATE VIEW plans AS
SELECT id, number AS plan_version, at, author, reason, text
FROM all_plans p
WHERE id = (SELECT max(id) FROM all_plans WHERE number = p.number);

-- The last word on each pair. Two stations may have linked it in opposite directions.
CREATE VIEW relations AS
SELECT subject, other, relation, at, operator
FROM subject_links l
WHERE relation <> 'distinct'
    AND id = (
        SELECT max(id) FROM subject_links
        WHERE subject IN (l.subject, l.other) AND other IN (l.subject, l.other)
    );

CREATE VIEW duplicates AS
SELECT subject, other AS original FROM relations WHERE relation = 'same';

CREATE VIEW facts AS
SELECT subject, topic, about, value, version, at, operator
FROM subject_facts f
WHERE id = (
    SELECT max(id) FROM subject_facts
    WHERE subject = f.subject AND topic = f.topic AND about = f.about
);

CREATE VIEW all_visits AS
SELECT
    v.id, h.subject, v.number AS visit, s.state, v.plan_id, p.number AS plan_version,
    o.at AS checked_in_at, o.offset_min, o.timing, o.device_order AS assigned_order,
    s.device_order, o.operator, o.station,
    CASE WHEN s.state <> 'open' THEN s.at END AS closed_at, o.block_orders
FROM visit_records v
JOIN visit_holders h ON h.visit_id = v.id
    AND h.id = (SELECT max(id) FROM visit_holders WHERE visit_id = v.id)
JOIN all_plans p ON p.id = v.plan_id
LEFT JOIN visit_states s ON s.id = (SELECT max(id) FROM visit_states WHERE visit_id = v.id)
LEFT JOIN visit_states o
    ON o.id = (SELECT min(id) FROM visit_states WHERE visit_id = v.id AND state = 'open');

CREATE VIEW visits AS
SELECT * FROM all_visits WHERE subject NOT IN (SELECT subject FROM duplicates);

-- Also holds practice, tries off the protocol, and second registrations. Reassigning a visit can
-- turn a genuine transaction into an impostor's, or the reverse. Every other kind stays as stored.
-- A claim to one's own other instance (level 5) is an impostor's, whoever made it.
CREATE VIEW all_transactions AS
SELECT
    t.id, h.subject, v.number AS visit, t.system,
    CASE WHEN s.claimed IS NULL OR t.kind NOT IN ('genuine', 'impostor') THEN t.kind
        WHEN s.claimed = h.subject AND t.impostor_level IS NOT 5 THEN 'genuine'
        ELSE 'impostor' END AS kind,
    s.claimed,
    CASE WHEN s.claimed IS NULL OR t.kind NOT IN ('genuine', 'impostor') THEN t.impostor_level
        WHEN t.impostor_level = 5 THEN iif(s.claimed = h.subject, 5, 1)
        WHEN s.claimed <> h.subject THEN coalesce(t.impostor_level, 1) END AS impostor_level,
    coalesce(e.disposition, 'pending') AS disposition,
    e.accepted, e.duration_s, e.reason, t.purpose, t.repeats, t.visit_id, t.sequence,
    p.number AS plan_version, c.period AS configuration_period, s.configuration_id,
    s.operator, s.station, coalesce(s.characteristic, t.instance) AS characteristic, s.handle,
    s.reference_id, nullif(substr(s.handle, 1, max(instr(s.handle, '/') - 1, 0)), '') AS handset,
    t.levels, t.instance, t.artefact, t.species, s.post,
    s.at AS started_at, e.at AS ended_at, e.author AS corrected_by
FROM transaction_records t
JOIN visit_records v ON v.id = t.visit_id
JOIN visit_holders h ON h.visit_id = v.id
    AND h.id = (SELECT max(id) FROM visit_holders WHERE visit_id = v.id)
JOIN all_plans p ON p.id = v.plan_id
LEFT JOIN transaction_starts s
    ON s.id = (SELECT max(id) FROM transaction_starts WHERE transaction_id = t.id)
LEFT JOIN configurations c ON c.id = s.configuration_id
LEFT JOIN transaction_ends e
    ON e.id = (SELECT max(id) FROM transaction_ends WHERE transaction_id = t.id);

-- A visit that has not begun has no rows yet, so its transactions come from the current plan.
CREATE VIEW transactions AS
SELECT
    id, subject, visit, system, kind,
    coalesce((SELECT original FROM duplicates WHERE subject = t.claimed), claimed) AS claimed,
    impostor_level, disposition, accepted, duration_s, reason, purpose, repeats, visit_id, sequence,
    plan_version, configuration_period, configuration_id, operator, station, characteristic,
    reference_id, started_at, ended_at, corrected_by, instance, handset, artefact, species, post
FROM all_transactions t
WHERE purpose IN ('planned', 'extra') AND subject NOT IN (SELECT subject FROM duplicates)
UNION ALL
SELECT
    r.subject || '/' || l.id, r.subject, l.visit, l.system, l.kind, NULL,
    l.impostor_level, 'pending', NULL, NULL, NULL, 'planned', NULL, NULL, NULL,
    p.number, NULL, NULL, NULL, NULL, l.instance,
    NULL, NULL, NULL, NULL, l.instance, NULL, NULL, NULL, NULL
FROM subject_records r
JOIN all_plans p ON p.id = (SELECT max(id) FROM plan_versions)
JOIN plan_slots l ON l.plan_id = p.id
WHERE r.subject NOT IN (SELECT subject FROM duplicates)
    AND NOT EXISTS (SELECT 1 FROM all_visits WHERE subject = r.subject AND visit = l.visit);

-- The plan's levels, and those that the operator noted for the visit. The last correction of a
-- transaction's level stands, unless the noted level was corrected later for the whole visit.
CREATE VIEW all_transaction_conditions AS
SELECT
    t.id AS transaction_id, l.key AS condition,
    coalesce(
        (SELECT value FROM event_records
        WHERE transaction_id = t.id AND kind = 'level_corrected' AND detail = l.key
        ORDER BY id DESC LIMIT 1),
        l.value
    ) AS level,
    t.visit_id, t.purpose
FROM transaction_records t, json_each(t.levels) l
WHERE t.levels NOTNULL
UNION ALL
SELECT
    t.id, n.detail,
    coalesce(
        (SELECT value FROM event_records
        WHERE transaction_id = t.id AND kind = 'level_corrected' AND detail = n.detail AND id > n.id
        ORDER BY id DESC LIMIT 1),
        n.value
    ),
    t.visit_id, t.purpose
FROM event_records n CROSS JOIN transaction_records t ON t.visit_id = n.visit_id
WHERE n.kind = 'visit_condition' AND n.id = (
    SELECT max(id) FROM event_records
    WHERE visit_id = n.visit_id AND kind = 'visit_condition' AND detail = n.detail
);

-- Before a visit begins, a level between subjects is known only if the subject has a group.
CREATE VIEW transaction_conditions AS
SELECT transaction_id, condition, level
FROM all_transaction_conditions c
WHERE purpose IN ('planned', 'extra') AND visit_id IN (SELECT id FROM visits)
UNION ALL
SELECT r.subject || '/' || l.id, c.key, coalesce(nullif(c.value, ''), f.value)
FROM plan_slots l CROSS JOIN json_each(l.levels) c CROSS JOIN subject_records r
LEFT JOIN subject_facts f ON c.value = '' AND f.id = (
    SELECT max(id) FROM subject_facts
    WHERE subject = r.subject AND topic = 'level' AND about = c.key
)
WHERE l.plan_id = (SELECT max(id) FROM plan_versions) AND (c.value <> '' OR f.value NOTNULL)
    AND r.subject NOT IN (SELECT subject FROM duplicates)
    AND NOT EXISTS (SELECT 1 FROM all_visits WHERE subject = r.subject AND visit = l.visit);

-- A correction can move the decision, which is then the first match of each level.
CREATE VIEW all_attempts AS
SELECT
    a.id, a.transaction_id, a.number, e.outcome, e.score, e.duration_s, a.level,
    CASE WHEN a.transaction_id IN (
        SELECT r.transaction_id FROM attempt_ends c CROSS JOIN attempt_records r
        WHERE c.reason = 'corrected' AND r.id = c.attempt_id
    ) THEN EXISTS (
        SELECT 1 FROM attempt_records b
        JOIN attempt_ends m ON m.id = (SELECT max(id) FROM attempt_ends WHERE attempt_id = b.id)
        WHERE b.transaction_id = a.transaction_id AND b.level = a.level AND b.number < a.number
            AND m.outcome = 'match'
    ) ELSE a.after_decision END AS after_decision,
    e.reason, e.stage, e.system_accepted, e.quality, e.adapted, e.gallery_size, e.mate_rank,
    e.top_score, a.at AS started_at, e.at AS ended_at, e.author AS corrected_by,
    e.attack_detected
FROM attempt_records a
LEFT JOIN attempt_ends e ON e.id = (SELECT max(id) FROM attempt_ends WHERE attempt_id = a.id)
WHERE EXISTS (SELECT 1 FROM presentation_records WHERE attempt_id = a.id);

CREATE VIEW attempts AS
SELECT a.*
FROM all_attempts a
JOIN transaction_records t ON t.id = a.transaction_id
WHERE t.purpose IN ('planned', 'extra') AND t.visit_id IN (SELECT id FROM visits);

CREATE VIEW presentations AS
SELECT
    p.id, p.attempt_id, p.number, p.outcome, p.stage, p.waited_s, p.duration_s, p.clock_start,
    p.quality, p.utterance, p.challenge, p.flags, p.sample_sha256,
    p.sample_kept AND t.id NOT IN (SELECT transaction_id FROM sample_deletions) AS sample_kept, p.at
FROM presentation_records p
JOIN attempt_records a ON a.id = p.attempt_id
JOIN transaction_records t ON t.id = a.transaction_id
WHERE t.purpose IN ('planned', 'extra') AND t.visit_id IN (SELECT id FROM visits);

CREATE VIEW candidates AS
SELECT attempt_id, rank, candidate, score
FROM candidate_records
WHERE attempt_id IN (SELECT id FROM attempts);

-- A system takes its position with its first result. A barred one keeps its position.
-- In a later visit with conditions that is its first genuine result, since a wiped handset enrols
-- again before the room is set.
CREATE VIEW systems_run AS
SELECT
    t.visit_id, t.system,
    coalesce(
        CASE WHEN v.number > 1 AND EXISTS (
            SELECT 1 FROM transaction_records WHERE visit_id = t.visit_id AND levels NOTNULL
        ) THEN min(CASE WHEN t.kind = 'genuine' THEN e.id END) END,
        min(e.id)
    ) AS first_id
FROM transaction_records t
CROSS JOIN visit_records v ON v.id = t.visit_id
JOIN transaction_ends e ON e.transaction_id = t.id
WHERE e.disposition IN ('decided', 'undecided', 'barred') AND e.reason <> 'absent'
GROUP BY t.visit_id, t.system;

CREATE VIEW device_order AS
SELECT
    v.subject, v.visit, row_number() OVER turns AS position, r.system,
    lag(r.system) OVER turns AS predecessor, v.id AS visit_id
FROM systems_run r
JOIN visits v ON v.id = r.visit_id AND v.visit > 0
WINDOW turns AS (PARTITION BY r.visit_id ORDER BY r.first_id);

CREATE VIEW artefacts AS
SELECT
    code, subject, species, level, instance, maker, materials, cost, photo_sha256,
    (SELECT min(at) FROM artefact_records WHERE subject = r.subject AND code = r.code)
        AS registered_at,
    d.at AS destroyed_at
FROM artefact_records r
LEFT JOIN (
    SELECT detail, min(at) AS at FROM event_records WHERE kind = 'artefact_destroyed' GROUP BY 1
) d ON d.detail = r.code
WHERE subject NOT IN (SELECT subject FROM duplicates)
    AND id = (SELECT max(id) FROM artefact_records WHERE subject = r.subject AND code = r.code);

CREATE VIEW valid_references AS
SELECT id, subject, system, handle, version, sha256, transaction_id, at, instance
FROM reference_records r
WHERE subject NOT IN (SELECT subject FROM duplicates)
    AND id = (
        SELECT max(id) FROM reference_records o
        WHERE subject = r.subject AND system = r.system AND instance IS r.instance
            AND NOT EXISTS (SELECT 1 FROM reference_voids WHERE reference_id = o.id)
    );

-- Adapted versions share their enrolment's date, from which the time to a probe is counted.
CREATE VIEW reference_history AS
SELECT
    r.id, r.subject, r.system, r.version, r.transaction_id, r.at,
    (SELECT min(at) FROM reference_records
        WHERE subject = r.subject AND system = r.system AND handle = r.handle) AS enrolled_at,
    (SELECT reason FROM reference_voids WHERE reference_id = r.id) AS void_reason
FROM reference_records r
UNION ALL
SELECT
    id, subject, json_extract(content, '$.system'), json_extract(content, '$.version'),
    json_extract(content, '$.transaction_id'), json_extract(content, '$.at'),
    json_extract(content, '$.at'), 'set_aside'
FROM set_aside WHERE source = 'reference_records';

-- The places in the plan that erasure emptied, each under one erased person.
CREATE VIEW erased_slots AS
SELECT
    min(t.first_id) AS first_id, json_extract(s.value, '$[0]') AS visit_id,
    json_extract(s.value, '$[1]') AS system, json_extract(s.value, '$[2]') AS sequence
FROM tombstones t, json_each(t.slots) s
WHERE NOT EXISTS (
    SELECT 1 FROM all_transactions
    WHERE visit_id = json_extract(s.value, '$[0]')
        AND system = json_extract(s.value, '$[1]') AND sequence = json_extract(s.value, '$[2]')
        AND purpose = 'planned' AND disposition <> 'void'
)
GROUP BY s.value;

-- One row for each erased person. `transactions` are their own, and those that targeted them.
CREATE VIEW erasures AS
SELECT t.first_id AS id, min(t.at) AS at, t.operator, coalesce(s.count, 0) AS transactions
FROM tombstones t
LEFT JOIN (SELECT first_id, count(*) AS count FROM erased_slots GROUP BY 1) s USING (first_id)
WHERE t.record_id = t.first_id
GROUP BY t.first_id;

-- A join to all_visits would work out every visit, to find one's events.
-- An event whose key the operator undid is left out.
CREATE VIEW events AS
SELECT
    e.id, e.at AS time, e.kind, coalesce(h.subject, e.subject) AS subject, v.number AS visit,
    e.system, e.detail, e.value, e.operator, e.station, e.visit_id, e.transaction_id, e.attempt_id
FROM event_records e
LEFT JOIN visit_records v ON v.id = e.visit_id
LEFT JOIN visit_holders h ON h.id = (SELECT max(id) FROM visit_holders WHERE visit_id = v.id)
WHERE e.kind NOT IN ('guidance', 'extra_guidance', 'wrong_presentation', 'read_aloud', 'rating')
    OR NOT EXISTS (
        SELECT 1 FROM event_records
        WHERE visit_id = e.visit_id AND kind = 'event_retracted' AND detail = e.id
    );

CREATE VIEW environment AS
SELECT at AS time, sensor, quantity, value, unit, station, post FROM reading_records;

-- When a post goes by its own readings of a quantity. An amendment may move a sensor, so each time
-- between two is judged by itself. A sensor counts for all of it, since it may have been silent at
-- first. A reading by hand says nothing about the time before it.
CREATE VIEW own_reading_spans AS
SELECT
    quantity, station, post,
    min(iif(sensor = 'by hand', at, coalesce(
        (SELECT max(at) FROM plan_versions WHERE at <= r.at), '1970-01-01T00:00:00.000Z'
    ))) AS since,
    (SELECT min(at) FROM plan_versions WHERE at > r.at) AS until
FROM reading_records r
WHERE post NOTNULL
GROUP BY quantity, station, post, until;

-- The last reading before each attempt ended. A stale one is left out, so a gap stays a gap.
-- Outside its own spans, a post goes by the readings of no post.
CREATE VIEW attempt_environment AS
SELECT a.id AS attempt_id, r.quantity, r.value, r.unit, r.sensor, r.at AS time
FROM attempts a
JOIN transaction_starts s
    ON s.id = (SELECT max(id) FROM transaction_starts WHERE transaction_id = a.transaction_id)
CROSS JOIN (SELECT DISTINCT quantity FROM reading_records) q
LEFT JOIN own_reading_spans own
    ON own.quantity = q.quantity AND own.station = s.station AND own.post = s.post
    AND own.since <= a.ended_at AND (own.until ISNULL OR a.ended_at < own.until)
JOIN reading_records r ON r.id = (
    SELECT id FROM reading_records
    WHERE quantity = q.quantity AND station = s.station AND post IS own.post AND at <= a.ended_at
    ORDER BY at DESC LIMIT 1
)
WHERE (julianday(a.started_at) - julianday(r.at)) * 86400 <= r.fresh_s;
