"""The review of a corpus, under its own names for folders and files."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from muster_analysis.offline.matrix import Matrix
from muster_analysis.review import folders
from muster_analysis.review.comparisons import Comparisons, ScoreMatrix
from muster_analysis.review.suspects import OF_A_FACT, Kind, Suspect, joined
from muster_station.offline.peers import PeerScores
from muster_station.store.offline.records import OfflineRun

File = tuple[str, str]
"""A folder's name, and the file's."""


@dataclass(frozen=True, eq=False)
class CorpusScores:
    """What one system made of a corpus."""

    run: OfflineRun
    """With the corpus's own names."""
    peers: Sequence[PeerScores]
    contents: Mapping[File, str]
    """The digest of each readable file's pixels or audio."""
    empty: Sequence[File]

    @cached_property
    def matrix(self) -> ScoreMatrix:
        layout, setup = self.run.layout, self.run.layout.setup
        names = dict.fromkeys(("subject", "trial"), pl.String)
        probes = pl.DataFrame([(p.subject, p.label) for p in layout.probes], names, orient="row")
        about = {"source": self.run.id, "system": setup.system, "modality": setup.modality}
        return ScoreMatrix(
            probes.with_columns(**{name: pl.lit(value) for name, value in about.items()}),
            pl.DataFrame({"target": layout.gallery}, {"target": pl.String}),
            Matrix.of(self.run).scores,
            setup.distance,
        )

    @cached_property
    def suspects(self) -> list[Suspect]:
        setup, run = self.run.layout.setup, Comparisons([], [self.matrix])
        scored = folders.suspects(setup.system, list(self._folders()), run)
        empty = (self._fact("empty_sample", [file]) for file in self.empty)
        found = [*scored, *joined(self._repeated()), *joined(empty)]
        return [replace(each, corpus=setup.origin.place) for each in found]

    def closest(self, subject: str, name: str) -> str:
        """The other folder whose reference this probe is most like. Empty if it is no probe."""
        matrix = self.matrix
        is_it = (matrix.probes["subject"] == subject) & (matrix.probes["trial"] == name)
        one = replace(matrix, probes=matrix.probes.filter(is_it), scores=matrix.scores[is_it])
        return next((other for _, other in one.closest() if other != subject), "")

    def _folders(self) -> Iterator[folders.Folder]:
        layout, enrolled = self.run.layout, defaultdict(set)
        for entry in layout.entries:
            if entry.role == "reference":
                enrolled[entry.subject].add(entry.label)
        for own in self.peers:
            scores = np.frombuffer(b"".join(own.rows), "<f8").reshape(len(own.rows), -1)
            peers, strangers = np.hsplit(-scores if layout.setup.distance else scores, [own.peers])
            reference = frozenset(enrolled[own.subject])
            yield folders.Folder(own.subject, own.files, reference, peers, strangers)

    def _repeated(self) -> Iterator[Suspect]:
        """Two folders that share most of the smaller one's files are one person's."""
        copies, sizes = defaultdict(list), Counter(subject for subject, _ in self.contents)
        for file, content in self.contents.items():
            if file not in self.empty:
                copies[content].append(file)
        repeats = [files[::-1] for files in copies.values() if len(files) > 1]
        for each in joined(self._fact("repeated_sample", files) for files in repeats):
            least = min(sizes[subject] for subject in each.subjects)
            is_copy = len(each.subjects) == 2 and len(each.trials) > max(least / 2, 1)
            yield replace(each, kind="same_person") if is_copy else each

    def _fact(self, kind: Kind, files: list[File]) -> Suspect:
        subjects = tuple(dict.fromkeys(subject for subject, _ in files))
        return Suspect(kind, subjects, (self.run.layout.setup.system,), OF_A_FACT, (files[0][1],))
