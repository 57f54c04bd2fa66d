import re

from muster_analysis.presentation.tables import trace
from muster_analysis.study import analyse
from tests.support.studies import simulated


def test_seconds_are_listed_to_the_hundredth(tmp_path):
    results = analyse(simulated(tmp_path / "study", 1))
    run = results.rows.transactions.drop_nulls("duration_s")
    listed = trace.transactions(results, "", run, 5)
    within = trace.presentations(results, listed.rows[0][0].text)
    seconds = [row[-1].text for table in (listed, within) for row in table.rows if row[-1].text]
    assert seconds[0] == f"{run['duration_s'].max():.2f}"
    assert len(seconds) > 5
    assert all(re.fullmatch(r"\d+\.\d\d", text) for text in seconds)
