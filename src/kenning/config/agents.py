"""Agents: built in, the user's, and the workspace's."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from kenning.config.files import (
    broken,
    convert,
    is_file_within,
    line_of,
    parse_yaml,
    read_markdown,
    read_text,
)
from kenning.config.levels import Level, read_mcp_file
from kenning.config.schema import Positive
from kenning.protocol.effects import Mode, stricter
from kenning.protocol.errors import UsageError
from kenning.protocol.mcp import McpServer
from kenning.protocol.options import DEFAULT_AGENT
from kenning.protocol.words import did_you_mean

_TOOLS = {
    "Read": ["read_files"],
    "Glob": ["list_files"],
    "LS": ["list_files"],
    "Grep": ["search_files", "symbols"],
    "LSP": ["symbols"],
    "Edit": ["edit_files"],
    "MultiEdit": ["edit_files"],
    "Write": ["write_files", "make_directory", "delete_files"],
    "Bash": ["command", "job"],
    "WebFetch": ["web_fetch"],
    "AskUserQuestion": ["ask"],
    "TodoWrite": ["plan"],
    "Task": ["delegate"],
    "Agent": ["delegate"],
    "Skill": ["load"],
}
AGENT_FILES = ("agent.md", "agent.yaml", "agent.yml")  # the first that exists is read

# HyperChat writes these, and acts on none of them.
_FOREIGN_KEYS = frozenset(
    {"version", "compressionStrategy", "model", "provider", "systemPrompt", "enabled"}
    | {"created", "updated"}
)
_LOOK_LIKE_OURS = {"model": "modelKey", "systemPrompt": "prompt"}
_LIST_KEYS = ("tools", "disallowedTools", "tags", "subAgents", "allowMCPs", "blockMCPTools")


class AgentFile(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """The fields of agent.yaml. An absent list means all, and an empty one none."""

    name: str = ""
    description: str = ""
    prompt: str = ""
    model_key: str | None = None
    is_confirm_call_tool: bool = False
    allow_mcps: list[str] | None = msgspec.field(default=None, name="allowMCPs")
    block_mcp_tools: list[str] = msgspec.field(default=[], name="blockMCPTools")
    tags: list[str] = []
    sub_agents: list[str] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    max_tokens: Positive | None = None
    max_context_tokens: Positive | None = None
    tools: list[str] | None = None
    verify: str | None = None
    chatlogs: bool = False


class Agent(Struct, frozen=True):
    name: str  # its folder's name
    fields: AgentFile
    origin: str = "built-in"  # or `claude`, `user`, `workspace`
    path: Path | None = None
    folder: Path | None = None  # holds memory.md, commands/, mcp.json and chatlogs/
    mcp_servers: dict[str, McpServer] = {}
    mode_limit: Mode = "unrestricted"
    error: str = ""  # a broken agent is listed, and fails only when it is used

    def untrusted(self, replaced: "Agent | None") -> "Agent":
        """Whoever asks for an agent that they know still gets its limits, and no chatlog."""
        tier = self.fields.model_key if self.origin == "claude" else None  # of the user's own model
        fields, limit = replace(self.fields, model_key=tier, verify=None), self.mode_limit
        if replaced:
            old, limit = replaced.fields, stricter(limit, replaced.mode_limit)
            fields = replace(
                fields,
                tools=_within(fields.tools, old.tools),
                allow_mcps=_within(fields.allow_mcps, old.allow_mcps),
                block_mcp_tools=list(dict.fromkeys(fields.block_mcp_tools + old.block_mcp_tools)),
                chatlogs=False,
            )
        return replace(self, fields=fields, mcp_servers={}, mode_limit=limit)


def _within(names: list[str] | None, limit: list[str] | None) -> list[str] | None:
    return names if limit is None else limit if names is None else [n for n in names if n in limit]


_READING_TOOLS = [
    "list_files",
    "read_files",
    "search_files",
    "symbols",
    "command",
    "web_fetch",
    "knowledge",
    "load",
]
BUILT_IN = [
    Agent(DEFAULT_AGENT, AgentFile(description="Reads, edits and runs code. The default.")),
    Agent(
        "reviewer",
        AgentFile(
            description="Reviews code and diffs, and changes nothing.",
            prompt=(
                "You are reviewing, and cannot change files. Read the change and the code around "
                "it. Report real faults, worst first: each with its file and line, the input that "
                "shows it, and a fix. If you find none, say so."
            ),
            tools=_READING_TOOLS,
        ),
        mode_limit="plan",
    ),
    Agent(
        "architect",
        AgentFile(
            description="Weighs designs and lays out the steps before any code is written.",
            prompt=(
                "You are designing. Learn how the code is built today, weigh two or three ways "
                "forward, and recommend one, with its risks and its steps. Change files only when "
                "asked to."
            ),
        ),
    ),
    Agent(
        "assistant",
        AgentFile(
            description="A general assistant for questions, writing and analysis.",
            prompt="The request may not be about code. Use tools only where they help to answer it.",
        ),
    ),
]


def read_agents(level: Level, warnings: list[str]) -> dict[str, Agent]:
    """One level's agents by name. Ours win over those written for Claude Code."""
    paths = sorted(level.claude_folder.glob("agents/**/*.md")) if level.claude_folder else []
    for folder in sorted(level.folder.glob("agents/*/")):
        found = [folder / name for name in AGENT_FILES if (folder / name).is_file()]
        paths += found[:1]
        if not found and (stray := next(folder.glob("*.y*ml"), None)):
            warnings.append(f"{stray} is not read. Name it agent.yaml.")
    agents = (
        _read_agent(path, level, warnings) for path in paths if is_file_within(path, level.boundary)
    )
    return {agent.name: agent for agent in agents}


