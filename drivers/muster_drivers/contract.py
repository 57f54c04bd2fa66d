"""The contract that every driver keeps, as checks that say what a driver got wrong."""

import contextlib
import struct
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from muster_drivers.capture import simulated
from muster_drivers.process import wire
from muster_drivers.process.host import Remote
from muster_station.errors import MusterError
from muster_station.plan.score_rule import ScoreRule
from muster_station.ports import Answer, CaptureRequest, Enrolled, Request, Sample, StandIn
from muster_station.protocol.decision import Method, fault_in, searched, verified

_SIGNATURES = {"image/png": b"\x89PNG", "audio/flac": b"fLaC", simulated.MEDIA_TYPE: b"{"}
_LATE_S = 2.0
_SLACK_S = 0.25
_HANDLES = ("00000000", "00000001")

_Presenting = Generator[str | None, None, Answer]
"""Yields what is wrong on the way to an answer."""


@dataclass(frozen=True)
class CheckInputs:
    """What the checks have to work with."""

    samples: Sequence[Sample] = ()
    """Usable samples of different people, for a matcher, a transcriber or a player."""
    rule: ScoreRule = ScoreRule("similarity", None)  # noqa: RUF009 (frozen)
    recognition: Method = "verify"
    needed: int = 1
    """How many samples make a reference."""
    may_adapt: bool = False
    needs_dpi: bool = False
    timeout_s: float = 2.0
    stand_in: StandIn | None = None
    """For a source that plays a person."""
    prompt: Callable[[], None] = lambda: None
    """Called before each presentation."""
    reopen: bool = True
    """False for a replayed recording, which holds one session only."""


@dataclass
class ContractFindings:
    broken: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """What the protocol allows, but is probably a mistake."""
    untried: str = ""
    """What could not be checked, and why."""


class _Doubt(str):
    pass


class _Untried(Exception):
    pass


def check(driver: Remote, inputs: CheckInputs) -> ContractFindings:
    """Run the contract for the driver's role."""
    found = ContractFindings()
    try:
        identity = driver.open()
        if driver.supervisor.launch.role in ("matcher", "system"):
            driver.check_scores(inputs.rule.direction)
        found.doubts += filter(None, [_unread(driver, "open")])
        if not (identity.make or identity.model):
            found.broken.append("'open' gave neither a make nor a model.")
        try:
            for fault in filter(None, _CHECKS[driver.supervisor.launch.role](driver, inputs)):
                (found.doubts if isinstance(fault, _Doubt) else found.broken).append(fault)
        except _Untried as reason:
            found.untried = str(reason)
        for _ in range(2):
            driver.supervisor.call("close", {}, object, driver.answer_s)
        driver.close()
        if inputs.reopen and (again := driver.open()) != identity:
            found.broken.append(f"A second 'open' gave {again}, not {identity}.")
    except MusterError as error:
        found.broken.append(str(error))
    finally:
        driver.close()
    found.broken += map(str, driver.supervisor.take_incidents())
    return ContractFindings(
        [*dict.fromkeys(found.broken)], [*dict.fromkeys(found.doubts)], found.untried
    )


def _source(source: Remote, inputs: CheckInputs) -> Iterator[str | None]:
    inputs.prompt()
    capture = source.capture(CaptureRequest(inputs.timeout_s, inputs.stand_in))
    sample, elapsed_s = capture.sample, source.supervisor.elapsed_s
    yield _unread(source, "capture")
    if (sample is None) == (capture.stage is None):
        yield "'capture' must give either a sample or the stage at which it failed."
    if (reported_s := capture.waited_s + capture.duration_s) > elapsed_s + _SLACK_S:
        yield _mistimed("capture", reported_s, elapsed_s)
    if sample is None:
        if elapsed_s > inputs.timeout_s + _LATE_S:
            yield f"'capture' took {elapsed_s:.1f} s with a timeout of {inputs.timeout_s:g} s."
        raise _Untried("It captured nothing, so no sample was checked.")
    if sample.media_type not in _SIGNATURES:
        yield f"'capture' gave {sample.media_type}. A sample is image/png or audio/flac."
    elif not sample.data.startswith(_SIGNATURES[sample.media_type]):
        yield f"'capture' gave data that is not {sample.media_type}."
    if inputs.needs_dpi and sample.lacks_dpi:
        yield _Doubt("'capture' gave no scan resolution in `dpi`, so the matcher has to guess it.")


def _matcher(matcher: Remote, inputs: CheckInputs) -> Iterator[str | None]:
    extracted = [matcher.extract(sample) for sample in inputs.samples]
    yield _unread(matcher, "extract") if extracted else None
    if any((features.data is None) == (features.stage is None) for features in extracted):
        yield "'extract' must give either features or the stage at which it failed."
    usable = [features.data for features in extracted if features.data is not None]
    if not usable:
        raise _Untried("It had no usable sample to compare.")
    references = [matcher.make_reference([features] * inputs.needed) for features in usable]
    together = matcher.compare(usable[0], references)
    alone = [matcher.compare(usable[0], [reference])[0] for reference in references]
    if any(abs(a - b) > 1e-5 * max(1, abs(a)) for a, b in zip(together, alone, strict=True)):
        yield f"'compare' gave {together} for a list of references, but {alone} one at a time."
    yield from _own_first("compare", together, inputs.rule)
    if matcher.supervisor.offers >= wire.BATCH:
        matcher.call("set_gallery", object, references=references)
        packed = matcher.call("compare_gallery", bytes, probes=usable[:1])
        if len(packed) != 8 * len(references):
            yield "'compare_gallery' must give one 64-bit float for each probe and reference."
        else:
            scores = struct.unpack(f"<{len(references)}d", packed)
            yield from _own_first("compare_gallery", scores, inputs.rule)


