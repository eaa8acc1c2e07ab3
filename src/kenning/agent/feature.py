"""The points at which a feature takes part in a session. Each does nothing until overridden."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, ClassVar

from kenning.agent.context import Context
from kenning.permissions.gate import Guard, Verdict
from kenning.protocol.messages import Message, Text, ToolResult, note
from kenning.tools.base import Action, Tool
from kenning.workspace.line_changes import LineChanges


@dataclass
class Call:
    id: str
    name: str
    arguments: dict[str, Any]
    action: Action
    notes: list[Text] = field(default_factory=list)  # to send with its result
    changed: list[str] = field(default_factory=list)  # paths; known once `around_call` has ended
    result: ToolResult | None = None  # known by then too, unless the settings made the call


@dataclass(frozen=True)
class SlashCommand:
    name: str
    description: str
    # Takes the rest of the line. Emits what it has to show, and may return a prompt for the model.
    run: Callable[[str], Awaitable[str | None]]
    usage: str = ""  # of its arguments. Its words in lower case are offered for completion
    is_prompt: bool = False  # it only expands to a prompt, and cannot work the session


def prompt_command(
    name: str, description: str, expand: Callable[[str], str], usage: str = ""
) -> SlashCommand:
    """A command that only turns its arguments into a prompt."""

    async def run(arguments: str) -> str:
        return expand(arguments)

    return SlashCommand(name, description, run, usage, is_prompt=True)


class Feature:
    """One instance a session, delegated ones included. Making one must cost next to nothing."""

    tool_names: ClassVar[tuple[str, ...]] = ()  # that an agent's `tools` may list; `*` is any text
    limits_own_tools: ClassVar[bool] = False  # else the runner applies that list

    def __init__(self, context: Context) -> None:
        self.context = context

    def for_delegate(self, context: Context) -> "Feature":
        """The instance for a delegated task. Override it to hand anything down."""
        return type(self)(context)

    async def tools(self) -> list[Tool]:
        """Asked at each turn. A change in the names breaks the prefix."""
        return []

    def find_tool(self, name: str, arguments: dict[str, Any]) -> tuple[Tool, dict[str, Any]] | None:
        """The tool and the arguments that a call stands for, where `tools` does not list it."""
        return None

    def instructions(self) -> str:
        """A section of the system prompt, which is fixed from the first turn on."""
        return ""

    def commands(self) -> list[SlashCommand]:
        """Asked for completion too, so be quick."""
        return []

    async def find_command(self, name: str) -> None:
        """The user has typed an unknown command. Do any slow work that may add it to `commands`."""

    def loadable(self) -> dict[str, Callable[[], str]]:
        """Texts that the `load` tool returns, by name."""
        return {}

    def load(self, name: str) -> str | None:
        text = self.loadable().get(name)
        return text() if text else None

    def guards(self) -> list[Guard]:
        """Asked for every effect that the gate judges."""
        return []

    async def notes_for(self, message: Message) -> list[Text]:
        """What to send with a user's message, which is not yet saved. Steering counts too."""
        return []

    def message_saved(self, number: int, message: Message) -> None:
        """A user's message is now in the log, under this number."""

    async def lead(self) -> Message | None:
        """Works in the model's place, and returns the saved reply with which that work ends."""
        return None

    async def screen_call(self, call: Call) -> None:
        """Before the gate. Raise RefusedError to stop the call."""

    def around_call(self, call: Call, verdict: Verdict) -> AbstractAsyncContextManager[None]:
        """Surrounds a call that the gate has let through, and every feature's `after_call`."""
        return nullcontext()

    async def after_call(self, call: Call, result: ToolResult) -> list[Text]:
        """Notes for the result of a call that ran, failed or was interrupted."""
        return []

    async def changed_lines(self) -> list[LineChanges]:
        """What the user's turn has changed so far, if this feature keeps track of that."""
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

    def changed_section(self, label: str, text: str) -> list[Text]:
        """A note for a section of `instructions` that is no longer as the model last read it."""
        conversation = self.context.conversation
        if not (text and conversation.setup):
            return []
        current, sent = note(label, text), conversation.notes.get(label)
        is_known = sent == current if sent else text in conversation.setup.system
        return [] if is_known else [current]
