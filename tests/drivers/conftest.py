import pytest

from tests.support.devices.driving import Bench


@pytest.fixture
def bench():
    made = Bench()
    yield made
    made.close()
