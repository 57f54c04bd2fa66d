"""The register of artefacts, as the window and the command line both use it."""

import io
from dataclasses import asdict
from pathlib import Path
from typing import Any

from PIL import Image

from muster_drivers.capture.sample_files import load_sample
from muster_station.desk import attack_sessions
from muster_station.errors import MusterError
from muster_station.ports import Sample
from muster_station.store.records.records import Records
from muster_station.store.snapshot import Snapshot
from muster_station.user_files.corpus import UnreadableSample

_SIDE_PX = 1600


def load_photo(path: Path) -> Sample:
    """An upright JPEG of modest size, without the place and time that a phone writes into one."""
    if not path.is_file():
        raise MusterError(f"There is no file {path}.")
    try:
        decoded = load_sample(path)
    except UnreadableSample as error:
        raise MusterError(f"{path} {error.reason}. Save the photograph as a JPEG.") from error
    if not decoded.media_type.startswith("image/"):
        raise MusterError(f"{path} is not an image.")
    image = Image.open(io.BytesIO(decoded.data))
    image.thumbnail((_SIDE_PX, _SIDE_PX))
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=90)
    return Sample(encoded.getvalue(), "image/jpeg")


def register_of(study: Records) -> list[dict[str, Any]]:
    """A row for each artefact. Those of erased people come first, until they are destroyed."""
    listed = [
        asdict(one.artefact) | {"attacks": one.made, "status": one.status}
        for one in attack_sessions.standings(study)
    ]
    codes = {row["code"] for row in listed}
    left = study.artefacts.to_destroy().items()
    erased = [{"code": c, "species": s, "status": "Destroy it"} for c, s in left if c not in codes]
    return [*erased, *listed]


def read_register(folder: Path) -> tuple[list[dict[str, Any]], list[str]]:
    """The register, and how many sources each species has. A station may be running."""
    with Snapshot(folder) as study:
        return register_of(study), sources(study)


def sources(study: Records) -> list[str]:
    made, attacks = study.artefacts.all(), study.plan.attacks
    return [
        f"{name}: {len({a.subject for a in made if a.species == name}):,} of {attacks.sources:,}"
        for name in attacks.species
    ]
