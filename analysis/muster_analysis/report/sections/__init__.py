"""The sections of a scenario test's report (7.4.5). They print results, and compute none."""
