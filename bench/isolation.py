"""Keeps a benchmark, and the peers that it starts, off the network."""

import os
import sys

_INSIDE = "BENCH_IS_ISOLATED"


def is_isolated() -> bool:
    return _INSIDE in os.environ


def only_loopback() -> None:
    """Starts this program again in a network namespace of its own, unless it is in one."""
    if not is_isolated():
        isolate = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
        inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable]
        os.execvpe("unshare", [*isolate, *inside, *sys.orig_argv[1:]], os.environ | {_INSIDE: "1"})
