import numpy as np
import pytest

from muster_drivers.capture.fingerprint.synthetic import SyntheticPrints
from muster_drivers.matchers.nbis import Nbis
from muster_station.clock import VirtualClock
from muster_station.errors import BadSetting
from muster_station.ports import CaptureRequest, Context, StandIn
from tests.support import needs


def press(source, person, seed, timeout_s=10):
    return source.capture(CaptureRequest(timeout_s, StandIn(person, seed)))


def test_a_press_depends_only_on_the_person_and_the_seed():
    one, other = (SyntheticPrints(Context(VirtualClock())) for _ in range(2))
    asked = [("a", 1), ("a", -2), ("Zoë / 7", 1), ("", 2**70)]

    captures = [press(one, *each) for each in asked]

    assert [press(other, *each) for each in asked[::-1]] == captures[::-1]
    assert len({each.sample.data for each in captures}) == len(asked)


def test_the_times_reported_are_the_times_spent():
    clock, events = VirtualClock(), []
    context = Context(clock, lambda feedback: events.append((feedback, clock.skipped_s)))

    capture = press(SyntheticPrints(context), "a", 1)

    (presented, presented_s), (preview, _) = events
    assert (presented.kind, preview.image) == ("presented", capture.sample.data)
    assert presented_s == pytest.approx(capture.waited_s)
    assert clock.skipped_s == pytest.approx(capture.waited_s + capture.duration_s)
    assert (capture.clock_start, capture.sample.dpi) == ("finger_on", 500)


def test_a_timeout_gives_no_sample():
    capture = press(SyntheticPrints(Context(VirtualClock())), "a", 1, timeout_s=0.1)
    assert (capture.sample, capture.stage, capture.waited_s) == (None, "detection", 0.1)


@pytest.mark.parametrize("early", [True, False])
def test_a_cancel_ends_the_wait(early):
    context = Context(VirtualClock(), lambda feedback: context.cancelled.set())
    if early:
        context.cancelled.set()

    capture = press(SyntheticPrints(context), "a", 1)

    assert (capture.sample, capture.stage, capture.duration_s) == (None, "detection", 0)
    assert (context.clock.skipped_s == 0) == early


def test_nbis_tells_fingers_apart_and_poor_presses_score_lower():
    needs.package("nbis")
    matcher = Nbis()
    matcher.open()

    def features(poor_share, seed):
        source = SyntheticPrints(Context(VirtualClock()), poor_share=poor_share)
        return [matcher.extract(press(source, person, seed).sample).data for person in "abcdef"]

    references = [matcher.make_reference([each]) for each in features(0, 0)]
    good, poor = (
        np.array([matcher.compare(probe, references) for probe in features(share, 1)])
        for share in (0, 1)
    )

    assert good.diagonal().min() > 90 > good[~np.eye(6, dtype=bool)].max()
    assert poor.diagonal().min() < 50
    assert poor.diagonal().mean() < good.diagonal().mean() / 2


def test_the_share_is_a_fraction():
    with pytest.raises(BadSetting, match="from 0 to 1"):
        SyntheticPrints(Context(), poor_share=15)
