"""What the model calls a server's tools, and which of them an agent may use."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from hashlib import sha256

from kenning.protocol.mcp import plain_name, server_name

MAX_NAME = 64


def model_names(tools: Sequence[tuple[str, str]]) -> list[str]:
    """For each distinct (server, tool), a name of its own that every provider takes."""
    plain = [f"{server_name(server)}__{plain_name(tool)}" for server, tool in tools]
    uses = Counter(plain)
    exact = Counter(f"mcp__{server}__{tool}" for server, tool in tools)
    names = []
    for name, (server, tool) in zip(plain, tools, strict=True):
        is_owner = uses[name] == 1 or (name == f"mcp__{server}__{tool}" and exact[name] == 1)
        if len(name) > MAX_NAME or not is_owner:
            mark = sha256(ascii((server, tool)).encode()).hexdigest()[:8]
            name = f"{name[: MAX_NAME - 9]}_{mark}"
        names.append(name)
    return names


def matches(pattern: str, server: str, tool: str, name: str) -> bool:
    """Takes `server > tool`, `server/tool`, `mcp__server` and the model's name, with wildcards."""
    written = re.sub(r"\s*>\s*", "/", pattern.strip(), count=1)
    forms = (f"{server}/{tool}", f"mcp__{server}__{tool}", name, server_name(server))
    return any(form == written or fnmatchcase(form, written) for form in forms)