def _own_first(call: str, scores: Sequence[float], rule: ScoreRule) -> Iterator[str | None]:
    if any(rule.better(score, scores[0]) for score in scores[1:]):
        yield (
            f"In '{call}', a sample scored better against another's reference than against its "
            f'own. Is the plan\'s scores = "{rule.direction}" right?'
        )
    yield from map(rule.fault_in, scores)


def _system(system: Remote, inputs: CheckInputs) -> Iterator[str | None]:
    handles = _HANDLES[: 1 if inputs.recognition == "verify" else 2]
    try:
        gallery = []
        for handle in handles:
            system.forget(handle)  # It is unknown, unless an earlier check was cut short.
            answer = yield from _enrol(system, handle, inputs)
            if answer.outcome == "enrolled":
                gallery.append(Enrolled(handle, answer.reference))
            elif not gallery:  # A second enrolment of one person may rightly be refused.
                raise _Untried(f"It answered '{answer.outcome}', so no comparison was checked.")
        system.shut_down()  # As the station does each night. The references must outlive that.
        yield from _recognise(system, tuple(gallery), inputs)
    except Exception:
        with contextlib.suppress(MusterError):  # Left there, they would turn up in the study.
            _forget(system, handles)
        raise
    _forget(system, handles)


def _forget(system: Remote, handles: Sequence[str]) -> None:
    for handle in handles:
        system.forget(handle)


def _enrol(system: Remote, handle: str, inputs: CheckInputs) -> _Presenting:
    for collected in range(inputs.needed):
        request = Request(inputs.timeout_s, (Enrolled(handle),), "", "", collected, inputs.needed)
        answer = yield from _present(system, "enrol", request, inputs)
        if answer.outcome != "acquired":
            break
    return answer


def _recognise(
    system: Remote, gallery: tuple[Enrolled, ...], inputs: CheckInputs
) -> Iterator[str | None]:
    request = Request(inputs.timeout_s, gallery, needed=inputs.needed)
    try:
        answer = yield from _present(system, inputs.recognition, request, inputs)
    except MusterError as error:
        if gallery[0].reference is not None:
            raise
        hint = "It was restarted after 'enrol'. Does it keep its references on disk?"
        raise MusterError(f"{error}\n{hint}") from error
    if answer.outcome != "compared":
        raise _Untried(f"It answered '{answer.outcome}', so no comparison was checked.")
    if (answer.adapted or answer.reference) and not inputs.may_adapt:
        yield _Doubt('It adapted a reference, but the plan has adapts = "no".')
    again: tuple[Enrolled, ...]
    if inputs.recognition == "verify":
        recognised = verified(answer, inputs.rule)
        again = (Enrolled(gallery[0].handle, answer.reference),) if answer.reference else ()
    else:
        recognised = searched(answer.candidates, None, inputs.rule, 1).returned
        again = gallery[1:]  # It must search only what it is sent, whatever else it holds.
    if not recognised:
        yield _Doubt("It did not recognise whoever enrolled. Check `scores` and `threshold`.")
    if again:
        yield from _present(system, inputs.recognition, replace(request, references=again), inputs)


def _present(system: Remote, method: Method, request: Request, inputs: CheckInputs) -> _Presenting:
    system.open()
    inputs.prompt()
    answer: Answer = getattr(system, method)(request)
    yield _unread(system, method)
    yield fault_in(answer, method, request, inputs.rule)
    reported_s = answer.waited_s + (answer.duration_s or 0.0)
    elapsed_s = system.supervisor.elapsed_s
    too_short = answer.duration_s is not None and reported_s < elapsed_s - _LATE_S
    if too_short or reported_s > elapsed_s + _SLACK_S:
        yield _mistimed(method, reported_s, elapsed_s)
    return answer


def _unread(driver: Remote, call: str) -> _Doubt | None:
    keys = ", ".join(map(repr, sorted(driver.supervisor.unread)))
    return _Doubt(f"'{call}' gave {keys}, which Muster ignores. Is it misspelt?") if keys else None


def _mistimed(call: str, reported_s: float, elapsed_s: float) -> str:
    return (
        f"'{call}' took {elapsed_s:.2f} s, but its waited_s and duration_s add up to "
        f"{reported_s:g}. Both are in seconds."
    )


def _sensor(sensor: Remote, inputs: CheckInputs) -> list[str]:
    sensor.read()
    return []


def _transcriber(transcriber: Remote, inputs: CheckInputs) -> Iterator[str]:
    for digits in (transcriber.hear_digits(sample, 4) for sample in inputs.samples):
        if digits and not (digits.isdigit() and len(digits) == 4):
            yield f"'hear_digits' gave {digits!r} when asked for 4 digits."


def _player(player: Remote, inputs: CheckInputs) -> list[str]:
    for sample in inputs.samples:
        player.play(sample)
    return []


def _monitor(monitor: Remote, inputs: CheckInputs) -> Iterator[str | None]:
    monitor.enrolments()
    if monitor.decisions() and monitor.decisions():
        yield "'decisions' must give each decision once only."


_CHECKS: dict[str, Callable[[Remote, CheckInputs], Iterable[str | None]]] = {
    "source": _source,
    "matcher": _matcher,
    "system": _system,
    "monitor": _monitor,
    "sensor": _sensor,
    "transcriber": _transcriber,
    "player": _player,
}
