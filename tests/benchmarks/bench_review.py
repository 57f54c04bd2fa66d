"""The figures of docs/review.md: errors planted in public corpora, and found again.

Run `python -m tests.benchmarks.bench_review CACHE [FIRST_SEED [SEEDS]]` from the repository's root,
after `muster models fetch`. Each corpus's scores are computed once, and kept in the folder CACHE.
Errors are planted by relabelling samples. The ranking's constants were chosen on seeds 0 to 39.
"""

import pickle
import sys
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import polars as pl

from muster_analysis.review import folders
from muster_analysis.review.comparisons import Comparisons, ScoreMatrix
from muster_analysis.review.suspects import ranked
from muster_drivers.capture.sample_files import load_sample
from muster_drivers.matchers.dlib import DlibFaces
from muster_drivers.matchers.ge2e import Ge2e
from muster_drivers.matchers.nbis import Nbis
from muster_station.user_files.corpus import list_corpus
from tests.support import needs

CORPORA = {
    "orl_faces": (DlibFaces, 1),
    "speechocean762_adults": (Ge2e, 4),
    "fvc2002_db1_b": (Nbis, 1),
    "fvc2002_db2_b": (Nbis, 1),
    "fvc2004_db1_b": (Nbis, 1),
}
"""Each with its matcher, and the samples that make a reference in the templates."""
ERRORS = ("stranger's visit", "stranger's sample", "swap", "two ids", "wrong enrolment")


class Corpus:
    """Samples are numbered. Every score is a similarity."""

    def __init__(self, name, cache):
        kind, self.enrolled = CORPORA[name]
        self.matcher, file = kind(), cache / f"{name}.pk"
        if not file.exists():
            file.write_bytes(pickle.dumps(self._compute(name)))
        features, self._scores = pickle.loads(file.read_bytes())
        self.features, self.people = [], {}
        for subject, own in features.items():
            usable = list(filter(None, own))
            self.people[subject] = [len(self.features) + n for n in range(len(usable))]
            self.features += usable
        self._singles = self.scores([[n] for n in range(len(self.features))])

    def _compute(self, name):
        matcher = self.matcher
        matcher.open()
        listed = list_corpus(needs.data(f"samples/{name}")).subjects.items()
        features = {s: [matcher.extract(load_sample(p)).data for p in own] for s, own in listed}
        if not isinstance(matcher, Nbis):
            return features, None
        every = [each for own in features.values() for each in own if each]
        references = [matcher.make_reference([each]) for each in every]
        return features, np.array([matcher.compare(each, references) for each in every])

    def scores(self, references):
        """Every sample against references made of these samples."""
        if self._scores is not None:
            return np.column_stack([self._scores[:, own].max(1) for own in references])
        matcher, features = self.matcher, self.features
        matcher.set_gallery([matcher.make_reference([features[n] for n in r]) for r in references])
        scores = np.frombuffer(matcher.compare_gallery(features)).reshape(len(features), -1)
        return -scores if matcher.scores == "distance" else scores

    def review(self, people):
        enrolled = {
            s: own[: self.enrolled] for s, own in people.items() if len(own) >= self.enrolled
        }
        probes = [(s, n) for s, own in people.items() for n in own if n not in enrolled.get(s, ())]
        about = pl.DataFrame([(s, str(n)) for s, n in probes], ["subject", "trial"], orient="row")
        run = ScoreMatrix(
            about.with_columns(**{key: pl.lit("") for key in ("source", "system", "modality")}),
            pl.DataFrame({"target": list(enrolled)}),
            self.scores(list(enrolled.values()))[[n for _, n in probes]],
            distance=False,
        )
        cohort = {s: people[s][0] for s in Random(0).sample(sorted(people), min(len(people), 12))}
        listed = [
            folders.Folder(
                subject,
                list(map(str, own)),
                frozenset(map(str, enrolled.get(subject, ()))),
                self._singles[np.ix_(own, own)],
                self._singles[np.ix_(own, [n for s, n in cohort.items() if s != subject])],
            )
            for subject, own in people.items()
        ]
        return ranked(folders.suspects("", listed, Comparisons([], [run])))


def plant(clean, errors, chance):
    """The relabelled corpus, and each error with the folders that it touches."""
    people, planted = {subject: list(own) for subject, own in clean.items()}, []
    free = chance.sample(sorted(people), len(people))
    for error in errors:
        subject = free.pop()
        own = people[subject]
        if error == "two ids":
            people[subject], people[f"{subject}b"] = own[: len(own) // 2], own[len(own) // 2 :]
            planted.append((error, {subject, f"{subject}b"}))
        elif error == "swap":
            other, count = free.pop(), chance.randint(1, 3)
            own[-count:], people[other][-count:] = people[other][-count:], own[-count:]
            planted.append((error, {subject, other}))
        else:
            theirs = chance.sample(people.pop(free.pop()), 3)
            if error == "stranger's visit":
                own[-3:] = theirs
            else:
                own[0 if error == "wrong enrolment" else chance.randrange(1, len(own))] = theirs[0]
            planted.append((error, {subject}))
    return people, planted


def is_found(error, touched, top):
    if error == "two ids":
        return any(each.kind == "same_person" and set(each.subjects) == touched for each in top)
    return any(each.kind != "same_person" and each.subjects[0] in touched for each in top)


def main(cache, first_seed=1000, seeds=40):
    Path(cache).mkdir(exist_ok=True)
    for name in CORPORA:
        corpus, found, tried = Corpus(name, Path(cache)), Counter(), Counter()
        suspected = {s for each in corpus.review(corpus.people) for s in each.subjects}
        for seed in range(int(first_seed), int(first_seed) + int(seeds)):
            chance = Random(seed)
            errors = ERRORS if len(corpus.people) > 20 else chance.sample(ERRORS, 2)
            people, planted = plant(corpus.people, errors, chance)
            top = corpus.review(people)[: 2 * len(planted)]
            tried.update(error for error, _ in planted)
            found.update(error for error, touched in planted if is_found(error, touched, top))
        print(
            f"{name}: {found.total()} of {tried.total()} found "
            f"({found.total() / tried.total():.1%}); "
            f"clean, {len(suspected)} of {len(corpus.people)} suspected"
        )
        print("   ", ", ".join(f"{error} {found[error]}/{tried[error]}" for error in ERRORS))


if __name__ == "__main__":
    main(*sys.argv[1:])
