from typing import TYPE_CHECKING

from kenning.app.commands.base import SlashCommand, slash
from kenning.permissions.saved import DECISIONS, add_rule, list_rules, remove_rule
from kenning.protocol.errors import UsageError
from kenning.protocol.events import CommandOutput

if TYPE_CHECKING:
    from kenning.app.session import Session

_USAGE = "[list | add allow|ask|deny RULE | remove RULE]"


@slash("permissions", "List, add or remove rules", _USAGE, ("list", "add", "remove"))
async def _permissions(session: "Session", arguments: str) -> None:
    project = session.project
    action, rest = _first_word(arguments)
    decision, rule = _first_word(rest)
    if action in ("", "list"):
        session.emit(_listing(session))
    elif action == "add" and decision in DECISIONS:
        session.emit(CommandOutput(f"Saved: {decision} {add_rule(project.root, decision, rule)}"))
    elif action == "remove" and rest:
        remove_rule(project.root, project.settings, rest)
        session.emit(CommandOutput(f"Removed {rest}"))
    else:
        raise UsageError(f"Usage: /permissions {_USAGE}")
    session.refresh()


def _first_word(text: str) -> tuple[str, str]:
    word, _, rest = text.partition(" ")
    return word, rest.strip()


def _listing(session: "Session") -> CommandOutput:
    listed = list_rules(session.project.root, session.project.settings)
    rows = [
        *([entry.decision, entry.rule, entry.source] for entry in listed),
        *(["allow", rule, "--allow"] for rule in session.options.allow),
        *(["deny", str(g.rule), f'you said "{g.words}"'] for g in session.context.gate.guards()),
    ]
    if not rows:
        return CommandOutput(f"Mode: {session.mode}. No rules. /permissions {_USAGE}")
    return CommandOutput(f"Mode: {session.mode}", ["Decision", "Rule", "Source"], rows)


COMMANDS: list[SlashCommand] = [_permissions]
