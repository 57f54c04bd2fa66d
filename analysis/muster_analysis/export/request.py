"""What an export is asked to hold."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from muster_station.store.folder.outputs import Kind

Format = Literal["sqlite", "csv", "xlsx", "parquet", "scores"]
_BY_SUFFIX: dict[str, Format] = {".csv": "csv", ".xlsx": "xlsx", ".parquet": "parquet"}


def format_of(out: Path) -> Format:
    return _BY_SUFFIX.get(out.suffix.casefold(), "sqlite")


@dataclass(frozen=True)
class ExportRequest:
    out: Path
    format: Format = "sqlite"
    visits: tuple[int, ...] = ()
    """Empty means all."""
    supplier: tuple[str, ...] = ()
    """The systems of the supplier that it is for."""
    samples: bool = False
    names: bool = False
    notes: bool = False

    @property
    def private(self) -> list[str]:
        """What it takes from the vault."""
        return [part for part in ("samples", "names", "notes") if getattr(self, part)]

    @property
    def is_folder(self) -> bool:
        return self.format not in ("sqlite", "xlsx")

    @property
    def places(self) -> list[tuple[Path, Kind]]:
        """What it writes: `out`, and beside a single file the folder of any samples."""
        kind = Kind("an export", private=" and ".join(self.private), is_folder=self.is_folder)
        places = [(self.out, kind)]
        if self.samples and not self.is_folder:
            beside = self.out.parent / f"{self.out.stem}-samples"
            places.append((beside, replace(kind, is_folder=True)))
        return places

    def __str__(self) -> str:
        parts = [f"{self.format} export"]
        if self.visits:
            parts.append(f"of visit {', '.join(map(str, self.visits))}")
        if self.supplier:
            parts.append(f"for the supplier of {', '.join(self.supplier)}")
        if self.private:
            parts.append(f"with {', '.join(self.private)}")
        return " ".join(parts)
