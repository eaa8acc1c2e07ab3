"""Kenning: a local-first coding assistant that you correct once."""

from importlib import import_module
from typing import TYPE_CHECKING

from kenning.protocol.version import VERSION

if TYPE_CHECKING:
    from kenning.agent.options import Options
    from kenning.agent.project import Project
    from kenning.agent.session import Session
    from kenning.protocol import events
    from kenning.protocol.errors import KenError

__all__ = ["KenError", "Options", "Project", "Session", "events"]
__version__ = VERSION

_HOMES = {
    "KenError": "kenning.protocol.errors",
    "Options": "kenning.agent.options",
    "Project": "kenning.agent.project",
    "Session": "kenning.agent.session",
}


def __getattr__(name: str) -> object:
    # Imported on use, so that `ken --help` does not pay for the agent.
    if name == "events":
        return import_module("kenning.protocol.events")
    if name not in _HOMES:
        raise AttributeError(f"module 'kenning' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
