"""Runs a command where it can write only to the workspace, and reach no network."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from kenning.workspace.sandbox.policy import Policy, SandboxedCommand

__all__ = ["Policy", "SandboxedCommand", "confined", "sandbox_problem"]


@cache
def sandbox_problem() -> str | None:
    """None if a sandbox works on this machine. Otherwise why not, and how to get one."""
    from kenning.workspace.sandbox import bubblewrap, seatbelt

    return seatbelt.problem() if sys.platform == "darwin" else bubblewrap.problem()


@contextmanager
def confined(argv: Sequence[str], policy: Policy, scratch: Path) -> Iterator[SandboxedCommand]:
    """How to start `argv` in the sandbox. Leave the context only once it has ended.

    `scratch` becomes its temporary folder.
    """
    from kenning.workspace.sandbox import bubblewrap, seatbelt

    system = seatbelt if sys.platform == "darwin" else bubblewrap
    with system.confined(argv, policy, scratch) as launch:
        yield launch
