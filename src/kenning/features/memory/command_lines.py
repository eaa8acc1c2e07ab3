"""What a command line says of itself, as far as a check needs it: its commits, and its success."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from kenning.permissions.programs.operands import named
from kenning.permissions.shell import syntax
from kenning.permissions.shell.analysis import analyse
from kenning.permissions.shell.expansion import UNKNOWN
from kenning.permissions.shell.options import parse_options
from kenning.permissions.shell.parser import parse
from kenning.permissions.shell.wrappers import unwrap


def commit_messages(line: str, root: Path, env: Mapping[str, str]) -> Iterator[str]:
    """Those that are spelled out. Any other is checked once it is committed."""
    for command in analyse(line, root, env).commands if "commit" in line else []:
        name, words = named(command) if command.words else ("", [])
        if name == "git commit":
            parts = parse_options(words, "-m= --message=", strict=False).values("-m", "--message")
            if parts and not any(UNKNOWN in part for part in parts):
                yield "\n\n".join(parts)


def deciding_commands(line: str) -> list[str]:
    """The commands whose success a line's success proves. A pipe or `||` proves nothing."""
    try:
        return list(_deciding(parse(line)))
    except syntax.UnprovenError:
        return []


def _deciding(node: syntax.Node) -> Iterator[str]:
    match node:
        case syntax.Block([*_, last]) | syntax.Subshells([syntax.Block() as last]):
            yield from _deciding(last)
        case syntax.Chain(links) if all(operator == "&&" for operator, _ in links):
            for _, link in links:
                yield from _deciding(link)
        case syntax.Redirected(body):
            yield from _deciding(body)
        case syntax.Simple():
            # What is substituted is left out, since it decides nothing.
            words = ["".join(p.text for p in w if isinstance(p, syntax.Text)) for w in node.words]
            if words and (wrapped := unwrap(words, "")) and wrapped.script:
                yield from deciding_commands(wrapped.script)
            else:
                yield shlex.join(words)
