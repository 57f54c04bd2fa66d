import re

from muster_analysis.study import analyse
from muster_app.tabulation import trace
from tests.support.studies import simulated


def test_seconds_are_listed_to_the_hundredth(tmp_path):
    results = analyse(simulated(tmp_path / "study", 1))
    run = results.rows.transactions.drop_nulls("duration_s")
    listed = trace.transactions_table(results, "", run, 5)
    within, _ = trace.presentations_table(results, listed.rows[0].cells[0])
    seconds = [row.cells[-1] for table in (listed, within) for row in table.rows if row.cells[-1]]
    assert seconds[0] == f"{run['duration_s'].max():.2f}"
    assert len(seconds) > 5
    assert all(re.fullmatch(r"\d+\.\d\d", text) for text in seconds)
