"""Commands: Markdown files that `/name` expands into a prompt."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from kenning.config.agents import Agent
from kenning.config.claude_arguments import argument_names, with_arguments, with_variables
from kenning.config.files import is_file_within, read_markdown
from kenning.config.levels import Level, search_folders
from kenning.protocol.errors import UsageError
from kenning.protocol.words import shorten

BUILT_IN = Path(__file__).with_name("builtin_commands")


def embeds_shell(body: str) -> bool:
    """Claude Code would run those commands, and put their output into the prompt."""
    return bool(re.search(r"(?<!\S)!`|```!", body))


class CommandFile(Struct, frozen=True):
    name: str
    origin: str  # built-in, claude, user, workspace or agent
    path: Path
    description: str = ""
    usage: str = ""
    body: str = ""
    error: str = ""  # a broken command is listed, and fails only when it is used
    names: list[str] = []  # of its arguments, in one of Claude Code's

    def expand(self, variables: Mapping[str, object], arguments: str) -> str:
        if self.error:
            raise UsageError(self.error)
        body = with_variables(self.body, {**variables, "SKILL_DIR": self.path.parent})
        if self.origin == "claude":
            return with_arguments(body, arguments, self.names).strip()
        text, count = re.subn(r"\$ARG(UMENTS)?(?![A-Za-z0-9_])", lambda _: arguments, body)
        return (text if count else f"{text}\n\n{arguments}").strip()


def read_commands(levels: list[Level], agent: Agent | None) -> dict[str, CommandFile]:
    """By name: the agent's win, then the workspace's, then the user's."""
    folders = [("built-in", BUILT_IN, None), *search_folders(levels, "commands")]
    if agent and agent.folder:
        boundary = levels[-1].boundary if agent.origin == "workspace" else None
        folders.append(("agent", agent.folder / "commands", boundary))
    found = {}
    for origin, folder, boundary in folders:
        for path in sorted(folder.glob("**/*.md")):
            if is_file_within(path, boundary):
                name = ":".join(path.relative_to(folder).with_suffix("").parts).replace(" ", "-")
                found[name] = _read(name, origin, path)
    return found


def _read(name: str, origin: str, path: Path) -> CommandFile:
    try:
        fields, body = read_markdown(path)
    except UsageError as error:
        return CommandFile(name, origin, path, "(broken)", error=str(error))
    description = shorten(str(fields.get("description") or body.lstrip("# ")), 80)
    problem = "" if body else f"{path} is empty. Write the prompt that /{name} should send."
    return CommandFile(
        name,
        origin,
        path,
        description,
        str(fields.get("argument-hint") or ""),
        body,
        problem,
        argument_names(fields),
    )
