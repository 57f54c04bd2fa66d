"""The layouts of score files and keys. To read another, add a row or a header's name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from muster_station.user_files.tables import column_key

Content = Literal["table", "list", "scores", "key"]
"""Scores with their truth; scores of one kind; scores that have a key; or that key."""
MATED_PAIRS = "mated pairs"

# For files without a header. `*` is any number of ids, and `word` a label such as "target".
# Where several rows fit and agree, the first is taken. Where they disagree, reading stops.
LAYOUTS: tuple[tuple[Content, str, str], ...] = (
    ("table", "label and score", "label score"),
    ("table", "label and score", "score label"),
    ("table", "4 columns", "reference subject probe score"),
    ("table", "5 columns", "reference model subject probe score"),
    ("table", "ASVspoof scores", "* species word score"),
    ("table", "pairs, score and label", "* score word"),
    ("table", "pairs, label and score", "* word score"),
    ("table", "pairs, label and score", "id id label score"),
    ("table", "label, pairs and score", "label id id score"),
    ("scores", "pairs and score", "id * score"),
    ("scores", "score and pairs", "score id *"),
    ("key", "ASVspoof key", "id * species word"),
    ("key", "ASVspoof key", "id id id id species word *"),
    ("key", "pairs and label", "id * label"),
    ("key", "label and pairs", "label id *"),
    ("key", "pairs and label", "id word *"),
    ("key", "pairs and label", "id id word *"),
    ("key", MATED_PAIRS, "id id"),
)

# For files with a header: each role's names, the likeliest first.
DISTANCES = "distance distances dist dissimilarity cosine_distance euclidean_distance"
NAMES = {
    "score": "score scores similarity similarities similarity_score cosine_similarity match_score "
    f"matching_score comparison_score llr y_score cm_score asv_score sasv_score {DISTANCES}",
    "label": "label labels target mated truth ground_truth genuine is_target is_mated is_genuine "
    "same is_same issame y_true true_label actual actuals target_type targettype trial_type "
    "cm_label asv_label kind class type key",
    "subject": "probe_subject_id probe_subject probe_reference_id subject subject_id true_id "
    "real_id true presenter",
    "reference": "bio_ref_subject_id bio_ref_reference_id reference_subject_id reference_subject "
    "gallery_subject claimed claimed_id target target_id reference reference_id",
    "probe": "probe_template_id probe_key probe_label probe probe_id",
    "model": "bio_ref_template_id bio_ref_key model_label",
    "bona_fide": "is_bonafide is_bona_fide bonafide bona_fide is_live is_real",
    "species": "probe_attack_type attack_type species pai_species pai pai_type spoof_type attack "
    "attack_id attack_label artefact artifact is_attack is_spoof spoof presentation_attack",
}
SYSTEMS = frozenset(
    {"system", "algorithm", "matcher", "vendor", "supplier", "product", "engine", "sdk", "method"}
)
"""A header with one of these words says which system gave the score."""
PERSON_IN_ID = (
    r"(id\d{5})",  # VoxCeleb.
    r"^([^/\\]*)",  # The first folder.
    r"([^/\\]*)[/\\][^/\\]*$",  # The last folder.
    r"([^/\\_.-]*)[^/\\]*$",  # The first word of the file's name.
    r"([^/\\]*)[_-][^/\\]*$",  # All but its last word, as in LFW.
)
"""Where a sample's id may name its person. One is used only if it agrees with every label."""


@dataclass(frozen=True)
class Options:
    """What a user may say where the file alone does not settle it."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """For any role in NAMES: a column's header, or its number from 1."""
    matrix: bool = False
    mated_label: str | None = None
    decimal: str | None = None
    """The decimal mark: a point or a comma."""
    missing: tuple[float, ...] = ()
    """Scores that stand for a failure to acquire."""
    where: Mapping[str, str] = field(default_factory=dict)
    """Use only the rows with these values in these columns."""
    attack_labels: tuple[str, ...] = ()
    header: bool | None = None
    """Whether a first row of numbers is a header."""
    pool: bool = False
    """The rows are one system's, even if a column suggests several."""
    keep_repeats: bool = False
    """Each score of a pair is a comparison, however often the key lists the pair."""
    counts: bool = False
    """Row k of the non-mated list, from 0, counts the scores equal to k."""


@dataclass(frozen=True)
class Layout:
    name: str
    start: int
    """The index of the first row of data."""
    width: int
    roles: Mapping[str, int]
    header: tuple[str, ...] = ()

    @property
    def score_columns(self) -> list[int]:
        if self.name == "matrix":
            return list(range(1, self.width))
        return [self.roles["score"]] if "score" in self.roles else []

    @property
    def distance(self) -> bool:
        title = self.title(self.roles["score"]) if "score" in self.roles else ""
        return any(word in DISTANCES.split() for word in column_key(title).split("_"))

    def title(self, index: int) -> str:
        """As an option would name the column."""
        return self.header[index] if self.header and self.header[index] else str(index + 1)

    def find(self, name: str) -> int | None:
        keys = [column_key(cell) for cell in self.header]
        if column_key(name) in keys:
            return keys.index(column_key(name))
        return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= self.width else None
