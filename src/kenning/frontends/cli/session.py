"""`ken session`."""

import sys
from pathlib import Path
from typing import Literal

import click
import msgspec

from kenning.app.files import save
from kenning.app.project import Project
from kenning.frontends.cli.common import (
    confirm,
    json_option,
    print_json,
    print_table,
    with_project,
    yes_option,
)
from kenning.frontends.cli.undo import rewind
from kenning.frontends.common.plain import say, warn
from kenning.protocol.entries import SessionInfo
from kenning.protocol.words import local_time

_all_option = click.option("--all", "everywhere", is_flag=True, help="In every workspace.")
_limit_option = click.option(
    "--limit", type=click.IntRange(1, 1_000_000), default=50, metavar="N", show_default=True
)


@click.group("session")
def command() -> None:
    """Find, fork, export and delete conversations. The start of an id is enough."""


@command.command("list")
@click.option("--agent", metavar="NAME", help="Only this agent's.")
@_all_option
@_limit_option
@json_option
@with_project
def list_sessions(
    project: Project, agent: str | None, everywhere: bool, limit: int, as_json: bool
) -> None:
    """List conversations, newest first."""
    found = project.conversations.recent(agent, limit, everywhere=everywhere)
    for warning in project.warnings:
        warn(warning)
    _print_sessions(found, as_json, "No conversations here yet.")


@command.command()
@click.argument("query", nargs=-1, required=True)
@_all_option
@_limit_option
@json_option
@with_project
def search(
    project: Project, query: tuple[str, ...], everywhere: bool, limit: int, as_json: bool
) -> None:
    """Search the full text of conversations."""
    found = project.conversations.search(" ".join(query), limit, everywhere=everywhere)
    _print_sessions(
        found,
        as_json,
        "Nothing found." if everywhere else "Nothing found here. --all searches everywhere.",
    )


@command.command()
@click.argument("session_id", metavar="ID")
@json_option
@with_project
def show(project: Project, session_id: str, as_json: bool) -> None:
    """Print a conversation."""
    if as_json:
        info = project.conversations.find(session_id)
        messages = list(project.conversations.messages(info.id).values())
        print_json({**msgspec.structs.asdict(info), "messages": messages})
    else:
        say(project.conversations.export(session_id, "markdown"))


@command.command()
@click.argument("session_id", metavar="ID")
@json_option
@with_project
def fork(project: Project, session_id: str, as_json: bool) -> None:
    """Copy a conversation, and print the copy's id."""
    _print_created(project.conversations.fork(session_id), as_json)


@command.command()
@click.argument("session_id", metavar="ID")
@click.option(
    "--format", "form", type=click.Choice(["jsonl", "markdown"]), default="jsonl", show_default=True
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write here, not to stdout.",
)
@with_project
def export(
    project: Project, session_id: str, form: Literal["jsonl", "markdown"], output: Path | None
) -> None:
    """Write a conversation out. JSON Lines can be imported again."""
    text = project.conversations.export(session_id, form)
    if output:
        save(output, text.encode())
    elif form == "markdown":
        say(text)
    else:
        sys.stdout.buffer.write(text.encode())


@command.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
@with_project
def import_(project: Project, file: Path, as_json: bool) -> None:
    """Add an exported conversation to this workspace, and print its id."""
    _print_created(project.conversations.import_file(file), as_json)


@command.command()
@click.argument("session_ids", metavar="ID...", nargs=-1, required=True)
@yes_option
@with_project
def delete(project: Project, session_ids: tuple[str, ...], yes: bool) -> None:
    """Erase conversations, and all that was stored for them."""
    for info in [project.conversations.find(session_id) for session_id in session_ids]:
        confirm(f"Erase {info.id}, {info.title!r}?", yes=yes or not sys.stdin.isatty())
        project.conversations.delete(info.id)
        warn(f"Erased {info.id}.")


command.add_command(rewind)


def _print_created(info: SessionInfo, as_json: bool) -> None:
    if as_json:
        print_json(info)
    else:
        say(info.id)


def _print_sessions(sessions: list[SessionInfo], as_json: bool, if_empty: str) -> None:
    if as_json:
        print_json(sessions)
        return
    rows = [
        [
            info.id,
            local_time(info.updated_at),
            info.agent,
            str(info.messages),
            "" if info.cost is None else f"${info.cost:.4f}",
            info.title + (f": {info.snippet}" if info.snippet not in ("", info.title) else ""),
        ]
        for info in sessions
    ]
    print_table(["ID", "Updated", "Agent", "Messages", "Cost", "Title"], rows, if_empty)
