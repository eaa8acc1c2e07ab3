"""Reads the arguments of a server's prompt from the rest of a command line."""

import re

from kenning.features.mcp.catalogue import ServerPrompt
from kenning.protocol.errors import UsageError

_WORD = re.compile(r"""(?:([\w-]+)=)?(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))""")


def usage(prompt: ServerPrompt) -> str:
    return " ".join(
        a.name.upper() if a.required else f"[{a.name.upper()}]" for a in prompt.arguments
    )


def parse_arguments(prompt: ServerPrompt, line: str) -> dict[str, str]:
    """Values come in order or as `name=value`, and the last argument takes the rest as typed."""
    names = [argument.name for argument in prompt.arguments]
    values: dict[str, str] = {}
    loose: list[re.Match[str]] = []
    for word in _WORD.finditer(line):
        if word[1] in names and word[1] not in values:
            values[word[1]] = _unquoted(word)
        else:
            loose.append(word)
    free = [name for name in names if name not in values]
    if loose and not free:
        raise UsageError(f"Too many arguments. It takes: {usage(prompt) or 'none'}")
    for name, word in zip(free, loose, strict=False):
        values[name] = word[0] if word[1] else _unquoted(word)
    if len(loose) > len(free):
        first, *rest = loose[len(free) - 1 :]
        gaps = (line[len(line[: word.start()].rstrip()) : word.end()] for word in rest)
        values[free[-1]] = first[0] + "".join(gaps)
    if missing := [a.name for a in prompt.arguments if a.required and a.name not in values]:
        raise UsageError(f"Missing: {', '.join(missing)}. It takes: {usage(prompt)}")
    return values


def _unquoted(word: re.Match[str]) -> str:
    return word[2] or word[3] or word[4] or ""
