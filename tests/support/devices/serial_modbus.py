"""pymodbus's server behind a pair of pseudo-terminals: a peer that shares no code with Muster."""

import asyncio
import contextlib
import subprocess
import threading

from pymodbus.server import ModbusSerialServer
from pymodbus.simulator import DataType, SimData, SimDevice

from tests.support import needs
from tests.support.devices.driving import until


@contextlib.contextmanager
def modbus_server(folder, registers, unit=1):
    """Serves {address: 16-bit word}, signed or not, to functions 3 and 4. Yields the port."""
    ends = [folder / "server", folder / "port"]
    cable = subprocess.Popen([needs.tool("socat"), *(f"pty,raw,echo=0,link={e}" for e in ends)])
    data = [
        SimData(address, values=word % 0x10000, datatype=DataType.REGISTERS)
        for address, word in sorted(registers.items())
    ]

    async def start():
        server = ModbusSerialServer([SimDevice(unit, data)], port=str(ends[0]), baudrate=9600)
        await server.serve_forever(background=True)
        return server

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        until(lambda: all(end.exists() for end in ends))
        server = asyncio.run_coroutine_threadsafe(start(), loop).result(20)
        try:
            yield str(ends[1])
        finally:
            asyncio.run_coroutine_threadsafe(server.shutdown(), loop).result(20)
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
        cable.terminate()
        cable.wait()
