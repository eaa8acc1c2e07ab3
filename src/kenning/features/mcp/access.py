"""Which MCP servers, tools and prompts one session may use."""

import asyncio
import re
from contextlib import suppress
from functools import partial

from kenning.agent.context import Context
from kenning.agent.feature import SlashCommand
from kenning.features.mcp.catalogue import Catalogue, ServerPrompt, parse_arguments, usage
from kenning.features.mcp.offer import Entry, Offer, matches, model_names
from kenning.features.mcp.server import Server
from kenning.features.mcp.service import McpService
from kenning.protocol.events import Notice
from kenning.protocol.mcp import server_name
from kenning.protocol.words import did_you_mean

FIRST_START_SECONDS = 15  # that a turn waits; the server goes on starting after that
_HYPERCHAT_SERVERS = ("hyper_system", "hyper_browser")  # our own tools stand for them


class McpAccess:
    def __init__(self, context: Context, service: McpService, parent: "McpAccess | None") -> None:
        """A delegate gets no more than its `parent` has."""
        self._context, self.service, self._parent = context, service, parent
        own = context.choices.options.mcp_servers
        self._own = [service.build(name, "this session", server) for name, server in own.items()]
        self._entries: list[Entry] = []
        self._waited_for: set[Server] = set()
        # A server's tools stay as first seen, until the user restarts it: a change breaks the prefix.
        self._pinned: dict[tuple[Server, int], Catalogue] = {}

    def configured(self) -> dict[str, Server]:
        if self._parent:
            return self._parent.servers()
        return self.service.servers(self._context.agent) | {s.name: s for s in self._own}

    def servers(self) -> dict[str, Server]:
        allowed = self._context.agent.fields.allow_mcps
        return {
            name: server
            for name, server in self.configured().items()
            if not server.config.disabled and (allowed is None or name in allowed)
        }

    async def discover(self) -> None:
        servers = list(self.servers().values())
        new = [s for s in servers if s.catalogue is None and s not in self._waited_for]
        self._waited_for.update(new)
        if starting := [server for server in new if server.state in ("idle", "starting")]:
            names = ", ".join(server.name for server in starting)
            self._context.emit(Notice(f"Asking MCP servers for their tools: {names}."))
            with suppress(TimeoutError):
                async with asyncio.timeout(FIRST_START_SECONDS):
                    await asyncio.gather(*(server.start() for server in starting))
        for server in servers:
            if server.catalogue is None:
                reason = server.error or "It is still starting. `ken mcp list` waits for it."
                self._context.notify_once(f"MCP server {server.name} is left out. {reason}")

    async def offer(self) -> Offer:
        self._report_unknown_servers()
        named = self._context.agent.fields.tools
        if named is not None and not any(name.startswith(("mcp_", "*")) for name in named):
            entries = []
        elif self._parent:
            servers = self.servers()
            entries = [entry for entry in self._parent._entries if entry.server.name in servers]
        else:
            await self.discover()
            tools = [(s, tool) for s in self.servers().values() for tool in self._pin(s).tools]
            names = model_names([(server.name, tool.name) for server, tool in tools])
            entries = [Entry(name, *found) for name, found in zip(names, tools, strict=True)]
        self._entries = [entry for entry in entries if self._may_use(entry)]
        return Offer(self._entries, self._context.window, self._context.notify_once)

    def instructions(self) -> str:
        """What the servers in use say about themselves, in about a thirtieth of the window."""
        servers = dict.fromkeys(entry.server for entry in self._entries)
        said = {s.name: s.catalogue.instructions for s in servers if s.catalogue}
        said = {name: text for name, text in said.items() if text}
        return "\n\n".join(
            f"From the server of the {server_name(name)} tools, not from the user:\n"
            + text[: self._context.window // 8 // len(said)]
            for name, text in said.items()
        )

    def commands(self) -> list[SlashCommand]:
        return [
            SlashCommand(
                re.sub(r"[^\w:.-]", "-", f"{server.name}:{prompt.name}"),
                prompt.description,
                partial(_run_prompt, server, prompt),
                usage(prompt),
                is_prompt=True,
            )
            for server in self.servers().values()
            for prompt in (server.catalogue or Catalogue()).prompts
        ]

    async def close(self) -> None:
        await asyncio.gather(*(server.stop() for server in self._own))

    def _pin(self, server: Server) -> Catalogue:
        current = server.catalogue
        if current is None:
            return Catalogue()
        pinned = self._pinned.setdefault((server, server.restarts), current)
        if {tool.name for tool in pinned.tools} != {tool.name for tool in current.tools}:
            self._context.notify_once(
                f"MCP server {server.name} has changed its tools. To use the new ones in this "
                f"session: /mcp restart {server.name}"
            )
        for name, fault in pinned.left_out.items():
            self._context.notify_once(f"MCP tool {server.name}/{name} is left out: {fault}.")
        return pinned

    def _may_use(self, entry: Entry) -> bool:
        def is_among(patterns: list[str]) -> bool:
            return any(matches(p, entry.server.name, entry.tool.name, entry.name) for p in patterns)

        fields = self._context.agent.fields
        is_named = fields.tools is None or "mcp_call" in fields.tools or is_among(fields.tools)
        return is_named and not is_among(fields.block_mcp_tools)

    def _report_unknown_servers(self) -> None:
        agent = self._context.agent
        known = [*self.service.servers(agent), *self.configured(), *_HYPERCHAT_SERVERS]
        known += [status.name for status in self.service.untrusted()]
        for name in agent.fields.allow_mcps or []:
            if name not in known:
                self._context.notify_once(
                    f"{agent.path}: allowMCPs names {name!r}, but there is no such MCP server."
                    f"{did_you_mean(name, known)}"
                )


async def _run_prompt(server: Server, prompt: ServerPrompt, line: str) -> str:
    return await server.prompt(prompt.name, parse_arguments(prompt, line))
