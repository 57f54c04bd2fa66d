"""Starting and stopping the host of an open study, and its posts on this computer."""

import subprocess
from functools import partial

from muster_app.gui.shell.workspace import Workspace
from muster_app.posts import pairing
from muster_app.posts.address import Address
from muster_app.posts.host import Host
from muster_app.posts.session import HostRules
from muster_station import children
from muster_station.desk.reception import Visit


def start(workspace: Workspace, address: str) -> None:
    def note_end(visit: Visit, ending: str, error: str) -> None:
        workspace.tasks.post(partial(workspace.end_stay, ending))

    rules = HostRules(
        on_change=lambda: workspace.tasks.post(workspace.floor_changed.emit), on_stay_ended=note_end
    )
    workspace.host = Host(workspace.study, Address.parse(address), rules)
    workspace.tasks.post(workspace.hosting_changed.emit)


def stop(workspace: Workspace) -> None:
    """It waits for the posts' runners, so never call it on the GUI thread."""
    if host := workspace.host:
        host.close()
        workspace.host = None
        workspace.tasks.post(workspace.hosting_changed.emit)


def open_here(host: Host, post: str) -> subprocess.Popen[bytes]:
    """Pair the post, which needs no code for the same user, and open its window."""
    pairing.remember(host.own_address, post, host.pair(post))
    options = "--name", post, "--folder", str(host.study.folder)
    return children.start(children.command("muster_app", "post", str(host.own_address), *options))
