"""Finds and runs a session's slash commands."""

import os
import re

from msgspec.structs import replace

from kenning.agent.context import Context
from kenning.agent.feature import SlashCommand
from kenning.agent.inputs import Entered
from kenning.agent.runner import Runner
from kenning.app.commands.choosing import Choosing
from kenning.app.commands.context import ContextCommands
from kenning.app.commands.conversations import ConversationCommands
from kenning.app.features import make_features
from kenning.app.project import Project
from kenning.protocol.errors import UsageError
from kenning.protocol.events import CommandOutput
from kenning.protocol.options import Options
from kenning.protocol.words import did_you_mean

_COMMAND = re.compile(r"/([\w:.-]+)(?:\s+(.*))?", re.DOTALL)
_ALIASES = {"exit": "quit", "new": "clear"}
# HyperChat's /memory is about saved conversations.
_MEMORY_ALIASES = {"list": "list", "load": "resume", "delete": "delete"}


class Commands:
    def __init__(self, project: Project, runner: Runner) -> None:
        self._context, self._features = runner.context, runner.features
        self._core = [SlashCommand("help", "List the commands", self._help)]
        self._core += (
            Choosing(project, runner).commands() + ContextCommands(project, runner).commands()
        )
        self._core += ConversationCommands(project, runner).commands()

    def by_name(self) -> dict[str, SlashCommand]:
        """No file or server can replace a built-in command."""
        everything = [*self._core, *(c for feature in self._features for c in feature.commands())]
        found: dict[str, SlashCommand] = {}
        for command in sorted(everything, key=lambda command: command.is_prompt):
            found.setdefault(command.name, command)
        return found

    async def dispatch(self, entered: Entered) -> Entered | None:
        """Runs what is meant as a command. None if that leaves nothing for the model."""
        match = _COMMAND.fullmatch(entered.text)
        if not (match and self._is_meant(match[1], is_typed=entered.is_typed)):
            return entered
        expansion = await self.run(match[1], match[2] or "")
        return None if expansion is None else replace(entered, expansion=expansion)

    async def run(self, name: str, arguments: str) -> str | None:
        action, _, rest = arguments.partition(" ")
        if name == "memory" and action in _MEMORY_ALIASES:
            name, arguments = "session", f"{_MEMORY_ALIASES[action]} {rest}"
        for feature in self._features if name not in self.by_name() else ():
            await feature.find_command(name)
        commands = self.by_name()
        name = name if name in commands else _ALIASES.get(name, name)
        if (
            name not in commands
            and len(nested := [n for n in commands if n.endswith(f":{name}")]) == 1
        ):
            name = nested[0]
        if name not in commands:
            suggestion = did_you_mean(f"/{name}", (f"/{known}" for known in commands))
            raise UsageError(f"There is no command /{name}.{suggestion} /help lists them.")
        return await commands[name].run(arguments.strip())

    def _is_meant(self, name: str, *, is_typed: bool) -> bool:
        """`/tmp is full` is not. Piped text may expand a template, but cannot work the session."""
        command = self.by_name().get(name)
        if not is_typed:
            return command is not None and command.is_prompt
        return command is not None or not os.path.exists(f"/{name}")

    async def _help(self, _: str) -> None:
        rows = [[f"/{c.name} {c.usage}".strip(), c.description] for c in self.by_name().values()]
        self._context.emit(CommandOutput(columns=["Command", "What it does"], rows=rows))


def built_in_commands(project: Project) -> list[SlashCommand]:
    """For a listing, without opening a session or the database."""
    context = Context(project, Options())
    commands = Commands(project, Runner(context, make_features(context, project))).by_name()
    return [command for command in commands.values() if not command.is_prompt]
