"""Routes a command line to its command, and turns errors into messages and exit statuses."""

import os
import re
import sqlite3
import sys
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module

import click

from kenning.frontends.common.plain import printable
from kenning.protocol.errors import KenError, UsageError
from kenning.protocol.version import VERSION
from kenning.protocol.words import nearest

# Name to the module whose `command` it is. Only the one in use is imported.
COMMANDS = {
    "run": "run",
    "chat": "chat",
    "serve": "serve",
    "app": "desktop",
    "agent": "agent",
    "memory": "memory",
    "session": "session",
    "undo": "undo",
    "redo": "redo",
    "model": "model",
    "mcp": "mcp",
    "permissions": "permissions",
    "trust": "trust",
    "workspace": "workspace",
    "config": "config",
    "doctor": "doctor",
    "import": "importing",
    "acp": "acp",
    "completion": "completion",
}
_TAKES_VALUE = frozenset(
    {"--model", "--effort", "--mode", "--allow", "--workspace", "--add-dir", "--resume"}
    | {"--attach", "--max-steps", "--max-cost"}
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"kenning.frontends.cli.{COMMANDS[cmd_name]}")
        command: click.Command = module.command
        return command

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(HELP)


HELP = """\
Kenning: a coding assistant that you correct once.

Usage: ken [OPTIONS] [PROMPT]    or    ken COMMAND --help

Examples:
  ken                                   chat in the terminal
  ken "fix the failing test"            one turn; the answer goes to stdout
  git diff | ken "review this"          piped input is attached
  ken --mode auto --continue "go on"    edit and run unasked, in a sandbox
  ken memory add "Use pnpm" --forbid "command(npm *)"

Commands:
  run, chat, agent         work with the default agent, or another
  serve, app, acp          the workbench in a browser or a window; editors
  undo, redo               take back a turn's file changes, or restore them
  memory, session          knowledge; conversations
  model, mcp, workspace    models; MCP servers; create .agents/
  trust, permissions       what may run without asking
  config, doctor           see the settings; check the setup
  import, completion       move in from another assistant; shell completion

`ken run --help` lists the options of a turn, such as --model and --json.
"""


@click.group("ken", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="ken")
def ken() -> None:
    pass


def routed(arguments: list[str]) -> list[str]:
    """Puts a command first: options may stand before it, and a bare prompt has none."""
    if arguments[:1] == ["help"] and len(arguments) <= 2 and set(arguments[1:]) <= set(COMMANDS):
        return [*arguments[1:], "--help"]
    arguments = _with_prose_last(arguments)
    index = 0
    while (
        index < len(arguments)
        and arguments[index].startswith("-")
        and arguments[index] not in ("-", "--")
    ):
        if arguments[index] in ("-h", "--help", "--version"):
            return [arguments[index]]
        index += 2 if arguments[index] in _TAKES_VALUE else 1
    options, rest = arguments[:index], arguments[index:]
    if not rest:
        return ["chat", *options]
    if rest[0] in COMMANDS:
        end = rest.index("--") if "--" in rest else len(rest)
        return [*rest[:end], *options, *rest[end:]]
    # Unquoted words are a prompt, but a slip in a command's name should not cost a model call.
    if rest[0].isalpha() and len(rest) <= 3 and (meant := nearest(rest[0], COMMANDS, cutoff=0.82)):
        raise UsageError(
            f"There is no command {rest[0]!r}. Did you mean {meant}? To send it as a prompt: ken run ..."
        )
    return ["run", *arguments]


def _with_prose_last(arguments: list[str]) -> list[str]:
    """A prompt such as "- fix a" or "--version is broken" is no option."""
    for index, argument in enumerate(arguments):
        is_value = index and arguments[index - 1] in _TAKES_VALUE
        if "--" not in arguments and not is_value and re.match(r"-[^=\s]*\s", argument):
            return [*arguments[:index], *arguments[index + 1 :], "--", argument]
    return arguments


def run(arguments: list[str]) -> int:
    if "_KEN_COMPLETE" in os.environ:
        from kenning.frontends.cli.completion import complete

        return complete(ken, os.environ["_KEN_COMPLETE"])
    try:
        route = routed(arguments)
        with _first_prompt(route):
            return int(ken.main(route, "ken", standalone_mode=False) or 0)
    except click.Abort:
        return 130
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except KenError as error:
        return _report(error)
    except sqlite3.Error as error:
        from kenning.store.database import explain

        return _report(explain(error))
    except BrokenPipeError:
        raise
    except OSError as error:
        return _report(
            KenError(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        )


def _first_prompt(route: list[str]) -> AbstractContextManager[object]:
    """The terminal takes keys while the rest of Kenning is still being imported."""
    if route not in (["chat"], ["chat", "-c"], ["chat", "--continue"]):
        return nullcontext()
    from kenning.frontends.terminal.early import early_prompt

    return early_prompt()


def _report(error: KenError) -> int:
    print(f"ken: {printable(str(error))}", file=sys.stderr)
    return error.exit_status
