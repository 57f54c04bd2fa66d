"""How long each kind of operation took (6.3.6), as timed in the matcher's own process."""

from muster_analysis.stats.summaries import Summary, summarise
from muster_station.store.offline.records import OfflineRun

NAMES = {
    "enrolment": "Making a reference",
    "enrolment_failed": "Failing to enrol",
    "extraction": "Extracting a probe's features",
    "extraction_failed": "Failing to extract them",
    "gallery": "Finalising the gallery",
    "mated": "One mated comparison",
    "non_mated": "One non-mated comparison",
    "mated_failed": "A failed mated comparison",
    "non_mated_failed": "A failed non-mated comparison",
    "search": "One probe against every reference",
}


def timings(run: OfflineRun) -> dict[str, Summary]:
    seconds: dict[str, list[float]] = {name: [] for name in NAMES}

    def add(name: str, value: float | None, failed: bool = False) -> None:
        if value is not None:
            seconds[f"{name}_failed" if failed else name].append(value)

    for person in run.layout.people:
        add("enrolment", person.seconds, person.standing == "failed")
    for probe in run.layout.probes:
        add("extraction", probe.seconds, bool(probe.reason))
    for search in run.searches:
        add("search", search.seconds)
        add("gallery", search.gallery_s)
        for single in search.singles:
            add("mated" if single.mated else "non_mated", single.seconds, single.failed)
    return {name: summarise(values) for name, values in seconds.items()}


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    for unit, scale in (("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:,.2f} s"
