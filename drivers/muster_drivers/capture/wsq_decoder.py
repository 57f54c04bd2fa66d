"""Decodes WSQ in a process of its own, since the native decoder trusts what a file says."""

import sys

from muster_station import children

_TIMEOUT_S = 60


def as_pgm(data: bytes) -> bytes:
    try:
        return children.run(__name__, given=data, timeout_s=_TIMEOUT_S)[0]
    except children.ChildFailed as error:
        raise ValueError(error) from error


def _serve() -> None:
    # The `wsq` package's Pillow plug-in finds an image's size, but fails to load it.
    import _wsq  # noqa: PLC0415 (not on macOS)

    children.forbid_core_files()
    with children.private_output() as output:
        pixels, width, height, _ = _wsq.decompress(sys.stdin.buffer.read())
        output.write(b"P5 %d %d 255\n" % (width, height) + pixels)


if __name__ == "__main__":
    _serve()
