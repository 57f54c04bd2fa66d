WITH counted AS (  -- without voids, attacks, higher impostor levels and trials between relatives
  SELECT *, disposition <> 'barred' AS run, kind = 'genuine' AS genuine FROM transactions t
  WHERE disposition IN ('decided', 'undecided', 'barred') AND coalesce(impostor_level, 1) = 1
    AND visit > 0
    AND NOT EXISTS (SELECT 1 FROM relations WHERE relation <> 'same'
      AND (subject, other) IN (VALUES (t.subject, t.claimed), (t.claimed, t.subject)))
), enrolled AS (   -- each subject's last try, with each instance
  SELECT system, max(id) AS id, accepted FROM counted WHERE kind = 'enrolment' AND run
  GROUP BY system, subject, instance
), made AS (       -- attempts up to the decision
  SELECT t.system, t.genuine, a.transaction_id, a.id, a.outcome
  FROM attempts a JOIN counted t ON t.id = a.transaction_id
  WHERE t.run AND t.kind <> 'enrolment' AND a.outcome <> 'interrupted' AND NOT a.after_decision
), first_attempts AS (
  SELECT system, genuine, min(id) AS id, outcome FROM made GROUP BY transaction_id
), first_comparisons AS (
  SELECT system, genuine, min(id) AS id, outcome FROM made WHERE outcome <> 'not_acquired'
  GROUP BY transaction_id
), trials (system, rate, id, error) AS (
  SELECT system, 'fte', id, NOT accepted FROM enrolled
  UNION ALL SELECT system, 'fta', id, outcome = 'not_acquired' FROM first_attempts WHERE genuine
  UNION ALL SELECT system, iif(genuine, 'fnmr', 'fmr'), id, (outcome = 'match') <> genuine
    FROM first_comparisons
  UNION ALL SELECT system, iif(genuine, 'frr', 'far'), id, coalesce(accepted, 0) <> genuine FROM counted
    WHERE kind <> 'enrolment' AND run
  UNION ALL SELECT system, iif(genuine, 'gfrr', 'gfar'), id, coalesce(accepted, 0) <> genuine FROM counted
    WHERE kind <> 'enrolment'
)
SELECT system, rate, sum(error) AS errors, count(*) AS trials FROM trials GROUP BY system, rate;
