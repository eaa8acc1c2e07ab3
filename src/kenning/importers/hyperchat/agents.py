"""HyperChat's agents, with their memory, commands, servers and chat logs."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from kenning.app.commands.registry import built_in_commands
from kenning.config.agents import AGENT_FILES, AgentFile, read_agent_fields
from kenning.config.files import is_file_within, read_text
from kenning.importers.destination import Destination
from kenning.importers.hyperchat import variables
from kenning.importers.hyperchat.chatlogs import read_chatlog
from kenning.importers.hyperchat.models import model_name
from kenning.importers.hyperchat.tools import is_built_in, tool_fields
from kenning.importers.move import Move
from kenning.importers.reading import read_data, shaped, slug

# HyperChat writes these into a file unasked. Kept, they would cramp a model of today.
_DEFAULT_TEMPERATURES, _DEFAULT_TOKENS = (0.7,), (4000, 8096, 32_000)


class _Agent(Struct, rename="camel"):
    name: str | int = ""
    description: str = ""
    prompt: str = ""
    system_prompt: str = ""
    model_key: str = ""
    is_confirm_call_tool: bool = False
    allow_mcps: list[str] = msgspec.field(default=[], name="allowMCPs")
    block_mcp_tools: list[str] = msgspec.field(default=[], name="blockMCPTools")
    tags: list[str | int] = []
    sub_agents: list[str] = []
    temperature: float | None = None
    max_tokens: int = 0
    max_context_tokens: int = 0
    # Version 1.
    label: str = ""
    confirm_call_tool: bool = msgspec.field(default=False, name="confirm_call_tool")


class _Servers(Struct, rename="camel"):
    mcp_servers: dict[str, dict[str, Any]] = {}


class _VersionOne(Struct):
    data: list[_Agent]


def read_agents(
    move: Move, into: Destination, base: Path, values: variables.Values, only: Path | None = None
) -> None:
    """`only` narrows it to a folder or file, with the agent that this belongs to."""
    # A repository's link must not bring a file from elsewhere into it.
    boundary = None if into is move.user else base.parent.resolve()

    def files(folder: Path, *patterns: str) -> list[Path]:
        found = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
        return [path for path in found if is_file_within(path, boundary)]

    def wanted(folder: Path, *patterns: str) -> list[Path]:
        return [path for path in files(folder, *patterns) if path.is_relative_to(only or base)]

    folders = [folder for folder in sorted(base.glob("agents/*")) if files(folder, *AGENT_FILES)]
    names = [_agent_name(folder.name) for folder in folders]
    conversations, is_users = [], move.is_users(base)
    for name, folder in zip(names, folders, strict=True):
        if only and not (only.is_relative_to(folder) or only == folder.parent):
            continue
        with move.plan.trying():
            path = files(folder, *AGENT_FILES)[0]
            agent = shaped(read_agent_fields(path), _Agent, path)
            own_model = variables.read_agent(move, into, folder, values)
            into.agent(name, _fields(move, into, name, agent, names, own_model))
        for path in wanted(folder, "mcp.json"):
            with move.plan.trying():
                read_servers(into, path, name)
        for path in wanted(folder, "commands/*.md"):
            with move.plan.trying():
                command = _unreserved(
                    path.stem.replace(" ", "-"), [c.name for c in built_in_commands(move.project)]
                )
                target = f"agents/{name}/commands/{command}.md"
                into.file(f"command /{command} of {name}", target, read_text(path))
        for path in wanted(folder, "memory.md"):
            with move.plan.trying():
                into.memory(name, read_text(path))
        for path in wanted(folder, "chatlogs/*.yaml", "chatlogs/*.yml", "chatlogs/*.json"):
            with move.plan.trying():
                conversations.append(read_chatlog(path, name, is_users=is_users))
    move.records.conversations(move.root, conversations)


def read_version_one(move: Move, into: Destination, path: Path) -> None:
    for agent in read_data(path, _VersionOne).data:
        name = _agent_name(agent.label.lower())
        into.agent(name, _fields(move, into, name, agent, [], ""))


def read_servers(into: Destination, path: Path, agent: str = "") -> None:
    for name, server in read_data(path, _Servers).mcp_servers.items():
        if server.get("type") == "inMemory" or (is_built_in(name) and not server.get("command")):
            into.plan.leave(f"MCP server {name}", "it is built into HyperChat.")
        else:
            with into.plan.trying():
                into.server(name, server, path, agent)


def _agent_name(theirs: str) -> str:
    return _unreserved(slug(theirs), ["list", "create", "delete"])  # of `ken agent`


def _unreserved(name: str, reserved: list[str]) -> str:
    """Under one of Kenning's own words it could never be run."""
    return f"hyperchat-{name}" if name in reserved else name


def _fields(
    move: Move, into: Destination, name: str, agent: _Agent, others: list[str], own_model: str
) -> AgentFile:
    model = model_name(agent.model_key)
    if model not in into.models | move.user.models:
        if agent.model_key and not own_model:
            why = "no model has that key, so the agent uses the default one."
            move.plan.leave(f"modelKey {agent.model_key} of {name}", why)
        model = own_model
    tools, servers, blocked = tool_fields(agent.allow_mcps, agent.block_mcp_tools)
    if tools == []:
        move.plan.note(f"As in HyperChat, {name} has no tools. Remove its `tools` to give it all.")

    def chosen(tokens: int) -> int | None:
        return tokens if tokens > 0 and tokens not in _DEFAULT_TOKENS else None

    is_chosen = agent.temperature is not None and 0 <= agent.temperature <= 2
    return AgentFile(
        name=str(agent.name or agent.label),
        description=agent.description,
        prompt=(agent.prompt or agent.system_prompt).strip(),
        model_key=model or None,
        is_confirm_call_tool=agent.is_confirm_call_tool or agent.confirm_call_tool,
        allow_mcps=servers,
        block_mcp_tools=blocked,
        tags=list(map(str, agent.tags)),
        sub_agents=[n for n in map(_agent_name, agent.sub_agents) if n in others] or None,
        temperature=agent.temperature
        if is_chosen and agent.temperature not in _DEFAULT_TEMPERATURES
        else None,
        max_tokens=chosen(agent.max_tokens),
        max_context_tokens=chosen(agent.max_context_tokens),
        tools=tools,
    )
