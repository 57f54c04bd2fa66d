"""Any Modbus RTU room sensor, described by a table of registers."""

from collections.abc import Sequence
from typing import Literal

import minimalmodbus

from muster_drivers.hardware.selection import Selection
from muster_drivers.sensors import modbus_table, plausible
from muster_drivers.sensors.modbus_table import PRESETS, Preset, Register
from muster_drivers.sensors.serial_link import SerialLink
from muster_drivers.settings import within
from muster_station.errors import BadSetting, EquipmentFault
from muster_station.ports import Context, Identity, Quantity, Reading

_WHAT = "Modbus sensor"
_CHECK_LINE = "Check its power and wires, and the settings `unit`, `baud` and `parity`."


class Modbus:
    """`registers` adds to the `preset`'s table or replaces its rows. A 0 keeps its line setting."""

    def __init__(
        self,
        context: Context,
        *,
        port: str = "",
        serial: str = "",
        preset: str = "",
        registers: tuple[Register, ...] = (),
        unit: int = 1,
        baud: int = 0,
        parity: Literal["none", "even", "odd"] = "none",
        stop_bits: int = 0,
        timeout_s: float = 0.5,
    ) -> None:
        within("unit", unit, 1, 247)
        within("timeout_s", timeout_s, 0.05, 1.5)
        if preset.casefold() not in PRESETS and (preset or not registers):
            raise BadSetting(
                f"Set the {_WHAT}'s `preset` to one of {', '.join(PRESETS)}, "
                "or leave it out and give `registers`."
            )
        self._preset = PRESETS.get(preset.casefold(), Preset())
        self._groups = modbus_table.adjoining(modbus_table.table(self._preset, registers))
        self._unit, self._timeout_s = unit, timeout_s
        self._selection = Selection(_WHAT, "serial")
        self._link = SerialLink(
            _WHAT,
            port,
            serial,
            baud or self._preset.baud,
            parity=parity[0].upper(),
            stop_bits=stop_bits or self._preset.stop_bits,
        )

    def open(self) -> Identity:
        serial = self._link.open(self._timeout_s).serial
        try:
            address = self._preset.serial_address
            if address is not None and (words := self._ask(4, address, 2, needed=True)):
                serial = str(words[0] << 16 | words[1])
            return self._selection.keep(Identity(self._preset.make, self._preset.model, serial))
        except EquipmentFault:
            self.close()
            raise

    def close(self) -> None:
        self._link.close()

    def read(self) -> list[Reading]:
        values: dict[Quantity, float] = {}
        for group in self._groups:
            values |= self._read_group(group)
        if not values:
            raise self._link.fault("gives none of these registers", "Check `preset` and `unit`.")
        return plausible.readings(values, _WHAT)

    def _read_group(self, rows: Sequence[Register]) -> dict[Quantity, float]:
        first = rows[0].address
        if words := self._ask(rows[0].function, first, rows[-1].end - first):
            return {r.quantity: r.decode(words[r.address - first : r.end - first]) for r in rows}
        # A sensor sold without one of its options refuses any request that includes it.
        alone = [self._read_group([row]) for row in rows] if len(rows) > 1 else []
        return {quantity: value for found in alone for quantity, value in found.items()}

    def _ask(
        self, function: int, address: int, count: int, *, needed: bool = False
    ) -> list[int] | None:
        """None if the sensor lacks the registers or, unless they are `needed`, fails at them."""
        with self._link.using() as port:
            try:
                instrument = minimalmodbus.Instrument(port, self._unit)
                return list(instrument.read_registers(address, count, function))
            except minimalmodbus.SlaveDeviceBusyError as error:
                raise self._link.fault("is busy", "It will be asked again.") from error
            except minimalmodbus.IllegalRequestError:
                return None
            except minimalmodbus.SlaveReportedException as error:
                if needed:
                    raise self._link.fault("reports a failure", _CHECK_LINE) from error
                return None
            except minimalmodbus.NoResponseError as error:
                raise self._link.fault("does not answer", _CHECK_LINE) from error
            except minimalmodbus.ModbusException as error:
                raise self._link.fault("sent a damaged reply", _CHECK_LINE) from error
