"""Kenning: a local-first coding assistant that you correct once."""

from kenning.protocol.version import VERSION

# Not from `typing`: nothing may be imported until the `ken` command has cleaned its search path.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from kenning.app.project import Project
    from kenning.app.session import Session
    from kenning.protocol import effects, events
    from kenning.protocol.errors import KenError, ToolError, UsageError
    from kenning.protocol.messages import Upload
    from kenning.protocol.options import Options
    from kenning.tools.base import Tool
    from kenning.tools.python import tool

__all__ = [
    "KenError",
    "Options",
    "Project",
    "Session",
    "Tool",
    "ToolError",
    "Upload",
    "UsageError",
    "effects",
    "events",
    "tool",
]
__version__ = VERSION

_HOMES = {
    "KenError": "kenning.protocol.errors",
    "Options": "kenning.protocol.options",
    "Project": "kenning.app.project",
    "Session": "kenning.app.session",
    "Tool": "kenning.tools.base",
    "ToolError": "kenning.protocol.errors",
    "Upload": "kenning.protocol.messages",
    "UsageError": "kenning.protocol.errors",
    "tool": "kenning.tools.python",
}

if not TYPE_CHECKING:  # a type checker would take any name for one that exists

    def __getattr__(name: str) -> object:
        # Imported on use, so that `ken --help` does not pay for the agent.
        from importlib import import_module

        if name in ("effects", "events"):
            return import_module(f"kenning.protocol.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'kenning' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
