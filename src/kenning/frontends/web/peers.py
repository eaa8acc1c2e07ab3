"""Tells whose program is at the other end of a loopback connection. Only Linux can."""

import os
import sys
from ipaddress import ip_address
from pathlib import Path

Address = tuple[str, int | None]


def is_own_user(client: Address, server: Address) -> bool:
    try:
        ends = [_as_listed(client), _as_listed(server)]
        table = Path("/proc/net/tcp6" if ":" in client[0] else "/proc/net/tcp").read_text()
    except (OSError, ValueError):
        return False
    rows = (line.split() for line in table.splitlines())
    # A socket that its program has closed is listed as root's, with no inode.
    return any(row[1:3] == ends and row[7] == str(os.geteuid()) and row[9] != "0" for row in rows)


def _as_listed(address: Address) -> str:
    packed = ip_address(address[0]).packed
    words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{address[1] or 0:04X}"
