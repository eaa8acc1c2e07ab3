"""`ken agent`."""

import sys
from pathlib import Path

import click
import msgspec

from kenning.app import authoring
from kenning.app.project import Project
from kenning.frontends.cli.common import (
    confirm,
    json_option,
    print_json,
    print_table,
    with_project,
    yes_option,
)
from kenning.frontends.cli.run import open_chat
from kenning.frontends.cli.turn_options import with_launch
from kenning.frontends.common.launch import Launch
from kenning.frontends.common.plain import say, warn
from kenning.protocol.errors import UsageError

_global_option = click.option(
    "--global", "is_global", is_flag=True, help="In ~/.agents, for every workspace."
)


class _Agents(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in self.commands:
            return super().resolve_command(ctx, args)
        return "NAME", _run, args


@click.group(
    "agent",
    cls=_Agents,
    context_settings={"ignore_unknown_options": True},
    subcommand_metavar='NAME "PROMPT" | NAME chat | COMMAND',
)
def command() -> None:
    """Run an agent for one turn, chat with it, or manage agents."""


@click.command()
@click.argument("name")
@click.argument("prompt", nargs=-1)
@with_launch
def _run(launch: Launch, name: str, prompt: tuple[str, ...]) -> int:
    """Run one turn with this agent. With `chat` for a prompt, open the terminal."""
    words = prompt[1:] if prompt[:1] == ("chat",) else prompt
    return open_chat(launch.with_agent(name), " ".join(words))


@command.command("list")
@_global_option
@json_option
@with_project
def list_agents(project: Project, is_global: bool, as_json: bool) -> None:
    """List the agents."""
    agents = authoring.list_agents(project, only_global=is_global)
    for warning in [*project.warnings, *(agent.error for agent in agents if agent.error)]:
        warn(warning)
    if as_json:
        print_json(
            [
                {
                    **msgspec.to_builtins(a.fields),
                    "name": a.name,
                    "description": a.fields.description,
                    "origin": a.origin,
                    "path": a.path or None,
                    "error": a.error,
                }
                for a in agents
            ]
        )
        return
    rows = [[a.name, a.origin, "(broken)" if a.error else a.fields.description] for a in agents]
    print_table(["Agent", "From", "What it is for"], rows, "You have no global agents yet.")


@command.command()
@click.argument("name")
@click.option(
    "--template",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Start from this agent's folder.",
)
@_global_option
@with_project
def create(project: Project, name: str, template: Path | None, is_global: bool) -> None:
    """Create an agent, and print the file to edit."""
    if name in command.commands:
        raise UsageError(f"{name!r} is a command of `ken agent`. Choose another name.")
    say(str(authoring.create_agent(project, name, is_global=is_global, template=template)))


@command.command()
@click.argument("name")
@_global_option
@yes_option
@with_project
def delete(project: Project, name: str, is_global: bool, yes: bool) -> None:
    """Delete an agent's folder, with its memory, commands and chatlogs."""
    folder = authoring.agent_folder(project, name, is_global=is_global)
    confirm(f"Delete {folder} and all that is in it?", yes=yes or not sys.stdin.isatty())
    authoring.delete_agent(project, name, is_global=is_global)
    warn(f"Deleted {folder}.")
