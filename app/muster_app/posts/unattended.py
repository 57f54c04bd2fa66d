"""A post without screens, for `muster simulate --posts`. Its input is a pairing, then badges."""

import sys
import threading
from pathlib import Path

import msgspec

from muster_app.posts.address import Address
from muster_app.posts.pairing import Pairing
from muster_app.posts.post import Post
from muster_station import children
from muster_station.clock import VirtualClock
from muster_station.errors import MusterError


class _NoScreens:
    def __init__(self) -> None:
        self.is_joined = threading.Event()

    def joined(self, post: str) -> None:
        self.is_joined.set()

    def lost(self, *ignored: object) -> None:
        pass

    told = show = feed_back = lost


def _main(address: Address, folder: Path) -> str | None:
    children.forbid_core_files()
    paired, screens = msgspec.json.decode(sys.stdin.readline(), type=Pairing), _NoScreens()
    post = Post(screens, folder, VirtualClock())
    running = threading.Thread(target=post.run, args=(address, paired))
    running.start()
    try:
        for badge in sys.stdin:
            screens.is_joined.wait(10)
            post.scan(badge.strip(), "unattended")
    except MusterError as error:
        return str(error)
    finally:
        post.close()
        running.join()
    return None


if __name__ == "__main__":
    sys.exit(_main(Address.parse(sys.argv[1]), Path(sys.argv[2])))
