"""The points at which a feature takes part in a session. Each does nothing until overridden."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from kenning.app.commands.base import SlashCommand
from kenning.app.project import Project
from kenning.permissions.gate import Guard, Verdict
from kenning.protocol.messages import Message, Text, ToolResult
from kenning.tools.base import Action, Tool

if TYPE_CHECKING:
    from kenning.app.session import Session


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: dict[str, Any]
    action: Action


class Feature:
    """One instance a session, delegated ones included. Making one must cost next to nothing."""

    def __init__(self, session: "Session") -> None:
        self.session = session

    async def tools(self) -> list[Tool]:
        """Asked at each turn. A change in the names breaks the prefix."""
        return []

    def instructions(self) -> str:
        """A section of the system prompt, which is fixed from the first turn on."""
        return ""

    def commands(self) -> list[SlashCommand]:
        """Slash commands that come from files or servers. Asked for completion, so be quick."""
        return []

    def loadable(self) -> dict[str, Callable[[], str]]:
        """Texts that the `load` tool returns, by name."""
        return {}

    def guards(self) -> list[Guard]:
        """Asked for every effect that the gate judges."""
        return []

    async def notes_for(self, message: Message) -> list[Text]:
        """What to send with a user's message, which is not yet saved. Steering counts too."""
        return []

    async def lead(self) -> Message | None:
        """Works in the model's place, and returns the saved reply with which that work ends."""
        return None

    async def screen_call(self, call: Call) -> None:
        """Before the gate. Raise RefusedError to stop the call."""

    async def before_call(self, call: Call, verdict: Verdict) -> None:
        """After the gate has let the call through."""

    async def after_call(self, call: Call, result: ToolResult) -> list[Text]:
        """Notes for the result of a call that ran, failed or was interrupted."""
        return []

    def after_step(self, reply: Message, results: list[ToolResult]) -> Text | None:
        """After all calls of a reply: something to tell the model. Raise LimitError to stop."""
        return None

    async def review(self, reply: Message) -> Text | None:
        """The model wants to end the turn. Anything returned sends it back to work."""
        return None

    async def end_turn(self) -> None:
        """However the turn ended, provided that its message was saved."""

    def carried_notes(self, budget: int) -> list[Text]:
        """What must outlast a summary, in at most `budget` tokens."""
        return []

    async def close(self) -> None:
        pass

    @classmethod
    def erase(cls, project: Project, session_id: str) -> None:
        """Removes what was stored for a session, just before its rows are deleted."""
