"""Puts servers' tools before the model: in its list of tools while they fit, else on demand."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from hashlib import sha256
from typing import Any

import msgspec

from kenning.features.mcp.catalogue import ServerTool
from kenning.features.mcp.launch import LoginNeededError
from kenning.features.mcp.server import Server
from kenning.protocol.effects import UseMcp
from kenning.protocol.errors import ToolError
from kenning.protocol.mcp import plain_name, server_name
from kenning.protocol.messages import ToolSpec, estimate_tokens
from kenning.protocol.words import counted, did_you_mean, shorten
from kenning.tools.base import Action, Grant, Output, Tool, ToolContext

MAX_NAME = 64
WINDOW_SHARE = 10  # schemas take at most a tenth of the window, and so does the index
MAX_TOKENS = 20_000
MAX_LISTED = 100  # OpenAI takes 128 tools in all
_CALL = ToolSpec(
    "mcp_call",
    "Call an MCP tool from the index. Get its schema with `load` first.",
    {
        "type": "object",
        "properties": {"tool": {"type": "string"}, "arguments": {"type": "object"}},
        "required": ["tool"],
    },
)
_INDEX_HEAD = (
    "Index of MCP tools. To use one, `load` its full name (mcp__SERVER__TOOL) for its schema, then "
    "call it through `mcp_call`. Loading mcp__SERVER describes all of that server's tools."
)


@dataclass(frozen=True)
class Entry:
    name: str  # the model's
    server: Server
    tool: ServerTool

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.tool.description or self.tool.name, self.tool.schema)


class Offer:
    def __init__(self, entries: list[Entry], window: int, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._budget = min(window // WINDOW_SHARE, MAX_TOKENS)
        self._entries = {entry.name: entry for entry in entries}
        listed = self._fitting([entry for entry in entries if entry.tool.is_portable])
        self._listed = [entry for entry in entries if entry.name in listed]
        self._on_demand = _by_server([entry for entry in entries if entry.name not in listed])

    def _fitting(self, entries: list[Entry]) -> set[str]:
        """Whole servers, smallest first."""
        sized = [
            (estimate_tokens(_json([entry.spec for entry in group])), [e.name for e in group])
            for group in _by_server(entries).values()
        ]
        fitting: set[str] = set()
        room = self._budget
        for size, names in sorted(sized):
            if size <= room and len(fitting) + len(names) <= MAX_LISTED:
                room -= size
                fitting.update(names)
        return fitting

    def tools(self) -> list[Tool]:
        tools = [self._tool(entry) for entry in self._listed]
        return (
            [*tools, Tool(_CALL, self._prepare_named, essential=True)] if self._on_demand else tools
        )

    def index(self) -> str:
        """As detailed as the budget allows."""
        if not self._on_demand:
            return ""
        for section in (_described, _named, _counted):
            text = "\n".join([_INDEX_HEAD, *(section(*item) for item in self._on_demand.items())])
            if estimate_tokens(text) <= self._budget:
                break
        return text

    def loadable(self) -> Iterator[tuple[str, Callable[[], str]]]:
        for prefix, group in self._on_demand.items():
            yield prefix, partial(_described, prefix, group)
            yield from ((entry.name, partial(_manual, entry)) for entry in group)

    def unwrap(self, name: str, given: dict[str, Any]) -> tuple[Tool, dict[str, Any]] | None:
        """The tool and arguments that a call stands for, if it is an MCP tool's, listed or not."""
        if name == _CALL.name and self._on_demand:
            entry, given = self._opened(given)
        elif name in self._entries:
            entry = self._entries[name]
        else:
            return None
        return self._tool(entry), given

    def _tool(self, entry: Entry) -> Tool:
        prepare = partial(self._prepare, entry)
        return Tool(entry.spec, prepare, parallel=entry.tool.is_read_only, essential=True)

    def _prepare_named(self, given: dict[str, Any], context: ToolContext) -> Action:
        return self._prepare(*self._opened(given), context)

    def _opened(self, given: dict[str, Any]) -> tuple[Entry, dict[str, Any]]:
        entry, arguments = self._find(str(given.get("tool", ""))), given.get("arguments") or {}
        try:
            if isinstance(arguments, str):  # some providers cannot send a free-form object
                arguments = msgspec.json.decode(arguments)
            arguments = msgspec.convert(arguments, dict[str, Any])
        except msgspec.DecodeError as error:
            raise ToolError(f"`arguments` must be an object.\n{_manual(entry)}") from error
        if stray := given.keys() - {"tool", "arguments"}:
            raise ToolError(f"Put {', '.join(sorted(stray))} inside `arguments`.\n{_manual(entry)}")
        if missing := [
            key for key in entry.tool.schema.get("required", []) if key not in arguments
        ]:
            raise ToolError(f"Missing from `arguments`: {', '.join(missing)}.\n{_manual(entry)}")
        return entry, arguments

    def _find(self, name: str) -> Entry:
        if name in self._entries:
            return self._entries[name]
        found = [
            entry
            for entry in self._entries.values()
            if name in (entry.tool.name, f"{entry.server.name}/{entry.tool.name}")
        ]
        if len(found) == 1:
            return found[0]
        hint = did_you_mean(name, [entry.name for entry in found] or self._entries)
        raise ToolError(
            f"There is no MCP tool named {name!r}.{hint} Use a full name from the index."
        )

    def _prepare(self, entry: Entry, arguments: dict[str, Any], _: ToolContext) -> Action:
        server, tool = entry.server, entry.tool

        async def run(grant: Grant) -> Output:
            try:
                return await server.call(tool, arguments, grant.progress)
            except LoginNeededError as error:
                self._warn(str(error))
                raise

        # In full, because this is what the user approves.
        summary = f"{server.name}/{tool.name} {_json(arguments) if arguments else ''}".strip()
        return Action(summary, [UseMcp(server.name, tool.name)], run)


def _by_server(entries: list[Entry]) -> dict[str, list[Entry]]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(server_name(entry.server.name), []).append(entry)
    return groups


def _described(_: str, group: list[Entry]) -> str:
    return "\n".join(f"{entry.name}: {shorten(entry.tool.description, 80)}" for entry in group)


def _named(prefix: str, group: list[Entry]) -> str:
    return f"{prefix}__ + " + ", ".join(entry.name.removeprefix(f"{prefix}__") for entry in group)


def _counted(prefix: str, group: list[Entry]) -> str:
    return f"{prefix}: {counted(len(group), 'tool')}"


def _manual(entry: Entry) -> str:
    return (
        f"{entry.tool.description}\n"
        f'Call mcp_call with tool "{entry.name}" and arguments in this schema:\n'
        f"{_json(entry.tool.schema)}"
    ).lstrip()


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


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
