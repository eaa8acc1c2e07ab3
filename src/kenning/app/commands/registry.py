"""Finds and runs slash commands."""

import os
from typing import TYPE_CHECKING

from kenning.app.commands import choosing, context, conversations, permissions
from kenning.app.commands.base import SlashCommand, slash
from kenning.features.mcp import commands as mcp
from kenning.features.mcp.feature import Mcp
from kenning.features.memory import commands as memory
from kenning.features.undo import commands as undo
from kenning.protocol.errors import UsageError
from kenning.protocol.events import CommandOutput
from kenning.protocol.words import did_you_mean

if TYPE_CHECKING:
    from kenning.app.session import Session


@slash("help", "List the commands")
async def _help(session: "Session", _: str) -> None:
    rows = [[f"/{c.name} {c.usage}".strip(), c.description] for c in commands_of(session).values()]
    session.emit(CommandOutput(columns=["Command", "What it does"], rows=rows))


_MODULES = (choosing, permissions, mcp, memory, undo, context, conversations)
BUILT_IN: list[SlashCommand] = [
    _help,
    *(command for module in _MODULES for command in module.COMMANDS),
]
_ALIASES = {"exit": "quit", "new": "clear"}


def commands_of(session: "Session") -> dict[str, SlashCommand]:
    """Every command by name. No file can replace a built-in one."""
    found = {command.name: command for command in BUILT_IN}
    for feature in session.features:
        for command in feature.commands():
            found.setdefault(command.name, command)
    return found


def is_meant_as_command(session: "Session", name: str, *, is_typed: bool) -> bool:
    """`/tmp is full` is not. Piped text may expand a template, but cannot work the session."""
    command = commands_of(session).get(name)
    if not is_typed:
        return command is not None and command not in BUILT_IN
    return command is not None or not os.path.exists(f"/{name}")


async def run_command(session: "Session", name: str, arguments: str) -> str | None:
    if ":" in name and name not in commands_of(session):
        await session.shared(Mcp).discover()  # a server's prompts are unknown until it has started
    commands = commands_of(session)
    name = name if name in commands else _ALIASES.get(name, name)
    if name not in commands and len(nested := [n for n in commands if n.endswith(f":{name}")]) == 1:
        name = nested[0]
    if name not in commands:
        suggestion = did_you_mean(f"/{name}", (f"/{known}" for known in commands))
        raise UsageError(f"There is no command /{name}.{suggestion} /help lists them.")
    return await commands[name].run(session, arguments.strip())
