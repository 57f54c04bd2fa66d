"""Which readings describe a post's attempts, as sensors move and people read by hand."""

import time

import polars as pl

from muster_analysis.presentation.tables import conduct
from muster_analysis.study import analyse
from muster_analysis.study.conduct.room import readings_for
from muster_analysis.study.frames import read_frames
from muster_drivers.equipment import Equipment
from muster_station.ports import Reading
from muster_station.runner.room import RoomLog
from tests.analysis.export.test_export import exported
from tests.support.posts import Desk, floor_changes, open_floor
from tests.support.studies import plan_text, query

KEYED = {"modality": "fingerprint", "keyed": True, "scores": "none"}


def booth_at(post):
    posts = {name: {"systems": [name.lower()]} for name in "AB"}
    posts[post]["sensors"] = ["booth"]
    sensors = {"booth": {"driver": "simulated"}}
    changes = {"systems": {"a": KEYED, "b": KEYED}, "environment": {"sensors": sensors}}
    return floor_changes() | changes | {"posts": posts}


def test_a_post_goes_by_its_own_readings_only_while_it_takes_them(tmp_path):
    folder = tmp_path / "study"
    with open_floor(folder, booth_at("A"), 4) as study, Equipment(folder) as equipment:
        subjects, desk = iter(study.subjects.all()), Desk(study, equipment, None)
        began, idle = study.clock.date(), RoomLog(study, equipment, "A")

        def read(sensor, value, post=None):
            time.sleep(0.002)  # Times are kept to the millisecond.
            study.events.add_readings(sensor, [Reading("temperature", value)], 600, post)

        desk.check_in(next(subjects))
        read("room", 20)
        read("booth", 30, "A")
        desk.check_in(next(subjects))
        read("by hand", 25, "B")
        desk.check_in(next(subjects))
        study.set_plan(plan_text("posts", booth_at("B")), "EX", "The sensor was moved")
        idle.poll("booth")
        read("booth", 31, "B")
        desk.check_in(next(subjects))
        assert [row[2] for row in study.events.readings("temperature", began, "A")] == [20]
    expected = [None, None, 30, 20, 30, 25, 20, 31]
    frames = read_frames(folder)
    spans = frames.transactions.filter(kind="genuine").sort("subject", "post")
    assert readings_for(frames, spans, "temperature").to_list() == expected
    joined = """FROM attempts a JOIN transactions t ON t.id = a.transaction_id
        LEFT JOIN attempt_environment ON attempt_id = a.id"""
    order = "WHERE kind = 'genuine' ORDER BY subject, post"
    assert [row[0] for row in query(folder, f"SELECT value {joined} {order}")] == expected
    flat = pl.read_parquet(exported(folder, tmp_path / "out", "parquet") / "flat.parquet")
    assert flat.filter(kind="genuine").sort("subject", "post")["temperature"].to_list() == expected
    results = analyse(folder)
    assert [(p.post, p.attempts, p.covered) for p in results.room[0].by_post] == [
        ("A", 8, 6),
        ("B", 8, 6),
    ]
    assert [len(conduct.room(results, by_post=on).rows) for on in (True, False)] == [3, 1]
