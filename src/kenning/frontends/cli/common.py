"""What the commands share: opening the project, listings and questions."""

import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
import msgspec

from kenning.app.project import Project
from kenning.config.logs import start_logging
from kenning.frontends.common.plain import format_table, printable
from kenning.protocol.errors import UsageError
from kenning.workspace.textfiles import write_all

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_RESCUERS = ("undo", "redo")  # the turn to take back may be what broke the settings

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def with_project(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds --workspace, --trust and --verbose, and passes the project as the first argument."""

    @click.option("--workspace", metavar="DIR", help="Work in this folder.")
    @click.option(
        "--trust", is_flag=True, help="Apply the workspace's settings, for this run only."
    )
    @click.option("--verbose", is_flag=True, help="Write details to the log.")
    @wraps(function)
    def opened(workspace: str | None, trust: bool, verbose: bool, **arguments: Any) -> Any:
        try:
            project = Project(workspace, trust=trust)
        except UsageError as error:
            if click.get_current_context().command.name not in _RESCUERS:
                raise
            project = Project(workspace, user_settings_only=True)
            warn(str(error))
        start_logging(
            "debug" if verbose else project.settings.log_level, project.settings.secrets()
        )
        return function(project, **arguments)

    return opened


def say(text: str) -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def save(path: Path, content: bytes) -> None:
    """An earlier file stays whole if this fails. A device, such as /dev/stdout, is only written."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
    else:
        write_all({path.resolve(): content})


def print_json(value: object) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.buffer.flush()


def print_table(columns: list[str], rows: list[list[str]], if_empty: str) -> None:
    if rows:
        print(format_table(columns, rows))
    else:
        warn(if_empty)


def confirm(question: str, *, yes: bool) -> None:
    """Returns only if the user agrees, or has passed --yes."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise UsageError(f"{question} There is no terminal to ask on: pass --yes to agree.")
    if not click.confirm(printable(question), err=True):
        raise click.exceptions.Exit(1)
