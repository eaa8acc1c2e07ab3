"""What the rules and the places say about one read or write, whichever tool makes it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from kenning.permissions.path_patterns import path_pattern, split_pattern
from kenning.permissions.places import PROTECTED_AT_ANY_DEPTH, Places, inside
from kenning.permissions.rules import Guard, Rule
from kenning.permissions.survey import paths_below, survey
from kenning.protocol.effects import Fetch, Read, UseMcp, UseTool, Write
from kenning.workspace.paths import shown

Simple = Read | Write | Fetch | UseMcp | UseTool


class Rulebook(Struct, frozen=True):
    places: Places
    allow: list[Rule]
    ask: list[Rule]
    deny: list[Rule]
    guards: list[Guard]
    edits_freely: bool  # in the workspace, protected paths apart

    def refusals(self, kind: str = "") -> Iterator[tuple[Rule, str]]:
        """Each rule that refuses, with the reason that it gives."""
        pairs = [
            *((guard.rule, f'the user said: "{guard.words}"') for guard in self.guards),
            *((rule, f"the rule {rule} denies it") for rule in self.deny),
        ]
        return (pair for pair in pairs if kind in ("", pair[0].kind))

    def restrictions(self, kind: str) -> list[Rule]:
        refusing = [rule for rule, _ in self.refusals(kind)]
        return refusing + [rule for rule in self.ask if rule.kind == kind]

    def refusal(self, effect: Simple) -> str | None:
        return next((why for rule, why in self.refusals() if self._covers(rule, effect)), None)

    def asking_rule(self, effect: Simple) -> Rule | None:
        return next((rule for rule in self.ask if self._covers(rule, effect)), None)

    def is_allowed(self, effect: Simple) -> bool:
        return any(rule.allows(effect, self.places.root) for rule in self.allow)

    def objection(self, effect: Read | Write) -> str | None:
        """Why it needs the user's word, deny and ask rules aside. Completes "it ..."."""
        if sensitive := self.sensitivity(effect):
            return sensitive
        is_read = isinstance(effect, Read)
        if self.is_open(effect.path) if is_read else self._is_free_edit(effect):
            return None
        if self.is_allowed(effect):
            return None
        where = "" if inside(effect.path, self.places.folders) else ", outside the workspace"
        return f"{'reads' if is_read else 'changes'} {self._shown(effect.path)}{where}"

    def is_open(self, path: Path) -> bool:
        places = self.places
        return bool(inside(path, filter(None, [*places.folders, *places.outputs, places.scratch])))

    def sensitivity(self, effect: Read | Write) -> str | None:
        """An objection that only a rule which names the file lifts: `edit(**)` does not."""
        if isinstance(effect, Read):
            if not self.places.is_secret(effect.path):
                return None
            patterns = [
                rule.pattern for rule in self.allow if rule.allows(effect, self.places.root)
            ]
            if any(_names_secret(pattern, effect.path) for pattern in patterns):
                return None
            return f"reads {self._shown(effect.path)}, which may hold secrets"
        patterns = [rule.pattern for rule in self.allow if rule.allows(effect, self.places.root)]
        name = self.places.protector(effect.path)
        if name and not any(name in pattern.split("/") for pattern in patterns):
            return f"changes {self._shown(effect.path)}, which is protected"
        is_named = any(pattern.split("/")[-1] == effect.path.name for pattern in patterns)
        if effect.recursive and not is_named and (below := self._protected_below(effect.path)):
            return f"changes {self._shown(below)}, which is protected"
        return None

    def _is_free_edit(self, effect: Read | Write) -> bool:
        is_inside = bool(inside(effect.path, self.places.folders))
        return self.places.is_scratch(effect.path) or (self.edits_freely and is_inside)

    def _protected_below(self, folder: Path) -> Path | None:
        for path in [*self.places.configuration, *self.places.private, *self.places.credentials]:
            if inside(path, [folder]) and os.path.lexists(path):
                return path
        for listing in survey(folder, own_files_only=True):
            for name in PROTECTED_AT_ANY_DEPTH:
                if name in listing.folders or name in listing.files:
                    return Path(listing.folder, name)
        return None

    def _covers(self, rule: Rule, effect: Simple) -> bool:
        root = self.places.root
        if rule.matches(effect, root):
            return True
        if not (rule.kind == "edit" and isinstance(effect, Write) and effect.recursive):
            return False
        named, glob = split_pattern(rule.pattern, root)
        if glob in ("", "**") and inside(named, [effect.path]) and os.path.lexists(named):
            return True
        if inside(root, [effect.path]):  # so that `rm -r ~` is not surveyed in full
            effect = Write(root, True)
        pattern = path_pattern(rule.pattern, root, is_wide=True)
        return any(map(pattern.fullmatch, paths_below(effect.path)))

    def _shown(self, path: Path) -> str:
        return shown(self.places.root, path)


def _names_secret(pattern: str, path: Path) -> bool:
    """`.env*` and `certs/*.pem` do. `**`, `*.json` and the name of a folder above it do not."""
    last = pattern.split("/")[-1].replace("\\", "")
    start = re.split(r"[*?{]", last)[0]
    return (len(start) > 1 and path.name.startswith(start)) or last in ("*.pem", "*.key", "*.env")
