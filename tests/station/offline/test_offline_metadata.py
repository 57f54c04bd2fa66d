import json
import math
from collections import Counter
from random import Random

import pytest
from PIL import Image

from muster_station.errors import MusterError
from muster_station.offline.metadata import for_matcher
from muster_station.plan.checks.faults import PlanError
from muster_station.plan.load import parse_plan
from tests.support.offline import (
    calls,
    changes_for,
    matcher,
    new_study,
    run_offline,
    scores_of,
    write_corpus,
)
from tests.support.studies import plan_text


def test_a_matcher_gets_only_the_listed_fields_and_a_correction_reaches_it(tmp_path):
    corpus, log = write_corpus(tmp_path / "c", 10, 2), tmp_path / "log"
    study = new_study(tmp_path / "s", matcher("Told", log=str(log)), metadata=["Gender"])
    pixels = {(p.parent.name, p.name): Image.open(p).tobytes() for p in corpus.glob("*/*.png")}
    for women in (range(5), range(1, 6)):
        gender = {f"p{n}": "female" if n in women else "male" for n in range(10)}
        lines = (f"{who},{value},{20 + n}\n" for n, (who, value) in enumerate(gender.items()))
        (corpus / "subjects.csv").write_text("id,gender,age\n" + "".join(lines))
        scores = scores_of(run_offline(study, corpus, workers=1))
        told = {data: json.loads(bytes.fromhex(text)) for _, data, text in calls(log, "told")}
        assert told == {data.hex(): {"gender": gender[who]} for (who, _), data in pixels.items()}
        features = {
            key: [(value + 100 * (gender[key[0]] == "female")) % 256 for value in data[1:]]
            for key, data in pixels.items()
        }
        assert len(scores) == 100
        for (who, label, owner), score in scores.items():
            assert score == math.dist(features[who, label], features[owner, "0.png"])


def test_whatever_a_matcher_is_told_fits_at_least_five_people():
    chance = Random(1)
    for size in range(5, 60):
        groups = {
            str(n): {
                "age": chance.choice(["young", "old"]),
                "gender": chance.choices(["f", "m", "other", "declined"], [9, 9, 1, 1])[0],
                "site": str(n),
            }
            for n in range(size)
        }
        told = for_matcher(groups, groups, ["gender", "age"])
        assert min(Counter(map(str, told.values())).values()) >= 5
        assert all(told[who].items() <= groups[who].items() for who in groups)
    assert sum(map(bool, told.values())) > 30
    assert not any(for_matcher(groups, groups, ["site"]).values())


def test_metadata_that_cannot_be_given_are_refused(tmp_path):
    with pytest.raises(PlanError, match="no field 'name'"):
        parse_plan(plan_text("face", changes_for(metadata=["name"])))
    with pytest.raises(PlanError, match="Only a matcher that is a plug-in"):
        parse_plan(plan_text("face", {"systems.face.metadata": ["age"]}))
    study = new_study(tmp_path / "s", metadata=["age"])
    with pytest.raises(MusterError, match="no call 'extract_with_metadata'"):
        run_offline(study, write_corpus(tmp_path / "c", 1, 1), workers=1)
