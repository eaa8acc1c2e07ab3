from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kenning.agent.session import Session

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
