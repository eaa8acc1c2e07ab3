"""The one place that allows a call, asks about it or refuses it."""

import glob
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from kenning.permissions.path_patterns import path_pattern, pattern_for
from kenning.permissions.places import Places
from kenning.permissions.rulebook import Rulebook, Simple
from kenning.permissions.rules import REGISTRIES, Guard, Rule, Verdict
from kenning.protocol.effects import (
    Confirm,
    Connect,
    Effect,
    Fetch,
    Mode,
    Read,
    Run,
    UseMcp,
    UseTool,
    Write,
)

__all__ = ["Gate", "Guard", "Verdict"]


class Gate(Struct):
    places: Places
    mode: Mode
    allow: list[Rule]
    ask: list[Rule]
    deny: list[Rule]
    guards: Callable[[], Iterable[Guard]]
    env: Callable[[], Mapping[str, str]]  # that commands get
    all_edits: bool = False  # the user allowed them for this session
    agreed: list[Rule] = []  # where commands may connect, for this session

    @property
    def root(self) -> Path:
        return self.places.root

    def rulebook(self) -> Rulebook:
        edits_freely = self.mode == "auto" or self.all_edits
        guards = list(self.guards())
        return Rulebook(self.places, self.allow, self.ask, self.deny, guards, edits_freely)

    def judge(self, effects: Sequence[Effect]) -> Verdict:
        """The strictest verdict on any of them. A command can take seconds, if it is a search."""
        path_pattern.cache_clear()  # a link in a rule's path may lead elsewhere by now
        book = self.rulebook()
        verdicts = [self._judge(effect, book) for effect in effects]
        allowed = Verdict(
            "allow",
            may_write=any(_may_write(effect) and not self._is_scratch(effect) for effect in effects)
            or any(verdict.may_write for verdict in verdicts),
            sandboxed=any(verdict.sandboxed for verdict in verdicts),
            read_only=any(verdict.read_only for verdict in verdicts),
            git_folders=[folder for verdict in verdicts for folder in verdict.git_folders],
        )
        if denied := [verdict for verdict in verdicts if verdict.outcome == "deny"]:
            return replace(allowed, outcome="deny", reason=denied[0].reason)
        if not (asking := [verdict for verdict in verdicts if verdict.outcome == "ask"]):
            return allowed
        asking.sort(key=lambda verdict: verdict.is_plain_edit)  # the graver reason is the one given
        rules = list(dict.fromkeys(rule for verdict in asking for rule in verdict.rules))
        return replace(
            allowed,
            outcome="ask",
            reason=asking[0].reason,
            rules=rules if all(verdict.rules for verdict in asking) else [],
            is_plain_edit=asking[0].is_plain_edit,
        )

    def is_searchable(self, path: Path) -> bool:
        """Whether a search, itself allowed, may show this file's lines."""
        book, read = self.rulebook(), Read(path)
        if book.refusal(read):
            return False
        return self.mode == "unrestricted" or not (book.asking_rule(read) or book.sensitivity(read))

    def forbids(self, effect: Simple) -> bool:
        """Whether a deny rule or a guard refuses it, even if the user asks for it."""
        return bool(self.rulebook().refusal(effect))

    def _judge(self, effect: Effect, book: Rulebook) -> Verdict:
        if isinstance(effect, Confirm):
            return Verdict("ask", effect.what)
        if isinstance(effect, Run):
            from kenning.permissions.commands import judge_command

            return judge_command(effect, self.mode, book, self.env())
        if refusal := book.refusal(effect):
            return Verdict("deny", refusal)
        narrowest = self._narrowest(effect)
        if isinstance(effect, Fetch) and effect.private and narrowest not in self.allow:
            from kenning.workspace.addresses import LOOPBACK

            is_local = effect.host in LOOPBACK and not isinstance(effect, Connect)
            if is_local and not any(book.refusal(Fetch(name)) for name in LOOPBACK):
                return Verdict("ask", "it contacts a service on your machine", [narrowest])
            return Verdict("deny", f"it is a private address, which needs the rule {narrowest}")
        if self.mode == "unrestricted":
            return Verdict("allow")
        objection = self._objection(effect, book)
        changes_things = isinstance(effect, Connect) or _may_write(effect)
        if self.mode == "plan" and changes_things and not self._is_scratch(effect):
            return Verdict("deny", "plan mode changes nothing")
        if self.mode == "plan" and isinstance(effect, Read) and objection:
            return Verdict("deny", f"it {objection}, which plan mode does not allow")
        if rule := book.asking_rule(effect):
            return Verdict("ask", f"the rule {rule} asks first")
        if isinstance(effect, Write) and effect.deletes:
            from kenning.permissions.losses import loss_by_deleting

            if loss := loss_by_deleting(effect.path, self.places):
                return Verdict("ask", f"it {loss}")
        if not objection:
            return Verdict("allow")
        is_plain_edit = isinstance(effect, Write) and not (
            replace(book, edits_freely=True).objection(effect)
        )
        return Verdict("ask", f"it {objection}", [narrowest], is_plain_edit=is_plain_edit)

    def _objection(self, effect: Simple, book: Rulebook) -> str | None:
        if isinstance(effect, Read | Write):
            return book.objection(effect)
        if book.is_allowed(effect):
            return None
        if isinstance(effect, Connect):
            is_agreed = any(rule.allows(effect, self.root) for rule in self.agreed)
            return None if is_agreed else _connecting(effect)
        if isinstance(effect, Fetch):
            return f"contacts {effect.host}"
        if isinstance(effect, UseTool):
            return None if effect.declared else f"runs the Python tool {effect.name}"
        return f"uses the MCP server {effect.server}"

    def _is_scratch(self, effect: Effect) -> bool:
        return isinstance(effect, Write) and self.places.is_scratch(effect.path)

    def _narrowest(self, effect: Simple) -> Rule:
        match effect:
            case Read(path):
                return Rule("read", pattern_for(path, self.root))
            case Write(path):
                return Rule("edit", pattern_for(path, self.root))
            case Connect(is_registry=True):
                return REGISTRIES
            case Fetch(host):
                return Rule("fetch", glob.escape(host))
            case UseMcp(server, tool):
                return Rule("mcp", glob.escape(f"{server}/{tool}"))
            case UseTool(name):
                return Rule("tool", glob.escape(name))


def _connecting(effect: Connect) -> str:
    if effect.is_registry:
        return (
            f"contacts the package registry {effect.host}. The answer covers the usual registries "
            "and those in your own settings"
        )
    if effect.host.startswith("localhost:"):
        return f"contacts {effect.host}, a service on your machine, and can do all that it allows"
    return f"contacts {effect.host}"


def _may_write(effect: Effect) -> bool:
    """Of anything but a command, which has to be analysed."""
    return (
        not effect.declared if isinstance(effect, UseTool) else isinstance(effect, Write | UseMcp)
    )
