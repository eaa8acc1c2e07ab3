from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kenning.agent.questions import new_question_id
from kenning.protocol.events import Choice, QuestionAsked

if TYPE_CHECKING:
    from kenning.app.session import Session

# Takes the rest of the line. Emits what it has to show, and may return a prompt for the model.
Handler = Callable[["Session", str], Awaitable[str | None]]


@dataclass(frozen=True)
class SlashCommand:
    name: str
    description: str
    run: Handler
    usage: str = ""  # of its arguments
    words: tuple[str, ...] = ()  # first arguments to complete
    origin: str = "built-in"


def slash(
    name: str, description: str, usage: str = "", words: tuple[str, ...] = ()
) -> Callable[[Handler], SlashCommand]:
    return lambda run: SlashCommand(name, description, run, usage, words)


def prompt_command(
    name: str,
    description: str,
    expand: Callable[[str], str],
    usage: str = "",
    origin: str = "built-in",
) -> SlashCommand:
    """A command that only turns its arguments into a prompt."""

    async def run(_: "Session", arguments: str) -> str:
        return expand(arguments)

    return SlashCommand(name, description, run, usage, origin=origin)


async def pick(session: "Session", text: str, choices: list[Choice]) -> str:
    """The value that the user picks. Empty if they decline, or if nobody can be asked."""
    answer = await session.ask(QuestionAsked(new_question_id(), "pick", text, choices))
    return "" if answer.choice == "no" else answer.choice
