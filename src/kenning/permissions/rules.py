"""The rule syntax: `command(git push *)`, `edit(src/**)`, `read(.env)`, `fetch(host)`, `mcp(a/b)`."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from kenning.protocol.effects import Effect, Fetch, Read, Run, UseMcp, Write
from kenning.protocol.errors import UsageError
from kenning.workspace.paths import glob_pattern

KINDS = ("command", "edit", "read", "fetch", "mcp")


class Rule(Struct, frozen=True):
    kind: str
    pattern: str

    def __str__(self) -> str:
        return f"{self.kind}({self.pattern})"

    def matches(self, effect: Effect, root: Path) -> bool:
        match self.kind, effect:
            case ("read", Read(path)) | ("edit", Write(path)):
                pattern = os.path.join(root, os.path.expanduser(self.pattern))
                return bool(glob_pattern(pattern).fullmatch(str(path)))
            case "command", Run(command):
                return command == self.pattern
            case "fetch", Fetch(host):
                return fnmatchcase(host, self.pattern.lower())
            case "mcp", UseMcp(server, tool):
                return fnmatchcase(f"{server}/{tool}", self.pattern)
        return False


def parse_rule(text: str) -> Rule:
    match = re.fullmatch(r"\s*(\w+)\((.+)\)\s*", text, re.DOTALL)
    if not match or match[1] not in KINDS:
        raise UsageError(
            f"{text!r} is not a rule. Write KIND(PATTERN), such as command(git push *) or "
            f"edit(src/**). Kinds: {', '.join(KINDS)}."
        )
    return Rule(match[1], match[2].strip())
