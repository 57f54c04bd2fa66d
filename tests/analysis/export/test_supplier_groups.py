"""A supplier has both its rows and its report, and may take one from the other."""

from muster_analysis.export import supplier_tables
from muster_analysis.suppliers.supplier import Supplier
from muster_station.store.snapshot import Snapshot
from tests.support.studies import open_rehearsal, plan_text


def test_rows_have_the_reports_groups_so_that_no_difference_shows_one_person(tmp_path):
    open_rehearsal(tmp_path / "s", plan_text()).close()
    genders = ["female"] * 11 + ["male"] * 5 + ["other"]
    crew = [(f"S{n}", gender) for n, gender in enumerate(genders)]
    with Snapshot(tmp_path / "s") as snapshot:
        supplier = Supplier(snapshot, ["face-c"])
        _, shown = supplier_tables.subjects(supplier, snapshot, ["subject", "gender"], crew)
    assert [gender for _, gender in shown] == ["female"] * 11 + ["male or other"] * 6