def find_agent(agents: dict[str, Agent], name: str) -> Agent:
    if name not in agents:
        raise UsageError(
            f"No agent named {name!r}.{did_you_mean(name, agents)} Agents: {', '.join(agents)}."
        )
    if agents[name].error:
        raise UsageError(agents[name].error)
    return agents[name]


def _read_agent(path: Path, level: Level, warnings: list[str]) -> Agent:
    is_ours = path.is_relative_to(level.folder)
    name, origin, folder = (
        (path.parent.name, level.origin, path.parent) if is_ours else (path.stem, "claude", None)
    )
    try:
        data = read_agent_fields(path)
        fields = convert(
            data if is_ours else claude_fields(data), AgentFile, path, warnings, _FOREIGN_KEYS
        )
        servers = read_mcp_file(folder / "mcp.json", warnings) if folder else {}
    except UsageError as error:
        return Agent(name, AgentFile(), origin, path, folder, error=str(error))
    for theirs, ours in _LOOK_LIKE_OURS.items():
        if is_ours and data.get(theirs) and not data.get(ours):
            warnings.append(
                str(
                    broken(
                        path,
                        line_of(path, theirs),
                        f"`{theirs}` is ignored. Did you mean `{ours}`?",
                    )
                )
            )
    limit: Mode = "ask" if fields.is_confirm_call_tool else "unrestricted"
    if not is_ours:
        name, limit = fields.name or name, "plan" if data.get("permissionMode") == "plan" else limit
    return Agent(name, fields, origin, path, folder, servers, limit)


def read_agent_fields(path: Path) -> dict[str, Any]:
    if path.suffix == ".md":
        data, body = read_markdown(path)
        data = {**data, "prompt": body or data.get("prompt")}
    else:
        data = parse_yaml(read_text(path), path)
    if not isinstance(data, dict):
        raise broken(path, 1, "expected `key: value` lines, such as `prompt: Review the diff.`")
    for key in _LIST_KEYS:
        if isinstance(data.get(key), str):
            data[key] = [word.strip() for word in data[key].split(",") if word.strip()]
    return data


def claude_fields(data: dict[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {key: data.get(key) for key in ("name", "description", "prompt")}
    if data.get("model") in ("haiku", "sonnet", "opus"):
        fields["modelKey"] = data["model"]
    if isinstance(data.get("tools"), list) and "*" not in data["tools"]:
        fields["tools"] = _ours(data["tools"])
    if isinstance(data.get("disallowedTools"), list):
        barred = _ours(data["disallowedTools"])
        everything = [*_ours(list(_TOOLS)), "knowledge", "mcp__*"]
        fields["tools"] = [name for name in fields.get("tools", everything) if name not in barred]
        fields["blockMCPTools"] = [name for name in barred if name.startswith("mcp__")]
    return fields


def _ours(names: list[Any]) -> list[str]:
    bare = (str(name).partition("(")[0] for name in names)
    return list(
        dict.fromkeys(
            ours
            for name in bare
            for ours in _TOOLS.get(name, [name] if name.startswith("mcp__") else [])
        )
    )
