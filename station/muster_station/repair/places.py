"""Where a repair looks for good versions of a study's files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from muster_station.errors import MusterError
from muster_station.store.db import schema
from muster_station.store.folder import copies, layout


@dataclass(frozen=True)
class Places:
    """Each folder may hold several versions of a file, such as a sync tool's conflicting copy."""

    study: Path
    own: list[Path]
    """The study, its backups and the folders that the user named, with their earlier versions."""
    others: list[Path]
    """Other stations' copies, and the products and sources of merges."""
    named_files: list[Path]
    absent: list[Path]
    """Known copies that are not connected."""

    @classmethod
    def around(cls, study: Path, named: Iterable[Path]) -> "Places":
        named, known = [path.resolve() for path in named], copies.known(study)
        for path in named:
            if not path.exists():
                raise MusterError(f"{path} is not there. Connect its disk, or check its name.")
        own = [study.resolve(), *named, *(copy.path for copy in known if copy.kind == "backup")]
        return cls(
            study,
            _with_earlier_versions(own),
            _with_earlier_versions(copy.path for copy in known if copy.path not in own),
            [path for path in named if path.is_file()],
            [copy.path for copy in known if not copy.path.is_dir()],
        )

    @property
    def folders(self) -> list[Path]:
        return self.own + self.others

    def record_files(self) -> list[Path]:
        """Every other version of study.db."""
        found = [file for folder in self.folders for file in sorted(folder.glob("*.db*"))]
        files = self._usable([*found, *self.named_files], Path(schema.DATABASE))
        return [file for file in files if schema.is_study_file(file)]

    def index_files(self) -> list[Path]:
        """Every other file that may be a version of the vault's index."""
        return self._usable([*self._versions(layout.INDEX), *self.named_files], layout.INDEX)

    def subject_files(self, subject: str) -> list[Path]:
        """The study's own among them."""
        named = [file for file in self.named_files if subject in file.name]
        return self._usable([*self._versions(layout.SUBJECTS / f"{subject}.db"), *named])

    def _versions(self, usual: Path) -> list[Path]:
        pattern = usual.with_name(f"{usual.stem}*").as_posix()
        return [file for folder in self.folders for file in sorted(folder.glob(pattern))]

    def _usable(self, files: list[Path], but: Path = Path()) -> list[Path]:
        return [
            file
            for file in files
            if file.is_file() and file.stat().st_size and not file.name.endswith("-journal")
            if file != self.study.resolve() / but
        ]


def _with_earlier_versions(roots: Iterable[Path]) -> list[Path]:
    present = (root for root in dict.fromkeys(roots) if root.is_dir())
    return [each for root in present for each in (root, *reversed(layout.earlier_versions(root)))]
