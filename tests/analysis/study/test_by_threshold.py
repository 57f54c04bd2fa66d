from muster_analysis.presentation.threshold_charts import against_threshold
from muster_analysis.study.measures.by_threshold import TOGETHER, by_threshold
from tests.support.scripted import Scripted, system

# By visit, each transaction's scores: a retry follows each one under 50.
GENUINE = {2: [[80, 70, 60], [40, 99, 90, 55]], 3: [[65, 52, 75], [58, 85, 51]]}
IMPOSTOR = {
    2: [[10, 1, 20, 1, 62], [30, 1, 57, 45, 1]],
    3: [[5, 1, 6, 1, 7, 1], [8, 1, 9, 1, 4, 1]],
}
FIRSTS = {
    2: ([[80, 70, 60], [40, 90, 55]], [[10, 20, 62], [30, 57, 45]]),
    3: ([[65, 52, 75], [58, 85, 51]], [[5, 6, 7], [8, 9, 4]]),
}


def test_each_level_and_visit_has_its_rates_at_every_threshold(tmp_path):
    voice = system(
        modality="voice",
        voice={"levels": ["id", "name", "phrase"], "combine": "majority"},
        enrolment={},
        recognition={"presentations_per_attempt": 1, "attempts_per_transaction": 2},
    )
    with Scripted(tmp_path / "s", {"systems.a": voice}, visits=3) as lab:
        crew = lab.enrolled(2)
        for visit in (2, 3):
            for subject, own, other in zip(crew, GENUINE[visit], IMPOSTOR[visit], strict=True):
                lab.visit(subject, genuine=[own], impostor=[other])
        results = lab.results().systems["a"]
    found = {(rates.visit, rates.level): rates for rates in by_threshold(results.selection)}
    levels = {"level 1 (id)": [0], "level 2 (name)": [1], "level 3 (phrase)": [2]}
    levels[TOGETHER] = [0, 1, 2]
    assert list(found) == [(visit, level) for visit in (2, 3) for level in levels]

    def accepted(transactions, used, threshold):
        votes = [sum(scores[level] >= threshold for level in used) for scores in transactions]
        return sum(2 * count > len(used) for count in votes) / len(votes)

    for (visit, level), rates in found.items():
        genuine, impostor = FIRSTS[visit]
        assert (rates.mated, rates.non_mated, len(rates.thresholds)) == (2, 2, 4)
        for threshold, fmr, fnmr in zip(rates.thresholds, rates.fmr, rates.fnmr, strict=True):
            assert fmr == accepted(impostor, levels[level], threshold)
            assert fnmr == 1 - accepted(genuine, levels[level], threshold)
    (figure,) = against_threshold([results])
    assert "Visit 3, level 2 (name)" in figure.svg
