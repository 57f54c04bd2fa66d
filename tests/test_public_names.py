"""Users' programs import what the manual of any release has shown."""

from importlib import import_module

import pytest

SHOWN = {
    "muster_analysis": """
        BadInput Trials bem_verdict best_bound clean_trials_needed cmc compare_groups
        compare_systems crew_needed describe det_band det_curve disjoint_pairs eer_interval fnir
        fpir holm judge_claim paired_difference percent rate reweight rule_of_3 rule_of_30
        searches_from_matrix searches_from_scores sequential_saving sequential_test
        sequential_test_per_trial summarise wald wilson_interval z_test z_test_trials""",
    "muster_analysis.scores": "evaluate read_scores",
    "muster_analysis.study": "analyse as_json plain read_frames",
    "muster_station.errors": "EquipmentFault",
    # The page on plug-ins points to this whole module for the types.
    "muster_station.ports": """
        Answer BatchMatcher Candidate Capture CaptureRequest ClockStart Context Driver Enrolled
        Features Feedback Identity Matcher OfflineMatcher Player Quantity RANGES Reading Request
        Sample Sensor Source Stage StandIn System Transcriber UNITS""",
}


@pytest.mark.parametrize("module", SHOWN)
def test_every_name_that_the_manual_has_shown_can_be_imported(module):
    found = import_module(module)
    assert [name for name in SHOWN[module].split() if not hasattr(found, name)] == []
