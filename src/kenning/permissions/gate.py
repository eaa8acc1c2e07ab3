"""The one place that allows a call, asks about it or refuses it."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from kenning.permissions.rules import Rule
from kenning.protocol.effects import Confirm, Effect, Fetch, Mode, Read, Run, UseMcp, Write
from kenning.workspace.paths import shown


class Guard(Struct, frozen=True):
    """A rule that the user stated in words, which refuses in every mode."""

    rule: Rule
    words: str


class Verdict(Struct, frozen=True):
    outcome: Literal["allow", "ask", "deny"]
    reason: str = ""
    rules: list[Rule] = []  # the narrowest that would allow the call
    may_write: bool = False  # false only when the call is known to change no file


class Gate(Struct):
    root: Path
    mode: Mode
    allow: list[Rule]
    ask: list[Rule]
    deny: list[Rule]
    guards: Callable[[], Iterable[Guard]]
    added_folders: list[Path]
    output_folder: Path  # where long tool output is kept; always readable

    def judge(self, effects: Sequence[Effect]) -> Verdict:
        verdicts = [self._judge(effect) for effect in effects]
        may_write = any(isinstance(effect, Write | Run | UseMcp) for effect in effects)
        for outcome in ("deny", "ask"):
            if found := [verdict for verdict in verdicts if verdict.outcome == outcome]:
                rules = [rule for verdict in found for rule in verdict.rules]
                return Verdict(found[0].outcome, found[0].reason, rules, may_write)
        return Verdict("allow", may_write=may_write)

    def is_searchable(self, path: Path) -> bool:
        """Whether a search, itself allowed, may show this file's lines."""
        return not any(rule.matches(Read(path), self.root) for rule in self.deny + self.ask)

    def _judge(self, effect: Effect) -> Verdict:
        for guard in self.guards():
            if guard.rule.matches(effect, self.root):
                return Verdict("deny", f'the user said: "{guard.words}"')
        for rule in self.deny:
            if rule.matches(effect, self.root):
                return Verdict("deny", f"the rule {rule} denies it")
        if isinstance(effect, Confirm):
            return Verdict("ask", effect.what)
        narrowest = self._narrowest(effect)
        if isinstance(effect, Fetch) and effect.private and narrowest not in self.allow:
            return Verdict("deny", f"it is a private address, which needs the rule {narrowest}")
        if self.mode == "unrestricted":
            return Verdict("allow")
        if self.mode == "plan" and not isinstance(effect, Read | Fetch):
            return Verdict("deny", "plan mode changes nothing")
        if any(rule.matches(effect, self.root) for rule in self.ask):
            return Verdict("ask", "a rule asks")
        if any(rule.matches(effect, self.root) for rule in self.allow) or self._is_free(effect):
            return Verdict("allow")
        return Verdict("ask", f"mode {self.mode} asks first", [narrowest])

    def _is_free(self, effect: Effect) -> bool:
        folders = [self.root, *self.added_folders]
        if isinstance(effect, Read):
            return any(map(effect.path.is_relative_to, [*folders, self.output_folder]))
        if isinstance(effect, Write):
            return self.mode == "auto" and any(map(effect.path.is_relative_to, folders))
        return False

    def _narrowest(self, effect: Read | Write | Run | Fetch | UseMcp) -> Rule:
        match effect:
            case Read(path):
                return Rule("read", shown(self.root, path))
            case Write(path):
                return Rule("edit", shown(self.root, path))
            case Run(command):
                return Rule("command", command)
            case Fetch(host):
                return Rule("fetch", host)
            case UseMcp(server, tool):
                return Rule("mcp", f"{server}/{tool}")
