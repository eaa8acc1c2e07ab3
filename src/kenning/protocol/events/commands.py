"""What slash commands yield."""

from typing import Literal

from kenning.protocol.events.base import BaseEvent
from kenning.protocol.messages import FileDiff


class CommandOutput(BaseEvent, frozen=True):
    """Plain text, a table, diffs, or several of them."""

    text: str = ""
    columns: list[str] = []
    rows: list[list[str]] = []
    diffs: list[FileDiff] = []


class StateChanged(BaseEvent, frozen=True):
    """The model, mode, agent, effort or title changed: read the status again."""


class ActionRequested(BaseEvent, frozen=True):
    """Something that only a front end can do.

    `value` is a session id for `open_session` (empty for a new one), a folder for
    `open_workspace`, and text for `copy` and `prefill`. `clear` is a new session on a clean
    screen, and `reload` means that the conversation was rewound.
    """

    action: Literal["open_session", "open_workspace", "clear", "reload", "copy", "prefill", "quit"]
    value: str = ""


CommandEvent = CommandOutput | StateChanged | ActionRequested
