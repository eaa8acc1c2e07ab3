"""`/permissions`."""

from kenning.agent.feature import SlashCommand
from kenning.app.commands.base import CoreCommands
from kenning.permissions.saved import DECISIONS
from kenning.protocol.errors import UsageError
from kenning.protocol.events import CommandOutput

_USAGE = "[list | add allow|ask|deny RULE | remove RULE]"


class PermissionCommands(CoreCommands):
    def commands(self) -> list[SlashCommand]:
        return [
            SlashCommand(
                "permissions",
                "List, add or remove rules",
                self._permissions,
                _USAGE,
                ("list", "add", "remove"),
            ),
        ]

    async def _permissions(self, arguments: str) -> None:
        rules = self.project.rules
        action, rest = _first_word(arguments)
        decision, rule = _first_word(rest)
        if action in ("", "list"):
            self.context.emit(self._listing())
        elif action == "add" and decision in DECISIONS:
            self.show(f"Saved: {decision} {rules.add(decision, rule)}")
        elif action == "remove" and rest:
            rules.remove(rest)
            self.show(f"Removed {rest}")
        else:
            raise UsageError(f"Usage: /permissions {_USAGE}")

    def _listing(self) -> CommandOutput:
        listed = self.project.rules.in_force()
        rows = [
            *([entry.decision, entry.rule, entry.source] for entry in listed),
            *(["allow", rule, "--allow"] for rule in self.context.choices.options.allow),
            *(["deny", str(g.rule), f'you said "{g.words}"'] for g in self.context.gate.guards()),
        ]
        if not rows:
            return CommandOutput(f"Mode: {self.context.mode}. No rules. /permissions {_USAGE}")
        return CommandOutput(f"Mode: {self.context.mode}", ["Decision", "Rule", "Source"], rows)


def _first_word(text: str) -> tuple[str, str]:
    word, _, rest = text.partition(" ")
    return word, rest.strip()
