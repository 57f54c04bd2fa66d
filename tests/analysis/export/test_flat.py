import polars as pl
import pytest

from muster_analysis.study import analyse
from muster_analysis.study.conduct.room import readings_for
from muster_station.desk import corrections
from muster_station.store.study import Study
from tests.analysis.export.test_export import exported, rows
from tests.support.studies import simulated


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    changes = {
        "visits.1.genuine": 1,
        "conditions.mask.systems": ["face-a"],
        "procedure.conditions": {"Score": ["=1+1"], "time of day": ["noon"]},
        "crew.fields.position.choices": ["seated", "standing"],
        "analysis.smallest_group": 2,
    }
    folder = tmp_path_factory.mktemp("flat") / "study"
    simulated(folder, 4, template="conditions", changes=changes)
    with Study(folder) as opened:
        opened.station.sign_in("AB")
        sql = (
            "SELECT subject, claimed FROM transactions WHERE kind = 'impostor' AND claimed NOTNULL"
        )
        corrections.relate(opened, *opened.ledger.connection.execute(sql).fetchone(), "twin")
    return folder


def test_it_has_each_attempt_with_its_groups_conditions_and_room(study, tmp_path):
    flat = pl.read_parquet(exported(study, tmp_path / "out", "parquet") / "flat.parquet")
    results = analyse(study)
    frames = results.frames
    assert flat["attempt_id"].to_list() == frames.attempts["id"].to_list()
    for name, system in results.systems.items():
        own = flat.filter(system=name, first_comparison=1, related=0)
        assert own.filter(kind="impostor").height == system.rates["fmr"].trials
        for group in system.by("age").groups if not system.by("age").merged else ():
            assert own.filter(age_group=group.label)["subject"].n_unique() == group.subjects
        failed = own.filter(kind="genuine", outcome="non_match")
        assert failed["attempt_id"].to_list() == [*system.rates["fnmr"].rows.filter("error")["id"]]
    assert flat["related"].sum() > 0
    levels = frames.transaction_conditions.filter(condition="lighting")
    assert flat.join(levels, ["transaction_id"])["level_right"].equals(flat["lighting"])
    assert set(flat.filter(system="face-b")["mask"]) == {None}
    assert set(flat.filter(system="face-a")["mask"]) == {"on", "off"}
    spans = frames.attempts.with_columns(station=flat["station"], post=pl.lit(None, pl.String))
    assert flat["illuminance"].equals(readings_for(frames, spans, "illuminance"))
    assert flat.filter(lighting="dark")["illuminance"].max() <= 10
    ages = flat.select(pl.col("age").cast(int), "age_group").unique().rows()
    assert all((age < 30) == (band == "under 30") for age, band in ages)
    assert {"subject_position", "condition_Score", "time_of_day", "position"} <= set(flat.columns)


def test_a_supplier_gets_it_under_the_same_aliases_and_masks(study, tmp_path):
    file = exported(study, tmp_path / "theirs.db", supplier=("face-a",), visits=(2,))
    assert rows(file, "SELECT DISTINCT system, visit, related FROM flat") == [("face-a", 2, None)]
    crew = "SELECT DISTINCT subject, age, gender, field_1 FROM {} ORDER BY 1"
    assert rows(file, crew.format("flat")) == rows(file, crew.format("subjects"))
    assert ("masked",) in rows(file, "SELECT age FROM flat")
    described = str(rows(file, "SELECT * FROM dictionary WHERE table_name = 'flat'"))
    everything = described + str(rows(file, "SELECT * FROM flat"))
    assert not [word for word in ("lighting", "dark", "seated", "noon") if word in everything]
    alike = """SELECT count(*) FROM flat JOIN transaction_conditions c USING (transaction_id)
        WHERE c.level IN (condition_1, condition_2, condition_3, condition_4)"""
    assert rows(file, alike) == rows(file, "SELECT 4 * count(*) FROM flat")
