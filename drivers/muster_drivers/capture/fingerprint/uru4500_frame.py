"""Turns a U.are.U 4500's bulk transfer into pixels. No I/O."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from muster_drivers.encoding import Pixels

WIDTH, HEIGHT = 384, 290
_HEADER = 64
TRANSFER_SIZE = _HEADER + WIDTH * HEIGHT
_FEWEST_ROWS = 280

_NOT_SENT, _SCRAMBLED, _KEY_STILL, _NEW_KEY = 0x01, 0x02, 0x04, 0x80
_SCRAMBLED_VARIANCE = 5000
_TAPS = tuple(bit for bit in range(32) if 0x9248144D >> bit & 1)
_KEY_BITS = (4, 8, 11, 14, 18, 21, 24, 29)


@dataclass(frozen=True, slots=True)
class RawFrame:
    rows: Pixels
    key_number: int
    blocks: tuple[tuple[int, int], ...]
    """Flags and row count."""


def parse(transfer: bytes) -> RawFrame | None:
    """None for a transfer that is short, or whose header does not describe a whole image."""
    sent = int.from_bytes(transfer[4:6], "little")
    if sent >= HEIGHT or len(transfer) < _HEADER + sent * WIDTH:
        return None
    blocks, used = [], 0
    for flags, count in zip(transfer[16:46:2], transfer[17:46:2], strict=True):
        if count == 0 or used == sent:  # What follows is garbage that looks like more blocks.
            break
        if used + count > sent:
            return None
        blocks.append((flags, count))
        used += 0 if flags & _NOT_SENT else count
    if used != sent or sent < _FEWEST_ROWS:
        return None
    rows = np.frombuffer(transfer, np.uint8, sent * WIDTH, _HEADER).reshape(sent, WIDTH)
    return RawFrame(rows, transfer[6], tuple(blocks))


def to_pixels(frame: RawFrame, fetch_state: Callable[[int], int]) -> Pixels:
    """`fetch_state` asks the reader for the scrambler's state under a key number."""
    rows = frame.rows
    if np.var(rows[0].astype(int) + rows[1]) >= _SCRAMBLED_VARIANCE:
        rows = _unscramble(frame, fetch_state)
    order: list[int] = []
    used = 0
    for flags, count in frame.blocks:  # Rows that were not sent repeat the next ones.
        order += range(used, used + count)
        used += 0 if flags & _NOT_SENT else count
    image = np.zeros((HEIGHT, WIDTH), np.uint8)
    image[: len(order)] = rows[order[:HEIGHT]]
    return np.ascontiguousarray(~image[::-1, ::-1])


def key_stream(state: int, steps: int) -> tuple[Pixels, int]:
    """The key byte before each step of the shift register, and its state after the last."""
    bits = np.zeros(steps + 32, np.uint8)
    bits[:32] = [state >> bit & 1 for bit in range(32)]
    known = 32
    while known < len(bits):
        # Over GF(2) the recurrence also holds with every distance doubled, so it can be
        # extended by `stride` bits at a time in place of one.
        stride = 1 << (known // 32).bit_length() - 1
        new = bits[known : known + stride]
        for tap in _TAPS:
            new ^= bits[known - (32 - tap) * stride :][: len(new)]
        known += len(new)
    keys = np.zeros(steps, np.uint8)
    for place, bit in enumerate(_KEY_BITS):
        keys |= bits[bit : bit + steps] << place
    return keys, int.from_bytes(np.packbits(bits[steps:], bitorder="little").tobytes(), "little")


def _unscramble(frame: RawFrame, fetch_state: Callable[[int], int]) -> Pixels:
    data = frame.rows.flatten()
    key_number, start = frame.key_number, 0
    state = fetch_state(key_number)
    for flags, count in frame.blocks:
        block = data[start : start + count * WIDTH]
        if flags & _NEW_KEY:
            key_number = (key_number + 1) % 256
            state = fetch_state(key_number)
        if not flags & _KEY_STILL:
            keys, state = key_stream(state, len(block))
            if flags & _SCRAMBLED and not flags & _NOT_SENT:
                block[:-1] = block[1:] ^ keys[:-1]
                block[-1] = 0
        start += 0 if flags & _NOT_SENT else len(block)
    return data.reshape(-1, WIDTH)
