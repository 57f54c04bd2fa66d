"""A source that plays the people of a corpus folder."""

import hashlib
import logging
from pathlib import Path

from muster_drivers.capture.sample_files import load_sample
from muster_station.errors import BadSetting, Exhausted
from muster_station.ports import (
    MOST_DPI,
    Capture,
    CaptureRequest,
    Context,
    Feedback,
    Identity,
    Sample,
)
from muster_station.user_files.corpus import Media, UnreadableSample, list_corpus

_log = logging.getLogger(__name__)


class CorpusSource:
    """Presents a subject's first sample, in natural order, that is not yet spent.

    `dpi` overrides what the files state. `default_dpi` is for those that state nothing.
    `subject_from` is a regular expression whose group is the person's part of a file's path.
    """

    def __init__(
        self,
        context: Context,
        *,
        folder: str,
        dpi: int | None = None,
        default_dpi: int | None = None,
        media: Media | None = None,
        subject_from: str = "",
    ) -> None:
        for name, value in (("dpi", dpi), ("default_dpi", default_dpi)):
            if value is not None and not 0 < value <= MOST_DPI:
                raise BadSetting(f"The corpus's {name} is {value}. Give a resolution, such as 500.")
        self._context = context
        self._folder = Path(folder).expanduser()
        self._dpi, self._default_dpi = dpi, default_dpi
        self._media, self._subject_from = media, subject_from
        self._subjects: dict[str, tuple[Path, ...]] = {}
        self._digests: dict[Path, str] = {}
        self._unreadable: set[Path] = set()

    def open(self) -> Identity:
        self._subjects = list_corpus(self._folder, self._media, self._subject_from).subjects
        return Identity(make="Muster", model="corpus")

    def close(self) -> None:
        self._digests.clear()
        self._unreadable.clear()

    def capture(self, request: CaptureRequest) -> Capture:
        if request.stand_in is None:
            raise BadSetting("A corpus plays a named subject. Use it with `muster simulate`.")
        sample = self._first_unspent(request.stand_in.person, set(request.stand_in.spent))
        self._context.emit(Feedback("presented"))
        if sample.media_type == "image/png":
            self._context.emit(Feedback("preview", image=sample.data))
        return Capture(sample, waited_s=0.0, duration_s=0.0, clock_start="prompt")

    def _first_unspent(self, person: str, spent: set[str]) -> Sample:
        for path in self._subjects.get(person, ()):
            if path in self._unreadable or self._digests.get(path) in spent:
                continue
            try:
                sample = load_sample(path, self._dpi, self._default_dpi)
            except UnreadableSample as error:
                # A damaged file is the corpus's fault, so it must not count against the system.
                _log.warning("Passed over: %s", error)
                self._unreadable.add(path)
                continue
            self._digests[path] = hashlib.sha256(sample.data).hexdigest()
            if self._digests[path] not in spent:
                return sample
        raise Exhausted(f"The corpus {self._folder} has no unused sample of subject {person}.")
