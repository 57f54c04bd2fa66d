"""Each post as a process: `simulate --posts`, and short runs of the benchmarks."""

import sys

import pytest

from muster_analysis.report.sections.optional import posts
from muster_analysis.report.sections.source import ScenarioSource
from muster_analysis.report.writer import Writer
from muster_station.store.snapshot import Snapshot
from muster_station.store.study import create
from tests.support.offline import invoke
from tests.support.posts import floor_changes
from tests.support.studies import plan_text, query

forks = pytest.mark.skipif(sys.platform == "win32", reason="The benchmarks fork.")


def test_a_simulated_crew_goes_through_the_posts_side_by_side(tmp_path):
    later = [{}, {"earliest_day": 7, "genuine": 1, "impostor": 1}]
    changes = floor_changes(presentation_s=5) | {"visits": later}
    create(folder := tmp_path / "study", plan_text("posts", changes))
    result = invoke("simulate", folder, "--posts", "--subjects", 4)
    assert result.exit_code == 0, result.output
    sql = "SELECT post, count(*) FROM transactions WHERE disposition = 'decided' GROUP BY 1"
    assert query(folder, sql) == [("A", 12), ("B", 12)]
    assert query(folder, "SELECT DISTINCT timing = 'early' FROM visits") == [(0,)]
    overlaps = """SELECT count(*) FROM transactions a JOIN transactions b ON a.post < b.post
        AND a.started_at < b.ended_at AND b.started_at < a.ended_at"""
    assert query(folder, overlaps) > [(0,)]
    assert query(folder, f"{overlaps} AND a.subject = b.subject") == [(0,)]
    written = []
    with Snapshot(folder) as snapshot:
        out = Writer(snapshot.plan, folder)
        out.table = lambda caption, columns, rows, *rest: written.extend(rows)
        posts.write(out, ScenarioSource(snapshot, None, None))
    ((longest_s,),) = query(folder, "SELECT max(value) FROM events WHERE detail = 'A'")
    assert written[0][:3] == ["A", "a", "8"] and written[0][4] == f"{longest_s:,.0f}"


@forks
def test_kills_and_cuts_lose_nothing(tmp_path):
    from tests.benchmarks.stress_posts import stress

    stress(tmp_path, 3, 1, namespaces=False, posts="A")


@forks
def test_the_benchmark_finds_the_devices_own_durations(tmp_path):
    from tests.benchmarks.bench_posts import latency

    assert latency(tmp_path, 1, 0.002, "A") < 1
