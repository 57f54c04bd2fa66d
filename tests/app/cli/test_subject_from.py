"""Corpora that have no folder for each person, from the command line."""

import json

from tests.support.offline import invoke, new_study, write_corpus


def test_flat_names_give_the_same_results_as_folders(tmp_path):
    corpus, study = write_corpus(tmp_path / "c"), new_study(tmp_path / "s")

    def offline(*more):
        done = invoke("offline", study, "--corpus", f"face={corpus}", "--json", *more)
        assert "Found 6 people and 24 samples" in done.stderr
        found = json.loads(done.stdout)["systems"]["face"]
        return found["mated"], found["non_mated"], found["eer"]

    expected = offline()
    for file in list(corpus.glob("*/*")):
        file.rename(corpus / f"shot{file.stem}of{file.parent.name}{file.suffix}")
    rule = "--subject-from", r"of(p\d)"
    assert offline(*rule) == expected
    traced = invoke("corpus", "trace", study, "--corpus", f"face={corpus}", *rule).stdout
    assert {line.split(",")[2] for line in traced.splitlines()[1:]} == set(
        map(str, corpus.glob("*.*"))
    )
    done = invoke("simulate", study, "--corpus", f"face={corpus}", "--subjects", "3", *rule)
    assert "Found 6 people" in done.stderr and "a crew of 3" in done.stderr
    assert "a crew of 4" in invoke("simulate", study, "--subjects", "4").stderr


def test_a_plans_corpus_source_names_the_people_for_visits_and_offline(tmp_path):
    write_corpus(tmp_path / "all" / "c")
    settings = {"folder": "../all", "subject_from": "c/([^/]+)/"}
    study = new_study(tmp_path / "s", source={"driver": "corpus", "settings": settings})
    assert "Found 6 people" in invoke("offline", study).stderr
    assert "a crew of 2" in invoke("simulate", study, "--subjects", "2").stderr
