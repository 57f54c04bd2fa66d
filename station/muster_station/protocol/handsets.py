"""Devices that hold one person at a time. A reference's handle begins with its handset's name."""

import secrets

WIPED = "wiped"
"""Why a reference is void once its handset is given up. The comparisons with it stand."""


def new_handle(handset: str) -> str:
    return f"{handset}/{secrets.token_hex(8)}"


def handset_of(handle: str) -> str:
    """Empty for a reference that is on no handset."""
    return handle.rpartition("/")[0]
