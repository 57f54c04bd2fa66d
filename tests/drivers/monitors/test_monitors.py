"""The phone through a real adb server, and the door terminal against libosdp's own."""

import pytest

from muster_drivers.hardware import discovery
from muster_drivers.monitors.android import AndroidPhone, read_counters
from muster_drivers.monitors.osdp_terminal import OsdpTerminal
from muster_station.errors import BadSetting, EquipmentFault
from muster_station.ports import Identity
from muster_station.ports.monitor import Decision
from tests.support.devices.phone import AdbServer, VirtualPhone
from tests.support.devices.terminal import KEY, VirtualTerminal


@pytest.fixture(scope="module")
def adb():
    with AdbServer() as server:
        yield server


@pytest.fixture
def connect():
    drivers = []

    def connect(terminal, **settings):
        drivers.append(OsdpTerminal(**terminal.settings | settings))
        drivers[-1].identity = drivers[-1].open()
        return drivers[-1]

    yield connect
    for driver in drivers:
        driver.close()


def said(driver):
    return [(decision.accepted, decision.user) for decision in driver.decisions()]


def test_a_phone_gives_each_new_decision_once(adb):
    with VirtualPhone(adb, service="face") as phone:
        phone.counters |= {"count": 1, "accept": 40, "reject": 7}
        driver = AndroidPhone("face")
        assert driver.open() == Identity("Test", "Stand-in", "STANDIN1", "test/14/1")
        assert (driver.decisions(), driver.enrolments()) == ([], 1)
        phone.decide(True, crypto=True)
        phone.decide(False)
        assert driver.decisions() == [Decision(False), Decision(True)]
        assert driver.decisions() == []
        phone.counters["accept"] = 0
        with pytest.raises(EquipmentFault, match="has restarted"):
            driver.decisions()
        with pytest.raises(EquipmentFault, match="does not report its fingerprint decisions"):
            AndroidPhone().open()


def test_an_unauthorised_phone_names_the_mend_and_two_phones_are_told_apart(adb):
    with VirtualPhone(adb, authorised=False) as locked, VirtualPhone(adb) as other:
        with pytest.raises(EquipmentFault, match=r"not authorised.*Allow USB debugging"):
            AndroidPhone(**locked.settings).open()
        with pytest.raises(EquipmentFault, match="More than one"):
            AndroidPhone().open()
        with VirtualPhone(adb) as third:
            found, problem = discovery.search("Android phones")
            both = ", ".join(sorted([other.address, third.address]))
    assert not problem
    assert {f.settings["serial"] for f in found} == {locked.address, *both.split(", "), both}


def test_counters_are_summed_and_a_cut_line_is_no_reading():
    user = '{"id":0,"count":1,"accept":2,"reject":3,"rejectCrypto":1}'
    line = f'{{"service":"x","prints":[{user},{user}]}}'
    assert read_counters(f"a\0\r\n{line}\r\n  {line}") == {"count": 4, "accept": 8, "reject": 16}
    for dump in (f"{line}\n{line[:-9]}", "", '{"prints":[{"id":0}]}', '{"prints":3}'):
        assert read_counters(dump) is None


def test_a_terminal_names_users_over_the_secure_channel(connect):
    with VirtualTerminal() as terminal:
        driver = connect(terminal, rejection=9999)
        assert driver.identity == Identity("OSDP vendor 0A0B0C", "model 5.2", "00001234", "1.2.3")
        assert terminal.device.is_sc_active() and said(driver) == []
        plain = terminal.name_user(105478)
        terminal.name_user(9999)
        terminal.name_user(999999, bits=34)
        assert said(driver) == [(True, "105478"), (False, None), (True, "999999")]
        assert said(driver) == []
        assert plain not in terminal.sent


def test_a_terminal_without_a_key_and_a_number_behind_a_facility_code(connect):
    with VirtualTerminal(key=None) as terminal:
        driver = connect(terminal, skip_bits=9, user_bits=24)
        assert terminal.name_user(77 << 24 | 123456, bits=34) in terminal.sent
        assert said(driver) == [(True, "123456")]
        terminal.name_user(5)
        with pytest.raises(BadSetting, match="sent 26 bits"):
            driver.decisions()


def test_a_silent_terminal_and_a_wrong_key_are_faults(connect):
    with VirtualTerminal() as terminal:
        driver = connect(terminal)
        terminal.is_silent, driver._timeout_s = True, 0.5
        with pytest.raises(EquipmentFault, match=r"gone silent.*RS-485"):
            for _ in range(2):  # One reply may have been on its way.
                driver.decisions()
    with VirtualTerminal(key=bytes(range(16))) as terminal:
        with pytest.raises(EquipmentFault, match="refuses the connection") as refused:
            connect(terminal, timeout_s=2)
        assert KEY.hex() not in str(refused.value)
        terminal.key_file.write_text(KEY.hex()[:-1])
        with pytest.raises(BadSetting, match="32 hexadecimal digits"):
            connect(terminal)
    with pytest.raises(BadSetting, match="Set `key_file`"):
        OsdpTerminal(port="COM3")
